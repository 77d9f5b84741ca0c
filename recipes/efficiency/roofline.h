/* Each operator's rate, with one set of shapes, against what the chip allows. */
#ifndef RECIPES_EFFICIENCY_ROOFLINE_H
#define RECIPES_EFFICIENCY_ROOFLINE_H

#include <clusteran/work.h>

#define OPERATOR_COLUMNS(COL)                                                                      \
    COL(str, name, "The operator; on Ascend, the kernel's type", .name = "operator")               \
    COL(kernel_class, class, "What it computes")                                                   \
    COL(str, input_shapes, "As the profiler spells them")                                          \
    COL(number_type, dtype, "What it computes in")                                                 \
    COL(i64, calls, "Its calls, on all ranks")                                                     \
    COL(f64, time_us, "The time of those calls' kernels", .unit = "us")                            \
    COL(f64, flops,                                                                                \
        "Floating-point operations of all calls; NULL unless it is a matmul, convolution or "      \
        "attention")                                                                               \
    COL(f64, bytes, "Bytes of all calls: each input read and each output written once")            \
    COL(f64, tflops, "FLOPs over time", .unit = "TFLOP/s")                                         \
    COL(f64, peak_share, "tflops over the chip's peak for the type", .is_share = true)             \
    COL(str, bound, "compute or memory: which roof is the lower for its FLOPs per byte")           \
    COL(f64, bandwidth,                                                                            \
        "Bytes over time; NULL above the memory's bandwidth, as when a cache serves it",           \
        .name = "gb_per_s", .unit = "GB/s")                                                        \
    COL(f64, bandwidth_share, "gb_per_s over the memory's bandwidth", .is_share = true)            \
    COL(count_kind, count,                                                                         \
        "How its FLOPs or bytes were counted: counted, at_least or at_most; or why not: "          \
        "no_shapes, not_understood, padded or above_peak")                                         \
    COL(str, kernel, "The longest kernel of its first call")                                       \
    COL(f64, peak_tflops, "For its type", .hidden = true)                                          \
    COL(f64, peak_bandwidth, "The chip's", .hidden = true)                                         \
    COL(f64, roof_bandwidth, "That, or else what large calls reach", .hidden = true)
CA_DECLARE_TABLE(operator_roofline, OPERATOR_COLUMNS);
CA_DECLARE_TABLE(operator_part, OPERATOR_COLUMNS);

bool roofline_map(struct ca_job *job, const struct ca_rank *rank);
bool roofline_pool(struct ca_job *job, const struct ca_group *group);
/* The longest operators, the chart, and what could not be counted. */
void roofline_say(struct ca_job *job);

#endif
