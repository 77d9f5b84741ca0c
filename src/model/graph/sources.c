/*
 * Who is responsible for a node: the operator that the user called, and the innermost Python frame
 * that is not the framework's. Of the calls
 *
 *     train.py(88): log_norms > torch/_tensor.py(1): item > aten::item > aten::_local_scalar_dense
 *
 * that is "aten::item @ train.py(88): log_norms". Frames are operators of their own, or an
 * operator's recorded stack. Autograd's thread runs no Python, so a backward operator has the frame
 * of its forward one.
 */
#include "base/hash.h"
#include "base/rules.h"

#include "model/graph/builder.h"

/* Of a stretch of other work: the share that a call must cover to be its source, and the least. */
static const double MOST_OF_IT = 0.85, MUCH_OF_IT = 0.3;

static const char *const frame_labels[] = {"framework", "step", NULL};
static struct ca_rule_set frame_rules = {"src/model/rules.txt", "frame", frame_labels};

struct ca_sources {
    struct ca_arena *arena;
    const struct ca_graph *graph;
    struct ca_rows ops;
    struct ca_source_line *by_op;
    struct ca_map stacks, frames; /* to the user's frame of a stack; to the one copy of a frame */
    struct ca_map names;          /* to whether they name something */
    struct ca_map stretches;      /* to the call that covers them */
    bool has_stacks;
};

static bool names_something(struct ca_sources *sources, ca_str name)
{
    bool *answer = ca_map_put(&sources->names, CA_KEY(name));
    if (sources->names.added)
        *answer = name && !CA_KNOWN(ca_label_of(&frame_rules, name));
    return *answer;
}

static ca_str one_copy(struct ca_sources *sources, struct ca_text frame)
{
    ca_str *copy = ca_map_put(&sources->frames, CA_KEY(ca_hash_bytes(frame.ptr, frame.len)));
    if (sources->frames.added)
        *copy = ca_text_copy(sources->arena, frame);
    return *copy;
}

static ca_str frame_of_stack(struct ca_sources *sources, ca_str stack)
{
    ca_str *found = ca_map_put(&sources->stacks, CA_KEY(stack));
    bool is_new = sources->stacks.added;
    for (struct ca_text rest = ca_text_of(stack), line;
         is_new && !*found && ca_split(&rest, '\n', &line);) {
        ca_str frame = one_copy(sources, ca_trim(line));
        *found = *frame && names_something(sources, frame) ? frame : NULL;
    }
    return *found;
}

struct ca_sources *ca_find_sources(struct ca_arena *arena, const struct ca_graph *graph)
{
    struct ca_sources *sources = CA_NEW(arena, struct ca_sources, 1);
    struct ca_rows ops = CA_ALL_ROWS(framework_op, graph->rank);
    *sources = (struct ca_sources){arena,
                                   graph,
                                   ops,
                                   CA_NEW(arena, struct ca_source_line, ops.count),
                                   CA_MAP(arena, ca_str),
                                   CA_MAP(arena, ca_str),
                                   CA_MAP(arena, bool),
                                   CA_MAP(arena, const struct framework_op *)};
    bool *is_in_operator = CA_NEW(arena, bool, ops.count);
    CA_EACH (framework_op, op, ops) {
        int32_t id = ca_row_id(ops, op);
        struct ca_source_line *source = &sources->by_op[id];
        if (CA_KNOWN(op->parent)) {
            *source = sources->by_op[op->parent];
            is_in_operator[id] = is_in_operator[op->parent];
        }
        sources->has_stacks |= op->kind == CA_OP_PYTHON || op->call_stack;
        if (op->kind == CA_OP_PYTHON) {
            if (names_something(sources, op->name)) {
                *source = (struct ca_source_line){NULL, op->name};
                is_in_operator[id] = false;
            }
            continue;
        }
        if (!source->frame && CA_KNOWN(op->origin) && op->origin < id)
            source->frame = sources->by_op[op->origin].frame;
        if (!source->frame && op->call_stack)
            source->frame = frame_of_stack(sources, op->call_stack);
        if (!is_in_operator[id] && names_something(sources, op->name)) {
            source->op = op->name;
            is_in_operator[id] = op->kind == CA_OP_OPERATOR;
        }
    }
    return sources;
}

struct ca_source_line ca_source_of_op(struct ca_sources *sources, int32_t op)
{
    return ca_row_at(sources->ops, op) ? sources->by_op[op] : (struct ca_source_line){0};
}

const struct framework_op *ca_innermost_call(struct ca_rows ops, int32_t thread, ca_ns start,
                                             ca_ns end)
{
    enum { FURTHEST_BACK = 4096, ROUNDING = 1000 };
    size_t after = ca_count_before(ops, start + 1);
    const struct framework_op *op = NULL;
    for (size_t back = 1; !op && back <= CA_MIN(after, FURTHEST_BACK); back++) {
        op = ca_row(ops, after - back);
        op = op->thread == thread ? op : NULL;
    }
    while (op && (op->end_ns + ROUNDING < end || op->end_ns <= start))
        op = ca_row_at(ops, op->parent);
    return op;
}

/* The calls of one name within a stretch of other work. */
struct cover {
    const struct framework_op *op; /* the first of them */
    ca_ns time, reached;
};

static void add_cover(struct ca_map *covers, const struct framework_op *op, ca_ns start, ca_ns end)
{
    struct cover *cover = ca_map_put(covers, CA_KEY(op->name));
    if (covers->added)
        *cover = (struct cover){op, 0, start};
    ca_ns until = CA_MIN(op->end_ns, end);
    cover->time += CA_MAX(until - CA_MAX(op->start_ns, cover->reached), 0);
    cover->reached = CA_MAX(cover->reached, until);
}

/* The innermost call that covers most of a stretch; or else the calls that cover the most of it. */
static const struct framework_op *op_covering(struct ca_sources *sources,
                                              const struct ca_node *node)
{
    ca_ns start = node->start + sources->graph->lag, end = node->end + sources->graph->lag;
    struct ca_map covers = CA_MAP(sources->arena, struct cover);
    const struct framework_op *op = ca_innermost_call(sources->ops, node->thread, start, start);
    for (; op; op = ca_row_at(sources->ops, op->parent))
        add_cover(&covers, op, start, end);
    for (size_t at = ca_count_before(sources->ops, start + 1);
         (op = ca_row_at(sources->ops, (int64_t)at)) && op->start_ns < end; at++)
        if (op->thread == node->thread)
            add_cover(&covers, op, start, end);
    const struct cover *most = NULL, *much = NULL;
    CA_MAP_EACH (struct cover, cover, &covers) {
        double share = ca_ratio((double)cover->time, (double)(end - start));
        if (share < MUCH_OF_IT || !names_something(sources, cover->op->name))
            continue;
        if (share >= MOST_OF_IT && (!most || cover->op > most->op))
            most = cover;
        else if (share < MOST_OF_IT && (!much || cover->time > much->time))
            much = cover;
    }
    /* A call that lasts far longer than the stretch, such as main(), tells little. */
    bool is_vague =
        !most || CA_DURATION(most->op) > 2 * (end - start) || most->op->kind == CA_OP_ANNOTATION;
    return is_vague && much ? much->op : most ? most->op : NULL;
}

struct ca_source_line ca_source_of(struct ca_sources *sources, const struct ca_node *node)
{
    bool is_stretch = node->kind >= CA_NODE_HOST_WORK && node->kind <= CA_NODE_GC;
    if (!is_stretch || node->call)
        return ca_source_of_op(sources, node->op);
    const struct framework_op **op =
        ca_map_put(&sources->stretches, CA_KEY(node->start, node->end, node->thread));
    if (sources->stretches.added)
        *op = op_covering(sources, node);
    if (!*op)
        return (struct ca_source_line){0};
    return ca_source_of_op(sources,
                           (*op)->kind == CA_OP_DEQUEUE ? node->op : ca_row_id(sources->ops, *op));
}

const char *ca_source_text(struct ca_arena *arena, struct ca_source_line source)
{
    return source.op && source.frame ? ca_format(arena, "%s @ %s", source.op, source.frame)
                                     : ca_or(source.op, source.frame);
}

bool ca_has_stacks(const struct ca_sources *sources)
{
    return sources->has_stacks;
}
