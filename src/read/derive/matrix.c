#include "base/radix.h"
#include "read/derive/derive.h"

struct link_ops {
    ca_str kind;
    CA_VEC(struct ca_keyed) ops; /* by bandwidth, highest first */
};

/* The producer takes the leftmost match, the earlier word on a tie: reduceScatter is "reduce". */
static const char *producer_word(const char *name)
{
    static const char *const words[] = {"send",      "reduce",       "invalid",   "broadcast",
                                        "allreduce", "receive",      "allgather", "scatter",
                                        "alltoall",  "batchsendrecv"};
    for (; name && *name; name++)
        for (size_t i = 0; i < CA_COUNT(words); i++)
            if (ca_starts_with_nocase(name, words[i]))
                return words[i];
    return NULL;
}

static ca_str kind_of(struct ca_loader *loader, const char *name, enum ca_kind_spelling spelling)
{
    const char *word = spelling == CA_KIND_AS_WORD ? producer_word(name) : NULL;
    const char *fields = name ? strstr(name, "__") : NULL;
    if (word || !fields)
        return ca_keep_string(loader, word ? word : ca_or(name, ""));
    return ca_keep(loader, (struct ca_text){name, (size_t)(fields - name)});
}

static struct comm_link *add_pick(struct ca_loader *loader, const struct comm_link *op, ca_str kind,
                                  const char *pick)
{
    struct comm_link *row = CA_ADD(loader->data, comm_link);
    *row = *op;
    loader->scratch.len = 0;
    ca_printf(&loader->scratch, "%s-%s", kind, pick);
    row->name = ca_keep_string(loader, loader->scratch.data);
    row->op_name = op->name;
    return row;
}

static void add_picks(struct ca_loader *loader, const struct comm_link *all, struct link_ops *link)
{
    const struct ca_keyed *ops = link->ops.items;
    size_t count = link->ops.count;
    ca_sort_keyed(link->ops.items, count);
    add_pick(loader, &all[ops[0].row], link->kind, "top1");
    add_pick(loader, &all[ops[count / 2].row], link->kind, "middle");
    add_pick(loader, &all[ops[count - 1].row], link->kind, "bottom1");
    if (count >= 2)
        add_pick(loader, &all[ops[count - 2].row], link->kind, "bottom2");
    if (count >= 3)
        add_pick(loader, &all[ops[count - 3].row], link->kind, "bottom3");
    struct comm_link *total = add_pick(loader, &all[ops[0].row], link->kind, "total");
    total->op_name = NULL;
    for (size_t i = 1; i < count; i++) {
        total->transit_mb += all[ops[i].row].transit_mb;
        total->transit_ms += all[ops[i].row].transit_ms;
    }
}

void ca_condense_links(struct ca_loader *loader, enum ca_kind_spelling spelling)
{
    size_t count = CA_SIZE(loader->data, comm_link);
    const struct comm_link *all =
        ca_copy(loader->arena, CA_ITEMS(loader->data, comm_link), count * sizeof *all);
    struct ca_map links = CA_MAP(loader->arena, struct link_ops);
    ca_str kind = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct comm_link *op = &all[i];
        if (!i || op->name != all[i - 1].name)
            kind = kind_of(loader, op->name, spelling);
        struct link_ops *link =
            ca_map_put(&links, CA_KEY(op->step, op->type, kind, op->group_name, op->src, op->dst));
        double bandwidth = ca_round_even(ca_ratio(op->transit_mb, op->transit_ms), 4);
        link->kind = kind;
        CA_PUSH(loader->arena, &link->ops, (struct ca_keyed){~ca_real_key(bandwidth), i});
    }
    CA_SIZE(loader->data, comm_link) = 0;
    CA_MAP_EACH (struct link_ops, link, &links)
        add_picks(loader, all, link);
}
