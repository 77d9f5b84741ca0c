/* The calls of nn.Modules as two trees, forward and backward, and those of both runs paired. */
#ifndef RECIPES_COMPARE_MODULES_H
#define RECIPES_COMPARE_MODULES_H

#include "compare/operators.h"

/* What all calls of one module have in common. Both runs share these. */
struct compare_path {
    const char *full;  /* /nn.Module: Net_0/nn.Module: Conv2d_1 */
    const char *shown; /* / Net_0/ Conv2d_1 */
    const char *class, *leaf;
    int32_t level;
};

/* An outermost operator of a module. */
struct compare_module_op {
    const struct compare_call *call;
    struct compare_load load;
    CA_VEC(const struct compare_work *) work;
};

struct compare_node {
    const struct compare_path *path;
    ca_ns start, end;
    int32_t step;
    struct compare_node *parent;
    CA_VEC(struct compare_node *) children;
    CA_VEC(struct compare_module_op) ops;
    struct compare_load self;
    ca_ns total;
    const char *stack, *source;
};

/* A call of a module in each run; one of them may be NULL. */
struct compare_nodes {
    const struct compare_node *sides[COMPARE_SIDES];
};

typedef CA_VEC(struct compare_nodes) compare_node_pairs;

/* In order of appearance. */
compare_node_pairs compare_pair_modules(const struct comparison *both,
                                        const struct compare_trace traces[COMPARE_SIDES]);

/* module_tree.c */
enum { COMPARE_FORWARD, COMPARE_BACKWARD, COMPARE_DIRECTIONS };

struct compare_tree {
    struct compare_node *root;
    CA_VEC(struct compare_node *) nodes; /* by start */
};

/* `paths` is a map of struct compare_path. */
void compare_build_trees(struct ca_arena *arena, const struct compare_trace *trace,
                         struct ca_map *paths, struct compare_tree trees[COMPARE_DIRECTIONS]);

#endif
