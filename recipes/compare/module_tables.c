/* The two tables on modules. */
#include "compare/align.h"
#include "compare/modules.h"

/* One run's half of a row. */
struct half {
    const char *name, *stack, *source;
    struct ca_buffer details;
    struct compare_load self;
    ca_ns total; /* unknown for an operator */
    int64_t calls;
};

struct block {
    const struct compare_path *path;
    struct half total[COMPARE_SIDES];
    struct ca_map ops; /* of struct half[COMPARE_SIDES] */
};

static ca_ns judged_time(const struct half *half)
{
    return CA_KNOWN(half->total) ? half->total : half->self.device;
}

static void add_load(struct compare_load *sum, const struct compare_load *load)
{
    sum->device += load->device;
    sum->copies += load->copies;
    sum->communication += load->communication;
}

#define HALF_OF(side, half, convert)                                                               \
    .side##_details = (half)->details.len ? ca_buffer_text(&(half)->details) : NULL,               \
    .side##_self = convert((half)->self.device), .side##_total = convert((half)->total),           \
    .side##_stack = (half)->stack, COMPARE_OTHER_WORK_OF(side, (half)->self, convert)

#define ROW_OF(of, before, after, convert)                                                         \
    .module_class = (of)->class, .level = (of)->level, .path = (of)->shown, .leaf = (of)->leaf,    \
    HALF_OF(base, before, convert), HALF_OF(cmp, after, convert),                                  \
    .total_diff = convert((after)->total) - convert((before)->total),                              \
    .diff = convert((after)->self.device - (before)->self.device),                                 \
    .ratio = compare_ratio((double)judged_time(before), (double)judged_time(after)),               \
    .source = ca_or((after)->source, (before)->source)

static struct half *op_halves(struct block *block, ca_str name)
{
    struct half *halves = ca_map_put(&block->ops, CA_KEY(name));
    if (block->ops.added)
        halves[COMPARE_BASE] = halves[COMPARE_CMP] =
            (struct half){name, .details = {block->ops.arena}, .total = CA_NULL64};
    return halves;
}

static void add_node(struct block *block, enum compare_side side, const struct compare_node *node,
                     struct ca_map *launches)
{
    struct half *total = &block->total[side];
    if (!total->calls++) {
        total->stack = node->stack;
        total->source = node->source;
    }
    total->total += node->total;
    add_load(&total->self, &node->self);
    CA_FOR (op, &node->ops) {
        struct half *half = &op_halves(block, op->call->name)[side];
        half->calls++;
        add_load(&half->self, &op->load);
        CA_FOR (work, &op->work)
            compare_count_launch(launches, block->path->shown, op->call->name, *work);
    }
}

static void describe_launches(const struct ca_map *blocks, const struct ca_map *launches)
{
    CA_MAP_EACH (struct compare_launch, launch, launches) {
        struct half *halves = op_halves(ca_map_get(blocks, CA_KEY(launch->module)), launch->name);
        int64_t calls[] = {launch->base_calls, launch->cmp_calls};
        double times[] = {launch->base_us, launch->cmp_us};
        COMPARE_EACH_SIDE (side)
            if (calls[side] && compare_has_room(&halves[side].details))
                ca_printf(&halves[side].details, "%s, [number: %lld], [duration_ms: %.3f]\n",
                          launch->kernel, (long long)calls[side], times[side] / 1e3);
    }
}

/* All rows of a block weigh the same, the change in its self time, and so stay together. */
static void emit_sum(const struct comparison *both, const struct block *block, const char *name,
                     struct half *halves, int32_t order)
{
    struct half *base = &halves[COMPARE_BASE], *cmp = &halves[COMPARE_CMP];
    struct compare_trend trend =
        compare_time_trend(both, ca_ms(judged_time(base)), ca_ms(judged_time(cmp)), true);
    struct compare_module_sum row = {order,
                                     ROW_OF(block->path, base, cmp, ca_ms),
                                     .name = name,
                                     .base_calls = base->calls,
                                     .cmp_calls = cmp->calls,
                                     COMPARE_STEP_TREND_OF(trend)};
    row.weight = fabs(compare_time_trend(both, ca_ms(block->total[COMPARE_BASE].self.device),
                                         ca_ms(block->total[COMPARE_CMP].self.device), true)
                          .diff);
    ca_emit(both->job, &compare_module_sum_table, &row);
}

static void tabulate_sums(const struct comparison *both, const compare_node_pairs *pairs)
{
    struct ca_map blocks = CA_MAP(both->arena, struct block),
                  launches = CA_MAP(both->arena, struct compare_launch);
    COMPARE_EACH_SIDE (side) {
        CA_FOR (pair, pairs) {
            const struct compare_node *node = pair->sides[side];
            if (!node)
                continue;
            struct block *block = ca_map_put(&blocks, CA_KEY(node->path->shown));
            if (blocks.added)
                *block = (struct block){node->path,
                                        .ops = CA_MAP(both->arena, struct half[COMPARE_SIDES])};
            add_node(block, side, node, &launches);
        }
    }
    describe_launches(&blocks, &launches);
    int32_t order = 0;
    CA_MAP_EACH (struct block, block, &blocks) {
        emit_sum(both, block, "[ TOTAL ]", block->total, ++order);
        CA_MAP_EACH (struct half, halves, &block->ops)
            emit_sum(both, block, halves->name, halves, ++order);
    }
    compare_tabulate_launches(both, &launches);
}

struct listing {
    const struct comparison *both;
    const struct compare_path *path;
    struct half halves[COMPARE_SIDES];
    int32_t order;
};

static void emit_detail(struct listing *listing)
{
    struct half *base = &listing->halves[COMPARE_BASE], *cmp = &listing->halves[COMPARE_CMP];
    struct compare_trend trend =
        compare_time_trend(listing->both, ca_ms(judged_time(base)), ca_ms(judged_time(cmp)), false);
    CA_EMIT(listing->both->job, compare_module, ++listing->order,
            ROW_OF(listing->path, base, cmp, ca_us), .base_name = base->name, .cmp_name = cmp->name,
            COMPARE_TREND_OF(trend));
}

/* Empties a half, but keeps the memory of its text. */
static struct half *reset(struct listing *listing, enum compare_side side, ca_ns total)
{
    struct half *half = &listing->halves[side];
    *half = (struct half){.details = half->details, .total = total};
    half->details.len = 0;
    return half;
}

static void list_op(struct listing *listing, const struct compare_nodes *pair,
                    const struct compare_match *match)
{
    COMPARE_EACH_SIDE (side) {
        struct half *half = reset(listing, side, CA_NULL64);
        if (!pair->sides[side] || match->ids[side] < 0)
            continue;
        const struct compare_module_op *op = &pair->sides[side]->ops.items[match->ids[side]];
        half->name = op->call->name;
        half->stack = op->call->call_stack;
        half->self = op->load;
        CA_FOR (work, &op->work)
            compare_describe_work(&half->details, *work);
    }
    if (listing->halves[COMPARE_CMP].self.device <= listing->halves[COMPARE_BASE].self.device)
        listing->halves[COMPARE_BASE].stack = listing->halves[COMPARE_CMP].stack = NULL;
    emit_detail(listing);
}

static void list_module(struct listing *listing, const struct compare_nodes *pair)
{
    compare_tokens ops[COMPARE_SIDES] = {0};
    COMPARE_EACH_SIDE (side) {
        const struct compare_node *node = pair->sides[side];
        struct half *half = reset(listing, side, node ? node->total : 0);
        half->name = "TOTAL";
        if (!node)
            continue;
        listing->path = node->path;
        half->self = node->self;
        half->stack = node->stack;
        half->source = node->source;
        for (size_t i = 0; i < node->ops.count; i++)
            CA_PUSH(listing->both->arena, &ops[side],
                    (struct compare_token){(uintptr_t)node->ops.items[i].call->name, (int32_t)i,
                                           CA_NULL32});
    }
    emit_detail(listing);
    compare_matches matches = compare_align(listing->both->arena, ops);
    CA_FOR (match, &matches)
        list_op(listing, pair, match);
}

void compare_tabulate_modules(const struct comparison *both,
                              const struct compare_trace traces[COMPARE_SIDES])
{
    compare_node_pairs pairs = compare_pair_modules(both, traces);
    struct listing listing = {both,
                              .halves = {{.details = {both->arena}}, {.details = {both->arena}}}};
    tabulate_sums(both, &pairs);
    for (size_t i = 0; both->settings.has_details && i < pairs.count; i++)
        list_module(&listing, &pairs.items[i]);
}
