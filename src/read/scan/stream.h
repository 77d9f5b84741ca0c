/*
 * A window on a text file of any size, plain or gzip, as UTF-8 without a byte order mark.
 * A NUL and some padding follow the window, so scanners need no bounds checks inside a token:
 * one that runs into the end asks for more and starts its token again.
 */
#ifndef CA_READ_SCAN_STREAM_H
#define CA_READ_SCAN_STREAM_H

#include "read/issues.h"

#include <clusteran/error.h>
#include <clusteran/text.h>

enum {
    CA_STREAM_PADDING = 64,
    CA_MAX_ELEMENT_MIB = 256, /* one event, row or header entry */
    CA_SHORTEST_HOLE = 3,     /* fewer NULs in a row are stray characters */
};

/* Runs of NUL bytes, which a crash or a file system leaves in place of data. */
struct ca_holes {
    uint64_t count, bytes;
    uint64_t first; /* its offset in the text */
};

struct ca_stream {
    char *data, *end;
    char *buffer; /* where the window lies, unless it is a piece of `ahead` */
    size_t capacity;
    uint64_t offset; /* of `data` in the text */
    bool ended;
    struct ca_error problem; /* why it ended early; empty if it did not */
    struct ca_holes holes;   /* in what has been read so far */
    uint64_t trailing_nuls;
    int fd;
    struct ca_gunzip *gunzip;
    struct ca_gunzip_ahead *ahead;
    struct ca_arena *converted_in;
    struct ca_text converted; /* what is left of a file that was not UTF-8 */
};

/* Bytes read at a time. Tests make it tiny, to cut every token in two. */
extern size_t ca_stream_chunk_size;

CA_MUST_USE bool ca_stream_open(struct ca_stream *stream, const char *path, struct ca_error *err);
/* Drops what lies before *keep, which it moves, and reads on. False if nothing was added. */
bool ca_stream_more(struct ca_stream *stream, const char **keep);
/* Gives the rest of a gzip file's inflating to another thread. False if it takes none. */
bool ca_stream_inflate_ahead(struct ca_stream *stream);
void ca_stream_close(struct ca_stream *stream);

static inline uint64_t ca_stream_position(const struct ca_stream *stream, const char *at)
{
    return stream->offset + (uint64_t)(at - stream->data);
}

/* The first hole that begins in [at, end), or NULL. */
const char *ca_stream_find_hole(const struct ca_stream *stream, const char *at, const char *end);
/* "65536 bytes from byte 4096 on are zeroed". */
void ca_describe_holes(const struct ca_holes *holes, struct ca_error *out);
/* Adds an issue if there are any. */
void ca_report_holes(const struct ca_holes *holes, struct ca_issues *issues, const char *path);

/* What a file is in place of data, by its start, as "it is ..."; NULL if it may be data. */
const char *ca_stream_placeholder(const struct ca_stream *stream);

#endif
