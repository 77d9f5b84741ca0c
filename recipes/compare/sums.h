/* What every rank contributes to a comparison, and those figures added up for each run. */
#ifndef RECIPES_COMPARE_SUMS_H
#define RECIPES_COMPARE_SUMS_H

#include <clusteran/work.h>

#include "common/msprof_rules/overall.h"
#include "compare/settings.h"

enum compare_side { COMPARE_BASE, COMPARE_CMP, COMPARE_SIDES };

#define COMPARE_EACH_SIDE(side)                                                                    \
    for (enum compare_side side = COMPARE_BASE; (side) < COMPARE_SIDES; (side)++)

static inline enum compare_side compare_side_of(const struct ca_rank *rank)
{
    return rank->is_baseline ? COMPARE_BASE : COMPARE_CMP;
}

enum compare_topic {
    /* Of the whole view, for the sheets that copy msprof-analyze. */
    COMPARE_TOP,      /* `item` is an enum compare_top */
    COMPARE_CLASSES,  /* `item` is an enum compare_class */
    COMPARE_FUSED,    /* `item` is an enum compare_fused_part */
    COMPARE_GROUPS,   /* `item` is an enum compare_group_part, and `detail` the role */
    COMPARE_OVERLAPS, /* of two groups */
    COMPARE_APIS,     /* `extra` is the self time */
    COMPARE_COLLECTIVES,
    COMPARE_KERNELS, /* `item` is the kernels' kind */
    COMPARE_KERNEL_NAMES,
    /* Of each of the model's steps. `time` is what they add to it, `extra` their whole duration. */
    COMPARE_STEP_CLASSES, /* `item` is an enum ca_kernel_class */
    COMPARE_STEP_PASSES,  /* `item` is an enum ca_pass_kind, or CA_PASSES if that is not known */
    COMPARE_STEP_OPERATORS,
    COMPARE_STEP_KERNELS,
    COMPARE_STEP_COLLECTIVES,
    COMPARE_STEP_COPIES,
    COMPARE_STEP_HOST,
    COMPARE_STEP_GAPS, /* idle time that the host did not cause */
    COMPARE_STEP_UNKNOWN,
};

static inline bool compare_is_of_steps(int32_t topic)
{
    return topic >= COMPARE_STEP_CLASSES;
}

enum compare_top {
    COMPARE_E2E,
    COMPARE_COMPUTING,
    COMPARE_UNCOVERED,
    COMPARE_FREE,
    COMPARE_COPIES,
    COMPARE_LCCL,
    COMPARE_RDMA, /* `extra` is the bytes moved in that time */
    COMPARE_SDMA,
    COMPARE_PEAK_MEMORY, /* `most` is in bytes */
};

enum compare_fused_part { COMPARE_FUSED_ALL, COMPARE_FUSED_COMPUTING, COMPARE_FUSED_COMMUNICATION };
enum compare_group_part {
    COMPARE_GROUP_ALL,
    COMPARE_GROUP_WAIT, /* this and the next are the model's, and are filled in once it has run */
    COMPARE_GROUP_TRANSFER,
    COMPARE_GROUP_TRANSIT,
};

#define COMPARE_SUM_COLUMNS(COL)                                                                   \
    COL(i32, topic, "An enum compare_topic")                                                       \
    COL(i32, item, "Depends on the topic")                                                         \
    COL(str, name, "Likewise")                                                                     \
    COL(str, detail, "Likewise")                                                                   \
    COL(f64, calls, "How many")                                                                    \
    COL(f64, time, "In nanoseconds")                                                               \
    COL(f64, extra, "Depends on the topic")                                                        \
    COL(f64, flops, "Of a step's kernels, as far as their shapes tell")                            \
    COL(f64, bytes, "Likewise")                                                                    \
    COL(f64, counted, "The part of `extra` whose work is known")                                   \
    COL(f64, unread, "Kernels whose calls have shapes, but whose work is not known")               \
    COL(f64, size, "Over those, the sum of the logarithms of all their shapes' sides")             \
    COL(f64, least, "The shortest call")                                                           \
    COL(f64, most, "The longest")                                                                  \
    COL(i32, step, "Step number, for the topics of steps")                                         \
    COL(i32, phase, "That step's phase")                                                           \
    COL(i32, rank, "The first rank that contributed")                                              \
    COL(str, group_name, "Its hash for the group, in the topic of groups")                         \
    COL(i32, side, "An enum compare_side")                                                         \
    COL(i64, first, "Orders the rows as they were first seen")
/* Of one rank, and of all ranks of a run. */
CA_DECLARE_TABLE(compare_share, COMPARE_SUM_COLUMNS);
CA_DECLARE_TABLE(compare_sum, COMPARE_SUM_COLUMNS);

#define COMPARE_RANK_COLUMNS(COL)                                                                  \
    COL(i32, side, "An enum compare_side")                                                         \
    COL(i32, rank, "Rank")                                                                         \
    COL(format, format, "What wrote the capture")                                                  \
    COL(str, level, "Ascend profiling level")                                                      \
    COL(str, chip, "Name of its first device")                                                     \
    COL(i32, has_types, "Whether its kernels' types were recorded")                                \
    COL(i32, has_calls, "Whether it has host calls")                                               \
    COL(i32, has_operators, "Whether framework operators launched its kernels")                    \
    COL(i32, has_steps, "Whether it has events; if not, it adds to no sum")
CA_DECLARE_TABLE(compare_rank, COMPARE_RANK_COLUMNS);

/* One rank on its way into those tables, a device at a time. */
struct compare_gathering {
    struct ca_job *job;
    struct compare_view view;
    struct compare_host host;
    const struct compare_kernel *kernels;
    struct compare_overall overall;
    struct compare_rank facts;
    int64_t emitted;
};

/* gather.c */
#define COMPARE_SHARE_OF(from, ...) compare_share(from, (struct compare_share){__VA_ARGS__})
void compare_share(struct compare_gathering *from, struct compare_share share);
void compare_gather(struct compare_gathering *from, const struct compare_settings *settings);

/* groups.c: shares the topics of groups. */
void compare_gather_groups(struct compare_gathering *from);

/* step_work.c: shares the topics of steps, and completes `facts`. */
void compare_gather_steps(struct compare_gathering *from);

#endif
