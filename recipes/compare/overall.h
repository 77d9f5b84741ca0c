/*
 * The overall breakdown of one rank: computing by class, uncovered communication by group, and
 * free time. From a map stage with COMPARE_OVERALL_READS:
 *
 *     struct compare_view view = {ca_scratch(job), rank, step};
 *     struct compare_host host = compare_read_host(&view);
 *     struct compare_overall all = compare_overall_of(&view, compare_classify(&view, &host));
 */
#ifndef RECIPES_COMPARE_OVERALL_H
#define RECIPES_COMPARE_OVERALL_H

#include "compare/classes.h"

#define COMPARE_OVERALL_READS                                                                      \
    COMPARE_HOST_READS, COMPARE_CLASS_READS,                                                       \
        CA_WANT(comm_op, "name, step, device, communicator, group_name"),                          \
        CA_WANT(transfer, "type, comm_op, plane"), CA_WANT(comm_group, "group_name, role")

struct compare_amount {
    ca_ns time;
    int64_t count;
};

struct compare_group {
    ca_str communicator, group_name, role;
    ca_intervals uncovered; /* its operators, where no compute kernel runs */
    ca_ns wait;             /* the part in which its least-waiting plane waits for a peer */
};

struct compare_fused {
    ca_str name;
    struct compare_amount all;
    ca_ns computing, communication;
};

struct compare_overall {
    int32_t device; /* of several, the busiest one is described */
    bool has_other_devices;
    ca_ns e2e, computing, uncovered, free; /* the last three add up to the first */
    ca_ns wait;                            /* of all groups */
    struct compare_amount classes[COMPARE_CLASS_COUNT];
    struct compare_amount copies; /* on the compute streams */
    struct compare_amount lccl;
    CA_VEC(struct compare_group) groups; /* in the order of their first use */
    CA_VEC(struct compare_fused) fused;
};

/* All times are 0 for a rank without device work. */
struct compare_overall compare_overall_of(const struct compare_view *view,
                                          const struct compare_kernel *kernels);

/* A family's cube and vector classes together: compare_family(&all, COMPARE_MATMUL). */
static inline ca_ns compare_family(const struct compare_overall *all, enum compare_class family)
{
    return all->classes[family].time + all->classes[family + 1].time;
}

/* On a GPU, a collective without a device is gloo's, on the host. */
static inline bool compare_on_device(const struct compare_view *view,
                                     const struct compare_overall *all, int32_t device)
{
    return CA_KNOWN(device) && CA_KNOWN(all->device) ? device == all->device
                                                     : CA_KNOWN(device) || !compare_is_gpu(view);
}

/* groups.c: fills in `groups` and `wait`. */
void compare_split_by_group(const struct compare_view *view, const ca_intervals *computing,
                            struct compare_overall *all);

#endif
