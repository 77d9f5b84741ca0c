/* Row stores sort the same in memory and on disk. */
#include "store/store.h"
#include "unit.h"

#define ITEM_COLUMNS(COL)                                                                          \
    COL(str, name, "")                                                                             \
    COL(f64, weight, "")                                                                           \
    COL(i32, arrival, "")
CA_TABLE(item, ITEM_COLUMNS);

enum { COUNT = 30000 };

static void fill(struct ca_store *store)
{
    static const char *const names[] = {"b", "ab", NULL, "a", "", "\xC3\xA9"};
    for (int32_t i = 0; i < COUNT; i++) {
        double weight = i % 11 ? (double)random_below(50) - 25 : CA_NULL_REAL;
        ca_store_append(store, &(struct item){names[random_below(CA_COUNT(names))], weight, i}, 1);
    }
}

static bool is_in_order(const struct item *a, const struct item *b)
{
    if (a->name != b->name)
        return ca_compare_text(a->name, b->name) < 0;
    double x = isnan(a->weight) ? -99 : a->weight, y = isnan(b->weight) ? -99 : b->weight;
    return x != y ? x > y : a->arrival < b->arrival;
}

static void expect_sorted_within(size_t memory_limit, bool spills)
{
    struct ca_spill spill;
    struct ca_store store;
    ca_spill_init(&spill, scratch_directory, memory_limit, 0);
    ca_store_init(&store, &item_table, &spill);
    fill(&store);
    assert_int_equal(store.has_spilled, spills);
    ca_store_sort(&store, "name, -weight");
    struct ca_rows rows = ca_store_rows(&store, &arena, SIZE_MAX);
    assert_int_equal(rows.count, COUNT);
    for (size_t i = 1; i < rows.count; i++)
        assert_true(is_in_order(ca_row(rows, i - 1), ca_row(rows, i)));
    ca_store_clear(&store);
    assert_int_equal(spill.used, 0);
    ca_spill_close(&spill);
}

TEST(sorting_is_stable_in_memory)
{
    expect_sorted_within(1 << 30, false);
}

TEST(sorting_is_stable_on_disk)
{
    expect_sorted_within(1 << 19, true);
}

/* Long shared beginnings, bytes above 127, and equal texts at different addresses. */
static const char *random_name(void)
{
    struct ca_buffer name = {.arena = &arena};
    for (size_t parts = random_below(6); parts; parts--)
        ca_put(&name, (const char *[]){"a", "hcom_all", "\xC3\xA9", "hcom_al"}[random_below(4)]);
    return random_below(50) ? ca_buffer_text(&name) : NULL;
}

TEST(texts_sort_as_they_compare)
{
    struct item *items = CA_NEW(&arena, struct item, COUNT);
    for (int32_t i = 0; i < COUNT; i++)
        items[i] = (struct item){random_name(), 0, i};
    ca_sort_rows(&item_table, items, COUNT, "-name");
    for (size_t i = 1; i < COUNT; i++) {
        int sign = ca_compare_text(items[i - 1].name, items[i].name);
        assert_true(sign ? sign > 0 : items[i - 1].arrival < items[i].arrival);
    }
}

TEST(spilled_rows_that_are_in_order_stay_where_they_are)
{
    struct ca_spill spill;
    struct ca_store store;
    ca_spill_init(&spill, scratch_directory, 1 << 19, 0);
    ca_store_init(&store, &item_table, &spill);
    fill(&store);
    uint64_t written = spill.size;
    ca_store_sort(&store, "arrival");
    assert_true(written > 0);
    assert_int_equal(spill.size, written);
    ca_store_clear(&store);
    ca_spill_close(&spill);
}

TEST(a_spill_that_cannot_be_written_is_an_error)
{
    struct ca_spill spill;
    struct ca_store store;
    ca_spill_init(&spill, scratch_path("absent"), 1 << 16, 0);
    ca_store_init(&store, &item_table, &spill);
    fill(&store);
    assert_true(spill.failed);
    assert_true(ca_contains(spill.err.text, "absent: No such file or directory"));
    assert_int_equal(ca_store_rows(&store, &arena, SIZE_MAX).count, 0);
    ca_store_clear(&store);
    ca_spill_close(&spill);
}

RUN(CASE(sorting_is_stable_in_memory), CASE(sorting_is_stable_on_disk),
    CASE(texts_sort_as_they_compare), CASE(spilled_rows_that_are_in_order_stay_where_they_are),
    CASE(a_spill_that_cannot_be_written_is_an_error))
