/*
 * Reading the tables of an untrusted SQLite file, without writing anything beside it.
 * Rows come from pages.c, or from the library where that cannot read them.
 */
#ifndef CA_READ_SCAN_DATABASE_H
#define CA_READ_SCAN_DATABASE_H

#include "read/scan/batch.h"

#include <clusteran/error.h>

enum { CA_MAX_SCAN_COLUMNS = 50 };

struct ca_db {
    struct ca_arena *arena;
    int fd;
    const char *path;
    struct sqlite3 *sql;    /* NULL until it is needed */
    struct ca_pages *pages; /* NULL when only the library can read the file */
    CA_VEC(struct ca_db_table) tables;
    const char *private_copy;    /* a directory to remove */
    size_t threads;              /* that a scan of a large table may use */
    struct ca_read_ahead *ahead; /* of the latest such scan */
    struct ca_db_batch batch;    /* of a scan without threads */
    bool failed;                 /* scans then end at once */
    struct ca_error err;
};

/* One table's rows in rowid order. A database has one scan open at a time. */
struct ca_scan {
    struct ca_db *db;
    const char *table;
    size_t count;
    int sources[CA_MAX_SCAN_COLUMNS]; /* each value's place in the table, or -1 */
    const struct ca_db_batch *batch;
    size_t row, row_count; /* the current one's place in the batch, and how many that has */
    const int64_t *words;  /* of the current row */
    const char *unwanted;  /* once set, long rows with this first value may be left out */
    /* Once set, rows may be left out that begin with two times, as text, less than this apart. */
    int64_t shortest;
    bool has_uneven_rows;   /* set where each row's numbers have other sizes than the last's */
    uint64_t whole_numbers; /* a bit for each value that only ca_scan_int() will be asked for */
    const struct ca_db_batch *(*next_batch)(struct ca_scan *scan); /* NULL after the last */
    size_t size; /* about how many rows it has, once it has given the first; 0 if not known */
    struct ca_page_cursor *cursor;
    struct sqlite3_stmt *statement;
};

/* Makes every scan go through the library, for tests and measurements. */
extern bool ca_db_library_only;
/* The fewest rows of a table that is scanned on several threads. Tests lower it. */
extern size_t ca_db_least_rows_for_threads;

/* Always close it. On failure, the reason is in db->err. */
CA_MUST_USE bool ca_db_open(struct ca_db *db, struct ca_arena *arena, const char *path);
void ca_db_close(struct ca_db *db);
bool ca_db_has_table(const struct ca_db *db, const char *table);
/* An integer pragma such as user_version, or 0. */
int64_t ca_db_pragma(struct ca_db *db, const char *name);

/*
 * `columns` is a list such as "startNs, blockNum|blockDim"; case and underscores do not count, and
 * a column that the table lacks is NULL. False if there is no such table. Read to the last row.
 */
CA_MUST_USE bool ca_scan_open(struct ca_scan *scan, struct ca_db *db, const char *table,
                              const char *columns);
/* The same for the rows with a rowid from `first` to `last`. */
CA_MUST_USE bool ca_scan_range(struct ca_scan *scan, struct ca_db *db, const char *table,
                               const char *columns, int64_t first, int64_t last);

/* Scans by a cursor that the caller has made. */
void ca_scan_pages(struct ca_scan *scan, struct ca_page_cursor *cursor);
bool ca_scan_next_batch(struct ca_scan *scan);

static inline bool ca_scan_next(struct ca_scan *scan)
{
    if (++scan->row >= scan->row_count)
        return ca_scan_next_batch(scan);
    scan->words += scan->count;
    return true;
}

enum ca_db_kind { CA_DB_NULL, CA_DB_INT, CA_DB_REAL, CA_DB_TEXT };

static inline enum ca_db_kind ca_scan_kind(const struct ca_scan *scan, size_t at)
{
    const struct ca_db_kinds *kinds = &scan->batch->kinds.items[scan->row];
    if (kinds->others >> at & 1)
        return kinds->texts >> at & 1 ? CA_DB_TEXT : CA_DB_REAL;
    return CA_KNOWN(scan->words[at]) ? CA_DB_INT : CA_DB_NULL;
}

/* Of a value whose kind is CA_DB_REAL. */
static inline double ca_scan_stored_real(const struct ca_scan *scan, size_t at)
{
    double real;
    memcpy(&real, &scan->words[at], sizeof real);
    return real;
}

int64_t ca_scan_convert_int(const struct ca_scan *scan, size_t at);

/* Numbers may be stored as text. Anything else is unknown. */
static inline int64_t ca_scan_int(const struct ca_scan *scan, size_t at)
{
    return scan->batch->others >> at & 1 ? ca_scan_convert_int(scan, at) : scan->words[at];
}

double ca_scan_real(const struct ca_scan *scan, size_t at);
/* It lasts until the next row. A NULL ptr for NULL; a number is spelled out. */
struct ca_text ca_scan_text(const struct ca_scan *scan, size_t at);

#endif
