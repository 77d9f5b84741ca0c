#include "base/utf8.h"
#include "fuzz/fuzz.h"
#include "read/derive/derive.h"

static char directory[4096];

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

static void remove_directory(void)
{
    ca_remove_tree(directory);
}

static const char *write_input(struct ca_arena *arena, struct ca_text input)
{
    if (!directory[0]) {
        snprintf(directory, sizeof directory, "%s/clusteran-fuzz-XXXXXX",
                 ca_or(getenv("TMPDIR"), "/tmp"));
        REQUIRE(mkdtemp(directory));
        atexit(remove_directory);
    }
    const char *path = ca_join_path(arena, directory, "input");
    remove(path);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(input.ptr, 1, input.len, file) == input.len && !fclose(file));
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ca_arena arena = {0};
    struct ca_text input = {size ? (const char *)data : "", size};
    ca_stream_chunk_size = size % 3 ? size + 1 : 16 + size % 500;
    fuzz(&arena, write_input(&arena, input), input);
    ca_arena_free(&arena);
    return 0;
}

static void check_cell(const struct ca_rank_data *data, const struct ca_column *column,
                       const void *row)
{
    struct ca_value value = ca_cell(column, row); /* which also looks an enum's label up */
    if (value.kind == CA_VALUE_TEXT)
        REQUIRE(ca_utf8_is_clean(ca_text_of(value.text)));
    if (column->type == CA_REF && value.kind == CA_VALUE_INT)
        REQUIRE((size_t)value.integer < ca_rank_all_rows(&data->rank, column->target).count);
}

static void check_table(const struct ca_rank_data *data, const struct ca_table *table)
{
    struct ca_rows rows = ca_rank_all_rows(&data->rank, table);
    for (size_t i = 0; i < rows.count; i++)
        for (size_t at = 0; at < table->column_count; at++)
            check_cell(data, &table->columns[at], ca_row(rows, i));
    REQUIRE(ca_is_sound_table(data, ca_schema_index_of(table)));
}

void fuzz_load(struct ca_arena *arena, struct ca_source source)
{
    static struct ca_arena rules_arena;
    static struct ca_kernel_rules rules;
    if (!rules.list.count)
        REQUIRE(ca_load_kernel_rules(&rules_arena, NULL, &rules, &(struct ca_error){{0}}));
    struct ca_load_request request = {
        .step = CA_NULL32, .rules = &rules, .hints = &(struct ca_telemetry_hints){0}};
    memset(request.needs.columns, 0xFF, sizeof request.needs.columns);
    struct ca_issues issues = {arena, source.rank};
    const struct ca_rank_data *data = ca_load_rank(arena, &source, &request, &issues);
    REQUIRE(data || issues.list.count || source.is_log);
    for (size_t i = 0; data && i < CA_SCHEMA_SIZE; i++)
        check_table(data, ca_schema[i]);
}

void fuzz_discover_and_load(struct ca_arena *arena, const char *path)
{
    struct ca_discovery found;
    struct ca_issues issues = {arena, CA_NULL32};
    struct ca_error err = {{0}};
    if (!ca_search_path(arena, path, &(struct ca_telemetry_hints){0}, 1, &found, &issues, &err) ||
        !ca_settle_ranks(arena, &found, &issues, &err)) {
        REQUIRE(err.text[0]);
        return;
    }
    CA_FOR (source, &found.ranks)
        fuzz_load(arena, *source);
    CA_FOR (source, &found.logs)
        if (source->is_stored)
            fuzz_load(arena, *source);
}
