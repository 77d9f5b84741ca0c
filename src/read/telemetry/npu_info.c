/* The table that `npu-smi info` draws: two rows for each chip, then perhaps the processes. */
#include "read/telemetry/reader.h"

enum { MOST_VALUES = 8 };

enum column { OTHER, POWER, TEMPERATURE, CORE, UTILIZATION, MEMORY, HBM, COLUMN_COUNT };

/* The last cell of a row holds several values. */
struct row_layout {
    enum column columns[MOST_VALUES];
    bool is_pair[MOST_VALUES]; /* "used / total" */
    size_t count;
};

struct info {
    enum { OUTSIDE, SECOND_HEADER, FIRST_ROW, SECOND_ROW, PROCESSES } expects;
    struct row_layout layouts[2];
    enum { NO_ID, LOGICAL_ID, PHYSICAL_ID } second_id; /* what follows the chip's number */
    int32_t npu;
    ca_str name, health;
    double values[COLUMN_COUNT], totals[COLUMN_COUNT];
};

static bool holds(struct ca_text text, const char *part)
{
    return memmem(text.ptr, text.len, part, strlen(part));
}

static struct row_layout layout_of(struct ca_text names)
{
    static const char *const known[COLUMN_COUNT] = {
        "", "Power(W", "Temp(C", "AICore(%", "NPU Util(%", "Memory-Usage(MB", "HBM-Usage(MB"};
    struct row_layout layout = {0};
    for (struct ca_text name;
         ca_split(&names, ')', &name) && names.ptr && layout.count < MOST_VALUES;) {
        for (enum column column = POWER; column < COLUMN_COUNT; column++)
            if (ca_is_word(ca_trim(name), known[column]))
                layout.columns[layout.count] = column;
        layout.is_pair[layout.count++] = holds(name, "-Usage");
    }
    return layout;
}

static struct ca_text next_value(struct ca_text *rest)
{
    size_t start = 0;
    while (start < rest->len && strchr(" \t/", rest->ptr[start]))
        start++;
    size_t end = start;
    if (rest->len - start >= 3 && memcmp(rest->ptr + start, "N/A", 3) == 0)
        end += 3;
    while (end < rest->len && !strchr(" \t/", rest->ptr[end]))
        end++;
    struct ca_text value = {rest->ptr + start, end - start};
    *rest = (struct ca_text){rest->ptr + end, rest->len - end};
    return value;
}

static void read_values(struct ca_log_reader *reader, struct info *info,
                        const struct row_layout *layout, struct ca_text cell)
{
    for (size_t i = 0; i < layout->count; i++) {
        enum column column = layout->columns[i];
        info->values[column] = ca_cell_number(reader, next_value(&cell), "of values");
        if (layout->is_pair[i] && ca_starts_with(ca_trim(cell).ptr, "/"))
            info->totals[column] = ca_cell_number(reader, next_value(&cell), "of values");
    }
}

static bool take_first_row(struct ca_log_reader *reader, struct info *info, struct ca_text *cells,
                           size_t count)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        info->values[column] = info->totals[column] = CA_NULL_REAL;
    info->npu = ca_parse_id(next_value(&cells[0]));
    info->name = ca_cell_text(reader, ca_trim(cells[count - 3]));
    info->health = ca_cell_text(reader, cells[count - 2]);
    read_values(reader, info, &info->layouts[0], cells[count - 1]);
    info->expects = CA_KNOWN(info->npu) ? SECOND_ROW : FIRST_ROW;
    return CA_KNOWN(info->npu);
}

static void take_second_row(struct ca_log_reader *reader, struct info *info, struct ca_text *cells,
                            size_t count)
{
    read_values(reader, info, &info->layouts[1], cells[count - 1]);
    struct ca_logged_device *device =
        ca_logged_npu(reader, info->npu, ca_parse_id(next_value(&cells[0])));
    int32_t id = ca_parse_id(next_value(&cells[0]));
    if (info->second_id == LOGICAL_ID)
        device->row.number = id;
    else if (info->second_id == PHYSICAL_ID)
        device->row.physical_id = id;
    device->row.name = info->name;
    device->row.bus_id = ca_cell_text(reader, cells[count - 2]);
    ca_note_health(&device->row, info->health);
    device->processes = 0;

    struct telemetry *sample = ca_add_sample(reader, device);
    enum column memory = info->totals[HBM] > 0 ? HBM : MEMORY;
    sample->power_w = info->values[POWER];
    sample->temperature_c = info->values[TEMPERATURE];
    sample->ai_core_pct = info->values[CORE];
    sample->utilization_pct = info->values[UTILIZATION];
    if (info->totals[memory] > 0) {
        sample->memory_used_mib = info->values[memory];
        sample->memory_total_mib = info->totals[memory];
    }
    info->expects = FIRST_ROW;
}

static void count_process(struct ca_log_reader *reader, struct ca_text ids)
{
    int32_t npu = ca_parse_id(next_value(&ids)), chip = ca_parse_id(next_value(&ids));
    if (!CA_KNOWN(npu))
        return;
    struct ca_logged_device *device = ca_logged_npu(reader, npu, chip);
    device->processes++;
    device->row.processes = CA_MAX(device->row.processes, device->processes);
}

static bool take_row(struct ca_log_reader *reader, struct info *info, struct ca_text *cells,
                     size_t count)
{
    if (info->expects == SECOND_HEADER) {
        info->layouts[1] = layout_of(cells[count - 1]);
        info->second_id = holds(cells[0], "Device")   ? LOGICAL_ID
                          : holds(cells[0], "Phy-ID") ? PHYSICAL_ID
                                                      : NO_ID;
        info->expects = FIRST_ROW;
        return true;
    }
    if (info->expects == PROCESSES) {
        count_process(reader, cells[0]);
        return true;
    }
    /* A first row has the health where a second has the bus id. */
    struct ca_text middle = cells[count - 2];
    if (middle.len && !ca_is_digit(middle.ptr[0]) && !ca_csv_is_absent(middle))
        return take_first_row(reader, info, cells, count);
    if (info->expects == SECOND_ROW)
        take_second_row(reader, info, cells, count);
    else
        return false;
    return true;
}

static bool take(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    struct info *info = state;
    line = ca_trim(line);
    if (line.len < 2 || line.ptr[0] != '|' || line.ptr[line.len - 1] != '|')
        return info->expects != OUTSIDE && ca_starts_with(line.ptr, "+");
    ca_split_cells(reader, (struct ca_text){line.ptr + 1, line.len - 2}, '|');
    reader->csv.delimiter = ',';
    struct ca_text *cells = reader->cells.items;
    size_t count = reader->cells.count;
    if (count < 3)
        return info->expects != OUTSIDE;
    if (ca_starts_with(cells[0].ptr, "NPU") && ca_is_word(cells[count - 2], "Health")) {
        info->layouts[0] = layout_of(cells[count - 1]);
        info->expects = SECOND_HEADER;
    } else if (info->expects == OUTSIDE) {
        return false;
    } else if (holds(line, "Process id")) {
        info->expects = PROCESSES;
    } else if (!take_row(reader, info, cells, count)) {
        ca_add_issue(reader->issues, reader->path, "bad_rows", 1,
                     "rows that belong to no chip are left out; the first is line %zu",
                     reader->line);
    }
    return true;
}

const struct ca_log_format ca_npu_info_format = {"npu-smi info", sizeof(struct info), take};
