/*
 * From a profiler's ids to row numbers, for joins. Such ids come in long consecutive runs, so the
 * map is a hash table of small pages: neighbours share a page, and the last page is remembered.
 */
#ifndef CA_BASE_ID_MAP_H
#define CA_BASE_ID_MAP_H

#include <clusteran/map.h>

enum { CA_ID_PAGE_BITS = 5, CA_ID_PAGE_SIZE = 1 << CA_ID_PAGE_BITS };

struct ca_id_page {
    int32_t rows[CA_ID_PAGE_SIZE]; /* plus one, so that 0 is absent */
};

struct ca_id_map {
    struct ca_map pages;
    struct ca_id_page *last;
    int64_t last_number;
};

static inline struct ca_id_map ca_id_map_in(struct ca_arena *arena)
{
    return (struct ca_id_map){.pages = CA_MAP(arena, struct ca_id_page)};
}

/* An unknown id is ignored. A later row replaces an earlier one. */
static inline void ca_id_set(struct ca_id_map *map, int64_t id, int32_t row)
{
    if (!CA_KNOWN(id))
        return;
    if (!map->last || map->last_number != id >> CA_ID_PAGE_BITS) {
        map->last_number = id >> CA_ID_PAGE_BITS;
        map->last = ca_map_put(&map->pages, CA_KEY(map->last_number));
    }
    map->last->rows[id & (CA_ID_PAGE_SIZE - 1)] = row + 1;
}

/* The row, or unknown. */
static inline int32_t ca_id_get(struct ca_id_map *map, int64_t id)
{
    if (map->last_number != id >> CA_ID_PAGE_BITS && map->pages.values.count) {
        map->last_number = id >> CA_ID_PAGE_BITS;
        map->last = ca_map_get(&map->pages, CA_KEY(map->last_number));
    }
    int32_t stored = map->last ? map->last->rows[id & (CA_ID_PAGE_SIZE - 1)] : 0;
    return stored ? stored - 1 : CA_NULL32;
}

#endif
