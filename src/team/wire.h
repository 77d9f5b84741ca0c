/* Values and rows as bytes, for another process of the same program on the same kind of machine. */
#ifndef CA_TEAM_WIRE_H
#define CA_TEAM_WIRE_H

#include <clusteran/map.h>
#include <clusteran/table.h>
#include <clusteran/text.h>

struct ca_packer {
    struct ca_buffer bytes;
    struct ca_map texts; /* by address, so each is sent once; they must not change meanwhile */
};

struct ca_packer ca_packer_in(struct ca_arena *arena);
void ca_pack_int(struct ca_packer *out, int64_t value);
/* Returns where the `size` bytes go. */
void *ca_pack_room(struct ca_packer *out, size_t size);
void ca_pack_bytes(struct ca_packer *out, const void *bytes, size_t size);
/* It may be NULL. */
void ca_pack_text(struct ca_packer *out, const char *text);
void ca_pack_texts(struct ca_packer *out, const ca_str_vec *texts);
/* With its texts. A blob's handle comes as it is, without the bytes. */
void ca_pack_row(struct ca_packer *out, const struct ca_table *table, const void *row);

static inline struct ca_text ca_packed(const struct ca_packer *packer)
{
    return (struct ca_text){packer->bytes.data, packer->bytes.len};
}

/* What is unpacked points into the bytes, and lasts as long as they do. */
struct ca_unpacker {
    struct ca_arena *arena;
    struct ca_text rest;
    ca_str_vec texts;
};

int64_t ca_unpack_int(struct ca_unpacker *in);
struct ca_text ca_unpack_bytes(struct ca_unpacker *in);
const char *ca_unpack_text(struct ca_unpacker *in);
ca_str_vec ca_unpack_texts(struct ca_unpacker *in);
void ca_unpack_row(struct ca_unpacker *in, const struct ca_table *table, void *row);

#endif
