/*
 * Groups kernels into the calls of the operators that launched them, for captures in which only
 * operators have shapes.
 *
 *     aten::convolution                       one call, counted from the outermost's arguments
 *         aten::cudnn_convolution             nchwToNhwcKernel, implicit_gemm
 *         aten::add_                          the bias
 *     aten::relu_ > aten::clamp_min_          another, counted in bytes from the innermost's
 *
 * Equal arguments are parsed and counted once.
 */
#include "base/rules.h"
#include "model/work/count.h"

#include <internal/graph.h>

struct tally {
    struct ca_timeline *timeline;
    const struct ca_rank *rank;
    struct ca_map names;     /* struct operator_name, by name */
    struct ca_map counts;    /* struct op_work, by operator and arguments */
    struct ca_map calls;     /* the id of the call, by operator and class */
    struct ca_map gradients; /* elements of a composite's result, by its name and shapes */
};

struct operator_name {
    const struct ca_matrix_operator *form; /* NULL unless it does matrix work */
    bool is_backward_of_composite, moves_data;
};

static const struct operator_name *look_up(struct tally *tally, ca_str name)
{
    struct operator_name *known = ca_map_put(&tally->names, CA_KEY(name));
    if (!tally->names.added)
        return known;
    known->form = ca_find_matrix_operator(name);
    if (!known->form && ca_ends_with(name, "Backward")) {
        struct ca_text stem = {name, strlen(name) - strlen("Backward")};
        const struct ca_matrix_operator *forward =
            ca_find_matrix_operator(ca_text_copy(tally->timeline->arena, stem));
        known->is_backward_of_composite = forward && forward->is_composite;
        known->form = known->is_backward_of_composite ? forward : NULL;
    }
    struct op_work unused = ca_uncounted_work(NULL);
    known->moves_data = !known->form && ca_count_traffic(&unused, name, &(ca_arguments){0});
    return known;
}

static const struct framework_op *operator_at(const struct tally *tally, int32_t id)
{
    const struct framework_op *op = CA_AT(framework_op, tally->rank, id);
    return op && op->kind == CA_OP_OPERATOR ? op : NULL;
}

/* A graph's kernels have no operators of their own, and the one that replays it has other shapes.
 */
static const struct framework_op *launcher_of(const struct tally *tally,
                                              const struct kernel *kernel)
{
    return ca_is_from_graph(tally->rank, kernel) ? NULL : operator_at(tally, kernel->op);
}

/* The outermost operator around a kernel that does matrix work, or NULL. */
static const struct framework_op *find_matrix_operator(struct tally *tally,
                                                       const struct kernel *kernel,
                                                       const struct framework_op *inner)
{
    enum { DEEPEST = 8 };
    const struct framework_op *op = inner, *found = NULL;
    for (int depth = 0; op && depth < DEEPEST; depth++, op = operator_at(tally, op->parent)) {
        const struct ca_matrix_operator *form = look_up(tally, op->name)->form;
        if (form && !form->is_composite)
            found = op;
        else if (form && op == inner && ca_class_of_name(kernel->name) == form->class)
            return op;
    }
    return found;
}

/* Lists of tensors have no recorded type, nor has anything under NVTX, but the kernel names one. */
static void assume_type(ca_arguments *inputs, int32_t type)
{
    CA_FOR (input, inputs) {
        if (!CA_KNOWN(type) || !input->dim_count || CA_KNOWN(input->type))
            continue;
        input->type = type;
        input->element_size = type == CA_FP32 ? 4 : 2;
    }
}

static const struct op_work *count_arguments(struct tally *tally, const struct framework_op *op,
                                             const struct kernel *kernel)
{
    static struct ca_rule_set elements = {"src/model/work/rules.txt", "element",
                                          ca_number_type_labels};
    const struct ca_matrix_operator *form = look_up(tally, op->name)->form;
    ca_str values = form ? op->input_values : NULL;
    struct op_work *work = ca_map_put(
        &tally->counts, CA_KEY(op->name, op->input_shapes, op->input_dtypes, values, kernel->name));
    if (!tally->counts.added)
        return work;
    *work = ca_uncounted_work(op->input_shapes);
    ca_arguments inputs = ca_parse_arguments(tally->timeline->arena, op->input_shapes,
                                             op->input_dtypes, values, NULL);
    if (form) {
        work->dtype = ca_argument_at(&inputs, form->first)->type;
        form->count(work, form, &inputs);
        return work;
    }
    if (!op->input_dtypes || ca_contains(op->input_dtypes, "TensorList"))
        assume_type(&inputs, ca_label_of(&elements, kernel->name));
    if (!ca_count_traffic(work, op->name, &inputs))
        ca_note_largest(work, &inputs, 1);
    return work;
}

static const struct framework_op *forward_of(const struct tally *tally,
                                             const struct framework_op *backward)
{
    const struct framework_op *around = operator_at(tally, backward->parent),
                              *forward = operator_at(tally, backward->origin);
    forward = forward || !around ? forward : operator_at(tally, around->origin);
    return forward && ca_starts_with(backward->name, forward->name) ? forward : NULL;
}

static void note_gradient(struct tally *tally, const struct framework_op *backward)
{
    const struct framework_op *forward = forward_of(tally, backward);
    double *elements =
        forward ? ca_map_put(&tally->gradients, CA_KEY(forward->name, forward->input_shapes))
                : NULL;
    if (!elements || !tally->gradients.added)
        return;
    ca_arguments inputs =
        ca_parse_arguments(tally->timeline->arena, backward->input_shapes, NULL, NULL, NULL);
    *elements = ca_argument_at(&inputs, 0)->elements;
}

/* For a kernel that no operator launched. CUTLASS's have one name, but for a template's argument.
 */
static ca_str own_name(struct ca_timeline *timeline, const struct kernel *kernel)
{
    const char *argument = ca_starts_with(kernel->op_type, "cutlass::Kernel")
                               ? strstr(kernel->name, "<cutlass_")
                               : NULL;
    if (!argument)
        return ca_or(kernel->op_type, kernel->name);
    return ca_strings_add(&timeline->data->strings,
                          (struct ca_text){argument + 1, strcspn(argument + 1, ">")});
}

static void group_kernels(struct tally *tally)
{
    struct ca_timeline *timeline = tally->timeline;
    CA_ROWS_OF (kernel, kernel, timeline->data) {
        if (!ca_does_work(timeline, kernel))
            continue;
        const struct framework_op *launcher = launcher_of(tally, kernel),
                                  *matrix = find_matrix_operator(tally, kernel, launcher),
                                  *op = matrix ? matrix : launcher;
        const struct operator_name *name = op ? look_up(tally, op->name) : NULL;
        int32_t class = CA_AT(kernel_class, tally->rank, CA_ID(kernel, tally->rank, kernel))->class,
                alone = CA_NULL32, *call = &alone;
        bool is_incidental = op && !matrix && name->form; /* such as a composite's normalisation */
        if (is_incidental)
            class = (int32_t)ca_class_of_name(kernel->name);
        /* An operator that is not understood may hold anything, so its classes stay apart. */
        if (op) {
            call = ca_map_put(&tally->calls,
                              CA_KEY(op, matrix || name->moves_data ? CA_NULL32 : class));
            *call = tally->calls.added ? CA_NULL32 : *call;
        }
        struct op_work *work = ca_add_to_call(timeline, kernel, call);
        work->op = op ? CA_ID(framework_op, tally->rank, op) : kernel->op;
        work->name = op ? op->name : own_name(timeline, kernel);
        work->input_shapes = op ? op->input_shapes : NULL;
        if (matrix || is_incidental)
            work->class = matrix ? (int32_t)name->form->class : class;
        if (matrix && name->is_backward_of_composite)
            note_gradient(tally, op);
    }
}

static void scale(struct op_work *work, double factor)
{
    work->flops *= factor;
    work->bytes *= factor;
}

/*
 * A composite is counted from its forward call. With sequence parallelism a layer first gathers
 * the other ranks' rows, which only the gradient of its result shows.
 */
static void count_composite(struct tally *tally, struct op_work *work,
                            const struct framework_op *op, int32_t products)
{
    bool is_backward = look_up(tally, op->name)->is_backward_of_composite;
    const struct framework_op *forward = is_backward ? forward_of(tally, op) : op;
    if (!forward)
        return;
    ca_take_count(work, count_arguments(tally, forward, CA_AT(kernel, tally->rank, work->kernel)));
    if (!ca_is_counted(work))
        return;
    if (work->class == CA_CLASS_ATTENTION) {
        work->flops *= is_backward ? CA_ATTENTION_BACKWARD : 1;
        work->bytes *= is_backward ? 2 : 1;
        return;
    }
    const double *gradient =
        ca_map_get(&tally->gradients, CA_KEY(forward->name, forward->input_shapes));
    double rows = gradient && work->n > 0 ? floor(*gradient / (double)work->n) : 0;
    if (work->count == CA_COUNTED && work->m > 0 && rows > (double)work->m) {
        scale(work, rows / (double)work->m);
        work->m = (int64_t)rows;
    }
    work->count = gradient ? work->count : CA_AT_LEAST;
    scale(work, is_backward ? CA_MIN(products, 2) : 1);
}

/* fp32 tensors may be multiplied on the matrix units, and a composite may quantise its own. */
static void read_unit(struct op_work *work, const struct kernel *kernel, bool is_composite)
{
    static struct ca_rule_set units = {"src/model/work/rules.txt", "unit", ca_number_type_labels};
    bool is_open = !CA_KNOWN(work->dtype) || work->dtype == CA_OTHER_NUMBERS || is_composite;
    int32_t unit =
        is_open || work->dtype == CA_FP32 ? ca_label_of(&units, kernel->name) : CA_NULL32;
    if (CA_KNOWN(unit) && (is_open || unit == CA_TF32))
        work->dtype = unit;
}

static const int32_t *count_products(const struct tally *tally)
{
    struct ca_rank_data *data = tally->timeline->data;
    int32_t *products = CA_NEW(tally->timeline->arena, int32_t, CA_SIZE(data, op_work));
    CA_ROWS_OF (kernel_work, row, data)
        if (tally->gradients.values.count && CA_KNOWN(row->work))
            products[row->work] +=
                !ca_has_role(CA_ITEMS(data, kernel)[row->kernel].name, CA_HELPER);
    return products;
}

/* Where strides are not recorded, the backward call with the same tensors shows the result's size.
 */
static void complete_convolutions(struct ca_timeline *timeline)
{
    struct ca_map places = CA_MAP(timeline->arena, int64_t);
    CA_ROWS_OF (op_work, work, timeline->data) {
        if (work->class != CA_CLASS_CONVOLUTION || !CA_KNOWN(work->m))
            continue;
        int64_t *known =
            ca_map_put(&places, CA_KEY(work->n, work->k, ca_real_bits(work->elements)));
        *known = places.added || *known == work->m ? work->m : CA_NULL64;
    }
    CA_ROWS_OF (op_work, work, timeline->data) {
        if (work->class != CA_CLASS_CONVOLUTION || ca_is_counted(work))
            continue;
        const int64_t *known =
            ca_map_get(&places, CA_KEY(work->n, work->k, ca_real_bits(work->elements)));
        if (!known || !CA_KNOWN(*known))
            continue;
        work->count = CA_COUNTED;
        work->m = *known;
        work->flops = 2 * (double)work->m * (double)work->n * (double)work->k;
    }
}

void ca_count_operators(struct ca_timeline *timeline)
{
    struct ca_arena *arena = timeline->arena;
    struct tally tally = {timeline,
                          &timeline->data->rank,
                          CA_MAP(arena, struct operator_name),
                          CA_MAP(arena, struct op_work),
                          CA_MAP(arena, int32_t),
                          CA_MAP(arena, double)};
    group_kernels(&tally);
    const int32_t *products = count_products(&tally);
    CA_ROWS_OF (op_work, work, timeline->data) {
        const struct kernel *kernel = CA_AT(kernel, tally.rank, work->kernel);
        const struct framework_op *op =
            launcher_of(&tally, kernel) ? operator_at(&tally, work->op) : NULL;
        const struct ca_matrix_operator *form = op ? look_up(&tally, op->name)->form : NULL;
        bool is_composite = form && form->is_composite;
        work->count = work->input_shapes ? CA_NOT_UNDERSTOOD : CA_NO_SHAPES;
        if (is_composite && work->class == (int32_t)form->class)
            count_composite(&tally, work, op, products[work - CA_ITEMS(timeline->data, op_work)]);
        else if (op && !is_composite)
            ca_take_count(work, count_arguments(&tally, op, kernel));
        if (ca_is_matrix_class(work->class))
            read_unit(work, kernel, is_composite);
    }
    complete_convolutions(timeline);
}
