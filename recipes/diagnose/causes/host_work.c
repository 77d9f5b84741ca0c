/* host_work: the device idles in long gaps while the host runs something else. The fix removes it.
 */
#include "common/rows.h"
#include "diagnose/causes/cause.h"
#include "diagnose/thresholds.h"

enum { MANY_SITES = 5 };
/* A busy host holds a call up for less. One that takes longer loads code on its first use. */
enum { LOADING_NS = 100000000 };

static void detect(const struct dx_probe *probe, dx_costs *costs)
{
    dx_add_cost(probe, costs, dx_nodes_of(probe, CA_NODE_HOST_WORK));
}

/* The runtime's part in some stretches of other work. */
struct in_runtime {
    ca_ns all, compiling, loading;
    const struct runtime_call *longest;
};

/* Calls lie within each other, so only a stretch's longest counts. */
static void add_runtime_calls(const struct dx_probe *probe, const struct ca_node *node,
                              struct in_runtime *sums)
{
    ca_ns start = node->start + probe->graph->lag, end = node->end + probe->graph->lag;
    const struct runtime_call *longest = NULL;
    CA_EACH (runtime_call, call,
             rows_between(CA_ALL_ROWS(runtime_call, probe->rank), start - CA_LONG_OP_NS, end))
        if (call->thread == node->thread && (!longest || CA_DURATION(call) > CA_DURATION(longest)))
            longest = call;
    ca_ns time =
        longest ? CA_MAX(CA_MIN(longest->end_ns, end) - CA_MAX(longest->start_ns, start), 0) : 0;
    if (!time)
        return;
    sums->all += time;
    sums->compiling += text_mentions(longest->name, WORD_LIST("compile", "ModuleLoad")) ? time : 0;
    sums->loading += CA_DURATION(longest) > LOADING_NS ? time : 0;
    if (!sums->longest || CA_DURATION(longest) > CA_DURATION(sums->longest))
        sums->longest = longest;
}

/* Whether the operator or the Python function has one of these words in its name. */
static bool mentions(const struct dx_site *site, const char *const *words)
{
    return text_mentions(site->source.op, words) ||
           text_mentions(site->source.frame ? strrchr(site->source.frame, ' ') : NULL, words);
}

static const char *advise(const struct dx_probe *probe, const struct dx_site *site,
                          const struct in_runtime *runtime, double ms, bool is_scattered)
{
    if (dx_per_step(probe, runtime->compiling) > ms / 3 ||
        mentions(site, WORD_LIST("compile", "autotune")))
        return ca_facts(probe->rank)->has_launch_queue
                   ? CA_T("Operators are compiled as they run. Set "
                          "torch_npu.npu.set_compile_mode(jit_compile=False) and "
                          "torch_npu.npu.config.allow_internal_format = False.")
                   : CA_T("Code is compiled or loaded as it runs. Warm up before the capture, and "
                          "keep shapes fixed so that nothing is compiled again.");
    if (mentions(site, WORD_LIST("checkpoint", "save")))
        return CA_T("Save checkpoints asynchronously, or less often.");
    if (is_scattered && probe->steps < DX_ENOUGH_STEPS)
        return CA_T("The gaps fall in many different calls. Record more steps: if the same calls "
                    "are slow in each, the time is theirs; if not, look for CPU contention, wrong "
                    "core binding and other Python threads.");
    if (is_scattered)
        return CA_T("The gaps fall in many different calls, as when the host is held up. Look for "
                    "CPU contention, wrong core binding and other Python threads.");
    if (dx_per_step(probe, runtime->all) > ms / 2)
        return CA_T("A call into the runtime takes that long when it first sets something up. Warm "
                    "up before the capture; if it recurs, look at that call.");
    if (ca_contains(site->source.op, "::"))
        return CA_T("This operator takes that long on the host. If it computes there, run it on "
                    "the device, less often or on fewer tensors. If it tunes or sets itself up, "
                    "warm up and keep shapes fixed.");
    if (CA_KNOWN(probe->phase))
        return CA_T("Prepare the next batch while the device runs this one (the server's "
                    "asynchronous or overlapped scheduling), or make this work cheaper.");
    return CA_T("Take this work out of the step: do it in a worker while the device is busy, on "
                "the device, or less often.");
}

/* A host that is held up pauses anywhere. What takes as long in every step is the program's own. */
static bool recurs(const struct dx_probe *probe, const struct dx_site *site)
{
    double *by_window = CA_NEW(probe->arena, double, probe->graph->window_count);
    CA_FOR (node, &site->nodes)
        by_window[(*node)->window] += ca_ms((*node)->end - (*node)->start);
    for (size_t i = 0; i < probe->graph->window_count; i++)
        if (probe->judged[i] && fabs(by_window[i] - site->ms) > site->ms / 10)
            return false;
    return probe->steps >= DX_ENOUGH_STEPS && (site->source.op || site->source.frame);
}

static void words(const struct dx_probe *probe, struct dx_cost *cost)
{
    struct ca_arena *arena = probe->arena;
    dx_nodes felt = dx_on_path(probe, &cost->nodes);
    dx_sites sites = dx_group_by_source(probe, &felt);
    double ms = dx_time_of(probe, &felt);
    ca_ns longest = 0;
    struct in_runtime runtime = {0};
    CA_FOR (node, &felt) {
        longest = CA_MAX(longest, (*node)->end - (*node)->start);
        add_runtime_calls(probe, *node, &runtime);
    }
    cost->title = CA_T("The device waits while the host does other work");
    cost->evidence =
        ca_format(arena,
                  CA_T("The host launches nothing for %s a step, whether or not the device still "
                       "has work: %zu pause%s of up to %s in %zu step%s"),
                  dx_ms_text(arena, ms), felt.count, ca_plural(felt.count),
                  dx_ms_text(arena, ca_ms(longest)), probe->steps, ca_plural(probe->steps));
    if (runtime.longest && dx_per_step(probe, runtime.all) > ms / 3)
        dx_add_line(arena, &cost->evidence,
                    ca_format(arena, CA_T("%s of that is in calls such as %s"),
                              dx_ms_text(arena, dx_per_step(probe, runtime.all)),
                              ca_or(runtime.longest->name, "?")));
    dx_cite_sites(probe, cost, &sites);
    bool is_scattered = sites.count > MANY_SITES && sites.items->ms < ms / 2 &&
                        dx_per_step(probe, longest) < ms / 4 &&
                        dx_per_step(probe, runtime.loading) <= ms / 2 &&
                        !(sites.items->ms > ms / 4 && recurs(probe, sites.items));
    cost->source = is_scattered ? NULL : cost->source;
    cost->advice = advise(probe, sites.items, &runtime, ms, is_scattered);
}

const struct dx_shared_cause dx_host_work_cause = {"host_work", detect, dx_remove_nodes, words,
                                                   .is_on_host = true};
