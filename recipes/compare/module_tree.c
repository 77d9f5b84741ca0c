/* One run's module trees, with the operators, device time and Python stack of each node. */
#include "compare/modules.h"

struct builder {
    struct ca_arena *arena;
    const struct compare_trace *trace;
    struct ca_map *paths;
    struct compare_tree *trees;
};

static bool is_module(const struct compare_frame *frame)
{
    return ca_starts_with(frame->name, COMPARE_MODULE_PREFIX);
}

static bool is_optimizer(const struct compare_call *call)
{
    return ca_starts_with_nocase(call->name, "optimizer");
}

static const char *without_prefixes(struct ca_arena *arena, const char *path)
{
    struct ca_buffer shown = {.arena = arena};
    for (const char *prefix; (prefix = strstr(path, COMPARE_MODULE_PREFIX));
         path = prefix + strlen(COMPARE_MODULE_PREFIX))
        ca_put_bytes(&shown, path, (size_t)(prefix - path));
    ca_put(&shown, path);
    return ca_buffer_text(&shown);
}

/* `name` is interned, or else the `full` of another path. */
static const struct compare_path *path_of(const struct builder *builder,
                                          const struct compare_path *parent, const char *mark,
                                          const char *name)
{
    struct compare_path *path = ca_map_put(builder->paths, CA_KEY(parent, name));
    if (!builder->paths->added)
        return path;
    path->full = ca_format(builder->arena, "%s/%s%s", parent ? parent->full : "", mark, name);
    path->shown = without_prefixes(builder->arena, path->full);
    const char *last = path->full, *leaf = strrchr(path->shown, '/') + 1;
    for (const char *slash = last; (slash = strchr(slash, '/')); path->level++)
        last = ++slash;
    size_t len = strlen(last);
    while (len && ca_is_digit(last[len - 1]))
        len--;
    bool is_numbered = len && last[len] && last[len - 1] == '_';
    path->class =
        is_numbered ? ca_text_copy(builder->arena, (struct ca_text){last, len - 1}) : last;
    path->leaf = leaf + (*leaf == ' ');
    return path;
}

/* The innermost node around a time, or the root. With `margin` 1, its ends do not count. */
static struct compare_node *node_at(const struct compare_tree *tree, ca_ns time, ca_ns margin)
{
    size_t low = 0, high = tree->nodes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tree->nodes.items[middle]->start + margin <= time)
            low = middle + 1;
        else
            high = middle;
    }
    struct compare_node *node = low ? tree->nodes.items[low - 1] : tree->root;
    while (node->parent && node->end - margin < time)
        node = node->parent;
    return node;
}

static void add_node(const struct builder *builder, int direction, const char *name,
                     struct ca_interval span, int32_t step)
{
    struct compare_tree *tree = &builder->trees[direction];
    struct compare_node *parent = node_at(tree, span.start, 0),
                        *node = CA_NEW(builder->arena, struct compare_node, 1);
    while (parent->parent && parent->end == span.start && span.end > span.start)
        parent = parent->parent;
    *node = (struct compare_node){
        path_of(builder, parent->path, direction == COMPARE_BACKWARD ? "[ BACKWARD ]" : "", name),
        span.start, span.end, step, parent};
    CA_PUSH(builder->arena, &parent->children, node);
    CA_PUSH(builder->arena, &tree->nodes, node);
}

#define SPAN(row) ((struct ca_interval){(row)->start_ns, (row)->end_ns})

static void add_forward_nodes(const struct builder *builder)
{
    const struct compare_trace *trace = builder->trace;
    size_t next = 0;
    for (size_t i = 0; i <= trace->frame_count; i++) {
        const struct compare_frame *frame = i < trace->frame_count ? &trace->frames[i] : NULL;
        for (;
             next < trace->call_count && (!frame || trace->calls[next].start_ns < frame->start_ns);
             next++)
            if (is_optimizer(&trace->calls[next]))
                add_node(builder, COMPARE_FORWARD, trace->calls[next].name,
                         SPAN(&trace->calls[next]), trace->calls[next].step);
        if (frame && is_module(frame))
            add_node(builder, COMPARE_FORWARD, frame->name, SPAN(frame), frame->step);
    }
}

static void add_backward_nodes(const struct builder *builder)
{
    for (size_t i = 0; i < builder->trace->call_count; i++) {
        const struct compare_call *call = &builder->trace->calls[i];
        const struct compare_path *forward =
            CA_KNOWN(call->forward_ns)
                ? node_at(&builder->trees[COMPARE_FORWARD], call->forward_ns, 1)->path
                : NULL;
        if (forward)
            add_node(builder, COMPARE_BACKWARD, forward->full, SPAN(call), call->step);
    }
}

static struct compare_module_op *open_op(const struct compare_node *node, ca_ns time)
{
    struct compare_module_op *last = node->ops.count ? &node->ops.items[node->ops.count - 1] : NULL;
    return last && time <= last->call->end_ns ? last : NULL;
}

static void place_call(const struct builder *builder, size_t at)
{
    const struct compare_trace *trace = builder->trace;
    const struct compare_call *call = &trace->calls[at];
    struct compare_node *home = node_at(&builder->trees[COMPARE_FORWARD], call->start_ns, 1);
    if (!home->parent)
        home = node_at(&builder->trees[COMPARE_BACKWARD], call->start_ns, 1);
    if (home->parent && !is_optimizer(call) && !compare_is_step(call) &&
        !open_op(home, call->start_ns + (CA_DURATION(call) > 0)))
        CA_PUSH(builder->arena, &home->ops, (struct compare_module_op){call});
    for (size_t i = trace->first_work[at]; i < trace->first_work[at + 1]; i++) {
        for (int direction = 0; direction < COMPARE_DIRECTIONS; direction++) {
            struct compare_node *node = node_at(&builder->trees[direction], call->start_ns, 0);
            struct compare_module_op *op = open_op(node, call->start_ns);
            compare_add_work(&node->self, &trace->work[i]);
            if (op) {
                compare_add_work(&op->load, &trace->work[i]);
                CA_PUSH(builder->arena, &op->work, &trace->work[i]);
            }
        }
    }
}

/* A distinct list of Python frames. Few of them are ever shown, so their text is made on demand. */
struct stack {
    const struct stack *outer;
    const char *frame, *text, *source;
};

struct open_frame {
    struct stack *stack;
    ca_ns end;
};

static void describe_stack(struct ca_arena *arena, struct stack *stack)
{
    ca_str_vec frames = {0};
    struct ca_buffer text = {.arena = arena};
    const struct stack *each = stack;
    do {
        CA_PUSH(arena, &frames, each->frame);
        if (!stack->source && compare_is_user_frame(each->frame))
            stack->source = each->frame;
    } while ((each = each->outer));
    while (frames.count)
        ca_put_item(&text, ";\n", frames.items[--frames.count]);
    stack->text = ca_buffer_text(&text);
}

static void find_stacks(const struct builder *builder, const struct compare_tree *tree,
                        struct ca_map *stacks)
{
    CA_VEC(struct open_frame) open = {0};
    const struct compare_frame *frame = builder->trace->frames,
                               *last = frame + builder->trace->frame_count;
    CA_FOR (each, &tree->nodes) {
        struct compare_node *node = *each;
        for (;; frame++) {
            bool has_begun = frame < last && frame->start_ns < node->start;
            while (open.count &&
                   open.items[open.count - 1].end <= (has_begun ? frame->start_ns : node->start))
                open.count--;
            if (!has_begun)
                break;
            if (is_module(frame))
                continue;
            const struct stack *outer = open.count ? open.items[open.count - 1].stack : NULL;
            struct stack *stack = ca_map_put(stacks, CA_KEY(outer, frame->name));
            stack->outer = outer;
            stack->frame = frame->name;
            CA_PUSH(builder->arena, &open, (struct open_frame){stack, frame->end_ns});
        }
        struct stack *stack = open.count ? open.items[open.count - 1].stack : NULL;
        if (stack && !stack->text)
            describe_stack(builder->arena, stack);
        node->stack = stack ? stack->text : node->path->full;
        node->source = stack ? stack->source : NULL;
    }
}

void compare_build_trees(struct ca_arena *arena, const struct compare_trace *trace,
                         struct ca_map *paths, struct compare_tree trees[COMPARE_DIRECTIONS])
{
    struct builder builder = {arena, trace, paths, trees};
    struct ca_map stacks = CA_MAP(arena, struct stack);
    for (int direction = 0; direction < COMPARE_DIRECTIONS; direction++)
        trees[direction] = (struct compare_tree){CA_NEW(arena, struct compare_node, 1)};
    add_forward_nodes(&builder);
    add_backward_nodes(&builder);
    for (size_t i = 0; i < trace->call_count; i++)
        place_call(&builder, i);
    for (struct compare_tree *tree = trees; tree < trees + COMPARE_DIRECTIONS; tree++) {
        find_stacks(&builder, tree, &stacks);
        for (size_t i = tree->nodes.count; i--;) {
            struct compare_node *node = tree->nodes.items[i];
            node->total += node->self.device;
            node->parent->total += node->total;
        }
    }
}
