/*
 * The work of a job, in FLOPs and bytes, from the shapes that its capture holds; and what the chip
 * could do. docs/efficiency.md has the rules.
 *
 *     .reads = CA_READS(CA_WORK_READS)
 *
 *     struct ca_rated_work work = ca_rate_work(job, rank);
 *     CA_EACH (op_work, call, work.calls)
 *         share = call->flops / (double)call->time_ns / 1e3 / ca_peak_for(&work.chip, call->dtype);
 */
#ifndef CLUSTERAN_WORK_H
#define CLUSTERAN_WORK_H

#include <clusteran/model.h>

#pragma GCC visibility push(default)

/* What a kernel computes in. CA_TF32 is fp32 data on the matrix units, Ascend's HF32 included. */
enum ca_number_type {
    CA_FP64,
    CA_FP32,
    CA_TF32,
    CA_FP16,
    CA_BF16,
    CA_FP8,
    CA_FP4,
    CA_INT8,
    CA_OTHER_NUMBERS,
};

/* How well a call's work is known. From CA_NO_SHAPES on it is not, and counts against `covered`. */
enum ca_count_kind {
    CA_COUNTED,
    CA_AT_LEAST, /* the mask, or the lengths of packed sequences, are not recorded */
    CA_AT_MOST,  /* its tensors may hold padding, or it may skip a gradient */
    CA_NO_SHAPES,
    CA_NOT_UNDERSTOOD,
    CA_PADDED,     /* its tensors are buffers of which an unrecorded part is in use */
    CA_ABOVE_PEAK, /* the count must be wrong; only ca_rate_work() says so */
};

extern const char *const ca_number_type_labels[];
extern const char *const ca_count_kind_labels[];

#define CA_CTYPE_number_type int32_t
#define CA_TYPE_number_type CA_ENUM, .labels = ca_number_type_labels
#define CA_CTYPE_count_kind int32_t
#define CA_TYPE_count_kind CA_ENUM, .labels = ca_count_kind_labels

/* ---- One rank ---- */

#define CA_OP_WORK_COLUMNS(COL)                                                                    \
    COL(ref, kernel, "Its longest kernel, by which it has its pass", .target = &kernel_table)      \
    COL(ref, op, "The operator whose shapes count, or else that launched it",                      \
        .target = &framework_op_table)                                                             \
    COL(i32, step, "Its step, also where steps are inferred")                                      \
    COL(kernel_class, class, "What it computes")                                                   \
    COL(pass, pass, "NULL where the capture has no operator that tells")                           \
    COL(count_kind, count, "How well its work is known")                                           \
    COL(number_type, dtype, "What it computes in")                                                 \
    COL(i32, kernels, "Kernels of the call")                                                       \
    COL(str, name, "The operator; the kernel's type where kernels have shapes of their own")       \
    COL(str, input_shapes, "As the profiler spells them")                                          \
    COL(ns, time_ns, "Sum over its kernels")                                                       \
    COL(f64, flops, "Of a matmul, a convolution or an attention; NULL for the rest")               \
    COL(f64, bytes, "Each input read and each output written once")                                \
    COL(f64, elements, "Of its largest tensor; of a convolution, its input")                       \
    COL(i64, m, "Rows of a matmul's result; queries of an attention; rows of another's tensor")    \
    COL(i64, n, "Columns of that result; keys; the last dimension of that tensor")                 \
    COL(i64, k, "The dimension that a matmul sums over; the width of a head")
CA_DECLARE_TABLE(op_work, CA_OP_WORK_COLUMNS);

#define CA_KERNEL_WORK_COLUMNS(COL)                                                                \
    COL(ref, kernel, "The kernel, which has the same id as this row", .target = &kernel_table)     \
    COL(ref, work, "The call that it is part of; NULL unless it computes on the rank's device",    \
        .target = &op_work_table)
CA_DECLARE_TABLE(kernel_work, CA_KERNEL_WORK_COLUMNS);

#define CA_PEAK(COL, name, doc) COL(f64, name, doc, .unit = "TFLOP/s")

#define CA_CHIP_PEAK_COLUMNS(COL)                                                                  \
    COL(str, name, "The chip; NULL if the capture does not say")                                   \
    COL(str, source, "Where the figures come from; NULL if there are none")                        \
    CA_PEAK(COL, fp32_tflops, "Dense, like the others")                                            \
    CA_PEAK(COL, tf32_tflops, "fp32 data on the matrix units")                                     \
    CA_PEAK(COL, fp16_tflops, "fp16 and bf16: the peak that MFU is a share of")                    \
    CA_PEAK(COL, fp8_tflops, "NULL, like any of these, where the chip has no such type")           \
    CA_PEAK(COL, fp4_tflops, "fp4")                                                                \
    CA_PEAK(COL, int8_tflops, "int8")                                                              \
    COL(f64, bandwidth, "Of its memory", .unit = "GB/s")                                           \
    COL(i64, memory_bytes, "Device memory")
CA_DECLARE_TABLE(chip_peak, CA_CHIP_PEAK_COLUMNS);

/* The classes whose work is counted in FLOPs. */
static inline bool ca_is_matrix_class(int32_t class)
{
    return class == CA_CLASS_MATMUL || class == CA_CLASS_ATTENTION || class == CA_CLASS_CONVOLUTION;
}

static inline bool ca_is_counted(const struct op_work *call)
{
    return call->count < CA_NO_SHAPES;
}

/* The first tensors of some `input_shapes`, for people: "96x3137x64, 96x64x3137". Never NULL. */
const char *ca_shapes_text(struct ca_arena *arena, const char *input_shapes);

/* In TFLOP/s; unknown for a type that is unknown or that the chip lacks. */
double ca_peak_for(const struct chip_peak *chip, int32_t number_type);

/* The peak that an MFU is a share of: that of 16-bit numbers, and for narrower ones their own. */
static inline double ca_mfu_peak(const struct chip_peak *chip, int32_t number_type)
{
    return fmax(chip->fp16_tflops, ca_peak_for(chip, number_type));
}

/* A rank's work, held against its chip. */
struct ca_rated_work {
    struct chip_peak chip; /* as --peak_tflops overrides it */
    /* All rows of op_work, with the same ids. Counts that the chip cannot reach are taken out. */
    struct ca_rows calls;
    /* The most GB/s that calls too large for any cache reach; unknown without such calls. */
    double reached_bandwidth;
};

/* For a recipe that has CA_PEAK_OPTION, in a stage that reads CA_WORK_READS. */
struct ca_rated_work ca_rate_work(struct ca_job *job, const struct ca_rank *rank);
/* A `once` or `prepare` callback that refuses a --peak_tflops that cannot be. */
bool ca_check_peak_option(struct ca_job *job);

#define CA_WORK_READS                                                                              \
    CA_WANT(kernel, "name"), CA_WANT(op_work, "*"), CA_WANT(kernel_work, "*"),                     \
        CA_WANT(chip_peak, "*")
#define CA_PEAK_OPTION                                                                             \
    {                                                                                              \
        "peak_tflops", CA_REAL_OPTION,                                                             \
            "The chip's peak for all data types, in place of what the capture says", "TFLOPS"      \
    }

/* ---- The job ---- */

#define CA_STEP_EFFICIENCY_COLUMNS(COL)                                                            \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, step, "Step number; NULL where the whole capture counts as one step")                 \
    COL(phase, phase, "prefill, decode or mixed, for a server's step")                             \
    COL(f64, step_us, "The step's length", .unit = "us")                                           \
    COL(f64, flops,                                                                                \
        "Floating-point operations of the model's matmuls, convolutions and attention, without "   \
        "recomputation")                                                                           \
    COL(f64, mfu,                                                                                  \
        "Model FLOPs utilisation: the share of the step, from 0 to 1, that those would take at "   \
        "the chip's peak",                                                                         \
        .is_share = true)                                                                          \
    COL(f64, covered,                                                                              \
        "The share of the compute time, from 0 to 1, in kernels whose FLOPs or bytes are known",   \
        .is_share = true)                                                                          \
    COL(f64, hardware_flops, "The same operations as flops, with recomputation")                   \
    COL(f64, hfu, "Hardware FLOPs utilisation: like mfu, with recomputation", .is_share = true)    \
    COL(f64, idle,                                                                                 \
        "The share of the step in which nothing runs. This, the next six and mfu add up to 1",     \
        .is_share = true)                                                                          \
    COL(f64, communication, "The share in communication that no compute hides", .is_share = true)  \
    COL(f64, copy, "The share in copies that nothing hides", .is_share = true)                     \
    COL(f64, other_kernels, "The share in kernels other than matmuls, convolutions and attention", \
        .is_share = true)                                                                          \
    COL(f64, uncounted,                                                                            \
        "The share in kernels that may do matrix work but whose FLOPs are unknown, and in "        \
        "missing records",                                                                         \
        .is_share = true)                                                                          \
    COL(f64, recompute, "The share in forward work that the backward pass repeats",                \
        .is_share = true)                                                                          \
    COL(f64, below_peak,                                                                           \
        "The share that matmuls, convolutions and attention lose by running below the peak",       \
        .is_share = true)                                                                          \
    COL(f64, peak_tflops, "The chip's peak for 16-bit numbers", .unit = "TFLOP/s")                 \
    COL(str, chip, "The chip's name")
CA_DECLARE_TABLE(step_efficiency, CA_STEP_EFFICIENCY_COLUMNS);

/* A row for each of the rank's step windows, if it has kernels. Read those and `activity`. */
struct ca_rows ca_step_efficiencies(struct ca_arena *arena, const struct ca_rank *rank,
                                    const struct ca_rated_work *work);

/*
 * The mean over the rows of step_efficiency that have FLOPs, are of one phase, and are `in_means`
 * in the budgets. Shares are weighted by the steps' lengths, and `rank` is the number of ranks
 * behind it. NULL if there is no such row.
 */
struct step_efficiency *ca_mean_efficiency(struct ca_arena *arena, struct ca_rows steps,
                                           struct ca_rows budgets, int32_t phase);
/* Whether such a mean, which may be NULL, has an MFU that counts most of the matrix kernels' time.
 */
bool ca_knows_mfu(const struct step_efficiency *mean);
/* Says its MFU as a quantity of the report. */
void ca_say_mfu(struct ca_job *job, const struct step_efficiency *mean);

/* Fills step_efficiency. */
extern const struct ca_recipe ca_efficiency_recipe;

#pragma GCC visibility pop

#endif
