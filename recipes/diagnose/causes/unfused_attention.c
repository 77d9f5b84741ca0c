/*
 * unfused_attention: a batched matmul writes scores of sequence by sequence, a softmax and perhaps
 * a scale, a mask and a dropout pass over them, and another batched matmul reads them. The backward
 * pass has the same form. In the fix, one kernel does the matmuls' FLOPs and the scores never
 * reach memory.
 */
#include "diagnose/causes/calls.h"

/* A fused kernel works on tiles of at least so many queries and keys. */
enum { TILE = 64 };
/* Sequences below a tile cost something only in batches of so many scores. */
enum { LEAST_SCORES = 1 << 20 };
/* From a softmax, its matmuls lie at most so many calls away. */
enum { FURTHEST = 12 };

static bool is_softmax(const struct op_work *work)
{
    return ca_contains_nocase(work->name, "softmax") && !CA_KNOWN(work->flops);
}

static bool is_batched_matmul(const struct op_work *work)
{
    if (CA_KNOWN(work->flops))
        return work->class == CA_CLASS_MATMUL &&
               work->flops > 3 * (double)work->m * (double)work->n * (double)work->k;
    return work->class == CA_CLASS_MATMUL &&
           (ca_contains(work->name, "bmm") || ca_contains(work->name, "BatchMatMul"));
}

/* Without shapes, any call between the matmuls counts as one over the scores. */
static bool is_over_scores(const struct op_work *work, const struct op_work *softmax)
{
    if (!CA_KNOWN(softmax->elements) || work->elements == softmax->elements)
        return true;
    /* Where a sequence is shorter than a head is wide, the scores are not the largest tensor. */
    double products = work->flops / 2;
    return work->class == CA_CLASS_MATMUL && (products == softmax->elements * (double)work->k ||
                                              products == softmax->elements * (double)work->n);
}

static bool is_short(const struct op_work *softmax)
{
    return CA_KNOWN(softmax->n) && CA_MIN(softmax->m, softmax->n) < TILE;
}

/* By how much filling up a tile multiplies the work. */
static double padding_of(int64_t side)
{
    return side > 0 && side < TILE ? TILE / (double)side : 1;
}

/* The furthest matmul over the scores in one direction, before any other matmul; or NULL. */
static struct dx_call *find_end(const struct dx_calls *calls, struct dx_call *softmax,
                                int direction)
{
    struct dx_call *end = NULL;
    ptrdiff_t place = softmax - calls->all.items;
    for (int far = 0; far < FURTHEST; far++) {
        place += direction;
        struct dx_call *call =
            place >= 0 && (size_t)place < calls->all.count ? &calls->all.items[place] : NULL;
        if (!call || call->is_fused || is_softmax(call->work))
            break;
        if (!ca_is_matrix_class(call->work->class))
            continue;
        if (!is_batched_matmul(call->work) || !is_over_scores(call->work, softmax->work))
            break;
        end = call;
        if (!CA_KNOWN(softmax->work->elements))
            break;
    }
    return end;
}

static void fuse(const struct dx_probe *probe, struct dx_cost *cost, struct dx_call *first,
                 struct dx_call *last, const struct op_work *softmax)
{
    double flops = 0, ns = 0, operands = 0, matmuls = 0;
    for (struct dx_call *call = first; call <= last; call++) {
        const struct op_work *work = call->work;
        if (work->class != CA_CLASS_MATMUL)
            continue;
        matmuls++;
        flops += work->flops;
        ns += (double)work->time_ns;
        operands += fmax(0, work->bytes - softmax->elements * (work->dtype <= CA_TF32 ? 4 : 2));
    }
    /* A fused backward computes the scores again, and a fused causal attention skips half of them.
     */
    flops *= matmuls > 2 ? 1.25 : 1;
    flops *= ca_contains(softmax->name, "UpperTriang") ? 0.5 : 1;
    flops *= padding_of(softmax->m) * padding_of(softmax->n);
    double factor = dx_sound_time(probe->calls, CA_CLASS_ATTENTION, flops, operands) / ns;
    if (is_short(softmax) && !(factor < 1))
        return;
    for (struct dx_call *call = first; call <= last; call++) {
        call->is_fused = is_over_scores(call->work, softmax);
        CA_FOR (node, &call->nodes)
            if (call->is_fused)
                dx_change_kernel(probe, cost, call->work, *node,
                                 call->work->class != CA_CLASS_MATMUL ? 0
                                 : CA_KNOWN(factor)                   ? factor
                                                                      : 1);
    }
}

static void detect(const struct dx_probe *probe, dx_costs *costs)
{
    struct dx_cost cost = dx_new_fix(probe);
    CA_FOR (call, &probe->calls->all) {
        if (!is_softmax(call->work) ||
            (is_short(call->work) && call->work->elements < LEAST_SCORES))
            continue;
        struct dx_call *first = find_end(probe->calls, call, -1),
                       *last = find_end(probe->calls, call, 1);
        if (first && last)
            fuse(probe, &cost, first, last, call->work);
    }
    dx_add_fix(probe, costs, &cost);
}

static const struct op_work *longest_of(const struct dx_fix *fix,
                                        bool (*fits)(const struct op_work *work))
{
    const struct op_work *longest = NULL;
    CA_FOR (work, &fix->calls)
        if (fits(*work) && (!longest || (*work)->time_ns > longest->time_ns))
            longest = *work;
    return longest;
}

/* Their scores take little time, so the rest of the evidence would not show them. */
static void cite_short_sequences(const struct dx_probe *probe, struct dx_cost *cost)
{
    const struct dx_fix *fix = cost->detail;
    const struct op_work *longest = NULL;
    dx_nodes nodes = {0};
    for (size_t i = 0; i < cost->nodes.count; i++) {
        const struct op_work *work = fix->calls.items[i];
        if (!CA_KNOWN(work->flops) || (work->m >= TILE && CA_MAX(work->n, work->k) >= TILE))
            continue;
        CA_PUSH(probe->arena, &nodes, cost->nodes.items[i]);
        longest = !longest || work->time_ns > longest->time_ns ? work : longest;
    }
    if (longest)
        dx_add_line(
            probe->arena, &cost->evidence,
            ca_format(
                probe->arena,
                CA_T("Matmuls over short sequences take %s; the longest call, %s, reaches %s"),
                dx_ms_text(probe->arena, dx_time_of(probe, &nodes)), dx_call_text(probe, longest),
                ca_quantity_text(probe->arena, dx_tflops_of(longest), CA_UNIT_TFLOP_PER_S)));
}

static void words(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_arena *arena = probe->arena;
    const struct op_work *softmax = longest_of(cost->detail, is_softmax),
                         *matmul = longest_of(cost->detail, is_batched_matmul);
    cost->title = CA_T("Attention is not fused, so its scores pass through memory");
    cost->evidence =
        ca_format(arena, CA_T("Matmul, softmax and matmul take %s a step, around %s"),
                  dx_ms_text(arena, dx_time_of(probe, &cost->nodes)), dx_call_text(probe, softmax));
    dx_cite_calls(probe, cost);
    if (CA_KNOWN(matmul->flops) && dx_is_misaligned(matmul, softmax->n))
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena,
                              CA_T("The length of %lld is unaligned, and the longest matmul call "
                                   "reaches %s in %s"),
                              (long long)softmax->n,
                              ca_quantity_text(arena, dx_tflops_of(matmul), CA_UNIT_TFLOP_PER_S),
                              dx_kernel_text(probe, dx_kernel_name(probe, matmul))));
    cite_short_sequences(probe, cost);
    if (CA_KNOWN(matmul->flops) && CA_KNOWN(probe->calls->tflops[CA_CLASS_ATTENTION]))
        dx_add_line(arena, &cost->evidence, dx_rate_text(probe, CA_CLASS_ATTENTION));
    cost->advice =
        ca_facts(probe->rank)->describes_kernels
            ? CA_T("Call torch_npu.npu_fusion_attention or scaled_dot_product_attention in their "
                   "place (MindSpeed: --use-flash-attn).")
            : CA_T("Call torch.nn.functional.scaled_dot_product_attention or FlashAttention in "
                   "their place (Transformers: attn_implementation=\"sdpa\"; Megatron: "
                   "--use-flash-attn).");
}

const struct dx_shared_cause dx_unfused_attention_cause = {"unfused_attention", detect,
                                                           dx_apply_fix, words};
