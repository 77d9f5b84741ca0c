/* `npu-smi info -t usages` and `-t common`: lines of "key : value", in a block for each chip. */
#include "read/telemetry/reader.h"

static const struct ca_log_field fields[] = {
    {"NPU Utilization(%)", CA_METRIC(utilization_pct)},
    {"Aicore Usage Rate(%)", CA_METRIC(ai_core_pct)},
    {"Aicube Usage Rate(%)", CA_METRIC(tensor_activity_pct)},
    {"Aivector Usage Rate(%)|Vectorcore Usage Rate(%)", CA_METRIC(ai_vector_pct)},
    {"Aicpu Usage Rate(%)", CA_METRIC(ai_cpu_pct)},
    {"Ctrlcpu Usage Rate(%)", CA_METRIC(control_cpu_pct)},
    {"Aicore Freq(MHZ)", CA_METRIC(max_clock_mhz)},
    {"Aicore curFreq(MHZ)", CA_METRIC(clock_mhz)},
    {"Temperature(C)", CA_METRIC(temperature_c)},
    {"NPU Real-time Power(W)", CA_METRIC(power_w)},
    {"HBM Capacity(MB)", CA_METRIC(memory_total_mib)},
    {"HBM Usage Rate(%)", CA_METRIC(memory_used_pct)},
    {"HBM Bandwidth Usage Rate(%)", CA_METRIC(memory_bandwidth_pct)},
    {0},
};

/* A chip without HBM works in its DDR. */
static const struct ca_log_field ddr_fields[] = {
    {"DDR Capacity(MB)|Memory Capacity(MB)", CA_METRIC(memory_total_mib)},
    {"DDR Usage Rate(%)|Memory Usage Rate(%)", CA_METRIC(memory_used_pct)},
    {"DDR Bandwidth Usage Rate(%)|Memory Bandwidth Usage Rate(%)", CA_METRIC(memory_bandwidth_pct)},
    {0},
};

struct block {
    bool has_npu, has_values, is_controller;
    bool began_with_id; /* `common` names the chip first, `usages` last */
    int32_t npu, chip;
    struct telemetry values, ddr;
};

static void close_block(struct ca_log_reader *reader, void *state)
{
    struct block *block = state;
    struct telemetry *values = &block->values;
    if (block->has_values && !block->is_controller) {
        if (values->memory_total_mib == 0 ||
            (!CA_KNOWN(values->memory_total_mib) && !CA_KNOWN(values->memory_used_pct))) {
            bool has_ddr = block->ddr.memory_total_mib != 0;
            values->memory_total_mib = has_ddr ? block->ddr.memory_total_mib : CA_NULL_REAL;
            values->memory_used_pct = has_ddr ? block->ddr.memory_used_pct : CA_NULL_REAL;
            values->memory_bandwidth_pct = block->ddr.memory_bandwidth_pct;
        }
        struct ca_logged_device *device = ca_logged_npu(reader, block->npu, block->chip++);
        if (CA_KNOWN(values->memory_total_mib))
            device->row.memory_step_mib = values->memory_total_mib / 100;
        struct telemetry *sample = ca_add_sample(reader, device);
        sample->time_ns = values->time_ns;
        memcpy((char *)sample + ca_metric_offset(0), (char *)values + ca_metric_offset(0),
               CA_METRIC_COUNT * sizeof(double));
    }
    block->has_values = block->is_controller = block->began_with_id = false;
}

static void take_chip_id(struct ca_log_reader *reader, struct block *block, int32_t chip)
{
    bool ends_block = block->has_values && !block->began_with_id && !block->is_controller;
    if (ends_block)
        block->chip = chip;
    close_block(reader, block);
    if (!ends_block)
        block->chip = chip;
    block->began_with_id = !ends_block;
}

static bool take_value(struct ca_log_reader *reader, struct block *block, struct ca_text key,
                       struct ca_text value)
{
    const struct ca_log_field *field = ca_field_named(fields, key);
    bool is_ddr = field->role == CA_ROLE_IGNORED;
    field = is_ddr ? ca_field_named(ddr_fields, key) : field;
    if (field->role == CA_ROLE_IGNORED)
        return false;
    if (!block->has_values) {
        ca_clear_row(&telemetry_table, &block->values);
        block->ddr = block->values;
        block->values.time_ns = reader->stamp;
        block->has_values = true;
    }
    ca_store_number(is_ddr ? &block->ddr : &block->values, field,
                    ca_cell_number(reader, value, field->names));
    return true;
}

static bool take(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    struct block *block = state;
    struct ca_text key;
    if (!ca_split(&line, ':', &key) || !line.ptr)
        return false;
    key = ca_trim(key);
    struct ca_text value = ca_trim(line);
    if (ca_is_word(key, "NPU ID") && CA_KNOWN(ca_parse_id(value))) {
        close_block(reader, block);
        *block = (struct block){.has_npu = true, .npu = ca_parse_id(value)};
    } else if (!block->has_npu) {
        return false;
    } else if (ca_is_word(key, "Chip ID")) {
        take_chip_id(reader, block, ca_parse_id(value));
    } else if (ca_is_word(key, "Chip Name") && ca_is_word(value, "mcu")) {
        close_block(reader, block);
        block->is_controller = true;
    } else {
        return take_value(reader, block, key, value);
    }
    return true;
}

const struct ca_log_format ca_npu_keys_format = {"npu-smi info -t", sizeof(struct block), take,
                                                 close_block};
