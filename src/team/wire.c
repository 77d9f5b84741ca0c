#include "team/wire.h"

#include "base/log.h"
#include "schema/table.h"

enum { NO_TEXT, NEW_TEXT, FIRST_EARLIER_TEXT };

struct ca_packer ca_packer_in(struct ca_arena *arena)
{
    return (struct ca_packer){{.arena = arena}, CA_MAP(arena, uint32_t)};
}

void ca_pack_int(struct ca_packer *out, int64_t value)
{
    ca_put_bytes(&out->bytes, &value, sizeof value);
}

void *ca_pack_room(struct ca_packer *out, size_t size)
{
    ca_pack_int(out, (int64_t)size);
    void *room = ca_buffer_room(&out->bytes, size);
    out->bytes.len += size;
    return room;
}

void ca_pack_bytes(struct ca_packer *out, const void *bytes, size_t size)
{
    ca_pack_int(out, (int64_t)size);
    ca_put_bytes(&out->bytes, bytes, size);
}

void ca_pack_text(struct ca_packer *out, const char *text)
{
    uint32_t code = NO_TEXT;
    if (text) {
        uint32_t *earlier = ca_map_put(&out->texts, CA_KEY(text));
        if (out->texts.added)
            *earlier = FIRST_EARLIER_TEXT + (uint32_t)out->texts.values.count - 1;
        code = out->texts.added ? NEW_TEXT : *earlier;
    }
    ca_put_bytes(&out->bytes, &code, sizeof code);
    if (text && code == NEW_TEXT)
        ca_pack_bytes(out, text, strlen(text) + 1);
}

void ca_pack_texts(struct ca_packer *out, const ca_str_vec *texts)
{
    ca_pack_int(out, (int64_t)texts->count);
    CA_FOR (text, texts)
        ca_pack_text(out, *text);
}

void ca_pack_row(struct ca_packer *out, const struct ca_table *table, const void *row)
{
    ca_put_bytes(&out->bytes, row, table->row_size);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == CA_STR)
            ca_pack_text(out, CA_CONST_FIELD(ca_str, &table->columns[i], row));
}

static const char *take(struct ca_unpacker *in, size_t size)
{
    if (size > in->rest.len)
        ca_bug("a message from another process ends too soon");
    in->rest = (struct ca_text){in->rest.ptr + size, in->rest.len - size};
    return in->rest.ptr - size;
}

int64_t ca_unpack_int(struct ca_unpacker *in)
{
    int64_t value;
    memcpy(&value, take(in, sizeof value), sizeof value);
    return value;
}

struct ca_text ca_unpack_bytes(struct ca_unpacker *in)
{
    size_t size = (size_t)ca_unpack_int(in);
    return (struct ca_text){take(in, size), size};
}

const char *ca_unpack_text(struct ca_unpacker *in)
{
    uint32_t code;
    memcpy(&code, take(in, sizeof code), sizeof code);
    if (code == NO_TEXT)
        return NULL;
    if (code == NEW_TEXT) {
        CA_PUSH(in->arena, &in->texts, ca_unpack_bytes(in).ptr);
        return in->texts.items[in->texts.count - 1];
    }
    if (code - FIRST_EARLIER_TEXT >= in->texts.count)
        ca_bug("a message from another process names a text that it lacks");
    return in->texts.items[code - FIRST_EARLIER_TEXT];
}

ca_str_vec ca_unpack_texts(struct ca_unpacker *in)
{
    ca_str_vec texts = {0};
    for (int64_t left = ca_unpack_int(in); left > 0; left--)
        CA_PUSH(in->arena, &texts, ca_unpack_text(in));
    return texts;
}

void ca_unpack_row(struct ca_unpacker *in, const struct ca_table *table, void *row)
{
    memcpy(row, take(in, table->row_size), table->row_size);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].type == CA_STR)
            CA_FIELD(ca_str, &table->columns[i], row) = ca_unpack_text(in);
}
