/* What readers and derivations share while one rank is loaded. */
#ifndef CA_READ_LOADER_H
#define CA_READ_LOADER_H

#include "read/ids.h"
#include "read/load.h"
#include "read/scan/csv.h"
#include "read/scan/database.h"
#include "read/scan/json.h"

/* A stretch of an Ascend trace's own overlap analysis. */
struct ca_segment {
    ca_ns start, end;
    int32_t device;
    enum { CA_COMPUTING, CA_COMMUNICATING, CA_EXPOSED, CA_FREE } kind;
};

/* When the device worked on a step. */
struct ca_step_window {
    ca_ns start, end;
    int32_t step;
};

/* A list of shapes, types or values as a trace writes it, and the rank's copy of it. */
struct ca_kept_list {
    struct ca_buffer written;
    ca_str text;
};

enum { CA_KEPT_LISTS = 256 };

struct ca_loader {
    struct ca_arena *arena;
    struct ca_rank_data *data;
    struct capture *capture;
    const struct ca_source *source;
    const struct ca_load_request *request;
    struct ca_needs needs; /* the request's, and what deriving those takes */
    struct ca_issues *issues;
    bool has_annotations_as_markers; /* so frameworks' steps are found without the operators */
    bool may_hold_step_markers; /* in events that are read only if the profiler marked no steps */
    bool has_step_summary;      /* a file of the capture has the profiler's own step times */
    bool has_communication_summary; /* a file lists all communication, so an empty one means none */
    bool has_profiler_steps;
    bool has_other_steps;      /* than those by which the profiler numbered its summaries */
    bool found_data;           /* some file held rows or events, needed or not */
    ca_ns time_origin;         /* what a time of 0 in the file has become */
    struct ca_interval extent; /* of the events that were seen, needed or not */
    CA_VEC(struct ca_segment) segments;
    CA_VEC(struct ca_step_window) windows;
    struct ca_map group_names; /* from communicator to hash */
    struct ca_map group_rows;  /* from communicator to its id in comm_group */
    size_t steps_begun;        /* by the time that was last looked up */
    size_t listed_members;     /* of all its groups */
    struct ca_buffer scratch;
    struct ca_kept_list kept_lists[CA_KEPT_LISTS]; /* the latest for each hash */
    void *reader_state; /* what a reader keeps from one of its parts to the next */
};

#define CA_WANTS(loader, row) ((loader)->needs.columns[CA_T_##row] != 0)
#define CA_WANTS_COLUMN(loader, row, field) ca_needs_column(&(loader)->needs, CA_T_##row, #field)
#define CA_ALSO_NEED(loader, row, columns) ca_add_needs(&(loader)->needs, CA_T_##row, columns)

/* The rank's copy of a text from its files, without secrets; NULL stays NULL. */
static inline ca_str ca_keep(struct ca_loader *loader, struct ca_text text)
{
    return text.ptr ? ca_strings_add_masked(&loader->data->strings, text) : NULL;
}

/* A path is the user's own, and has to stay usable. */
static inline ca_str ca_keep_path(struct ca_loader *loader, const char *path)
{
    return ca_strings_add(&loader->data->strings, ca_text_of(path));
}

static inline ca_str ca_keep_string(struct ca_loader *loader, const char *text)
{
    return ca_keep(loader, ca_text_of(text));
}

static inline ca_str ca_keep_json(struct ca_loader *loader, struct ca_json_value value)
{
    if (value.kind == CA_JSON_ABSENT ||
        (value.kind == CA_JSON_WORD && ca_text_is(value.text, "null")))
        return NULL;
    return ca_keep(loader, value.kind == CA_JSON_ESCAPED ? ca_json_unescape(value, &loader->scratch)
                                                         : value.text);
}

/* start + duration, or unknown. */
static inline ca_ns ca_end_of(ca_ns start, ca_ns duration)
{
    ca_ns end;
    bool known =
        CA_KNOWN(start) && CA_KNOWN(duration) && !__builtin_add_overflow(start, duration, &end);
    return known ? end : CA_NULL64;
}

static inline void ca_note_extent(struct ca_loader *loader, ca_ns start, ca_ns end)
{
    if (start > 0 && end >= start) {
        loader->extent.start = CA_MIN(loader->extent.start, start);
        loader->extent.end = CA_MAX(loader->extent.end, end);
    }
}

/* The columns that kernel, comm_op and task begin with. */
struct ca_device_work {
    CA_DEVICE_WORK_COLUMNS(CA_ROW_FIELD)
};

#define CA_COPY_DEVICE_WORK(to, from) memcpy(to, from, sizeof(struct ca_device_work))

/* Widens a marker's span on the device to cover some work of its. */
static inline void ca_extend_marker(struct marker *marker, ca_ns start, ca_ns end)
{
    if (!CA_KNOWN(marker->device_start_ns) || start < marker->device_start_ns)
        marker->device_start_ns = start;
    marker->device_end_ns = CA_MAX(marker->device_end_ns, end);
}

ca_str ca_group_name_of(struct ca_loader *loader, ca_str communicator);

/* A few bytes can state a group of millions, so readers stop making lists past this many. */
enum { CA_MAX_MEMBERS = 4000000 };

static inline bool ca_has_too_many_members(const struct ca_loader *loader)
{
    return loader->listed_members > CA_MAX_MEMBERS;
}

/* NULL if the communicator is not described. */
struct comm_group *ca_find_group(const struct ca_loader *loader, ca_str communicator);
/* Does nothing if the communicator is already described. */
void ca_add_group(struct ca_loader *loader, ca_str communicator, ca_str role,
                  struct ca_members members);
/* Does nothing if the name is already there. */
void ca_add_metadata(struct ca_loader *loader, const char *name, struct ca_text value);
/* The row of a device, made if it is new. */
struct device *ca_device_row(struct ca_loader *loader, int32_t device);

/* load.c: as ca_load_rank(), for one capture. */
struct ca_rank_data *ca_load_capture(struct ca_arena *arena, const struct ca_source *source,
                                     const struct ca_load_request *request,
                                     struct ca_issues *issues);
/* discover/survey.c: notes what a capture has turned out to hold. */
void ca_note_clues(const struct ca_loader *loader, struct ca_clues *clues);

/* Adds `origin` to every time that has been read. */
void ca_shift_times(struct ca_loader *loader, ca_ns origin);

/* The sizes of all tables, to go back to when a file turns out to be damaged. */
struct ca_checkpoint {
    size_t counts[CA_SCHEMA_SIZE];
};

struct ca_checkpoint ca_checkpoint(const struct ca_loader *loader);
void ca_roll_back(struct ca_loader *loader, const struct ca_checkpoint *checkpoint);

/* Each of these reports its file's problems. */
void ca_report_unreadable(struct ca_loader *loader, const char *path, const char *why);
/* A damaged database contributes nothing, since its tables only make sense together. */
bool ca_read_database(struct ca_loader *loader, const char *path,
                      void (*read)(struct ca_loader *loader, struct ca_db *db));
void ca_read_csv(struct ca_loader *loader, const char *path, const char *known_column,
                 void (*read)(struct ca_loader *loader, struct ca_csv *csv, const char *path));

#endif
