#include "base/id_map.h"

#include <string.h>

/* The array grows by stretches, and never to more places for each id than a page would take. */
enum { STRETCH = 256, FREE_PLACES = 4096, MOST_PLACES_PER_ID = CA_ID_PAGE_SIZE / 2 };

static int32_t *place_in_page(struct ca_id_map *map, int64_t id)
{
    if (!map->last || map->last_number != id >> CA_ID_PAGE_BITS) {
        map->last_number = id >> CA_ID_PAGE_BITS;
        map->last = ca_map_put(&map->pages, CA_KEY(map->last_number));
    }
    return &map->last->rows[id & (CA_ID_PAGE_SIZE - 1)];
}

int32_t *ca_id_make_room(struct ca_id_map *map, int64_t id)
{
    if (!map->count)
        map->near_start = (uint64_t)id / STRETCH * STRETCH;
    uint64_t place = (uint64_t)id - map->near_start;
    if (place >= FREE_PLACES + MOST_PLACES_PER_ID * map->count)
        return place_in_page(map, id);
    ca_i32_vec *near = &map->near;
    size_t count = (place / STRETCH + 1) * STRETCH;
    near->items = ca_grow(map->pages.arena, near->items, &near->capacity, count, sizeof(int32_t));
    memset(near->items + near->count, 0, (count - near->count) * sizeof(int32_t));
    near->count = count;
    return &near->items[place];
}
