/* Pairs the nodes of two runs' module trees. */
#include "compare/modules.h"

#include "compare/align.h"

#include <stdlib.h>

static void add_children(struct ca_arena *arena, compare_node_pairs *pairs,
                         struct compare_nodes parents)
{
    compare_tokens children[COMPARE_SIDES] = {0};
    COMPARE_EACH_SIDE (side) {
        const struct compare_node *parent = parents.sides[side];
        for (size_t i = 0; parent && i < parent->children.count; i++) {
            const struct compare_node *child = parent->children.items[i];
            CA_PUSH(arena, &children[side],
                    (struct compare_token){(uintptr_t)child->path, (int32_t)i, child->step});
        }
    }
    if (!children[COMPARE_BASE].count && !children[COMPARE_CMP].count)
        return;
    compare_matches matches = compare_align(arena, children);
    CA_FOR (match, &matches) {
        struct compare_nodes pair = {0};
        COMPARE_EACH_SIDE (side)
            if (parents.sides[side] && match->ids[side] >= 0)
                pair.sides[side] = parents.sides[side]->children.items[match->ids[side]];
        CA_PUSH(arena, pairs, pair);
    }
}

/* Those with a base node first, each by its start; the outer of two that start together first. */
static int compare_starts(const void *a, const void *b)
{
    const struct compare_nodes *const pairs[] = {*(const struct compare_nodes *const *)a,
                                                 *(const struct compare_nodes *const *)b};
    int sides[] = {!pairs[0]->sides[COMPARE_BASE], !pairs[1]->sides[COMPARE_BASE]};
    ca_ns first = pairs[0]->sides[sides[0]]->start, second = pairs[1]->sides[sides[1]]->start;
    if (sides[0] != sides[1])
        return sides[0] - sides[1];
    if (first != second)
        return first < second ? -1 : 1;
    return (pairs[0] > pairs[1]) - (pairs[0] < pairs[1]);
}

/* What only the comparison run has goes before the first pair that it precedes there. */
static compare_node_pairs in_order(struct ca_arena *arena, const compare_node_pairs *pairs)
{
    const struct compare_nodes **sorted = CA_NEW(arena, const struct compare_nodes *, pairs->count);
    size_t with_base = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        sorted[i] = &pairs->items[i];
        with_base += sorted[i]->sides[COMPARE_BASE] != NULL;
    }
    qsort((void *)sorted, pairs->count, sizeof(const struct compare_nodes *), compare_starts);
    compare_node_pairs ordered = {0};
    for (size_t base = 0, other = with_base; base < with_base || other < pairs->count;) {
        const struct compare_node *partner =
            base < with_base ? sorted[base]->sides[COMPARE_CMP] : NULL;
        bool takes_other = other < pairs->count &&
                           (base == with_base ||
                            (partner && sorted[other]->sides[COMPARE_CMP]->start < partner->start));
        CA_PUSH(arena, &ordered, *sorted[takes_other ? other++ : base++]);
    }
    return ordered;
}

compare_node_pairs compare_pair_modules(const struct comparison *both,
                                        const struct compare_trace traces[COMPARE_SIDES])
{
    struct ca_map paths = CA_MAP(both->arena, struct compare_path);
    struct compare_tree trees[COMPARE_SIDES][COMPARE_DIRECTIONS];
    compare_node_pairs pairs = {0};
    COMPARE_EACH_SIDE (side)
        compare_build_trees(both->arena, &traces[side], &paths, trees[side]);
    for (int direction = 0; direction < COMPARE_DIRECTIONS; direction++)
        add_children(both->arena, &pairs,
                     (struct compare_nodes){{trees[COMPARE_BASE][direction].root,
                                             trees[COMPARE_CMP][direction].root}});
    for (size_t i = 0; i < pairs.count; i++)
        add_children(both->arena, &pairs, pairs.items[i]);
    return in_order(both->arena, &pairs);
}
