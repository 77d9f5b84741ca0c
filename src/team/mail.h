/*
 * One exchange among all processes. Each posts parcels, all deliver, and each then reads its own in
 * the order of their numbers, whoever sent them. Parcels wait on disk once memory is short.
 */
#ifndef CA_TEAM_MAIL_H
#define CA_TEAM_MAIL_H

#include "base/arena.h"
#include "store/spill.h"
#include "team/team.h"
#include "team/wire.h"

/* Long lists are cut into parcels of about this size. */
enum { CA_PARCEL_SIZE = 256 << 10 };

/* Start it as {.spill = spill}. */
struct ca_mail {
    struct ca_spill *spill;
    struct ca_arena arena;
    struct ca_arena reading; /* of the parcel being read */
    CA_VEC(struct ca_parcel) parcels;
    CA_VEC(struct ca_keyed) arrived;
    size_t read;
};

enum ca_route { CA_TO_LEADER, CA_FROM_LEADER, CA_AMONG_ALL };

/* `to` may be CA_EVERYONE, the sender included. A sender's equal numbers keep their order. */
void ca_post(struct ca_mail *mail, int to, uint64_t number, const struct ca_packer *content);
/* Every process calls it, with the same route. */
void ca_deliver(struct ca_mail *mail, enum ca_route route);
/* The content lasts until the next call. After the last parcel, the mail closes itself. */
bool ca_next_parcel(struct ca_mail *mail, struct ca_unpacker *content);
void ca_close_mail(struct ca_mail *mail);

#endif
