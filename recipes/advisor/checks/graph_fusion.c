/* Chains of nodes in a built graph that one of the graph engine's passes can fuse. */
#include "advisor/check.h"

#include <stdlib.h>

enum { LONGEST_CHAIN = 16 };

struct node {
    const struct graph_node *row;
    CA_VEC(const struct node *) inputs;
    ca_ns time;  /* of the first kernel of its name and type */
    ca_ns total; /* of all of them */
};

/* The search for one pass's chain, from its last link backwards. */
struct search {
    const struct adv_check *check;
    const struct adv_rule *pass;
    size_t length;
    struct adv_matcher links[LONGEST_CHAIN];
    const struct node *path[LONGEST_CHAIN];
    struct adv_grid grid;
    int64_t matches;
    ca_ns time, gain;
};

static struct ca_map link_nodes(const struct adv_check *check)
{
    struct ca_map nodes = CA_MAP(check->arena, struct node);
    struct ca_map by_name = CA_MAP(check->arena, struct node *);
    CA_EACH (graph_node, row, check->rank) {
        struct node *node =
            ca_map_put(&nodes, CA_KEY(row->graph, ca_intern(check->job, row->name)));
        node->row = row;
        *(struct node **)ca_map_put(&by_name, CA_KEY(row->name, row->op_type)) = node;
    }
    CA_MAP_EACH (struct node, node, &nodes) {
        for (struct ca_text rest = ca_text_of(node->row->inputs), name;
             ca_split(&rest, '\n', &name);) {
            const struct node *input =
                ca_map_get(&nodes, CA_KEY(node->row->graph,
                                          ca_intern(check->job, ca_text_copy(check->arena, name))));
            bool is_new = input != NULL;
            CA_FOR (known, &node->inputs)
                is_new &= *known != input;
            if (is_new)
                CA_PUSH(check->arena, &node->inputs, input);
        }
    }
    CA_FOR (k, &check->facts->kernels) {
        struct node **node = ca_map_get(&by_name, CA_KEY(k->row->name, k->row->op_type));
        if (node) {
            (*node)->time = (*node)->total ? (*node)->time : CA_DURATION(k->row);
            (*node)->total += CA_DURATION(k->row);
        }
    }
    return nodes;
}

static bool takes_from(const struct node *node, const struct node *producer)
{
    CA_FOR (input, &node->inputs)
        if (*input == producer)
            return true;
    return false;
}

static void add_match(struct search *search, const struct node *const *nodes, size_t count)
{
    struct ca_buffer structure = {.arena = search->check->arena};
    ca_ns total = 0, longest = 0;
    for (size_t i = 0; i < count; i++) {
        ca_put_item(&structure, ",", nodes[i]->row->op_type);
        search->time += nodes[i]->time;
        total += nodes[i]->total;
        longest = CA_MAX(longest, nodes[i]->total);
    }
    search->gain += total - longest;
    search->matches++;
    for (size_t i = 0; i < count; i++) {
        const struct graph_node *n = nodes[i]->row;
        ADV_ROW(&search->grid, whole_cell(search->matches), text_cell(n->graph), text_cell(n->name),
                text_cell(ca_buffer_text(&structure)), text_cell(search->pass->id),
                text_cell(n->op_type), text_cell(n->input_shapes), text_cell(n->input_formats),
                text_cell(n->input_dtypes), text_cell(n->output_shapes),
                text_cell(n->output_formats), text_cell(n->output_dtypes), us_cell(nodes[i]->time));
    }
}

/* Several producers of the first link's type must feed the second link. */
static void match_producers(struct search *search, size_t wanted)
{
    CA_VEC(const struct node *) nodes = {0};
    CA_FOR (input, &search->path[1]->inputs)
        if (nodes.count < wanted && adv_is_match(&search->links[0], (*input)->row->op_type))
            CA_PUSH(search->check->arena, &nodes, *input);
    if (nodes.count < wanted)
        return;
    for (size_t i = 1; i < search->length; i++)
        CA_PUSH(search->check->arena, &nodes, search->path[i]);
    add_match(search, nodes.items, nodes.count);
}

static void follow(struct search *search, const struct node *node, size_t link)
{
    if (!adv_is_match(&search->links[link], node->row->op_type))
        return;
    search->path[link] = node;
    double producers = adv_limit(search->pass, "producers");
    double shortcut = adv_limit(search->pass, "shortcut_to");
    if (link == 1 && producers > 1) {
        match_producers(search, (size_t)fmin(producers, LONGEST_CHAIN));
    } else if (link > 0) {
        CA_FOR (input, &node->inputs)
            follow(search, *input, link - 1);
    } else if (!(shortcut >= 1 && shortcut <= (double)search->length) ||
               takes_from(search->path[(size_t)shortcut - 1], node)) {
        add_match(search, search->path, search->length);
    }
}

static struct search search_for(const struct adv_check *check, const struct adv_rule *pass,
                                const struct ca_map *nodes)
{
    const struct adv_entry *chain = adv_entry(pass, "chain");
    struct search search = {check, pass, CA_MIN(chain->patterns.count, LONGEST_CHAIN)};
    search.grid = adv_grid(check->arena, "issue_id|graph_name|op_name|fusion_structure|"
                                         "fusion_pattern|op_type|input_shape|input_format|"
                                         "input_dtype|output_shape|output_format|output_dtype|"
                                         "duration(us)");
    for (size_t i = 0; i < search.length; i++)
        search.links[i] =
            (struct adv_matcher){chain->patterns.items[i], CA_MAP(check->arena, bool)};
    CA_MAP_EACH (const struct node, node, nodes)
        follow(&search, node, search.length - 1);
    return search;
}

static int by_time(const void *left, const void *right)
{
    const struct search *a = left, *b = right;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    return (a->pass > b->pass) - (a->pass < b->pass);
}

void adv_check_graph_fusion(struct adv_check *check)
{
    if (!CA_FIRST(graph_node, check->rank)) {
        adv_skip(check, "collect");
        return;
    }
    struct ca_map nodes = link_nodes(check);
    CA_VEC(struct search) found = {0};
    CA_FOR (pass, &check->settings->rules.sections[ADV_FUSIONS]) {
        struct search search =
            adv_is_enabled(pass) ? search_for(check, pass, &nodes) : (struct search){0};
        if (search.matches)
            CA_PUSH(check->arena, &found, search);
    }
    if (!found.count)
        return;
    qsort(found.items, found.count, sizeof *found.items, by_time);
    struct adv_grid grid = {check->arena};
    int64_t count = 0;
    ca_ns gain = 0;
    CA_FOR (search, &found) {
        for (size_t row = 0; row < adv_row_count(&search->grid); row++)
            *adv_row(&search->grid, row) = whole_cell(count + adv_row(&search->grid, row)->integer);
        adv_append_grid(&grid, &search->grid, NULL);
        count += search->matches;
        gain += search->gain;
    }
    ADV_REPORT(check, .grid = &grid, .count = count, .gain = gain ? &gain : NULL,
               .evidence = ADV_WORDS(
                   check, "evidence", {"count", .whole = count}, {"pass", found.items->pass->id},
                   {"time", .whole = found.items->time},
                   {"structure", adv_row(&grid, 0)[adv_column(&grid, "fusion_structure")].text}));
}
