/* Our own reading and writing of SQLite pages, against the library. */
#include "export/db_file.h"
#include "read/scan/database.h"
#include "schema/table.h"
#include "unit.h"

#include <sqlite3.h>
#include <unistd.h>

static void run_sql(sqlite3 *db, const char *sql)
{
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
}

static const char *random_text(void)
{
    size_t len = random_below(8) ? random_below(40) : random_below(12000);
    char *text = ca_alloc(&arena, len + 1, 1);
    for (size_t i = 0; i < len; i++)
        text[i] = (char)('a' + (i * 7 + len) % 26);
    return text;
}

static const char *random_literal(void)
{
    switch (random_below(4)) {
    case 0:
        return ca_format(&arena, "%lld", (long long)((int64_t)random_bits() >> random_below(64)));
    case 1:
        return ca_format(&arena, "%lld.5", (long long)(random_bits() >> 30));
    case 2:
        return ca_format(&arena, "'%s'", random_text());
    default:
        return "NULL";
    }
}

/* Rows out of order, deletions and an added column, as a file that has been edited has them. */
static const char *make_database(int round)
{
    const char *path = scratch_path(ca_format(&arena, "%d.db", round));
    sqlite3 *db;
    sqlite3_open(path, &db);
    run_sql(db, ca_format(&arena,
                          "PRAGMA page_size = %d; PRAGMA synchronous = OFF; BEGIN; CREATE TABLE t "
                          "(a, id INTEGER %s, b)",
                          512 << round % 8, round % 2 ? "PRIMARY KEY" : ""));
    for (size_t rows = round ? random_below(1500) : 0; rows; rows--)
        run_sql(db, ca_format(&arena, "REPLACE INTO t VALUES (%s, %d, %s)", random_literal(),
                              (int)random_below(4000) - 500, random_literal()));
    run_sql(db, "DELETE FROM t WHERE id % 7 = 0; ALTER TABLE t ADD c; UPDATE t SET c = a WHERE id "
                "% 3 = 0; COMMIT");
    sqlite3_close(db);
    return path;
}

static size_t threads = 1;

/* NULL if the file is found to be damaged. */
static const char *dump(const char *path, bool with_library, int64_t first, int64_t last)
{
    struct ca_buffer text = {.arena = &arena};
    struct ca_db db;
    struct ca_scan scan;
    ca_db_library_only = with_library;
    ca_db_least_rows_for_threads = 1;
    bool is_open = ca_db_open(&db, &arena, path);
    db.threads = threads;
    if (is_open && ca_scan_range(&scan, &db, "T", "c, ID, absent, x|b, a", first, last)) {
        while (ca_scan_next(&scan))
            for (size_t i = 0; i < scan.count; i++)
                ca_printf(&text, "%d:%s,", ca_scan_kind(&scan, i),
                          ca_text_copy(&arena, ca_scan_text(&scan, i)));
        assert_true(with_library ? !scan.cursor : db.failed || scan.cursor || !db.pages);
    }
    ca_db_close(&db);
    return db.failed ? NULL : ca_buffer_text(&text);
}

TEST(times_that_are_written_as_text_are_read_exactly)
{
    static const char *const times[] = {
        "1741770000099999999", "1741770000100000000", "1741770000100000001", "17417700001000000x1",
        "1741770000100000002", "9223372036854775806", "9223372036854775809", "0000000000000000007",
        "-741770000100000002", "174177000010000.002"};
    const char *path = scratch_path("times.db");
    sqlite3 *file;
    sqlite3_open(path, &file);
    run_sql(file, "CREATE TABLE t (time TEXT)");
    for (size_t i = 0; i < CA_COUNT(times); i++)
        run_sql(file, ca_format(&arena, "INSERT INTO t VALUES ('%s')", times[i]));
    sqlite3_close(file);
    static const int64_t expected[] = {
        1741770000099999999, 1741770000100000000, 1741770000100000001, CA_NULL64,
        1741770000100000002, 9223372036854775806, CA_NULL64,           7,
        -741770000100000002, 174177000010000};
    struct ca_db db;
    struct ca_scan scan;
    ca_db_library_only = false;
    assert_true(ca_db_open(&db, &arena, path) && ca_scan_open(&scan, &db, "t", "time"));
    scan.whole_numbers = 1;
    for (size_t i = 0; i < CA_COUNT(expected); i++) {
        assert_true(ca_scan_next(&scan));
        assert_int_equal(ca_scan_int(&scan, 0), expected[i]);
    }
    assert_false(ca_scan_next(&scan));
    ca_db_close(&db);
}

TEST(pages_read_as_the_library_reads_them)
{
    for (int round = 0; round < 17; round++) {
        const char *path = make_database(round);
        threads = 1 + (size_t)round % 3;
        assert_string_equal(dump(path, false, INT64_MIN, INT64_MAX),
                            dump(path, true, INT64_MIN, INT64_MAX));
        assert_string_equal(dump(path, false, 200, 700), dump(path, true, 200, 700));
        ca_arena_reset(&arena);
    }
}

static const char *make_table(const char *definition, int others)
{
    const char *path = scratch_path("table.db");
    sqlite3 *db;
    unlink(path);
    sqlite3_open(path, &db);
    run_sql(db, "PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN");
    run_sql(db, "CREATE TABLE first (a TEXT)");
    while (others--)
        run_sql(db, ca_format(&arena, "CREATE TABLE o%d (%s_ TEXT)", others, random_text()));
    run_sql(db, ca_format(&arena,
                          "CREATE TABLE %s; CREATE INDEX i ON t (a); INSERT INTO t (id, a, b) "
                          "VALUES (9, 1, 'x'), (4, 2, 'y'); COMMIT",
                          definition));
    sqlite3_close(db);
    return path;
}

static bool needs_library(const char *path)
{
    struct ca_db db;
    struct ca_scan scan;
    ca_db_library_only = false;
    assert_true(ca_db_open(&db, &arena, path) && ca_scan_open(&scan, &db, "t", "id"));
    bool has_opened = db.sql != NULL;
    ca_db_close(&db);
    return has_opened;
}

TEST(only_simple_tables_are_described_without_the_library)
{
    static const struct {
        const char *definition;
        bool is_simple;
    } tables[] = {
        {"t (a INTEGER,id INTEGER PRIMARY KEY,b TEXT)", true},
        {"\"t\"(\n\t\"b\" text, id integer primary key, \"c, d\" REAL, a NUMERIC )", true},
        {"t (b TEXT PRIMARY KEY, id INTEGER, a INTEGER)", true},
        {"t (a INTEGER, id INT PRIMARY KEY, b TEXT)", false},
        {"t (a INTEGER, id INTEGER, b TEXT, PRIMARY KEY (id))", false},
        {"t (a INTEGER, id INTEGER(8) PRIMARY KEY, b TEXT)", false},
        {"t (a INTEGER, -- c TEXT,\n id INTEGER, b TEXT)", false},
        {"t (a INTEGER, \"c\"\"\" TEXT, id INTEGER, b TEXT)", false},
    };
    for (size_t i = 0; i < 2 * CA_COUNT(tables); i++) {
        const char *path = make_table(tables[i / 2].definition, i % 2 ? 60 : 0);
        assert_int_equal(needs_library(path), !tables[i / 2].is_simple);
        const char *rows = dump(path, false, INT64_MIN, INT64_MAX);
        assert_true(ca_contains(rows, "1:4,0:,3:y,1:2,"));
        assert_string_equal(rows, dump(path, true, INT64_MIN, INT64_MAX));
    }
}

/* Bit by bit, since a table that is taken for absent gives wrong results without a word. */
TEST(a_damaged_catalogue_hides_a_table_only_if_it_does_from_the_library)
{
    enum { PAGE_SIZE = 512 };
    struct ca_text whole;
    const char *path = make_table("t (a INTEGER, id INTEGER, b TEXT)", 0);
    whole = read_whole_file(path);
    char *bytes = ca_copy(&arena, whole.ptr, whole.len);
    for (size_t bit = 0; bit < 8 * (size_t)PAGE_SIZE; bit++) {
        if (!whole.ptr[bit / 8])
            continue;
        bytes[bit / 8] = (char)(whole.ptr[bit / 8] ^ 1 << bit % 8);
        path = write_scratch_file("damaged.db", bytes, whole.len);
        bytes[bit / 8] = whole.ptr[bit / 8];
        if (ca_same_text(dump(path, false, INT64_MIN, INT64_MAX), ""))
            assert_non_null(dump(path, true, INT64_MIN, INT64_MAX));
    }
}

TEST(only_the_unwanted_long_row_is_left_out)
{
    const char *path = scratch_path("entries.db");
    sqlite3 *sql;
    sqlite3_open(path, &sql);
    run_sql(sql, "CREATE TABLE t (name TEXT, value TEXT); INSERT INTO t SELECT column1, "
                 "hex(zeroblob(9000)) FROM (VALUES ('ab'), ('abc'), ('abd'), ('abcd'))");
    sqlite3_close(sql);
    struct ca_db db;
    struct ca_scan scan;
    struct ca_buffer names = {.arena = &arena};
    ca_db_library_only = false;
    assert_true(ca_db_open(&db, &arena, path));
    assert_true(ca_scan_open(&scan, &db, "t", "name, value"));
    for (scan.unwanted = "abc"; ca_scan_next(&scan);)
        ca_put_item(&names, " ", ca_text_copy(&arena, ca_scan_text(&scan, 0)));
    ca_db_close(&db);
    assert_string_equal(ca_buffer_text(&names), "ab abd abcd");
}

TEST(damaged_pages_never_crash_and_are_noticed)
{
    struct ca_text whole = read_whole_file(make_database(8));
    char *bytes = ca_allocated(malloc(whole.len));
    size_t noticed = 0;
    for (int round = 0; round < 100; round++) {
        memcpy(bytes, whole.ptr, whole.len);
        for (int i = 0; i < 20;
             i++) /* near the start of a page, where its header and offsets are */
            bytes[512 * (1 + random_below(whole.len / 512 - 1)) + random_below(16)] =
                (char)random_bits();
        const char *path = write_scratch_file("damaged.db", bytes, whole.len);
        threads = 1;
        const char *rows = dump(path, false, INT64_MIN, INT64_MAX);
        threads = 3;
        assert_true(ca_same_text(dump(path, false, INT64_MIN, INT64_MAX), rows));
        noticed += !rows;
    }
    free(bytes);
    assert_true(noticed > 50);
}

#define SAMPLE_COLUMNS(COL)                                                                        \
    COL(i64, whole, "", .indexed = true)                                                           \
    COL(f64, real, "")                                                                             \
    COL(str, text, "", .name = "odd \"name\"")                                                     \
    COL(i32, label, "", .sql_type = "TEXT")
CA_TABLE(sample, SAMPLE_COLUMNS);

static void write_samples(const char *path, const struct sample *rows, size_t count)
{
    struct ca_db_file file;
    struct ca_error err;
    assert_true(ca_db_file_create(&file, &arena, path, &err));
    struct ca_db_writer *writer = ca_db_file_add_table(&file, &sample_table, false, &err);
    assert_true(ca_db_file_begin_rows(&file, 3, &err));
    ca_db_file_add_rows(writer, (struct ca_rows){rows, count, sizeof *rows}, 0, 3);
    assert_true(ca_db_file_end_rows(&file, &err));
    ca_db_file_close(&file);
}

static void expect_samples(const char *path, const struct sample *rows, size_t count)
{
    sqlite3 *db;
    sqlite3_stmt *query;
    sqlite3_open(path, &db);
    sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &query, NULL);
    sqlite3_step(query);
    assert_string_equal(sqlite3_column_text(query, 0), "ok");
    sqlite3_finalize(query);
    sqlite3_prepare_v2(db, "SELECT *, typeof(label) FROM sample", -1, &query, NULL);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(sqlite3_step(query), SQLITE_ROW);
        assert_int_equal(sqlite3_column_int64(query, 0), rows[i].whole);
        assert_true(sqlite3_column_double(query, 1) == rows[i].real);
        assert_true(ca_same_text((const char *)sqlite3_column_text(query, 2), rows[i].text));
        assert_int_equal(sqlite3_column_int(query, 3), rows[i].label);
        assert_string_equal(sqlite3_column_text(query, 4), "text");
    }
    assert_int_equal(sqlite3_step(query), SQLITE_DONE);
    sqlite3_finalize(query);
    sqlite3_close(db);
}

/* Columns of any types and number, so that headers and records have every size. */
static struct ca_table *random_table(void)
{
    static const enum ca_type types[] = {CA_I64, CA_F64, CA_STR};
    size_t count = 1 + random_below(random_below(2) ? 6 : 200);
    struct ca_column *columns = CA_NEW(&arena, struct ca_column, count);
    for (size_t i = 0; i < count; i++)
        columns[i] =
            (struct ca_column){ca_format(&arena, "c%zu", i), types[random_below(3)], 8 * i};
    struct ca_table table = {"t", columns, count, 8 * count};
    return ca_copy(&arena, &table, sizeof table);
}

static void expect_cell(sqlite3_stmt *query, int at, struct ca_value value)
{
    static const int types[] = {SQLITE_NULL, SQLITE_INTEGER, SQLITE_FLOAT, SQLITE_TEXT};
    assert_int_equal(sqlite3_column_type(query, at), types[value.kind]);
    if (value.kind == CA_VALUE_INT)
        assert_int_equal(sqlite3_column_int64(query, at), value.integer);
    else if (value.kind == CA_VALUE_REAL)
        assert_true(sqlite3_column_double(query, at) == value.real);
    else if (value.kind == CA_VALUE_TEXT)
        assert_string_equal(sqlite3_column_text(query, at), value.text);
}

/* Writes the rows `times` over, and has the library check the file and read every cell. */
static void write_and_check(const struct ca_table *table, struct ca_rows rows, size_t times)
{
    const char *path = scratch_path("written.db");
    struct ca_db_file file;
    struct ca_error err;
    assert_true(ca_db_file_create(&file, &arena, path, &err));
    struct ca_db_writer *writer = ca_db_file_add_table(&file, table, false, &err);
    assert_true(ca_db_file_begin_rows(&file, 2, &err));
    for (size_t i = 0; i < times; i++)
        ca_db_file_add_rows(writer, rows, 0, 2);
    assert_true(ca_db_file_end_rows(&file, &err));
    ca_db_file_close(&file);
    sqlite3 *db;
    sqlite3_stmt *query;
    sqlite3_open(path, &db);
    unlink(path);
    sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &query, NULL);
    sqlite3_step(query);
    assert_string_equal(sqlite3_column_text(query, 0), "ok");
    sqlite3_finalize(query);
    sqlite3_prepare_v2(db, "SELECT * FROM t", -1, &query, NULL);
    for (size_t i = 0; i < times * rows.count; i++) {
        assert_int_equal(sqlite3_step(query), SQLITE_ROW);
        for (size_t at = 0; at < table->column_count; at++)
            expect_cell(query, (int)at, ca_cell(&table->columns[at], ca_row(rows, i % rows.count)));
    }
    assert_int_equal(sqlite3_step(query), SQLITE_DONE);
    sqlite3_finalize(query);
    sqlite3_close(db);
}

TEST(random_tables_are_read_back_by_the_library)
{
    for (int round = 0; round < 40; round++) {
        const struct ca_table *table = random_table();
        size_t count = random_below(20000 / table->column_count);
        char *rows = ca_alloc(&arena, count, table->row_size);
        for (size_t cell = 0; cell < count * table->column_count; cell++) {
            const struct ca_column *column = &table->columns[cell % table->column_count];
            struct ca_value value = {CA_VALUE_INT, (int64_t)random_bits() >> random_below(64)};
            if (column->type == CA_STR)
                value = (struct ca_value){CA_VALUE_TEXT, .text = random_text()};
            ca_set_cell(column, rows + cell / table->column_count * table->row_size,
                        random_below(8) ? value : (struct ca_value){CA_VALUE_NULL});
        }
        write_and_check(table, (struct ca_rows){rows, count, table->row_size}, 1);
        ca_arena_reset(&arena);
    }
}

/* The page at 1 GiB is kept for locks. Here it falls among chains of overflow pages. */
TEST(a_file_goes_on_past_the_page_of_locks)
{
    enum { LENGTH = 1 << 20 };
    static const struct ca_column column = {"text", CA_STR};
    char *text = ca_alloc(&arena, LENGTH + 1, 1);
    for (size_t i = 0; i < LENGTH; i++)
        text[i] = (char)('a' + random_below(26));
    const char *rows[] = {text, "short", text + LENGTH - 5000};
    write_and_check(&(struct ca_table){"t", &column, 1, sizeof *rows},
                    (struct ca_rows){rows, CA_COUNT(rows), sizeof *rows}, 1030);
}

TEST(written_pages_are_a_sound_database)
{
    static const size_t counts[] = {0, 1, 30, 2000, 30000}; /* up to three levels of pages */
    for (size_t round = 0; round < CA_COUNT(counts); round++) {
        struct sample *rows = CA_NEW(&arena, struct sample, counts[round]);
        for (size_t i = 0; i < counts[round]; i++)
            rows[i] = (struct sample){(int64_t)random_bits() >> (1 + random_below(63)),
                                      (double)i / 8, i % 5 ? random_text() : NULL, (int32_t)i};
        const char *path = scratch_path(ca_format(&arena, "%zu.db", round));
        write_samples(path, rows, counts[round]);
        expect_samples(path, rows, counts[round]);
    }
}

RUN(CASE(times_that_are_written_as_text_are_read_exactly),
    CASE(pages_read_as_the_library_reads_them),
    CASE(only_simple_tables_are_described_without_the_library),
    CASE(a_damaged_catalogue_hides_a_table_only_if_it_does_from_the_library),
    CASE(only_the_unwanted_long_row_is_left_out), CASE(damaged_pages_never_crash_and_are_noticed),
    CASE(written_pages_are_a_sound_database), CASE(random_tables_are_read_back_by_the_library),
    CASE(a_file_goes_on_past_the_page_of_locks))
