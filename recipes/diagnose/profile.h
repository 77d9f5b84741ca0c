/*
 * The recipe diagnose_profile, which boils one run down to what the diagnosis needs:
 *
 *     map            each rank's own time, its program, and its operators by group;
 *     reduce, once   clock offsets, from the ends of matched operators;
 *     reduce         wait and transfer of each operator, and the pace of each group;
 *     reduce         slow links;
 *     reduce         each rank's program, linked to those of the others.
 */
#ifndef RECIPES_DIAGNOSE_PROFILE_H
#define RECIPES_DIAGNOSE_PROFILE_H

#include "diagnose/robust.h"

/* A rank's own time: all that it does not spend blocked on communication. */
enum dx_class { DX_COMPUTE, DX_GC, DX_LOADER, DX_HOST, DX_CLASSES };
extern const char *const dx_class_names[DX_CLASSES];

/* What stands for a rank's work. */
enum dx_basis { DX_KERNELS, DX_HOST_OPERATORS, DX_SUMMARIES };

enum dx_event_kind { DX_BEGIN, DX_ISSUE, DX_NEED, DX_END };

/* An item of a program. All but the first four fields are those of an ISSUE. */
struct dx_event {
    ca_ns at;              /* when it was seen; on the aligned clock once the program is linked */
    float own[DX_CLASSES]; /* ns since the event before */
    int32_t id;            /* the row of comm_op; the step's number for a BEGIN or END */
    uint8_t kind;
    bool follows : 1;   /* it cannot start before the last operator of its lane has finished */
    bool is_needed : 1; /* a NEED comes later */
    bool blocks : 1;    /* its NEED comes at once, and is left out */
    bool is_free : 1;   /* it waits for no other member */
    bool is_last : 1;   /* it was the last member to start */
    uint16_t lane;
    uint64_t group;
    float duration, transfer; /* ns */
    int32_t instance;         /* in its group; unknown if it matched nothing */
    int32_t members;          /* of that instance */
    int32_t also;             /* another instance, of two, that only waits for this to start */
    uint32_t pace;            /* tells a group's rows of dx_pace in one step apart */
};

/* A communication operator, as its group's matching sees it. */
struct dx_op {
    ca_ns start, end;
    int64_t bytes;
    int32_t step, event, peer, collective;
};

/* What matching adds to an ISSUE. */
struct dx_outcome {
    int32_t event, instance, members, also;
    float transfer;
    uint32_t pace;
    bool is_free, is_last;
};

/* What an Ascend rank sent to one other member of a group in one step. */
struct dx_traffic {
    int32_t step, peer;
    uint64_t kind; /* of operator */
    char transport[8];
    double mb, ms;
};

#define DX_RANK_COLUMNS(COL)                                                                       \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, basis, "An enum dx_basis")                                                            \
    COL(str, host, "Host name")                                                                    \
    COL(i32, world, "The job has at least this many ranks")                                        \
    COL(i32, stage, "Pipeline stage, if the capture states it")                                    \
    COL(i32, pipeline, "The first rank of its pipeline, likewise")                                 \
    COL(i64, habits, "Hash of the kinds of communication that it does")                            \
    COL(i64, p2p_habits, "Hash of the order of its sends and receives; 0 without any")             \
    COL(ns, start, "Of its first step")                                                            \
    COL(f64, mhz, "Mean core clock")                                                               \
    COL(f64, bytes, "Of all its communication")                                                    \
    COL(ns, stall, "Its longest stretch of host time")                                             \
    COL(str, stall_op, "The host operator that covers most of that")                               \
    COL(ns, long_stalls, "Host time in stretches of a millisecond or more")                        \
    COL(i32, has_gc, "Whether garbage collection was recorded")                                    \
    COL(ns, notify_wait, "Its longest Notify_Wait")                                                \
    COL(i32, notifier, "The rank that this waited for")                                            \
    COL(i32, has_shapes, "Whether its work has shapes")                                            \
    COL(blob, signatures, "Of struct dx_signature")
CA_DECLARE_TABLE(dx_rank, DX_RANK_COLUMNS);

#define DX_STEP_COLUMNS(COL)                                                                       \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number")                                                                  \
    COL(f64, step_ms, "The whole step; the last six add up to it", .unit = "ms")                   \
    COL(f64, own_ms, "All but transfer and wait", .unit = "ms")                                    \
    COL(f64, compute, "Computing", .name = "compute_ms", .unit = "ms")                             \
    COL(f64, gc, "Idle during garbage collection", .name = "gc_ms", .unit = "ms")                  \
    COL(f64, dataloader, "Idle during data loading", .name = "dataloader_ms", .unit = "ms")        \
    COL(f64, host, "Idle for another reason", .name = "host_ms", .unit = "ms")                     \
    COL(f64, transfer, "Blocked while data moved", .name = "transfer_ms", .unit = "ms")            \
    COL(f64, wait, "Blocked until another rank arrived", .name = "wait_ms", .unit = "ms")          \
    COL(f64, unmatched, "Blocked by operators that matched nothing", .hidden = true)               \
    COL(f64, volume, "Input elements of all its work", .hidden = true)                             \
    COL(f64, uneven, "Time in work that depends on the data", .hidden = true)                      \
    COL(i32, operators, "Communication operators", .hidden = true)
CA_DECLARE_TABLE(dx_step, DX_STEP_COLUMNS);
/* The same from the profiler's step summaries, which tell only computing from free time. */
extern const struct ca_table dx_summary_table;

#define DX_MEMBER_COLUMNS(COL)                                                                     \
    COL(str, group, "The group's hash")                                                            \
    COL(i32, is_p2p, "Whether these are its sends and receives")                                   \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, position, "In the group")                                                             \
    COL(i32, size, "Of the group")                                                                 \
    COL(str, role, "Of the group")                                                                 \
    COL(str, host, "Host name")                                                                    \
    COL(ns, start, "Of the rank's first step")                                                     \
    COL(blob, ops, "Of struct dx_op, by step and then in order of launch")                         \
    COL(blob, traffic, "Of struct dx_traffic")
CA_DECLARE_TABLE(dx_member, DX_MEMBER_COLUMNS);

/* A rank's first piece is its program, the second its steps, and the rest are outcomes. */
#define DX_PIECE_COLUMNS(COL)                                                                      \
    COL(i32, rank, "Rank")                                                                         \
    COL(blob, items, "Of struct dx_event, dx_step or dx_outcome")
CA_DECLARE_TABLE(dx_piece, DX_PIECE_COLUMNS);

#define DX_PROGRAM_COLUMNS(COL)                                                                    \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, lanes, "Queues of communication")                                                     \
    COL(blob, events, "Of struct dx_event")
CA_DECLARE_TABLE(dx_program, DX_PROGRAM_COLUMNS);

#define DX_GROUP_COLUMNS(COL)                                                                      \
    COL(i64, group, "As in events")                                                                \
    COL(str, role, "Such as dp")                                                                   \
    COL(i32, mismatches, "Times that its members disagreed about their operators")                 \
    COL(f64, unexplained, "With absent members: ms beyond what its best bandwidth predicts")
CA_DECLARE_TABLE(dx_group, DX_GROUP_COLUMNS);

#define DX_UPSTREAM_COLUMNS(COL)                                                                   \
    COL(i32, rank, "Rank")                                                                         \
    COL(ns, start, "Of its first send or receive in a group")                                      \
    COL(i32, source, "The rank that it received from; itself if it sent")
CA_DECLARE_TABLE(dx_upstream, DX_UPSTREAM_COLUMNS);

/* How fast a group, or a pair in it, moved one kind and size of message in one step. */
#define DX_PACE_COLUMNS(COL)                                                                       \
    COL(i64, likeness, "Equal for rows that should be equally fast")                               \
    COL(i32, step, "Step number")                                                                  \
    COL(i64, group, "As in events")                                                                \
    COL(i64, pace, "As in events")                                                                 \
    COL(str, ranks, "The members")                                                                 \
    COL(str, role, "Of the group")                                                                 \
    COL(collective, collective, "What the operators do")                                           \
    COL(i32, crosses_hosts, "Whether the members are on several hosts")                            \
    COL(f64, cost, "Median ns a byte; ns an operator where sizes are unknown")                     \
    COL(f64, bandwidth, "Bus bandwidth in GB/s")                                                   \
    COL(f64, bytes, "Of all the operators; their number where sizes are unknown")                  \
    COL(f64, ms, "All the transfers")
CA_DECLARE_TABLE(dx_pace, DX_PACE_COLUMNS);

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

#define DX_BANDWIDTH_COLUMNS(COL)                                                                  \
    COL(i32, sender, "Rank")                                                                       \
    COL(i32, receiver, "Rank")                                                                     \
    COL(f64, bandwidth, "Of the link, or of the group that they are neighbours in", .unit = "GB/s")
CA_DECLARE_TABLE(dx_bandwidth, DX_BANDWIDTH_COLUMNS);

extern const struct ca_recipe diagnose_profile_recipe;

/* The stages after the map, in outcomes.c, slow_links.c and program.c. */
bool dx_split_waits(struct ca_job *job, const struct ca_group *group);
bool dx_find_slow_links(struct ca_job *job, const struct ca_group *group);
bool dx_link_program(struct ca_job *job, const struct ca_group *group);

#endif
