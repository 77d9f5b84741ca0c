/* npu-smi's plain tables: `info watch`, and the numbering that `info -m` prints. */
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
    int32_t npu = ca_cell_index(ca_cell_with_role(reader, columns, CA_ROLE_INDEX));
    if (!CA_KNOWN(npu))
        return false;
    struct ca_logged_device *device =
        ca_logged_npu(reader, npu, ca_cell_index(ca_cell_with_role(reader, columns, CA_ROLE_CHIP)));
    if (reader->hints->capacity_mib > 0)
        device->row.memory_step_mib = reader->hints->capacity_mib / 100;
    ca_store_cells(reader, ca_add_sample(reader, device), columns);
    return true;
}

const struct ca_log_format ca_npu_watch_format = {"npu-smi info watch", sizeof(ca_log_columns),
                                                  take_watch, .is_table = true};

enum { NPU, CHIP, LOGICAL, PHYSICAL, NAME, ID_COUNT };

struct numbering {
    size_t count;
    size_t places[ID_COUNT]; /* plus one, so that 0 is absent */
};

static void take_numbering_header(struct ca_log_reader *reader, struct numbering *numbering)
{
    static const char *const names[ID_COUNT] = {"NPU ID", "Chip ID", "Chip Logic ID", "Chip Phy-ID",
                                                "Chip Name"};
    *numbering = (struct numbering){0};
    const char *start = NULL;
    CA_FOR (word, &reader->cells) {
        start = start ? start : word->ptr;
        if (!ca_is_word(*word, "ID|Phy-ID|Name"))
            continue;
        numbering->count++;
        for (size_t i = 0; i < ID_COUNT; i++)
            if (ca_is_word((struct ca_text){start, (size_t)(word->ptr - start) + word->len},
                           names[i]))
                numbering->places[i] = numbering->count;
        start = NULL;
    }
}

static bool take_numbering(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    struct numbering *numbering = state;
    bool is_header = ca_starts_with(ca_trim(line).ptr, "NPU ID") && strstr(line.ptr, "Logic ID");
    if (!is_header && !numbering->count)
        return false;
    ca_split_words(reader, line);
    if (is_header) {
        take_numbering_header(reader, numbering);
        return true;
    }
    /* A name such as "Ascend 910B3" is two words. */
    int64_t npu;
    if (reader->cells.count < numbering->count || reader->cells.count > numbering->count + 1 ||
        !ca_parse_int(reader->cells.items[0], &npu)) {
        numbering->count = 0;
        return false;
    }
    struct ca_text cells[ID_COUNT] = {0};
    for (size_t i = 0; i < ID_COUNT; i++)
        if (numbering->places[i])
            cells[i] = reader->cells.items[numbering->places[i] - 1];
    if (!CA_KNOWN(ca_cell_index(cells[LOGICAL])) || !CA_KNOWN(ca_cell_index(cells[NPU])))
        return true; /* the card's controller */
    struct ca_logged_device *device =
        ca_logged_npu(reader, ca_cell_index(cells[NPU]), ca_cell_index(cells[CHIP]));
    device->row.number = ca_cell_index(cells[LOGICAL]);
    device->row.physical_id = ca_cell_index(cells[PHYSICAL]);
    if (cells[NAME].ptr)
        device->row.name = ca_cell_text(reader, ca_trim(ca_text_of(cells[NAME].ptr)));
    return true;
}

const struct ca_log_format ca_npu_map_format = {CA_NPU_NUMBERING, sizeof(struct numbering),
                                                take_numbering};
