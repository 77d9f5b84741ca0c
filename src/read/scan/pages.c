/* Walks a table b-tree (sqlite.org/fileformat2.html). No number in the file is trusted. */
#include "read/scan/pages.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/sqlite_format.h"
#include "read/scan/record.h"

#include <sys/stat.h>

enum {
    MAX_DEPTH = 24,
    READ_AHEAD_BYTES = 128 << 10,
    SLACK = CA_RECORD_SLACK,
};

struct ca_pages {
    struct ca_arena *arena;
    int fd;
    uint32_t page_size, usable_size, page_count;
    bool has_ordinary_header;
    uint8_t *window; /* consecutive pages, read at once */
    uint32_t window_first, window_count;
    uint8_t *interior[MAX_DEPTH];
    struct ca_buffer payload; /* a record that continues on overflow pages */
    uint8_t *overflow;
};

struct node {
    const uint8_t *page, *header; /* they differ on the first page */
    uint32_t next, end, count;    /* children or cells; only a part ends before the count */
};

struct ca_page_cursor {
    struct ca_pages *file;
    struct ca_page_query query;
    struct node path[MAX_DEPTH], leaf;
    int depth;
    int rowid_slot;   /* among the values, or -1 */
    uint32_t visited; /* more than the file has pages means a cycle */
    bool is_past_range;
    struct ca_decoder decoder;
};

static bool is_ordinary(const uint8_t *header, uint32_t page_count)
{
    static const uint8_t fractions[] = {64, 32, 32};
    return header[CA_SQLITE_READ_VERSION_AT] <= 2 &&
           memcmp(header + CA_SQLITE_FRACTIONS_AT, fractions, sizeof fractions) == 0 &&
           ca_get32(header + CA_SQLITE_SCHEMA_FORMAT_AT) <= 4 &&
           ca_get32(header + CA_SQLITE_PAGE_COUNT_AT) == page_count;
}

struct ca_pages *ca_pages_open(struct ca_arena *arena, int fd)
{
    uint8_t header[CA_SQLITE_HEADER_SIZE];
    struct stat status;
    if (!ca_read_at(fd, header, sizeof header, 0) || fstat(fd, &status))
        return NULL;
    uint32_t page_size = ca_get16(header + CA_SQLITE_PAGE_SIZE_AT);
    page_size = page_size == 1 ? 65536 : page_size;
    uint32_t reserved = header[CA_SQLITE_RESERVED_AT];
    bool is_utf8 = ca_get32(header + CA_SQLITE_ENCODING_AT) == 1;
    if (!is_utf8 || page_size < 480 + reserved || (page_size & (page_size - 1)))
        return NULL;
    struct ca_pages *file = CA_NEW(arena, struct ca_pages, 1);
    *file = (struct ca_pages){
        .arena = arena,
        .fd = fd,
        .page_size = page_size,
        .usable_size = page_size - reserved,
        .page_count = (uint32_t)CA_MIN(status.st_size / page_size, UINT32_MAX),
        .window = ca_alloc_raw(arena, READ_AHEAD_BYTES + SLACK, 1),
        .payload = {.arena = arena},
    };
    file->has_ordinary_header = is_ordinary(header, file->page_count);
    return file;
}

bool ca_pages_have_ordinary_header(const struct ca_pages *pages)
{
    return pages->has_ordinary_header;
}

static bool read_pages(struct ca_pages *file, uint8_t *out, uint32_t first, uint32_t count)
{
    if (!first || (uint64_t)first + count - 1 > file->page_count)
        return false;
    size_t size = (size_t)count * file->page_size;
    memset(out + size, 0, SLACK);
    return ca_read_at(file->fd, out, size, (uint64_t)(first - 1) * file->page_size);
}

/* Of an interior page. NULL if its offset is outside the page. */
static const uint8_t *cell_at(const struct ca_pages *file, const struct node *node, uint32_t index)
{
    uint32_t offset = ca_get16(node->header + CA_SQLITE_INTERIOR_HEADER + 2 * (size_t)index);
    return offset < file->usable_size ? node->page + offset : NULL;
}

static uint32_t child_at(const struct ca_pages *file, const struct node *node, uint32_t index)
{
    const uint8_t *cell = index + 1 == node->count ? node->header + 8 : cell_at(file, node, index);
    return cell ? ca_get32(cell) : 0;
}

/* Reads the later children of `parent` along with this page, as long as they lie close to it. */
static const uint8_t *fetch(struct ca_pages *file, uint32_t number, const struct node *parent)
{
    enum { WIDEST_GAP = 2 };
    if (number - file->window_first >= file->window_count) {
        uint32_t last = number, most = READ_AHEAD_BYTES / file->page_size;
        for (uint32_t i = parent ? parent->next : 0; parent && i < parent->end; i++) {
            uint32_t child = child_at(file, parent, i);
            if (child <= last || child - last > WIDEST_GAP || child - number >= most ||
                child > file->page_count)
                break;
            last = child;
        }
        file->window_count = 0;
        if (!read_pages(file, file->window, number, last - number + 1))
            return NULL;
        file->window_first = number;
        file->window_count = last - number + 1;
    }
    return file->window + (size_t)(number - file->window_first) * file->page_size;
}

static void skip_earlier_children(const struct ca_page_cursor *cursor, struct node *node)
{
    for (; node->next + 1 < node->count; node->next++) {
        const uint8_t *cell = cell_at(cursor->file, node, node->next);
        uint64_t last_rowid;
        if (!cell)
            return;
        ca_get_varint(cell + 4, &last_rowid);
        if ((int64_t)last_rowid >= cursor->query.first_rowid)
            return;
    }
}

static const uint8_t *keep_interior(struct ca_page_cursor *cursor, const uint8_t *page)
{
    struct ca_pages *file = cursor->file;
    uint8_t **copy = &file->interior[cursor->depth];
    if (!*copy)
        *copy = ca_alloc(file->arena, file->page_size + SLACK, 1);
    return memcpy(*copy, page, file->page_size);
}

static bool enter(struct ca_page_cursor *cursor, uint32_t number)
{
    struct ca_pages *file = cursor->file;
    const struct node *parent = cursor->depth ? &cursor->path[cursor->depth - 1] : NULL;
    const uint8_t *page =
        ++cursor->visited <= file->page_count ? fetch(file, number, parent) : NULL;
    size_t start = number == 1 ? CA_SQLITE_HEADER_SIZE : 0;
    if (!page || (start && parent))
        return false;
    uint32_t cells = ca_get16(page + start + 3);
    if (start + CA_SQLITE_INTERIOR_HEADER + 2 * (size_t)cells > file->usable_size)
        return false;
    if (page[start] == CA_SQLITE_LEAF) {
        cursor->leaf = (struct node){page, page + start, 0, cells, cells};
        return true;
    }
    if (page[start] != CA_SQLITE_INTERIOR || cursor->depth == MAX_DEPTH)
        return false;
    const uint8_t *copy = keep_interior(cursor, page);
    struct node *node = &cursor->path[cursor->depth++];
    *node = (struct node){copy, copy + start, 0, cells + 1, cells + 1};
    skip_earlier_children(cursor, node);
    return true;
}

struct ca_page_cursor *ca_pages_scan(struct ca_pages *pages, const struct ca_page_query *query,
                                     const struct ca_scan *scan)
{
    struct ca_page_cursor *cursor = CA_NEW(pages->arena, struct ca_page_cursor, 1);
    cursor->file = pages;
    cursor->query = *query;
    if (!ca_decoder_init(&cursor->decoder, pages->arena, query->column_count, scan))
        return NULL;
    cursor->rowid_slot = query->rowid_column < 0 ? -1 : cursor->decoder.slots[query->rowid_column];
    return cursor;
}

size_t ca_pages_estimate_rows(const struct ca_page_cursor *cursor)
{
    uint64_t leaves = 1;
    for (int level = 0; level < cursor->depth; level++)
        leaves = CA_MIN(leaves * cursor->path[level].count, cursor->file->page_count);
    return leaves * cursor->leaf.count;
}

__attribute__((cold)) static const uint8_t *
gather_overflow(struct ca_pages *file, const uint8_t *start, const uint8_t *page_end, uint64_t size)
{
    size_t local = ca_sqlite_local_size(size, file->usable_size), chunk = file->usable_size - 4;
    if (start + local + 4 > page_end || size / chunk > file->page_count)
        return NULL;
    if (!file->overflow)
        file->overflow = ca_alloc_raw(file->arena, file->page_size + SLACK, 1);
    file->payload.len = 0;
    ca_put_bytes(&file->payload, start, local);
    for (uint32_t next = ca_get32(start + local); file->payload.len < size;
         next = ca_get32(file->overflow)) {
        if (next == 1 || !read_pages(file, file->overflow, next, 1))
            return NULL;
        ca_put_bytes(&file->payload, file->overflow + 4, CA_MIN(chunk, size - file->payload.len));
    }
    memset(ca_buffer_room(&file->payload, SLACK), 0, SLACK);
    return (const uint8_t *)file->payload.data;
}

/* Judges by the part of a long record that lies on its leaf. */
static bool is_unwanted(const struct ca_scan *scan, const uint8_t *record, const uint8_t *page_end)
{
    if (!scan->unwanted || scan->sources[0] != 0 || record >= page_end)
        return false;
    uint64_t header_size, type, len = strlen(scan->unwanted), room = (uint64_t)(page_end - record);
    ca_get_varint(ca_get_varint(record, &header_size), &type);
    return type == CA_SQLITE_FIRST_TEXT + 2 * len && header_size < room &&
           len <= room - header_size && memcmp(record + header_size, scan->unwanted, len) == 0;
}

/* Most calls on a host are short, and their times differ only in the last eight digits. */
static bool is_short(const uint8_t *record, uint64_t size, int64_t shortest)
{
    enum { TIME_TYPE = CA_SQLITE_FIRST_TEXT + 2 * CA_EPOCH_DIGITS, LAST = CA_EPOCH_DIGITS - 8 };
    if (record[0] >= 0x80 || record[0] + 2U * CA_EPOCH_DIGITS > size || record[1] != TIME_TYPE ||
        record[2] != TIME_TYPE)
        return false;
    const char *start = (const char *)record + record[0], *end = start + CA_EPOCH_DIGITS;
    uint64_t from, to;
    return ca_load64(start) == ca_load64(end) &&
           ca_load64(start + LAST - 8) == ca_load64(end + LAST - 8) &&
           ca_eight_digits(start + LAST, &from) && ca_eight_digits(end + LAST, &to) &&
           to - from < (uint64_t)shortest;
}

/* Some records of a leaf, which are decoded together. */
struct records {
    struct ca_record items[CA_RECORDS_AT_ONCE];
    int64_t rowids[CA_RECORDS_AT_ONCE];
    size_t count;
};

/* False on damage. A long record is the last, since the next such would overwrite it. */
static bool find_records(struct ca_page_cursor *cursor, const struct ca_scan *scan,
                         struct records *restrict records)
{
    const int64_t first_rowid = cursor->query.first_rowid, last_rowid = cursor->query.last_rowid,
                  shortest = scan->shortest;
    const uint8_t *page = cursor->leaf.page, *page_end = page + cursor->file->usable_size;
    const uint8_t *pointers = cursor->leaf.header + CA_SQLITE_LEAF_HEADER;
    const uint64_t max_local = ca_sqlite_max_local(cursor->file->usable_size);
    size_t count = 0, next = cursor->leaf.next,
           end = CA_MIN(cursor->leaf.count, next + CA_RECORDS_AT_ONCE);
    while (next < end) {
        const uint8_t *at = page + ca_get16(pointers + 2 * next++);
        if (at >= page_end)
            return false;
        uint64_t size, key;
        at = ca_get_varint(ca_get_varint(at, &size), &key);
        if ((int64_t)key < first_rowid)
            continue;
        if ((int64_t)key > last_rowid) {
            cursor->is_past_range = true;
            break;
        }
        if (size > max_local) {
            if (is_unwanted(scan, at, page_end))
                continue;
            if (!(at = gather_overflow(cursor->file, at, page_end, size)))
                return false;
            end = next;
        } else if (at + size > page_end) {
            return false;
        } else if (shortest && is_short(at, size, shortest)) {
            continue;
        }
        records->rowids[count] = (int64_t)key;
        records->items[count++] = (struct ca_record){at, size};
    }
    records->count = count;
    cursor->leaf.next = (uint32_t)next;
    return true;
}

/* False on damage. */
static bool decode_cells(struct ca_page_cursor *cursor, const struct ca_scan *scan,
                         struct ca_db_batch *batch)
{
    struct records records;
    if (!find_records(cursor, scan, &records))
        return false;
    size_t row = batch->count;
    ca_batch_reserve(batch, records.count);
    if (!ca_decode_records(&cursor->decoder, scan, records.items, records.count, batch))
        return false;
    /* A record holds NULL for an INTEGER PRIMARY KEY. */
    for (size_t i = 0; cursor->rowid_slot >= 0 && i < records.count; i++, row++) {
        batch->words.items[row * batch->width + (size_t)cursor->rowid_slot] = records.rowids[i];
        batch->kinds.items[row].others &= ~((uint64_t)1 << cursor->rowid_slot);
    }
    return true;
}

bool ca_pages_report_damage(struct ca_scan *scan)
{
    scan->db->failed = true;
    return ca_fail(&scan->db->err, "the table %s is damaged or cut short", scan->table);
}

static bool next_leaf(struct ca_page_cursor *cursor, struct ca_scan *scan)
{
    if (!cursor->visited && !enter(cursor, cursor->query.root_page))
        return ca_pages_report_damage(scan);
    while (cursor->leaf.next == cursor->leaf.count) {
        if (!cursor->depth)
            return false;
        struct node *node = &cursor->path[cursor->depth - 1];
        if (node->next == node->end)
            cursor->depth--;
        else if (!enter(cursor, child_at(cursor->file, node, node->next++)))
            return ca_pages_report_damage(scan);
    }
    return true;
}

bool ca_pages_read(struct ca_page_cursor *cursor, struct ca_scan *scan, struct ca_db_batch *batch)
{
    for (size_t before = batch->count; batch->count == before;) {
        if (cursor->is_past_range || !next_leaf(cursor, scan))
            return false;
        if (!decode_cells(cursor, scan, batch))
            return ca_pages_report_damage(scan);
    }
    return true;
}

bool ca_pages_begin_large_table(struct ca_page_cursor *cursor, struct ca_scan *scan, size_t least)
{
    bool is_whole = cursor->query.first_rowid == INT64_MIN && cursor->query.last_rowid == INT64_MAX;
    return is_whole && next_leaf(cursor, scan) && cursor->depth &&
           ca_pages_estimate_rows(cursor) >= least;
}

struct ca_page_cursor *ca_pages_part(struct ca_arena *arena, const struct ca_page_cursor *whole,
                                     const struct ca_scan *scan)
{
    struct ca_pages *file = CA_NEW(arena, struct ca_pages, 1);
    *file = (struct ca_pages){.arena = arena,
                              .fd = whole->file->fd,
                              .page_size = whole->file->page_size,
                              .usable_size = whole->file->usable_size,
                              .page_count = whole->file->page_count,
                              .window = ca_alloc_raw(arena, READ_AHEAD_BYTES + SLACK, 1),
                              .payload = {.arena = arena}};
    return ca_pages_scan(file, &whole->query, scan);
}

bool ca_pages_deal(struct ca_page_cursor *whole, struct ca_page_cursor *part, struct ca_scan *scan)
{
    struct node *parent = whole->depth ? &whole->path[whole->depth - 1] : NULL;
    if (!parent || (parent->next == parent->end && !next_leaf(whole, scan)))
        return false;
    parent = &whole->path[whole->depth - 1];
    if (whole->leaf.next < whole->leaf.count) { /* that leaf is the part's first */
        parent->next--;
        whole->leaf.next = whole->leaf.count;
    }
    part->depth = 0;
    const uint8_t *page = keep_interior(part, parent->page);
    uint32_t end = CA_MIN(parent->next + READ_AHEAD_BYTES / whole->file->page_size, parent->end);
    part->path[part->depth++] = (struct node){page, page + (parent->header - parent->page),
                                              parent->next, end, parent->count};
    part->visited = CA_MAX(part->visited, 1);
    parent->next = end;
    return true;
}
