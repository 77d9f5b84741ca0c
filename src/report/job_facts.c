/* Which chips and hosts a job ran on, and when. */
#include "report/overview.h"

#include <time.h>

#define RANK_FACT_COLUMNS(COL)                                                                     \
    COL(i32, is_baseline, "Which run it is of")                                                    \
    COL(str, host, "Host name")                                                                    \
    COL(str, chip, "Name of its first device")                                                     \
    COL(i64, second, "When its capture began, in Unix time")
CA_TABLE(rank_fact, RANK_FACT_COLUMNS);

/* Some profilers count from the machine's start or from their own. */
static int64_t as_date(double seconds)
{
    static const double YEAR_2015 = 1.42e9, YEAR_2100 = 4.1e9;
    return seconds > YEAR_2015 && seconds < YEAR_2100 ? (int64_t)seconds : CA_NULL64;
}

/* From whichever of these tables the chosen modes have had read, since any may mean a whole trace.
 */
static int64_t start_of(const struct ca_rank *rank)
{
    const struct step *step = CA_FIRST(step, rank);
    const struct kernel *kernel = CA_FIRST(kernel, rank);
    const struct comm_op *op = CA_FIRST(comm_op, rank);
    ca_ns start = step ? step->start_ns : kernel ? kernel->start_ns : op ? op->start_ns : 0;
    int64_t second = as_date((double)start / 1e9);
    CA_EACH (comm_time, time, rank) {
        if (CA_KNOWN(second))
            break;
        second = as_date(time->start_us / 1e6);
    }
    return second;
}

static bool note_rank(struct ca_job *job, const struct ca_rank *rank)
{
    const struct device *device = CA_FIRST(device, rank);
    const char *chip = device ? device->name : NULL;
    if (device && !chip && CA_KNOWN(device->cores))
        chip = ca_format(ca_scratch(job), CA_T("%s with %d cores"), ca_facts(rank)->device,
                         device->cores);
    CA_EMIT(job, rank_fact, .is_baseline = rank->is_baseline, .host = rank->capture->host,
            .chip = chip, .second = start_of(rank));
    return true;
}

const struct ca_recipe ca_job_facts_recipe = {
    .abi = CA_ABI,
    .name = "job_facts",
    .summary = "The job's chips, hosts and date",
    .stages = CA_STAGES({.map = note_rank, .reads = CA_READS(CA_WANT(device, "name, cores"))}),
    .baseline = CA_BASELINE_OPTIONAL,
    .hidden = true,
};

struct chip_count {
    const char *name;
    size_t ranks;
};

/* "8 × A100; 1 host" of one run; NULL for a baseline that was not read. */
static const char *hardware_of(struct ca_job *job, bool is_baseline)
{
    struct ca_arena *arena = ca_run_arena(job);
    struct ca_map chips = CA_MAP(ca_scratch(job), struct chip_count);
    struct ca_map hosts = CA_MAP(ca_scratch(job), bool);
    bool was_read = false;
    CA_EACH (rank_fact, fact, job) {
        if (fact->is_baseline != is_baseline)
            continue;
        was_read = true;
        if (fact->chip) {
            struct chip_count *count = ca_map_put(&chips, CA_KEY(fact->chip));
            *count = (struct chip_count){fact->chip, count->ranks + 1};
        }
        if (fact->host)
            ca_map_put(&hosts, CA_KEY(fact->host));
    }
    struct ca_buffer hardware = {.arena = arena};
    CA_MAP_EACH (struct chip_count, chip, &chips)
        ca_put_item(&hardware, CA_T(", "), ca_format(arena, "%zu × %s", chip->ranks, chip->name));
    if (!hardware.len)
        ca_put(&hardware, CA_T("chips not recorded"));
    size_t count = hosts.values.count;
    if (count)
        ca_put_item(&hardware, CA_T("; "),
                    ca_format(arena, CA_T("%zu host%s"), count, ca_plural(count)));
    return was_read || !is_baseline ? ca_buffer_text(&hardware) : NULL;
}

void ca_add_job_facts(struct ca_job *job, struct ca_document *document)
{
    struct ca_arena *arena = ca_run_arena(job);
    const char *hardware = hardware_of(job, false), *baseline = hardware_of(job, true);
    if (baseline && !ca_same_text(baseline, hardware))
        hardware = ca_format(arena, CA_T("%s (baseline: %s)"), hardware, baseline);
    CA_PUSH(arena, &document->facts, (struct ca_fact){CA_T("Hardware"), hardware});

    int64_t first = INT64_MAX;
    CA_EACH (rank_fact, fact, job)
        if (!fact->is_baseline && CA_KNOWN(fact->second))
            first = CA_MIN(first, fact->second);
    char date[32];
    struct tm parts;
    bool is_dated = first != INT64_MAX && gmtime_r(&(time_t){first}, &parts) &&
                    strftime(date, sizeof date, "%Y-%m-%d %H:%M UTC", &parts);
    CA_PUSH(arena, &document->facts,
            (struct ca_fact){CA_T("Captured"),
                             is_dated ? ca_copy_string(arena, date) : CA_T("date not recorded")});
}
