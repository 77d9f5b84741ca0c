/*
 * From a profiler's ids to row numbers, for joins. Such ids come in long runs with small gaps.
 * Those near the first lie in an array, and the others in small pages, the last of which is
 * remembered.
 */
#ifndef CA_BASE_ID_MAP_H
#define CA_BASE_ID_MAP_H

#include <clusteran/map.h>

enum { CA_ID_PAGE_BITS = 5, CA_ID_PAGE_SIZE = 1 << CA_ID_PAGE_BITS };

/* Rows are stored plus one, so that 0 is absent. */
struct ca_id_page {
    int32_t rows[CA_ID_PAGE_SIZE];
};

struct ca_id_map {
    size_t count; /* of calls to ca_id_set() with a known id */
    uint64_t near_start;
    ca_i32_vec near; /* overrules the pages */
    struct ca_map pages;
    struct ca_id_page *last;
    int64_t last_number;
};

static inline struct ca_id_map ca_id_map_in(struct ca_arena *arena)
{
    return (struct ca_id_map){.pages = CA_MAP(arena, struct ca_id_page)};
}

/* Where the row of an id beyond the array goes. */
int32_t *ca_id_make_room(struct ca_id_map *map, int64_t id);

/* An unknown id is ignored. A later row replaces an earlier one. */
static inline void ca_id_set(struct ca_id_map *map, int64_t id, int32_t row)
{
    if (!CA_KNOWN(id))
        return;
    uint64_t place = (uint64_t)id - map->near_start;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no place is below an empty array's count
    *(place < map->near.count ? &map->near.items[place] : ca_id_make_room(map, id)) = row + 1;
    map->count++;
}

/* The row, or unknown. */
static inline int32_t ca_id_get(struct ca_id_map *map, int64_t id)
{
    uint64_t place = (uint64_t)id - map->near_start;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no place is below an empty array's count
    int32_t stored = place < map->near.count ? map->near.items[place] : 0;
    if (!stored && map->pages.values.count) {
        if (map->last_number != id >> CA_ID_PAGE_BITS) {
            map->last_number = id >> CA_ID_PAGE_BITS;
            map->last = ca_map_get(&map->pages, CA_KEY(map->last_number));
        }
        stored = map->last ? map->last->rows[id & (CA_ID_PAGE_SIZE - 1)] : 0;
    }
    return stored ? stored - 1 : CA_NULL32;
}

#endif
