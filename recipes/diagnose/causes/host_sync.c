/*
 * host_sync: the host blocks on the device, which then waits for it to catch up. The fix removes
 * those calls, and wins only what the host can then run ahead.
 */
#include "diagnose/causes/cause.h"

enum { MOST_PRICED_SITES = 6 };

static void detect(const struct dx_probe *probe, dx_costs *costs)
{
    dx_add_cost(probe, costs, dx_nodes_of(probe, CA_NODE_SYNC));
}

/* A site's cost is not the time that it blocks for, but what keeping it alone would cost. */
static dx_sites price_sites(const struct dx_probe *probe, const struct dx_cost *cost)
{
    dx_sites sites = dx_group_by_source(probe, &cost->nodes);
    CA_FOR (site, &sites)
        site->ms = (double)site->nodes.count;
    dx_sort_sites(&sites);
    sites.count = CA_MIN(sites.count, MOST_PRICED_SITES);
    struct ca_scenario fixed = ca_new_scenario(probe->arena, probe->graph);
    dx_remove_nodes(probe, cost, &fixed);
    double without_any = dx_step_under(probe, &fixed);
    CA_FOR (site, &sites) {
        CA_FOR (node, &site->nodes)
            *ca_change_of(&fixed, *node) = (struct ca_change){1, false};
        site->ms = fmin(dx_step_under(probe, &fixed) - without_any, cost->gain);
        dx_remove_nodes(probe, &(struct dx_cost){site->nodes}, &fixed);
    }
    dx_sort_sites(&sites);
    return sites;
}

/* Whether a site blocks mostly in copies from the device, whose result the host then needs. */
static bool reads_back(const struct dx_site *site)
{
    size_t count = 0;
    CA_FOR (node, &site->nodes)
        count += (*node)->kernel &&
                 text_mentions((*node)->kernel->name, WORD_LIST("DtoH", "DeviceToHost"));
    return count && 2 * count >= site->nodes.count;
}

static const char *advise(const struct dx_probe *probe, const struct dx_site *site)
{
    const char *op = site->source.op;
    if (text_mentions(op, WORD_LIST("nonzero", "masked_select", "index", "unique", "bincount")))
        return CA_T("This operator's output has a shape that depends on the data. Use masks or "
                    "fixed shapes in its place.");
    if (text_mentions(op, WORD_LIST("aten::to", "copy")) && !reads_back(site))
        return CA_T("Copy with non_blocking=True from pinned memory, and make constant tensors on "
                    "the device once.");
    if (CA_KNOWN(probe->phase))
        return CA_T("Read a step's results while the next one runs (the server's asynchronous or "
                    "overlapped scheduling).");
    return CA_T("Keep values on the device, and read them together or every few steps. Remove "
                "item(), tolist(), print() and synchronize() from the step.");
}

static void words(const struct dx_probe *probe, struct dx_cost *cost)
{
    dx_sites sites = price_sites(probe, cost);
    cost->title = CA_T("The host waits for the device, and then the device for the host");
    cost->evidence = ca_format(
        probe->arena, CA_T("The host blocks in %.3g call%s a step, which lets the device run dry"),
        dx_count_per_step(probe, cost->nodes.count), dx_plural(probe, cost->nodes.count));
    dx_cite_sites(probe, cost, &sites);
    cost->advice = advise(probe, sites.items);
}

const struct dx_shared_cause dx_host_sync_cause = {"host_sync", detect, dx_remove_nodes, words,
                                                   .is_on_host = true};
