/* `npu-smi info watch`: a plain table, with a row for each chip in each round. */
#include "read/telemetry/reader.h"

static const struct ca_log_field fields[] = {
    {"NpuID(Idx)", CA_ROLE_INDEX},
    {"ChipId(Idx)", CA_ROLE_CHIP},
    {"Pwr(W)", CA_METRIC(power_w)},
    {"Temp(C)", CA_METRIC(temperature_c)},
    {"AI Core(%)", CA_METRIC(ai_core_pct)},
    {"AI Cube(%)", CA_METRIC(tensor_activity_pct)},
    {"AI Vector(%)", CA_METRIC(ai_vector_pct)},
    {"AI Cpu(%)", CA_METRIC(ai_cpu_pct)},
    {"Ctrl Cpu(%)", CA_METRIC(control_cpu_pct)},
    {"NPU Util(%)", CA_METRIC(utilization_pct)},
    {"Memory(%)", CA_METRIC(memory_used_pct)},
    {"Memory BW(%)", CA_METRIC(memory_bandwidth_pct)},
    {0},
};

static bool take_watch(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    ca_log_columns *columns = state;
    line = ca_trim(line);
    if (ca_starts_with_nocase(line.ptr, "NpuID(")) {
        columns->count = 0;
        /* Names hold spaces, but each ends with a parenthesis. */
        for (struct ca_text name; ca_split(&line, ')', &name) && line.ptr;)
            CA_PUSH(reader->arena, columns,
                    ca_field_named(fields, ca_trim((struct ca_text){name.ptr, name.len + 1})));
        return true;
    }
    if (!columns->count)
        return false;
    ca_split_words(reader, line);
    if (reader->cells.count != columns->count)
        return false;
    int32_t npu = ca_parse_id(ca_cell_with_role(reader, columns, CA_ROLE_INDEX));
    if (!CA_KNOWN(npu))
        return false;
    struct ca_logged_device *device =
        ca_logged_npu(reader, npu, ca_parse_id(ca_cell_with_role(reader, columns, CA_ROLE_CHIP)));
    if (reader->hints->capacity_mib > 0)
        device->row.memory_step_mib = reader->hints->capacity_mib / 100;
    ca_store_cells(reader, ca_add_sample(reader, device), columns);
    return true;
}

const struct ca_log_format ca_npu_watch_format = {"npu-smi info watch", sizeof(ca_log_columns),
                                                  take_watch, .is_table = true};
