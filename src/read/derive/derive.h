/* Deriving what a format lacks, in terms of the schema alone. load.c calls these in order. */
#ifndef CA_READ_DERIVE_DERIVE_H
#define CA_READ_DERIVE_DERIVE_H

#include "read/loader.h"

/* needs.c: adds the tables and columns that the needed ones are made from. */
void ca_close_needs(struct ca_loader *loader);
/* Whether short operators may be left out: none is asked for, and nothing refers to one. */
bool ca_needs_only_long_ops(const struct ca_needs *asked);
/* For a capture that turns out to have no step markers: adds what its one step spans. */
void ca_need_extent(struct ca_loader *loader);

/* kinds.c: applies the kernel rules; a kernel that they call communication gets a comm_op. */
void ca_classify_kernels(struct ca_loader *loader);
/* Fills in the group hash, the kind of collective and the bytes. */
void ca_complete_comm_ops(struct ca_loader *loader);

/* clean.c: drops events whose times cannot be right, and reports them. */
void ca_drop_bad_events(struct ca_loader *loader, const struct ca_time_surveys *times);
/* Of an event's start, and its end if it has one. */
bool ca_are_sound_times(const ca_ns *times, bool has_end);
/* What readers leave and recipes rely on: sound times in order, and parents before children. */
bool ca_is_sound_table(const struct ca_rank_data *data, enum ca_schema_index index);
void ca_check_streams(struct ca_loader *loader);

/*
 * duplicates.c; the events must be sorted. False if some look alike and the columns that would tell
 * were not read: the rank is then read again, with what ca_need_identities() adds.
 */
CA_MUST_USE bool ca_drop_duplicate_events(struct ca_loader *loader,
                                          const struct ca_time_surveys *times);
void ca_need_identities(struct ca_needs *needs, const struct ca_rank_data *data);
void ca_drop_repeated_step_times(struct ca_loader *loader);
/* Adds the issue for so many rows that were left out, if any. */
void ca_report_repeats(struct ca_loader *loader, size_t count, const char *noun);

/* links.c; the events must be sorted. */
void ca_nest_framework_ops(struct ca_loader *loader);

/* Sweeps over the nested operators. It keeps each thread's latest, whose parents are the stack. */
struct ca_op_finder {
    const struct ca_rank_data *data;
    struct ca_map threads;
    int32_t *latest, latest_thread;
    size_t next;
};

struct ca_op_finder ca_op_finder_of(const struct ca_loader *loader);
/* The innermost operator or annotation around a span, or unknown. Ask in order of `start`. */
int32_t ca_op_around(struct ca_op_finder *finder, int32_t thread, ca_ns start, ca_ns end);

/* Finds the innermost operator around each runtime call, and passes it on to what that launched. */
void ca_link_calls_to_ops(struct ca_loader *loader);
void ca_set_launch_times(struct ca_loader *loader);
/* Lists the devices in use; if there is just one, work without a device was on that. */
void ca_fill_lone_device(struct ca_loader *loader);

/* one_device.c: for a capture that shares its process with others, as ca_source's `part` says. */
void ca_need_devices(struct ca_needs *needs);
void ca_drop_other_devices(struct ca_loader *loader);

/* step_markers.c: replaces the steps, and says whether there were such markers. */
bool ca_take_marked_steps(struct ca_loader *loader);

/* steps.c */
void ca_assign_steps(struct ca_loader *loader);
/* Adds the source's `step_shift` to every step number. */
void ca_shift_steps(struct ca_loader *loader);
/* The step whose device window holds a time, or unknown. */
int32_t ca_step_running_at(const struct ca_loader *loader, ca_ns time);
/* Whether there are step markers. If so, what lies in no step is left out of the summaries. */
bool ca_has_steps(const struct ca_loader *loader);

/* step_time.c */
void ca_derive_step_times(struct ca_loader *loader);
void ca_derive_capture_time(struct ca_loader *loader);

/* comm_summary.c */
void ca_derive_comm_summaries(struct ca_loader *loader, bool times, bool links);

/* matrix.c: turns links of single operators into the picks and totals of each kind. */
enum ca_kind_spelling { CA_KIND_AS_WORD /* allreduce */, CA_KIND_AS_PREFIX /* hcom_allReduce */ };
void ca_condense_links(struct ca_loader *loader, enum ca_kind_spelling spelling);

/* A walk over kernel and comm_op, and over task if some column of it is needed. */
struct ca_work_walk {
    const struct ca_rank_data *data;
    size_t table, table_count;
    char *next, *end;
    size_t row_size;
};

/* NULL after the last. */
static inline struct ca_device_work *ca_next_work(struct ca_work_walk *walk)
{
    static const enum ca_schema_index tables[] = {CA_T_kernel, CA_T_comm_op, CA_T_task};
    for (; walk->next == walk->end; walk->table++) {
        if (walk->table == walk->table_count)
            return NULL;
        const struct ca_row_list *list = &walk->data->tables[tables[walk->table]];
        walk->row_size = ca_schema[tables[walk->table]]->row_size;
        walk->next = list->data;
        walk->end = list->count ? list->data + list->count * walk->row_size : list->data;
    }
    walk->next += walk->row_size;
    return (void *)(walk->next - walk->row_size);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `work` is a declarator
#define CA_EACH_DEVICE_WORK(work, loader, column)                                                  \
    for (struct ca_work_walk work##_walk = {(loader)->data, 0,                                     \
                                            2 + (size_t)ca_needs_column(&(loader)->needs,          \
                                                                        CA_T_task, column)};       \
         work##_walk.data; work##_walk.data = NULL)                                                \
        for (struct ca_device_work * work; (work = ca_next_work(&work##_walk));)
// NOLINTEND(bugprone-macro-parentheses)

#endif
