/*
 * The recipe diagnose_profile, which adds to the model what the tests and the replay need:
 *
 *     map      each rank's own time, its kinds of work, its recorded links and its program;
 *     reduce   how fast each group moved its data;
 *     reduce   which recorded links are slow;
 *     reduce   each rank's program, with the instances that the model matched its operators to.
 */
#ifndef RECIPES_DIAGNOSE_PROFILE_H
#define RECIPES_DIAGNOSE_PROFILE_H

#include "diagnose/statistics.h"

#include <internal/matching.h>

/*
 * The parts of a rank's own time, which is all the time that its work does not wait for
 * communication. DX_OTHER is what no test judges: copies, gaps behind queued work, and time whose
 * records are missing.
 */
enum dx_category { DX_COMPUTE, DX_GC, DX_LOADER, DX_HOST, DX_OTHER, DX_CATEGORIES };
extern const char *const dx_category_names[DX_CATEGORIES];

/* A step begins or ends, an operator is issued, or the work needs an operator's result. */
enum dx_event_kind { DX_BEGIN, DX_ISSUE, DX_NEED, DX_END };

/* An item of a rank's program. Only an ISSUE uses the fields after `kind`. */
struct dx_event {
    ca_ns at;                 /* on the aligned clock, once the program is linked */
    float own[DX_CATEGORIES]; /* ns since the event before */
    int32_t id;               /* the row of comm_op; the step's number for a BEGIN or END */
    uint8_t kind;
    bool follows : 1;   /* it cannot start before the last operator of its lane has finished */
    bool is_needed : 1; /* a NEED comes later */
    bool blocks : 1;    /* its NEED comes at once, and is left out */
    bool is_whole : 1;  /* this and the next two are as in struct ca_op_match */
    bool is_free : 1;
    bool is_last : 1;
    uint16_t lane;
    uint32_t rate; /* tells a group's rows of dx_rate in one step apart; 0 if it is in none */
    uint64_t group;
    float duration;                        /* ns */
    float transfer;                        /* ns after the last present member started */
    int32_t instance, members, awaited_by; /* as in struct ca_op_match */
};

static inline uint64_t dx_group_id(const char *group_name, bool is_p2p)
{
    return dx_mix(dx_hash_text(group_name), is_p2p);
}

/* A row for each rank that has events, and each phase of its steps. */
#define DX_PROFILE_COLUMNS(COL)                                                                    \
    COL(i32, rank, "Rank")                                                                         \
    COL(phase, phase, "Of the steps that the row describes")                                       \
    COL(f64, mhz, "Mean core clock")                                                               \
    COL(f64, bytes, "Of all its communication")                                                    \
    COL(i32, has_p2p, "Whether it sends or receives")                                              \
    COL(ns, stall, "Its longest stretch of host time")                                             \
    COL(str, stall_op, "The host operator that covers most of that")                               \
    COL(ns, long_stalls, "Host time in stretches of a millisecond or more")                        \
    COL(i32, has_gc, "Whether garbage collection was recorded")                                    \
    COL(i32, has_shapes, "Whether its work has shapes")                                            \
    COL(i32, lacks_kernels, "Whether it launches kernels, and none was read")                      \
    COL(blob, signatures, "Of struct dx_signature")
CA_DECLARE_TABLE(dx_profile, DX_PROFILE_COLUMNS);

/* A rank's own time in one step. Times are in ms. */
#define DX_STEP_COLUMNS(COL)                                                                       \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, step_ms, "The whole step")                                                            \
    COL(f64, own_ms, "The sum of the next five")                                                   \
    COL(f64, compute, "DX_COMPUTE")                                                                \
    COL(f64, gc, "DX_GC")                                                                          \
    COL(f64, dataloader, "DX_LOADER")                                                              \
    COL(f64, host, "DX_HOST")                                                                      \
    COL(f64, other, "DX_OTHER")                                                                    \
    COL(f64, volume, "Input elements of all its work")                                             \
    COL(f64, uneven, "Time in work that depends on the data")                                      \
    COL(i32, operators, "Communication operators")
CA_DECLARE_TABLE(dx_step, DX_STEP_COLUMNS);

/* A rank's first part is its program, and each further one is the operators of one group. */
#define DX_PROGRAM_PART_COLUMNS(COL)                                                               \
    COL(i32, rank, "Rank")                                                                         \
    COL(i64, group, "As in events")                                                                \
    COL(blob, items, "Of struct dx_event, or of struct dx_matched_op")
CA_DECLARE_TABLE(dx_program_part, DX_PROGRAM_PART_COLUMNS);

struct dx_matched_op {
    struct ca_op_match match;
    int32_t id; /* in the rank's comm_op */
    uint32_t rate;
};

#define DX_PROGRAM_COLUMNS(COL)                                                                    \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, lanes, "Queues of communication")                                                     \
    COL(f64, unmatched, "The share of its blocked time that is in unmatched operators")            \
    COL(blob, events, "Of struct dx_event")
CA_DECLARE_TABLE(dx_program, DX_PROGRAM_COLUMNS);

#define DX_GROUP_COLUMNS(COL)                                                                      \
    COL(i64, group, "As in events")                                                                \
    COL(str, role, "Such as dp")                                                                   \
    COL(i32, mismatches, "Times that its members disagreed about their operators")
CA_DECLARE_TABLE(dx_group, DX_GROUP_COLUMNS);

/* Where members of a group are absent: time that is far beyond what its bandwidth predicts. */
#define DX_UNEXPLAINED_COLUMNS(COL)                                                                \
    COL(i64, group, "As in events")                                                                \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, ms, "After the last present member started")
CA_DECLARE_TABLE(dx_unexplained, DX_UNEXPLAINED_COLUMNS);

/* How fast a group, or a pair in it, moved one kind and size of message in one step. */
#define DX_RATE_COLUMNS(COL)                                                                       \
    COL(i64, comparison_key, "Equal for rows that should be equally fast")                         \
    COL(i32, step, "Step number")                                                                  \
    COL(i64, group, "As in events")                                                                \
    COL(i64, rate, "As in events")                                                                 \
    COL(str, ranks, "The members")                                                                 \
    COL(str, role, "Of the group")                                                                 \
    COL(collective, collective, "What the operators do")                                           \
    COL(i32, crosses_hosts, "Whether the members are on several hosts")                            \
    COL(f64, cost, "Median ns a byte; ns an operator where sizes are unknown")                     \
    COL(f64, bandwidth, "Bus bandwidth in GB/s")                                                   \
    COL(f64, bytes, "Of all the operators; their number where sizes are unknown")                  \
    COL(f64, ms, "All the transfers")
CA_DECLARE_TABLE(dx_rate, DX_RATE_COLUMNS);

/* What a rank's profiler recorded of its links in one group. */
#define DX_RANK_LINKS_COLUMNS(COL)                                                                 \
    COL(i64, group, "As in events")                                                                \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, position, "Of the rank in the group")                                                 \
    COL(blob, traffic, "What it sent over each link in each step")
CA_DECLARE_TABLE(dx_rank_links, DX_RANK_LINKS_COLUMNS);

#define DX_LINK_COLUMNS(COL)                                                                       \
    COL(str, transport, "HCCS, RDMA...")                                                           \
    COL(i64, kind, "Of operator")                                                                  \
    COL(i64, group, "As in events")                                                                \
    COL(i32, is_p2p, "Whether the operators are sends and receives")                               \
    COL(i32, step, "Step number")                                                                  \
    COL(i32, src, "Sender")                                                                        \
    COL(i32, dst, "Receiver")                                                                      \
    COL(f64, ms, "Time on the link")                                                               \
    COL(f64, bandwidth, "GB/s")                                                                    \
    COL(f64, usual, "Median GB/s of such links")                                                   \
    COL(i32, src_is_clear, "Whether the sender has a sound link of this kind")                     \
    COL(i32, dst_is_clear, "Whether the receiver has")
CA_DECLARE_TABLE(dx_link, DX_LINK_COLUMNS);
extern const struct ca_table dx_slow_link_table;

extern const struct ca_recipe diagnose_profile_recipe;

/* links.c */
void dx_save_rank_links(struct ca_job *job, const struct ca_rank *rank);
bool dx_index_rank_links(struct ca_job *job);
/* Emits dx_link for a group of group_match. */
void dx_emit_links(struct ca_job *job, const struct ca_group *members);
bool dx_find_slow_links(struct ca_job *job, const struct ca_group *group);

/* rates.c: reduces over group_match. */
bool dx_measure_group(struct ca_job *job, const struct ca_group *members);

/* program.c: reduces over dx_program_part. */
bool dx_index_clocks(struct ca_job *job);
bool dx_link_program(struct ca_job *job, const struct ca_group *parts);

#endif
