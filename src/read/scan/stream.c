#include "read/scan/stream.h"

#include "base/arena.h"
#include "base/mounts.h"
#include "base/path.h"
#include "base/utf8.h"
#include "read/scan/gunzip_ahead.h"

#include <internal/files.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

size_t ca_stream_chunk_size = 128 << 10; /* stays in the cache between the read and the scan */

static size_t read_some(struct ca_stream *stream, char *out, size_t size)
{
    if (stream->gunzip)
        return ca_gunzip_read(stream->gunzip, out, size, &stream->problem);
    if (stream->converted_in) {
        size = CA_MIN(size, stream->converted.len);
        memcpy(out, stream->converted.ptr, size);
        stream->converted =
            (struct ca_text){stream->converted.ptr + size, stream->converted.len - size};
        return size;
    }
    ssize_t got = read(stream->fd, out, size);
    if (got < 0)
        ca_set_error(&stream->problem, "cannot be read: %s", strerror(errno));
    return (size_t)CA_MAX(got, 0);
}

static void count_holes(struct ca_stream *stream, const char *at)
{
    struct ca_holes *holes = &stream->holes;
    while (at < stream->end) {
        if (*at) {
            stream->trailing_nuls = 0;
            at = rawmemchr(at, '\0'); /* one follows the window */
            continue;
        }
        at++;
        if (++stream->trailing_nuls < CA_SHORTEST_HOLE)
            continue;
        bool is_new = stream->trailing_nuls == CA_SHORTEST_HOLE;
        holes->bytes += is_new ? CA_SHORTEST_HOLE : 1;
        if (is_new && !holes->count++)
            holes->first = ca_stream_position(stream, at) - CA_SHORTEST_HOLE;
    }
}

const char *ca_stream_find_hole(const struct ca_stream *stream, const char *at, const char *end)
{
    static const char hole[CA_SHORTEST_HOLE];
    return stream->holes.count ? memmem(at, (size_t)(end - at), hole, sizeof hole) : NULL;
}

void ca_describe_holes(const struct ca_holes *holes, struct ca_error *out)
{
    ca_set_error(out, "data is lost: %llu bytes are zeroed (NUL), in %llu run%s from byte %llu on",
                 (unsigned long long)holes->bytes, (unsigned long long)holes->count,
                 ca_plural(holes->count), (unsigned long long)holes->first);
}

void ca_report_holes(const struct ca_holes *holes, struct ca_issues *issues, const char *path)
{
    if (!holes->count)
        return;
    struct ca_error what;
    ca_describe_holes(holes, &what);
    ca_add_issue(issues, path, "zeroed_bytes", (int64_t)holes->bytes,
                 "%s; what they touch is left out. Copy the file again from where it was written",
                 what.text);
}

/* Moves the window to the start of the stream's own buffer, with room for `wanted` bytes more. */
static void make_room(struct ca_stream *stream, struct ca_text kept, size_t wanted)
{
    bool is_in_buffer = stream->data == stream->buffer;
    if (is_in_buffer)
        memmove(stream->buffer, kept.ptr, kept.len);
    if (kept.len + wanted > stream->capacity) {
        stream->capacity = kept.len + wanted + wanted / 4;
        stream->buffer = ca_realloc(stream->buffer, stream->capacity + CA_STREAM_PADDING, 1);
    }
    if (!is_in_buffer)
        memcpy(stream->buffer, kept.ptr, kept.len);
    stream->data = stream->buffer;
    stream->end = stream->data + kept.len;
}

/* The next piece becomes the window, unless what is kept is long. False if it has no NUL. */
static bool take_pieces(struct ca_stream *stream, struct ca_text kept, size_t wanted)
{
    if (kept.len <= CA_PIECE_MARGIN) {
        struct ca_piece piece = ca_take_piece(stream->ahead, &stream->problem);
        stream->data = memcpy(piece.text - kept.len, kept.ptr, kept.len);
        stream->end = piece.text + piece.size;
        return piece.has_nul;
    }
    make_room(stream, kept, wanted);
    for (size_t count = wanted / ca_stream_chunk_size; count--;) {
        struct ca_piece piece = ca_take_piece(stream->ahead, &stream->problem);
        stream->end = mempcpy(stream->end, piece.text, piece.size);
    }
    return true;
}

bool ca_stream_more(struct ca_stream *stream, const char **keep)
{
    size_t kept = (size_t)(stream->end - *keep);
    if (!stream->ended && kept > (size_t)CA_MAX_ELEMENT_MIB << 20) {
        ca_set_error(&stream->problem, "one element of it is longer than the limit of %d MiB",
                     CA_MAX_ELEMENT_MIB);
        stream->ended = true;
    }
    if (stream->ended)
        return false;
    stream->offset += (uint64_t)(*keep - stream->data);
    /* A long element doubles the window, so that starting it again stays linear in all. */
    size_t wanted = CA_MAX(ca_stream_chunk_size, kept);
    bool may_have_nul = true;
    if (stream->ahead) {
        may_have_nul = take_pieces(stream, (struct ca_text){*keep, kept}, wanted);
    } else {
        make_room(stream, (struct ca_text){*keep, kept}, wanted);
        stream->end += read_some(stream, stream->end, wanted);
    }
    size_t got = (size_t)(stream->end - stream->data) - kept;
    memset(stream->end, 0, CA_STREAM_PADDING);
    if (may_have_nul)
        count_holes(stream, stream->data + kept);
    else
        stream->trailing_nuls = 0;
    stream->ended = got == 0;
    *keep = stream->data;
    return got > 0;
}

/* Windows editors and spreadsheets save small files this way. */
static bool convert_utf16(struct ca_stream *stream, size_t size, bool big_endian)
{
    stream->converted_in = ca_calloc(1, sizeof *stream->converted_in);
    unsigned char *bytes = ca_alloc_raw(stream->converted_in, size, 1);
    if (!ca_read_at(stream->fd, bytes, size, 0))
        return false;
    struct ca_buffer text = {.arena = stream->converted_in};
    uint32_t high = 0;
    for (size_t at = 2; at + 1 < size; at += 2) {
        uint32_t unit = (uint32_t)bytes[at + !big_endian] << 8 | bytes[at + big_endian];
        if (unit >> 10 == 0xD800 >> 10) {
            high = unit;
            continue;
        }
        bool paired = high && unit >> 10 == 0xDC00 >> 10;
        ca_put_utf8(&text, paired ? ((high - 0xD7C0) << 10) + (unit & 0x3FF) : unit);
        high = 0;
    }
    stream->converted = (struct ca_text){ca_buffer_text(&text), text.len};
    return true;
}

static bool choose_decoding(struct ca_stream *stream, size_t size)
{
    unsigned char magic[2] = {0};
    if (pread(stream->fd, magic, sizeof magic, 0) < 0)
        return false;
    if (magic[0] == 0x1F && magic[1] == 0x8B)
        stream->gunzip = ca_gunzip_open(stream->fd);
    else if (magic[0] + magic[1] == 0xFF + 0xFE)
        return convert_utf16(stream, size, magic[0] == 0xFE);
    return true;
}

static void read_start(struct ca_stream *stream)
{
    enum { ENOUGH_TO_RECOGNISE = 32 };
    stream->buffer = stream->data = stream->end = ca_calloc(CA_STREAM_PADDING, 1);
    const char *start = stream->data;
    while (stream->end - stream->data < ENOUGH_TO_RECOGNISE && ca_stream_more(stream, &start)) {
    }
    if (ca_starts_with(stream->data, "\xEF\xBB\xBF")) {
        stream->end -= 3;
        stream->offset = 3;
        memmove(stream->data, stream->data + 3, (size_t)(stream->end - stream->data) + 3);
    }
}

bool ca_stream_open(struct ca_stream *stream, const char *path, struct ca_error *err)
{
    /* Without O_NONBLOCK, a named pipe among the inputs would hang the open. */
    *stream = (struct ca_stream){.fd = open(CA_ON_DISK(path), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    bool ok = stream->fd >= 0 && fstat(stream->fd, &status) == 0;
    if (ok && !S_ISREG(status.st_mode)) {
        ca_stream_close(stream);
        return ca_fail(err, "it is not a regular file");
    }
    if (!ok || !choose_decoding(stream, (size_t)status.st_size)) {
        ca_set_error(err, "cannot be read: %s", strerror(errno));
        ca_stream_close(stream);
        return false;
    }
    read_start(stream);
    return true;
}

bool ca_stream_inflate_ahead(struct ca_stream *stream)
{
    stream->ahead =
        stream->gunzip ? ca_start_gunzip_ahead(stream->gunzip, ca_stream_chunk_size) : NULL;
    return stream->ahead;
}

void ca_stream_close(struct ca_stream *stream)
{
    ca_stop_gunzip_ahead(stream->ahead);
    ca_gunzip_close(stream->gunzip);
    if (stream->converted_in)
        ca_arena_free(stream->converted_in);
    free(stream->converted_in);
    free(stream->buffer);
    if (stream->fd >= 0)
        close(stream->fd);
}

const char *ca_stream_placeholder(const struct ca_stream *stream)
{
    if (stream->data == stream->end)
        return stream->problem.text[0] ? stream->problem.text : "it is empty";
    if (ca_starts_with(stream->data, "version https://git-lfs"))
        return "it is a Git LFS pointer, not the data; run `git lfs pull`";
    if (ca_starts_with(stream->data, "PK\3\4"))
        return "it is a zip archive or a workbook, not text";
    return NULL;
}

bool ca_read_text_file(struct ca_arena *arena, const char *path, struct ca_text *out,
                       struct ca_error *err)
{
    struct ca_stream stream;
    if (!ca_stream_open(&stream, path, err))
        return false;
    const char *start = stream.data;
    while (ca_stream_more(&stream, &start)) {
    }
    out->len = (size_t)(stream.end - stream.data);
    out->ptr = ca_copy(arena, stream.data, out->len + CA_STREAM_PADDING);
    if (stream.holes.count)
        ca_describe_holes(&stream.holes, &stream.problem);
    bool whole = !stream.problem.text[0];
    if (!whole)
        *err = stream.problem;
    ca_stream_close(&stream);
    return whole;
}
