/* The JSON and CSV scanners give one result at every buffer size, and survive a cut at any byte. */
#include "read/scan/csv.h"
#include "read/scan/trace.h"
#include "unit.h"

#include <zlib.h>

static const char trace[] =
    "\xEF\xBB\xBF{\"note\": \"say \"hi\" twice\", \"baseTimeNanoseconds\": 17, \"traceEvents\": [\n"
    "  {\"ph\": \"X\", \"name\": \"a\\u00e9\\ud83d\\ude00\\n\\\\\", \"ts\": \"1.5\", \"dur\": "
    "2e1,\n"
    "   \"args\": {\"skip\": {\"x\": [\"]}\", 1]}, \"keep\": [[2, 3], []]}},\n"
    "  {\"ph\": \"X\", \"name\": \"a \"quoted\" word\", \"ts\": 3, \"args\": {}},\n"
    "  {\"name\": \"C:\\users\\qa\", \"args\": null, \"ts\": -7, \"ph\": \"i\",},\n"
    "], \"after\": {\"k\": 1}}\n";
static const char trace_seen[] =
    "baseTimeNanoseconds=17;X a\xC3\xA9\xF0\x9F\x98\x80\n\\ 1500 [[2, 3], []];"
    "i C:\\users\\qa -7000 ;after={\"k\": 1};";

static void note_event(void *seen, const struct ca_event *event)
{
    struct ca_text name = ca_json_unescape(event->name, &(struct ca_buffer){.arena = &arena});
    ca_printf(seen, "%c %s %lld %s;", event->phase, ca_text_copy(&arena, name),
              (long long)ca_json_time(event->time),
              ca_text_copy(&arena, ca_event_arg(event, 0).text));
}

static void note_header(void *seen, struct ca_text key, struct ca_json_value value)
{
    ca_printf(seen, "%s=%s;", ca_text_copy(&arena, key), ca_text_copy(&arena, value.text));
}

/* Also checks that more threads make no difference. */
static const char *scan(const char *path, struct ca_trace_outcome *outcome)
{
    struct ca_buffer seen = {.arena = &arena};
    struct ca_error err;
    struct ca_trace_handler handler = {&seen, (const char *const[]){"keep"}, 1, note_event,
                                       note_header};
    if (!ca_scan_trace(path, &handler, 1, outcome, &err))
        return NULL;
    for (size_t threads = 2; threads <= 3; threads++) {
        struct ca_buffer again = {.arena = &arena};
        struct ca_trace_outcome other;
        handler.context = &again;
        assert_true(ca_scan_trace(path, &handler, threads, &other, &err));
        assert_string_equal(ca_buffer_text(&again), ca_buffer_text(&seen));
        assert_string_equal(other.cut.text, outcome->cut.text);
        assert_int_equal(other.skipped, outcome->skipped);
        assert_memory_equal(&other.holes, &outcome->holes, sizeof other.holes);
    }
    return ca_buffer_text(&seen);
}

static const char *write_gzip_bytes(const char *bytes, size_t size)
{
    gzFile file = gzopen(scratch_path("trace.gz"), "wb");
    gzwrite(file, bytes, (unsigned)size);
    gzclose(file);
    return scratch_path("trace.gz");
}

static const char *write_gzip(const char *text)
{
    return write_gzip_bytes(text, strlen(text));
}

TEST(a_trace_reads_the_same_at_every_buffer_size)
{
    const char *paths[] = {write_scratch_file("trace", trace, strlen(trace)), write_gzip(trace)};
    for (ca_stream_chunk_size = 1; ca_stream_chunk_size < sizeof trace + 2;
         ca_stream_chunk_size++) {
        for (size_t i = 0; i < CA_COUNT(paths); i++) {
            struct ca_trace_outcome outcome;
            assert_string_equal(scan(paths[i], &outcome), trace_seen);
            assert_int_equal(outcome.skipped, 2);
            assert_int_equal(outcome.first_skipped, 4);
            assert_string_equal(outcome.cut.text, "");
        }
    }
}

TEST(a_trace_cut_at_any_byte_is_reported_and_keeps_whole_events)
{
    ca_stream_chunk_size = 37;
    for (size_t size = 4; size < strlen(trace) - 1; size++) {
        struct ca_trace_outcome outcome;
        const char *seen = scan(write_scratch_file("trace", trace, size), &outcome);
        assert_true(ca_starts_with(trace_seen, seen));
        assert_string_not_equal(outcome.cut.text, "");
    }
}

/*
 * More keys than the scanner remembers and more events than a relay holds, in changing order and
 * spacing, and like the wanted ones.
 */
TEST(a_trace_reads_the_same_in_any_layout)
{
    static const char *const blanks[] = {"", " ", "  ", "\n                                  "};
    struct ca_buffer text = {.arena = &arena}, wanted = {.arena = &arena};
    ca_put(&text, "[");
    for (int i = 0; i < 60000; i++) {
        const char *gap = blanks[i / 3 % 4];
        if (i % 3)
            ca_printf(&text, "{\"ts\":%s%d,%s\"args\":{\"k%d\":1,\"keep\":%d,\"ts\":9}", gap, i,
                      gap, i % 700, i);
        else
            ca_printf(&text, "{\"args\":{\"keep\":%s%d,\"keep2\":0},\"k%d\":1,\"ts\":%d", gap, i,
                      i % 700, i);
        ca_printf(&text, ",\"keep\":7,%s\"name\":%s\"n%d\",\"ph\":\"X\"},", gap, gap, i);
        ca_printf(&wanted, "X n%d %d %d;", i, i * 1000, i);
    }
    ca_put(&text, "]");
    struct ca_trace_outcome outcome;
    ca_stream_chunk_size = 1000;
    assert_string_equal(scan(write_scratch_file("trace", text.data, text.len), &outcome),
                        ca_buffer_text(&wanted));
}

static const char table[] = "Report of 2024\r\n\r\nNAME;\"Start Time(us)\";Shape\r\n"
                            "gemm;\"1700000000000100,5\t\";\"\"\"8;16\"\"\"\r\n;;\r\n"
                            "\"two\nlines\"; 1.234,5 ;N/A\r\nshort;1\r\nbad;12x;\r\nlast;7;end\r\n";

static const char *read_table(const char *path, struct ca_csv *csv)
{
    struct ca_buffer seen = {.arena = &arena};
    if (!ca_csv_open(csv, &arena, path, "Start Time(us)", &(struct ca_error){{0}}))
        return NULL;
    for (int64_t time; ca_csv_next(csv);)
        if (ca_csv_scaled(csv, ca_csv_column(csv, "start_time_us"), 3, &time))
            ca_printf(&seen, "%zu %s %lld;", csv->line,
                      ca_text_copy(&arena, ca_csv_cell(csv, ca_csv_column(csv, "Op Name|Name"))),
                      (long long)time);
    ca_csv_close(csv);
    return ca_buffer_text(&seen);
}

static const char table_seen[] = "4 gemm 1700000000000100500;6 two\nlines 1234500;10 last 7000;";

TEST(a_table_reads_the_same_at_every_buffer_size)
{
    const char *path = write_scratch_file("table", table, strlen(table));
    for (ca_stream_chunk_size = 1; ca_stream_chunk_size < sizeof table + 2;
         ca_stream_chunk_size++) {
        struct ca_csv csv;
        assert_string_equal(read_table(path, &csv), table_seen);
        assert_int_equal(csv.bad_rows, 2);
        assert_string_equal(csv.first_bad.text, "line 8: 2 cells under 3 column names");
    }
}

TEST(a_table_cut_at_any_byte_gives_no_wrong_row)
{
    for (size_t size = (size_t)(strstr(table, "gemm") - table); size < strlen(table); size++) {
        struct ca_csv csv;
        assert_true(
            ca_starts_with(table_seen, read_table(write_scratch_file("table", table, size), &csv)));
    }
}

TEST(a_later_header_moves_the_columns)
{
    static const char joined[] = "Name,Start Time(us),Shape\na,1,x\n"
                                 "Shape,More,name,Start Time(us)\ny,5,b,2\n"
                                 "Start Time(us),Name\n3,c\n";
    struct ca_csv csv;
    struct ca_buffer seen = {.arena = &arena};
    assert_true(ca_csv_open(&csv, &arena, write_scratch_file("table", joined, strlen(joined)),
                            "Name", &(struct ca_error){{0}}));
    while (ca_csv_next(&csv))
        for (int column = 0; column < 3; column++)
            ca_printf(&seen, "%s;", ca_text_copy(&arena, ca_csv_cell(&csv, column)));
    ca_csv_close(&csv);
    assert_string_equal(ca_buffer_text(&seen), "a;1;x;b;2;y;c;3;;");
    assert_int_equal(csv.bad_rows, 0);
}

TEST(a_long_gzip_trace_is_read_to_its_end_or_to_its_damage)
{
    struct ca_buffer text = {.arena = &arena}, wanted = {.arena = &arena};
    ca_put(&text, "[");
    for (int i = 0; i < 40000; i++) {
        ca_printf(&text, "{\"ph\": \"X\", \"name\": \"n%d\", \"ts\": %d},", i / 100, i);
        ca_printf(&wanted, "X n%d %d ;", i / 100, i * 1000);
    }
    ca_printf(&text, "%*s", (int)((2 << 20) - text.len), "]"); /* so that it ends with a piece */
    ca_stream_chunk_size = 50000;
    struct ca_trace_outcome outcome;
    const char *path = write_gzip(ca_buffer_text(&text));
    assert_string_equal(scan(path, &outcome), ca_buffer_text(&wanted));
    assert_string_equal(outcome.cut.text, "");

    assert_int_equal(truncate(path, ca_file_size(path) / 2), 0);
    assert_true(ca_starts_with(wanted.data, scan(path, &outcome)));
    assert_in_range(outcome.events, 10000, 30000);
    assert_string_equal(outcome.cut.text, "its gzip data is cut short");

    text.data[1] = ']'; /* the scan ends here, long before the inflating would */
    assert_string_equal(scan(write_gzip(text.data), &outcome), "");
    assert_int_equal(outcome.skipped, 1);
}

TEST(long_events_and_holes_are_found_across_the_pieces_of_a_gzip_trace)
{
    struct ca_buffer text = {.arena = &arena}, wanted = {.arena = &arena};
    size_t hole = 0;
    ca_put(&text, "[");
    for (int i = 0; i < 40; i++) {
        const char *name = ca_format(&arena, "%0*d", i % 4 ? 1 : 1500 * i, i);
        hole = i == 20 ? text.len + 100 : hole;
        ca_printf(&text, "{\"ph\": \"X\", \"name\": \"%s\", \"ts\": %d},", name, i);
        if (i != 20)
            ca_printf(&wanted, "X %s %d ;", name, i * 1000);
    }
    ca_put(&text, "]");
    memset(text.data + hole, 0, 2500);
    const char *path = write_gzip_bytes(text.data, text.len);
    for (ca_stream_chunk_size = 700; ca_stream_chunk_size < 100000; ca_stream_chunk_size *= 3) {
        struct ca_trace_outcome outcome;
        assert_string_equal(scan(path, &outcome), ca_buffer_text(&wanted));
        assert_true(outcome.holes.count == 1 && outcome.holes.first == hole);
        assert_int_equal(outcome.holes.bytes, 2500);
    }
}

TEST(args_are_found_after_an_event_whose_args_were_no_object)
{
    static const char text[] = "[{\"ph\": \"X\", \"args\": null, \"ts\": 1},"
                               "{\"ph\": \"X\", \"args\": {\"keep\": 4}, \"ts\": 2},"
                               "{\"ph\": \"X\", \"args\": {}, \"keep\": 5, \"ts\": 3},"
                               "{\"ph\": \"X\", \"args\": {\"args\": {\"keep\": 6}}, \"ts\": 4}]";
    struct ca_trace_outcome outcome;
    assert_string_equal(scan(write_scratch_file("trace", text, strlen(text)), &outcome),
                        "X  1000 ;X  2000 4;X  3000 ;X  4000 ;");
}

TEST(an_arg_without_a_value_is_absent)
{
    static const char text[] = "[{\"ph\": \"X\", \"args\": {\"x\": , \"keep\": 4}, \"ts\": 1},"
                               "{\"ph\": \"X\", \"args\": {\"keep\": }, \"ts\": 2}]";
    struct ca_trace_outcome outcome;
    assert_string_equal(scan(write_scratch_file("trace", text, strlen(text)), &outcome),
                        "X  1000 4;X  2000 ;");
    assert_int_equal(outcome.skipped, 0);
}

RUN(CASE(long_events_and_holes_are_found_across_the_pieces_of_a_gzip_trace),
    CASE(a_long_gzip_trace_is_read_to_its_end_or_to_its_damage),
    CASE(args_are_found_after_an_event_whose_args_were_no_object),
    CASE(a_later_header_moves_the_columns), CASE(an_arg_without_a_value_is_absent),
    CASE(a_trace_reads_the_same_at_every_buffer_size), CASE(a_trace_reads_the_same_in_any_layout),
    CASE(a_trace_cut_at_any_byte_is_reported_and_keeps_whole_events),
    CASE(a_table_reads_the_same_at_every_buffer_size),
    CASE(a_table_cut_at_any_byte_gives_no_wrong_row))
