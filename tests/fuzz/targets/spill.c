/*
 * Spilled rows. A spill file has no name and no one else writes it, so the input is a script of
 * appends and sorts under a tiny budget; a plain array that does the same must agree.
 */
#include "fuzz/fuzz.h"
#include "store/store.h"
#include "team/wire.h"

#define ITEM_COLUMNS(COL)                                                                          \
    COL(str, name, "")                                                                             \
    COL(f64, weight, "")                                                                           \
    COL(i64, arrival, "")
CA_TABLE(item, ITEM_COLUMNS);

typedef CA_VEC(struct item) item_list;

static void append(struct ca_arena *arena, struct ca_store *store, item_list *model, uint8_t seed)
{
    static const char *const names[] = {"b", "ab", NULL, "a", ""};
    size_t first = model->count;
    for (unsigned i = 0; i < seed * 2U; i++)
        CA_PUSH(arena, model,
                (struct item){names[(i * seed >> 2) % CA_COUNT(names)],
                              i % 13 ? (double)(i * seed % 17) - 8 : CA_NULL_REAL,
                              (int64_t)model->count});
    if (seed)
        ca_store_append(store, model->items + first, model->count - first);
}

/* Through the form in which rows travel between processes, too. */
static void expect_equal(struct ca_arena *arena, const struct ca_store *store,
                         const item_list *model)
{
    struct ca_packer packer = ca_packer_in(arena);
    struct ca_cursor cursor = ca_cursor_on(store);
    for (const void *row; (row = ca_cursor_next(&cursor));)
        ca_pack_row(&packer, &item_table, row);
    struct ca_unpacker unpacker = {arena, ca_packed(&packer)};
    CA_FOR (wanted, model) {
        struct item found;
        ca_unpack_row(&unpacker, &item_table, &found);
        REQUIRE(found.arrival == wanted->arrival && ca_same_text(found.name, wanted->name));
    }
    REQUIRE(!unpacker.rest.len);
}

void fuzz(struct ca_arena *arena, const char *path, struct ca_text input)
{
    enum { LONGEST_SCRIPT = 48 };
    static const char *const orders[] = {"name", "-weight", "-name, weight", "-arrival"};
    const uint8_t *script = (const uint8_t *)input.ptr;
    struct ca_spill spill;
    struct ca_store store;
    item_list model = {0};
    ca_spill_init(&spill, ca_parent_path(arena, path), input.len ? (size_t)script[0] << 12 : 0, 0);
    ca_store_init(&store, &item_table, &spill);
    for (size_t at = 1; at < CA_MIN(input.len, LONGEST_SCRIPT); at++) {
        if (script[at] % 8) {
            append(arena, &store, &model, script[at]);
            continue;
        }
        ca_store_sort(&store, orders[script[at] / 8 % CA_COUNT(orders)]);
        ca_sort_rows(&item_table, model.items, model.count,
                     orders[script[at] / 8 % CA_COUNT(orders)]);
    }
    expect_equal(arena, &store, &model);
    ca_store_clear(&store);
    REQUIRE(!spill.used && !spill.failed);
    ca_spill_close(&spill);
}
