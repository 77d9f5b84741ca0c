#include "read/scan/gunzip.h"

#include "base/arena.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum progress { INFLATING, MEMBER_ENDED, DAMAGED };

#ifdef CA_HAVE_ISAL
#include <isa-l/igzip_lib.h>

typedef struct inflate_state inflater;

static void inflater_start(inflater *state)
{
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
}

static void inflater_restart(inflater *state)
{
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP;
}

static enum progress inflater_run(inflater *state)
{
    if (isal_inflate(state) < 0)
        return DAMAGED;
    return state->block_state == ISAL_BLOCK_FINISH ? MEMBER_ENDED : INFLATING;
}

static void inflater_end(inflater *state)
{
    (void)state;
}

#else
#include <zlib.h>

typedef z_stream inflater;

static void inflater_start(inflater *state)
{
    *state = (inflater){0};
    if (inflateInit2(state, 16 + MAX_WBITS) != Z_OK)
        ca_out_of_memory();
}

static void inflater_restart(inflater *state)
{
    inflateReset(state);
}

static enum progress inflater_run(inflater *state)
{
    int result = inflate(state, Z_NO_FLUSH);
    if (result == Z_STREAM_END)
        return MEMBER_ENDED;
    return result == Z_OK || result == Z_BUF_ERROR ? INFLATING : DAMAGED;
}

static void inflater_end(inflater *state)
{
    inflateEnd(state);
}
#endif

enum { RATIO_GRACE = 64 << 20 };

struct ca_gunzip {
    int fd;
    enum progress progress;
    bool ended;
    uint64_t consumed, produced;
    inflater state;
    unsigned char input[64 << 10];
};

struct ca_gunzip *ca_gunzip_open(int fd)
{
    struct ca_gunzip *gunzip = ca_calloc(1, sizeof *gunzip);
    gunzip->fd = fd;
    inflater_start(&gunzip->state);
    return gunzip;
}

static bool fill(struct ca_gunzip *gunzip, struct ca_error *problem)
{
    if (gunzip->state.avail_in)
        return true;
    ssize_t got = pread(gunzip->fd, gunzip->input, sizeof gunzip->input, (off_t)gunzip->consumed);
    if (got < 0)
        return ca_fail(problem, "cannot be read: %s", strerror(errno));
    gunzip->state.next_in = gunzip->input;
    gunzip->state.avail_in = (uint32_t)got;
    gunzip->consumed += (uint64_t)got;
    return true;
}

/* False when no more will come. */
static bool advance(struct ca_gunzip *gunzip, struct ca_error *problem)
{
    inflater *state = &gunzip->state;
    if (!fill(gunzip, problem))
        return false;
    if (gunzip->progress == MEMBER_ENDED) {
        if (!state->avail_in || state->next_in[0] != 0x1F)
            return false; /* padding after the last member is harmless */
        inflater_restart(state);
    }
    uint32_t had_input = state->avail_in, had_room = state->avail_out;
    gunzip->progress = inflater_run(state);
    gunzip->produced += had_room - state->avail_out;
    if (gunzip->progress == DAMAGED)
        return ca_fail(problem, "its gzip data is damaged, so values may be wrong");
    if (gunzip->progress == INFLATING && !had_input && had_room == state->avail_out)
        return ca_fail(problem, "its gzip data is cut short");
    if (gunzip->produced > RATIO_GRACE + gunzip->consumed * CA_MAX_GZIP_RATIO)
        return ca_fail(problem, "it expands more than the limit of %d times", CA_MAX_GZIP_RATIO);
    return true;
}

size_t ca_gunzip_read(struct ca_gunzip *gunzip, char *out, size_t size, struct ca_error *problem)
{
    gunzip->state.next_out = (unsigned char *)out;
    gunzip->state.avail_out = (uint32_t)size;
    while (!gunzip->ended && gunzip->state.avail_out)
        gunzip->ended = !advance(gunzip, problem);
    return size - gunzip->state.avail_out;
}

void ca_gunzip_close(struct ca_gunzip *gunzip)
{
    if (gunzip)
        inflater_end(&gunzip->state);
    free(gunzip);
}
