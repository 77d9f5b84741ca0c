#include "read/telemetry/dcgm.h"

/* The short name, then the exporter's names after DCGM_FI_. */
const struct ca_log_field ca_dcgm_fields[] = {
    {"GRACT|PROF_GR_ENGINE_ACTIVE|PROF_GR_ENGINE_UTIL_RATIO", CA_METRIC(engine_activity_pct), 100},
    {"SMACT|PROF_SM_ACTIVE|PROF_SM_UTIL_RATIO", CA_METRIC(sm_activity_pct), 100},
    {"SMOCC|PROF_SM_OCCUPANCY|PROF_SM_OCCUPANCY_RATIO", CA_METRIC(sm_occupancy_pct), 100},
    {"TENSO|PROF_PIPE_TENSOR_ACTIVE|PROF_TENSOR_UTIL_RATIO", CA_METRIC(tensor_activity_pct), 100},
    {"DRAMA|PROF_DRAM_ACTIVE|PROF_DRAM_UTIL_RATIO", CA_METRIC(memory_bandwidth_pct), 100},
    {"FP64A|PROF_PIPE_FP64_ACTIVE|PROF_FP64_UTIL_RATIO", CA_METRIC(fp64_activity_pct), 100},
    {"FP32A|PROF_PIPE_FP32_ACTIVE|PROF_FP32_UTIL_RATIO", CA_METRIC(fp32_activity_pct), 100},
    {"FP16A|PROF_PIPE_FP16_ACTIVE|PROF_FP16_UTIL_RATIO", CA_METRIC(fp16_activity_pct), 100},
    {"PCITX|PROF_PCIE_TX_BYTES", CA_METRIC(pcie_tx_bytes_s)},
    {"PCIRX|PROF_PCIE_RX_BYTES", CA_METRIC(pcie_rx_bytes_s)},
    {"NVLTX|PROF_NVLINK_TX_BYTES", CA_METRIC(nvlink_tx_bytes_s)},
    {"NVLRX|PROF_NVLINK_RX_BYTES", CA_METRIC(nvlink_rx_bytes_s)},
    {"SMCLK|DEV_SM_CLOCK", CA_METRIC(clock_mhz)},
    {"MMCLK|DEV_MEM_CLOCK", CA_METRIC(memory_clock_mhz)},
    {"DVCCTR|DEV_CLOCK_THROTTLE_REASONS|DEV_CLOCKS_EVENT_REASONS", CA_ROLE_MASK},
    {"MMTMP|DEV_MEMORY_TEMP", CA_METRIC(memory_temperature_c)},
    {"TMPTR|DEV_GPU_TEMP", CA_METRIC(temperature_c)},
    {"POWER|DEV_POWER_USAGE", CA_METRIC(power_w)},
    {"TOTEC|DEV_TOTAL_ENERGY_CONSUMPTION", CA_METRIC(energy_j), 1e-3},
    {"GPUTL|DEV_GPU_UTIL", CA_METRIC(utilization_pct)},
    {"MCUTL|DEV_MEM_COPY_UTIL", CA_METRIC(memory_busy_pct)},
    {"FBTTL|DEV_FB_TOTAL", CA_METRIC(memory_total_mib)},
    {"FBFRE|DEV_FB_FREE", CA_METRIC(memory_free_mib)},
    {"FBUSD|DEV_FB_USED", CA_METRIC(memory_used_mib)},
    {"FBRSV|DEV_FB_RESERVED", CA_METRIC(memory_reserved_mib)},
    {0},
};

/* DCGM's codes for "blank" can leak through. A counter may pass the lower range honestly. */
void ca_store_dcgm_value(struct ca_log_reader *reader, struct telemetry *sample,
                         const struct ca_log_field *field, struct ca_text cell)
{
    if (field->role == CA_ROLE_IGNORED)
        return;
    double value = ca_cell_number(reader, cell, field->names);
    bool is_blank = value >= 0x1p47 || (value >= 2147483632.0 && value <= 2147483647.0 &&
                                        field->role != CA_METRIC(energy_j));
    ca_store_number(sample, field, is_blank ? CA_NULL_REAL : value);
}
