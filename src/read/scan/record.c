#include "read/scan/record.h"

bool ca_decoder_init(struct ca_decoder *decoder, struct ca_arena *arena, int column_count,
                     const struct ca_scan *scan)
{
    decoder->arena = arena;
    decoder->last = decoder->layouts;
    decoder->slots = CA_NEW(arena, int, (size_t)column_count);
    for (int column = 0; column < column_count; column++)
        decoder->slots[column] = -1;
    for (size_t i = 0; i < scan->count; i++) {
        if (scan->sources[i] < 0)
            continue;
        if (decoder->slots[scan->sources[i]] >= 0)
            return false;
        decoder->slots[scan->sources[i]] = (int)i;
        decoder->wanted = CA_MAX(decoder->wanted, scan->sources[i] + 1);
        decoder->field_count++;
    }
    memset(decoder->key_mask, 0xFF, CA_MIN((size_t)decoder->wanted + 1, sizeof decoder->key_mask));
    return true;
}

/* A layout is used again only if its key holds all that it was made from. */
static void keep_if_keyed(const struct ca_decoder *decoder, const uint8_t *record, size_t read,
                          uint64_t size, struct ca_layout *layout)
{
    bool is_keyed = read <= CA_MIN((size_t)decoder->wanted + 1, sizeof layout->key);
    layout->size = is_keyed ? size : 0;
    for (size_t i = 0; i < CA_LAYOUT_KEY_WORDS; i++)
        layout->key[i] = ca_load64((const char *)record + 8 * i) & decoder->key_mask[i];
}

bool ca_learn_layout(struct ca_decoder *decoder, const uint8_t *record, uint64_t size,
                     struct ca_layout *layout)
{
    static const uint8_t fixed_sizes[CA_SQLITE_FIRST_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8};
    if (!layout->fields)
        layout->fields = CA_NEW(decoder->arena, struct ca_field, decoder->field_count);
    layout->size = layout->integer_count = 0;
    uint64_t offset;
    const uint8_t *types = ca_get_varint(record, &offset);
    if (offset > size || size > UINT32_MAX)
        return false;
    const uint8_t *types_end = record + offset;
    struct ca_field *others = layout->fields + decoder->field_count;
    for (int column = 0; column < decoder->wanted; column++) {
        uint64_t type = 0; /* rows older than an added column end before it */
        if (types < types_end)
            types = ca_get_varint(types, &type);
        uint64_t length =
            type < CA_SQLITE_FIRST_BLOB ? fixed_sizes[type] : (type - CA_SQLITE_FIRST_BLOB) / 2;
        if (length > size - offset)
            return false;
        if (decoder->slots[column] >= 0)
            *(type - 1 < 6 ? &layout->fields[layout->integer_count++] : --others) =
                (struct ca_field){(uint32_t)offset, (uint32_t)length,
                                  (uint8_t)CA_MIN(type, CA_SQLITE_FIRST_BLOB),
                                  (uint8_t)(64 - 8 * length), (uint8_t)decoder->slots[column]};
        offset += length;
    }
    keep_if_keyed(decoder, record, (size_t)(types - record), offset, layout);
    return true;
}
