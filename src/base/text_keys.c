#include "base/text_keys.h"

#include "base/arena.h"
#include "base/hash.h"

#include <stdlib.h>

/* Numbers the distinct addresses. It is flat, since a ca_map costs three times as much here. */
struct numbering {
    struct ca_arena *arena;
    CA_VEC(uint64_t) addresses;
    struct ca_keyed *slots; /* an address, and its number plus one */
    size_t slot_count;
};

static struct ca_keyed *slot_of(const struct numbering *numbering, uint64_t address)
{
    for (size_t at = ca_mix(0, address);; at++) {
        struct ca_keyed *slot = &numbering->slots[at & (numbering->slot_count - 1)];
        if (slot->key == address || !slot->row)
            return slot;
    }
}

static void grow(struct numbering *numbering)
{
    free(numbering->slots);
    numbering->slot_count = numbering->slot_count ? numbering->slot_count * 4 : 128;
    numbering->slots = ca_calloc(numbering->slot_count, sizeof *numbering->slots);
    for (size_t i = 0; i < numbering->addresses.count; i++) {
        uint64_t address = numbering->addresses.items[i];
        *slot_of(numbering, address) = (struct ca_keyed){address, i + 1};
    }
}

static uint64_t number_of(struct numbering *numbering, uint64_t address)
{
    if (numbering->addresses.count * 2 >= numbering->slot_count)
        grow(numbering);
    struct ca_keyed *slot = slot_of(numbering, address);
    if (!slot->row) {
        CA_PUSH(numbering->arena, &numbering->addresses, address);
        *slot = (struct ca_keyed){address, numbering->addresses.count};
    }
    return slot->row - 1;
}

/* Eight bytes as a number, with zeros after the text's end. */
static uint64_t word_at(uint64_t address)
{
    const unsigned char *text =
        (const void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    uint64_t word = 0;
    for (int i = 0; i < 8 && text[i]; i++)
        word |= (uint64_t)text[i] << (56 - 8 * i);
    return word;
}

/* Texts that agree in their first `depth` bytes, and so far share the place `first`. */
struct tie {
    size_t first, count, depth;
};

struct ranking {
    struct ca_arena *arena;
    const uint64_t *addresses;
    struct ca_keyed *order; /* each `row` is an address's number */
    uint64_t *places;
    CA_VEC(struct tie) ties;
};

static void break_tie(struct ranking *ranking, struct tie tie)
{
    struct ca_keyed *texts = ranking->order + tie.first;
    for (size_t i = 0; i < tie.count; i++)
        texts[i].key = word_at(ranking->addresses[texts[i].row] + tie.depth);
    ca_sort_keyed(texts, tie.count);
    for (size_t first = 0, end = 0; first < tie.count; first = end) {
        for (; end < tie.count && texts[end].key == texts[first].key; end++)
            ranking->places[texts[end].row] = tie.first + first + 1;
        bool goes_on = texts[first].key & 0xFF;
        if (goes_on && end - first > 1)
            CA_PUSH(ranking->arena, &ranking->ties,
                    (struct tie){tie.first + first, end - first, tie.depth + 8});
    }
}

/* For each address, its place from 1; or 0 for no text. */
static const uint64_t *places_of(struct ca_arena *arena, const uint64_t *addresses, size_t count)
{
    struct ranking ranking = {arena, addresses, ca_alloc_raw(arena, count, sizeof *ranking.order),
                              CA_NEW(arena, uint64_t, count)};
    struct tie all = {0};
    for (size_t i = 0; i < count; i++)
        if (addresses[i])
            ranking.order[all.count++].row = i;
    for (break_tie(&ranking, all); ranking.ties.count;)
        break_tie(&ranking, ranking.ties.items[--ranking.ties.count]);
    return ranking.places;
}

void ca_rank_text_keys(struct ca_keyed *items, size_t count)
{
    struct ca_arena arena = {0};
    struct numbering numbering = {&arena};
    for (size_t i = 0; i < count; i++)
        items[i].key = number_of(&numbering, items[i].key);
    free(numbering.slots);
    const uint64_t *places =
        places_of(&arena, numbering.addresses.items, numbering.addresses.count);
    for (size_t i = 0; i < count; i++)
        items[i].key = places[items[i].key];
    ca_arena_free(&arena);
}
