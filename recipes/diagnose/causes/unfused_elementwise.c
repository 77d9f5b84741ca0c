/*
 * unfused_elementwise: a chain of kernels that only move data, one after the other over tensors of
 * the same large size. Small kernels between them, such as those over a row's maximum, do not break
 * it. In the fix one kernel does the chain's work, and moves as much as its largest link does.
 *
 * A loss is such a chain over the logits, whose backward part may come much later:
 *
 *     Cast  ReduceMax  Sub  Exp  ReduceSum  Div  ...  Mul  Cast       each over 4096 x 151936
 */
#include "diagnose/causes/calls.h"

enum {
    LEAST_LINKS = 3,
    LEAST_LOSS_LINKS = 4,
    LINKS_PER_KERNEL = 8,
    LEAST_LINK_NS = 10000,
    LEAST_VOCABULARY = 20000
};
static const double LEAST_ELEMENTS = 1e6;
/* Of the chain's tensors: what is smaller lies beside the chain. */
static const double SMALL_SHARE = 0.125;

/* For each logit, a fused loss reads 16 bits twice and writes as many. */
static const double FUSED_LOSS_BYTES = 6;

typedef CA_VEC(struct dx_call *) links;

/* A batch norm needs the whole batch before it can write, and compiled kernels are fused already.
 */
static bool can_be_link(const struct dx_probe *probe, const struct dx_call *call)
{
    const struct op_work *work = call->work;
    bool moves_data =
        work->class == CA_CLASS_ELEMENTWISE || work->class == CA_CLASS_REDUCTION ||
        (work->class == CA_CLASS_NORMALISATION && ca_contains_nocase(work->name, "softmax"));
    return moves_data && ca_is_counted(work) && !call->is_fused &&
           work->elements >= LEAST_ELEMENTS && work->time_ns >= LEAST_LINK_NS &&
           !ca_contains_nocase(work->name, "foreach") && !ca_contains_nocase(work->name, "pool") &&
           !ca_starts_with(dx_kernel_name(probe, work), "triton_");
}

/* Leaves one kernel that moves so many bytes, as fast as the chain's best link or the memory. */
static void fuse(const struct dx_probe *probe, struct dx_cost *cost, const links *chain,
                 double bytes)
{
    double rate = 0, ns = 0;
    CA_FOR (link, chain) {
        rate = fmax(rate, (*link)->work->bytes / (double)(*link)->work->time_ns);
        ns += (double)(*link)->work->time_ns;
    }
    double fused = bytes / fmin(rate, probe->calls->bandwidth);
    CA_FOR (link, chain) {
        (*link)->is_fused = true;
        if (fused < ns)
            dx_change_call(probe, cost, *link, fused / ns);
    }
}

/* A loss runs as often as the rarest of its reductions, such as the softmax. */
static double count_losses(const struct dx_probe *probe, const links *chain)
{
    struct ca_map counts = CA_MAP(probe->arena, double);
    CA_FOR (link, chain)
        if ((*link)->work->class != CA_CLASS_ELEMENTWISE)
            ++*(double *)ca_map_put(&counts, CA_KEY((*link)->work->name));
    double least = INFINITY;
    CA_MAP_EACH (double, count, &counts)
        least = fmin(least, *count);
    return least;
}

static void find_losses(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_map by_size = CA_MAP(probe->arena, links);
    CA_FOR (call, &probe->calls->all) {
        const struct op_work *work = call->work;
        if (work->n < LEAST_VOCABULARY || (double)work->n == work->elements ||
            !can_be_link(probe, call))
            continue;
        links *chain = ca_map_put(&by_size, CA_KEY(work->n, ca_real_bits(work->elements)));
        CA_PUSH(probe->arena, chain, call);
    }
    CA_MAP_EACH (links, chain, &by_size) {
        double losses = count_losses(probe, chain);
        if ((double)chain->count >= LEAST_LOSS_LINKS * losses)
            fuse(probe, cost, chain, losses * FUSED_LOSS_BYTES * chain->items[0]->work->elements);
    }
}

static void end_chain(const struct dx_probe *probe, struct dx_cost *cost, links *chain)
{
    double largest = 0;
    CA_FOR (link, chain)
        largest = fmax(largest, (*link)->work->bytes);
    /* A long chain has several results that are needed later. */
    if (chain->count >= LEAST_LINKS)
        fuse(probe, cost, chain, ceil((double)chain->count / LINKS_PER_KERNEL) * largest);
    chain->count = 0;
}

static void find_chains(const struct dx_probe *probe, struct dx_cost *cost)
{
    links chain = {0};
    CA_FOR (call, &probe->calls->all) {
        const struct op_work *work = call->work, *first = chain.count ? chain.items[0]->work : NULL;
        bool is_link = can_be_link(probe, call);
        if (first && !ca_is_matrix_class(work->class) &&
            work->elements < SMALL_SHARE * first->elements)
            continue;
        if (first && !(is_link && work->elements == first->elements && work->step == first->step))
            end_chain(probe, cost, &chain);
        if (is_link)
            CA_PUSH(probe->arena, &chain, call);
    }
    end_chain(probe, cost, &chain);
}

static void detect(const struct dx_probe *probe, dx_costs *costs)
{
    struct dx_cost of_loss = dx_new_fix(probe), of_rest = dx_new_fix(probe);
    of_loss.key = "loss";
    find_losses(probe, &of_loss);
    find_chains(probe, &of_rest);
    dx_add_fix(probe, costs, &of_loss);
    dx_add_fix(probe, costs, &of_rest);
}

static const char *advise(const struct dx_probe *probe, bool is_loss)
{
    bool has_fused_operators = ca_facts(probe->rank)->describes_kernels;
    if (is_loss)
        return has_fused_operators
                   ? CA_T("Use a fused cross-entropy, such as torch_npu.npu_cross_entropy_loss, "
                          "and give it the logits in 16 bits.")
                   : CA_T("Use a fused cross-entropy (torch.compile over the loss, Liger Kernel, "
                          "or Megatron's --cross-entropy-loss-fusion), and give it the logits in "
                          "16 bits.");
    return has_fused_operators
               ? CA_T("Use fused operators, such as torch_npu's npu_rms_norm, npu_swiglu and "
                      "npu_rotary_mul, or compile that code into a graph.")
               : CA_T("Compile that code with torch.compile, or call a fused kernel, such as "
                      "torch.nn.RMSNorm.");
}

/* The type that most of the time goes to: a cast's is that of its input, and so often another. */
static const char *main_type(const struct dx_cost *cost)
{
    const struct dx_fix *fix = cost->detail;
    double times[CA_OTHER_NUMBERS + 1] = {0};
    for (size_t i = 0; i < cost->nodes.count; i++) {
        int32_t type = fix->calls.items[i]->dtype;
        times[CA_KNOWN(type) ? type : CA_OTHER_NUMBERS] +=
            (double)(cost->nodes.items[i]->end - cost->nodes.items[i]->start);
    }
    return ca_number_type_labels[dx_largest(times, CA_COUNT(times))];
}

static void words(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_arena *arena = probe->arena;
    cost->title = cost->key ? CA_T("The loss passes over the vocabulary many times")
                            : CA_T("Chains of elementwise kernels pass over the same tensors");
    cost->evidence = ca_format(
        arena,
        cost->key ? CA_T("An unfused loss takes %s a step, mostly in %s, in %.0f kernels over the "
                         "vocabulary")
                  : CA_T("Such chains take %s a step, mostly in %s, in %.0f kernels"),
        dx_ms_text(arena, dx_time_of(probe, &cost->nodes)), main_type(cost),
        dx_count_per_step(probe, cost->nodes.count));
    dx_cite_calls(probe, cost);
    cost->advice = advise(probe, cost->key);
}

const struct dx_shared_cause dx_unfused_elementwise_cause = {"unfused_elementwise", detect,
                                                             dx_apply_fix, words};
