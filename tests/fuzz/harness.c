#include "base/log.h"
#include "base/utf8.h"
#include "fuzz/fuzz.h"
#include "model/rank.h"
#include "read/assembly.h"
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

static struct ca_load_request request_for_everything(void)
{
    static const struct ca_kernel_rules rules;
    static const struct ca_telemetry_hints hints;
    struct ca_load_request request = {
        .step = CA_NULL32, .rules = &rules, .hints = &hints, .threads = 1};
    memset(request.needs.columns, 0xFF, sizeof request.needs.columns);
    return request;
}

void fuzz_load(struct ca_arena *arena, struct ca_source source)
{
    struct ca_load_request request = request_for_everything();
    struct ca_needs needs = request.needs;
    request.needs = ca_needs_behind_model(&needs);
    struct ca_issues issues = {arena, source.rank};
    struct ca_rank_data *data = ca_load_rank(arena, &source, &request, &issues);
    REQUIRE(data || issues.list.count || source.is_log);
    for (size_t i = 0; data && i < CA_FIRST_MODEL_TABLE; i++)
        check_table(data, ca_schema[i]);
    if (data && !source.is_log)
        ca_model_rank(data, &needs, NULL, &issues);
}

static void survey(void *arena, ca_sources *captures)
{
    struct ca_load_request request = request_for_everything();
    ca_survey(arena, captures, &request);
}

void fuzz_discover_and_load(struct ca_arena *arena, const char *path)
{
    struct ca_discovery found = {0};
    struct ca_issues issues = {arena, CA_NULL32};
    struct ca_error err = {{0}};
    struct ca_load_request request = request_for_everything();
    if (!ca_search_path(arena, path, &request, &found, &issues, &err)) {
        REQUIRE(err.text[0]);
        return;
    }
    struct ca_assembly assembly = ca_assemble(arena, found.captures, survey, arena);
    CA_FOR (run, &assembly.runs)
        CA_FOR (role, &run->roles)
            CA_FOR (rank, &role->ranks)
                fuzz_load(arena, *rank);
    CA_FOR (source, &found.logs)
        if (source->is_stored)
            fuzz_load(arena, *source);
}

int fuzz_run(struct ca_arena *arena, const char *path, struct ca_request request)
{
    static FILE *nowhere;
    if (!nowhere)
        ca_log_setup(CA_LOG_ERROR, nowhere = fopen("/dev/null", "w"), false);
    request.resources = (struct ca_resources){1, 1 << 30};
    request.output_directory = ca_format(arena, "%s.out", path);
    request.file_stem = "results";
    request.quiet = true;
    struct ca_outcome outcome = ca_run_request(arena, &request);
    REQUIRE(outcome.status == CA_EXIT_OK || outcome.err.text[0]);
    ca_remove_tree(request.output_directory);
    return outcome.status;
}
