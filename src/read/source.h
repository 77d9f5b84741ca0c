/* Captures: where their files are, and what is known of them before they are loaded. */
#ifndef CA_READ_SOURCE_H
#define CA_READ_SOURCE_H

#include "read/formats/format.h"
#include "read/issues.h"

#include <clusteran/error.h>
#include <clusteran/schema.h>

enum { CA_MAX_RANK = 9999999 };

/* Below an output directory, each role has a directory of its name in this one. */
#define CA_ROLES_DIRECTORY "roles"

#define CA_WRONG_GLANCE "wrong_glance"

/* Under MPI: the process that reads a source, and its number among those that process found. */
struct ca_reader_place {
    int32_t process, index;
};

/* The most that a capture holds. */
enum ca_content { CA_NOT_SURVEYED, CA_NO_WORK, CA_HOST_WORK, CA_DEVICE_WORK };

/* What tells whether captures belong together. Names and headers give some, and a survey all. */
struct ca_clues {
    int32_t world_size;
    int64_t process;
    ca_ns start, end; /* of its events; before a survey, both are the time of any one of them */
    int32_t first_step, last_step;
    bool has_profiler_steps; /* whose numbers go on from cycle to cycle */
    enum ca_content content;
};

/* One of the ranks that a file holds. Any member may be unknown. */
struct ca_file_part {
    const char *label;      /* of its processes in a merged trace, such as [TP01] */
    int64_t process;        /* whose events are its own */
    int32_t device;         /* that it computes on */
    uint64_t other_devices; /* a bit for each device of its process that is another rank */
    int64_t kernels;
    ca_ns kernel_time;
};

typedef CA_VEC(struct ca_file_part) ca_parts;
typedef CA_VEC(struct ca_source) ca_sources;

/* A capture or a log. Once assembled, a rank's first capture stands for the rank. */
struct ca_source {
    int32_t rank; /* unknown until numbered, if neither the data nor the name gives one */
    bool is_rank_from_name;
    const struct ca_format *format;
    const char *path;               /* the rank's directory or file */
    bool is_stored;                 /* `path` is a cluster_trace.db */
    bool is_log;                    /* or may be: only reading it tells. It has no rank */
    bool was_named;                 /* by the user, as opposed to found */
    struct ca_stored_range *ranges; /* in it, one for each table of the schema */
    const void *files;  /* where a capture has several files: the format's own list of them */
    ca_str_vec parts;   /* the parts of a rotated file, newest first */
    const char *worker; /* tells captures without a rank apart; they repeat one if it is equal */
    int64_t stamp;      /* the time in its name, or unknown */
    bool is_stamp_read; /* by the format, so the usual rule for times in names does not apply */
    int64_t memory;     /* a rough guess at what loading it takes */
    uint64_t version;   /* changes when one of its files does */
    /* For a capture that recipes may amend: works out `version` again. Otherwise NULL. */
    uint64_t (*amended_version)(const struct ca_source *source);
    const char *relative; /* `path` below -d, which under MPI may differ among processes */
    const char *host;
    struct ca_clues clues;
    bool may_hold_parts;      /* it has to be read to tell whether it holds several ranks */
    struct ca_file_part part; /* of a file that does */
    /* Only its start was searched. If the rest shows other ranks, loading adds CA_WRONG_GLANCE. */
    bool was_glanced_at;
    /* From the assembly; a stored rank brings its role. */
    const char *role;
    ca_sources later;   /* the rank's other captures, in order of time */
    int32_t cycle;      /* its place among the rank's captures, from 0 */
    int32_t step_shift; /* added to its steps' numbers, which would repeat an earlier capture's */
    struct ca_reader_place reader;
    bool is_far; /* only other processes see it, and its files are not filled in */
};

/* Whether the capture is one of several in its file. */
static inline bool ca_is_part(const struct ca_source *source)
{
    return source->part.kernels > 0;
}

/* A rank's captures, from 0 to `rank->later.count`. */
static inline const struct ca_source *ca_capture_of(const struct ca_source *rank, size_t cycle)
{
    return cycle ? &rank->later.items[cycle - 1] : rank;
}

struct ca_load_request;

struct ca_discovery {
    const char *root; /* the path, made absolute; NULL if there is no such */
    ca_sources captures;
    ca_sources logs;    /* the other files, unopened if there are ranks */
    bool has_only_logs; /* no rank was found, but one of those files is a log */
};

/*
 * Finds what lies below `path`, and below the path of the request's hints. A file of several ranks
 * becomes a capture for each. The request also gives the threads, and the rules for reading.
 */
CA_MUST_USE bool ca_search_path(struct ca_arena *arena, const char *path,
                                const struct ca_load_request *request, struct ca_discovery *found,
                                struct ca_issues *issues, struct ca_error *err);
/* Why a search that found nothing is an error. Always false. */
bool ca_explain_nothing_found(const char *root, const struct ca_issues *issues,
                              struct ca_error *err);
/* Fills in the clues of the captures, by reading their steps and kernels. */
void ca_survey(struct ca_arena *arena, ca_sources *captures, const struct ca_load_request *request);

#endif
