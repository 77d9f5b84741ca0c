#include "team/mail.h"

#include "base/radix.h"

#include <stdlib.h>

enum { MESSAGE_SIZE = 1 << 20 };

struct ca_parcel {
    int to; /* CA_NOBODY once it is gone */
    uint64_t number;
    size_t size;
    char *bytes; /* NULL when on disk */
    uint64_t offset;
};

/* The others are waiting for these bytes, so there is no going on without them. */
static void check_disk(const struct ca_mail *mail)
{
    if (mail->spill->failed)
        ca_team_fail(&mail->spill->err);
}

static void keep(struct ca_mail *mail, int to, uint64_t number, struct ca_text content)
{
    struct ca_parcel parcel = {to, number, content.len};
    if (!content.len || ca_spill_claim(mail->spill, content.len))
        parcel.bytes =
            memcpy(ca_realloc(NULL, content.len, 1), ca_or(content.ptr, ""), content.len);
    else
        parcel.offset = ca_spill_write(mail->spill, content.ptr, content.len);
    check_disk(mail);
    CA_PUSH(&mail->arena, &mail->parcels, parcel);
}

static void copy_out(struct ca_mail *mail, const struct ca_parcel *parcel, void *out)
{
    if (parcel->bytes)
        memcpy(out, parcel->bytes, parcel->size);
    else
        ca_spill_read(mail->spill, parcel->offset, out, parcel->size);
    check_disk(mail);
}

static void discard(struct ca_mail *mail, struct ca_parcel *parcel)
{
    if (parcel->to == CA_NOBODY)
        return;
    if (parcel->bytes)
        ca_spill_release(mail->spill, parcel->size);
    else
        ca_spill_discard(mail->spill, parcel->offset, parcel->size);
    free(parcel->bytes);
    parcel->to = CA_NOBODY;
}

void ca_post(struct ca_mail *mail, int to, uint64_t number, const struct ca_packer *content)
{
    keep(mail, to, number, ca_packed(content));
}

/* Packs parcels for `to`, from *next on, until the message is full. */
static void fill_message(struct ca_mail *mail, int to, size_t *next, struct ca_packer *message)
{
    message->bytes.len = 0;
    for (; to != CA_NOBODY && *next < mail->parcels.count && message->bytes.len < MESSAGE_SIZE;
         ++*next) {
        struct ca_parcel *parcel = &mail->parcels.items[*next];
        if (parcel->to != to && parcel->to != CA_EVERYONE)
            continue;
        ca_pack_int(message, (int64_t)parcel->number);
        copy_out(mail, parcel, ca_pack_room(message, parcel->size));
        if (parcel->to == to)
            discard(mail, parcel);
    }
}

/* An empty message ends its direction. */
static void trade(struct ca_mail *mail, int to, int from)
{
    struct ca_packer out = ca_packer_in(&mail->reading);
    struct ca_buffer in = {.arena = &mail->reading};
    for (size_t next = 0; to != CA_NOBODY || from != CA_NOBODY;) {
        fill_message(mail, to, &next, &out);
        ca_team_swap(to, ca_packed(&out), from, &in);
        to = out.bytes.len ? to : CA_NOBODY;
        from = in.len ? from : CA_NOBODY;
        for (struct ca_unpacker message = {.rest = {in.data, in.len}}; message.rest.len;) {
            uint64_t number = (uint64_t)ca_unpack_int(&message);
            keep(mail, ca_team.self, number, ca_unpack_bytes(&message));
        }
    }
    ca_arena_reset(&mail->reading);
}

static void sort_arrivals(struct ca_mail *mail)
{
    for (size_t i = 0; i < mail->parcels.count; i++) {
        const struct ca_parcel *parcel = &mail->parcels.items[i];
        if (parcel->to == ca_team.self || parcel->to == CA_EVERYONE)
            CA_PUSH(&mail->arena, &mail->arrived, (struct ca_keyed){parcel->number, i});
    }
    ca_sort_keyed(mail->arrived.items, mail->arrived.count);
}

void ca_deliver(struct ca_mail *mail, enum ca_route route)
{
    int size = ca_team.size, self = ca_team.self;
    for (int distance = 1; distance < size; distance++) {
        int to = (self + distance) % size, from = (self + size - distance) % size;
        if (route == CA_TO_LEADER)
            trade(mail, to == CA_LEADER ? to : CA_NOBODY, self == CA_LEADER ? from : CA_NOBODY);
        else if (route == CA_FROM_LEADER)
            trade(mail, self == CA_LEADER ? to : CA_NOBODY, from == CA_LEADER ? from : CA_NOBODY);
        else
            trade(mail, to, from);
    }
    sort_arrivals(mail);
}

bool ca_next_parcel(struct ca_mail *mail, struct ca_unpacker *content)
{
    if (mail->read == mail->arrived.count) {
        ca_close_mail(mail);
        return false;
    }
    struct ca_parcel *parcel = &mail->parcels.items[mail->arrived.items[mail->read++].row];
    ca_arena_reset(&mail->reading);
    char *bytes = ca_alloc_raw(&mail->reading, parcel->size, 1);
    copy_out(mail, parcel, bytes);
    *content = (struct ca_unpacker){&mail->reading, {bytes, parcel->size}};
    discard(mail, parcel);
    return true;
}

void ca_close_mail(struct ca_mail *mail)
{
    CA_FOR (parcel, &mail->parcels)
        discard(mail, parcel);
    ca_arena_free(&mail->reading);
    ca_arena_free(&mail->arena);
    *mail = (struct ca_mail){.spill = mail->spill};
}
