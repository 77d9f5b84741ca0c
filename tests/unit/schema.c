/* What loading relies on: columns' dependencies, the order of events, and the list of formats. */
#include "schema/schema.h"

#include "base/threads.h"
#include "read/formats/format.h"
#include "unit.h"

TEST(every_dependency_names_a_column)
{
    struct ca_needs needs = {0};
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++)
        ca_add_needs(&needs, index, "*");
    assert_true(ca_add_dependencies(&needs));
}

TEST(dependencies_are_followed_across_tables_and_no_further)
{
    struct ca_needs needs = {0};
    ca_add_needs(&needs, CA_T_task, "step");
    assert_true(ca_add_dependencies(&needs));
    assert_true(ca_needs_column(&needs, CA_T_task, "launch"));
    assert_true(ca_needs_column(&needs, CA_T_kernel, "launch"));
    assert_true(ca_needs_column(&needs, CA_T_step, "end_ns"));
    assert_true(ca_needs_column(&needs, CA_T_runtime_call, "start_ns"));
    assert_false(ca_needs_column(&needs, CA_T_runtime_call, "name"));
    assert_false(needs.columns[CA_T_framework_op]);
}

TEST(the_step_of_every_event_needs_the_steps)
{
    for (enum ca_schema_index index = 0; (int)index < CA_FIRST_MODEL_TABLE; index++) {
        struct ca_needs needs = {0};
        if (!ca_is_timed(ca_schema[index]) || !ca_add_needs(&needs, index, "step"))
            continue;
        ca_add_dependencies(&needs);
        assert_true(ca_needs_column(&needs, CA_T_step, "end_ns"));
    }
}

static void expect_words(const struct ca_capture_facts *facts)
{
    assert_true(facts->title && facts->vendor && facts->device && facts->runtime &&
                facts->platform && facts->framework);
}

TEST(every_format_has_its_words_and_a_reader)
{
    CA_EACH_FORMAT (format) {
        expect_words(&format->facts);
        assert_non_null(format->reader->read_events);
    }
    expect_words(ca_format_facts(CA_NULL32));
}

TEST(the_names_in_stored_files_lead_to_their_formats)
{
    static const char *const titles[][2] = {
        {"pytorch_db", "Ascend PyTorch db"}, {"pytorch_text", "Ascend PyTorch text"},
        {"mindspore_db", "MindSpore db"},    {"mindspore_text", "MindSpore text"},
        {"msprof_db", "msprof db"},          {"msprof_text", "msprof text"},
        {"msmonitor_db", "msMonitor db"},    {"msmonitor_jsonl", "msMonitor JSON lines"},
        {"kineto", "PyTorch Kineto"},        {"nsys", "Nsight Systems"}};
    for (size_t i = 0; i < CA_COUNT(titles); i++) {
        int32_t id = ca_format_id(ca_format_named(ca_text_of(titles[i][0])));
        assert_string_equal(ca_format_facts(id)->title, titles[i][1]);
    }
    assert_ptr_equal(ca_format_named(ca_text_of("other")), &ca_no_format);
}

/*
 * A kernel's stream is the thread of the call that it refers to. Calls that are astray begin within
 * `span`, so they mostly belong before their place if that is short, and after it if it is long.
 */
static void add_random_events(struct ca_rank_data *data, size_t count, size_t span,
                              size_t percent_astray)
{
    for (size_t i = 0; i < count; i++) {
        struct runtime_call *call = CA_ADD(data, runtime_call);
        call->start_ns = random_below(100) < percent_astray ? (ca_ns)random_below(span) : (ca_ns)i;
        call->end_ns = call->start_ns + (ca_ns)random_below(4);
        call->thread = (int32_t)i;
    }
    for (size_t i = 0; i < count; i++) {
        struct kernel *kernel = CA_ADD(data, kernel);
        kernel->launch = kernel->stream = (int32_t)random_below(count);
        kernel->start_ns = kernel->end_ns = CA_ITEMS(data, runtime_call)[kernel->launch].end_ns + 7;
    }
}

TEST(sorted_events_keep_their_references_on_any_number_of_threads)
{
    ca_least_rows_in_part = 1;
    for (size_t round = 0; round < 60; round++) {
        struct ca_rank_data data;
        ca_rank_data_init(&data, &arena, 0);
        size_t count = round ? 1 + random_below(2000) : 170000; /* too many to be copied */
        static const size_t astray[] = {100, 100, 10, 1, 0};
        add_random_events(&data, count, 1 + random_below((round % 3 ? 1 : 10) * count),
                          astray[round % 5]);
        struct ca_time_survey survey = ca_sort_events(&data, 1 + round % 4).of[CA_T_runtime_call];
        const struct runtime_call *calls = CA_ITEMS(&data, runtime_call);
        ca_ns last_end = calls->end_ns;
        bool has_twins = false;
        for (const struct runtime_call *call = calls + 1; call < calls + count; call++) {
            bool is_tied = call[-1].start_ns == call->start_ns;
            assert_true(
                call[-1].start_ns < call->start_ns || (is_tied && call[-1].end_ns > call->end_ns) ||
                (is_tied && call[-1].end_ns == call->end_ns && call[-1].thread < call->thread));
            has_twins |= is_tied && call[-1].end_ns == call->end_ns;
            last_end = CA_MAX(last_end, call->end_ns);
        }
        assert_true(survey.first_start == calls->start_ns && survey.last_end == last_end);
        assert_true(survey.has_equal_times == has_twins && !survey.has_negative_durations);
        ca_ns before = 0;
        CA_ROWS_OF (kernel, kernel, &data) {
            assert_true(kernel->start_ns >= before &&
                        calls[kernel->launch].thread == kernel->stream);
            before = kernel->start_ns;
        }
        ca_arena_reset(&arena);
    }
}

RUN(CASE(sorted_events_keep_their_references_on_any_number_of_threads),
    CASE(every_dependency_names_a_column),
    CASE(dependencies_are_followed_across_tables_and_no_further),
    CASE(the_step_of_every_event_needs_the_steps), CASE(every_format_has_its_words_and_a_reader),
    CASE(the_names_in_stored_files_lead_to_their_formats))
