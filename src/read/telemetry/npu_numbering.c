/* `npu-smi info -m`: the logical and physical number of each chip. */
#include "read/telemetry/reader.h"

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
    if (!CA_KNOWN(ca_parse_id(cells[LOGICAL])) || !CA_KNOWN(ca_parse_id(cells[NPU])))
        return true; /* the card's controller */
    struct ca_logged_device *device =
        ca_logged_npu(reader, ca_parse_id(cells[NPU]), ca_parse_id(cells[CHIP]));
    device->row.number = ca_parse_id(cells[LOGICAL]);
    device->row.physical_id = ca_parse_id(cells[PHYSICAL]);
    if (cells[NAME].ptr)
        device->row.name = ca_cell_text(reader, ca_trim(ca_text_of(cells[NAME].ptr)));
    return true;
}

const struct ca_log_format ca_npu_numbering_format = {CA_NPU_NUMBERING, sizeof(struct numbering),
                                                      take_numbering};
