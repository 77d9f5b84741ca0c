/* Where a step goes: a bar for the mean step of each phase, and of each pipeline stage. */
#include "report/overview.h"

CA_DEFINE_TABLE(step_bar, CA_STEP_BAR_COLUMNS);

static const struct ca_chart chart = {
    CA_STACKED_BARS,
    CA_WORDS("The mean step"),
    &step_bar_table,
    .x = "ranks",
    .values = "compute, transfer, wait, communication, copy, dataloader, gc, host, idle, unknown",
    .unit = "ms",
    .note = CA_WORDS("Each instant counts once: communication and copies count only where no "
                     "kernel hides them."),
};

struct step_bar ca_step_bar_of(const struct step_budget *budget)
{
    double loader = ca_or_zero(budget->idle_dataloader_us), gc = ca_or_zero(budget->idle_gc_us);
    double host = ca_or_zero(budget->idle_allocator_us) + ca_or_zero(budget->idle_sync_us) +
                  ca_or_zero(budget->idle_launching_us) + ca_or_zero(budget->idle_host_work_us);
    return (struct step_bar){
        .compute = budget->compute_us / 1e3,
        .transfer = ca_or_zero(budget->transfer_us) / 1e3,
        .wait = ca_or_zero(budget->wait_us) / 1e3,
        .communication = CA_KNOWN(budget->wait_us) ? 0 : budget->communication_us / 1e3,
        .copy = ca_or_zero(budget->copy_us) / 1e3,
        .dataloader = loader / 1e3,
        .gc = gc / 1e3,
        .host = host / 1e3,
        .idle = fmax(budget->idle_us - loader - gc - host, 0) / 1e3,
        .unknown = ca_or_zero(budget->unknown_us) / 1e3,
    };
}

static void add_bar(struct ca_store *bars, const char *name, const struct step_budget *mean)
{
    struct step_bar bar = ca_step_bar_of(mean);
    bar.ranks = name;
    if (CA_KNOWN(mean->step_us))
        ca_store_append(bars, &bar, 1);
}

static void add_stages(struct ca_job *job, struct ca_store *bars, int32_t phase)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map stage_of = CA_MAP(arena, int32_t);
    ca_i32_vec stages = {0};
    CA_EACH (rank_place, place, job) {
        *(int32_t *)ca_map_put(&stage_of, CA_KEY(place->rank)) = place->stage;
        if (CA_KNOWN(place->stage))
            CA_PUSH(arena, &stages, place->stage);
    }
    stages.count = ca_unique_i32(stages.items, stages.count);
    if (stages.count < 2)
        return;
    CA_VEC(struct step_budget) own = {0};
    CA_FOR (each, &stages) {
        own.count = 0;
        CA_EACH (step_budget, budget, job) {
            const int32_t *stage = ca_map_get(&stage_of, CA_KEY(budget->rank));
            if (stage && *stage == *each)
                CA_PUSH(arena, &own, *budget);
        }
        struct step_budget mean = ca_mean_budget(
            (struct ca_rows){own.items, own.count, sizeof *own.items}, CA_ALL_RANKS, phase);
        add_bar(bars, ca_format(ca_run_arena(job), CA_T("stage %d"), *each), &mean);
    }
}

void ca_add_headline(struct ca_arena *arena, struct ca_document *document,
                     const struct ca_quantity *quantity)
{
    CA_FOR (known, &document->headlines)
        if (quantity->id && ca_same_text((*known)->id, quantity->id))
            return;
    CA_PUSH(arena, &document->headlines, ca_keep_quantity(arena, quantity));
}

static void add_headlines(struct ca_arena *arena, struct ca_document *document,
                          const struct step_budget *mean)
{
    static const double LEAST_SHOWN = 0.001;
    const char *phase = CA_KNOWN(mean->phase) ? ca_phase_labels[mean->phase] : NULL;
    const char *label =
        mean->source == CA_WHOLE_CAPTURE ? CA_T("Whole capture") : CA_T("Mean step");
    ca_add_headline(arena, document,
                    &(struct ca_quantity){"step_time", label, mean->step_us, CA_UNIT_US, phase});
    const struct {
        const char *id, *label;
        double us;
    } parts[] = {
        {"compute_share", CA_T("Computing"), mean->compute_us},
        {"communication_share", CA_T("Exposed communication"), mean->communication_us},
        {"idle_share", CA_T("Idle"), mean->idle_us},
        {"other_share", mean->unknown_us > 0 ? CA_T("Copies or no records") : CA_T("Copies"),
         ca_or_zero(mean->copy_us) + ca_or_zero(mean->unknown_us)},
    };
    /* The last is there only where the others would not add up to the whole. */
    size_t count = CA_COUNT(parts) - (parts[CA_COUNT(parts) - 1].us < LEAST_SHOWN * mean->step_us);
    for (size_t i = 0; i < count; i++)
        ca_add_headline(arena, document,
                        &(struct ca_quantity){parts[i].id, parts[i].label,
                                              ca_ratio(parts[i].us, mean->step_us), CA_UNIT_SHARE,
                                              ca_quantity_text(arena, parts[i].us, CA_UNIT_US)});
}

void ca_add_step_overview(struct ca_job *job, struct ca_document *document, struct ca_store *bars)
{
    struct ca_arena *arena = ca_run_arena(job);
    struct ca_rows budgets = CA_ROWS(step_budget, job);
    ca_i32_vec phases = ca_phases_by_time(ca_scratch(job), budgets);
    CA_FOR (phase, &phases) {
        struct step_budget mean = ca_mean_budget(budgets, CA_ALL_RANKS, *phase);
        const char *all = ca_run(job)->rank_count == 1 ? ca_name_ranks(arena, ca_run(job)->ranks, 1)
                                                       : CA_T("all ranks");
        add_bar(bars, CA_KNOWN(*phase) ? ca_phase_labels[*phase] : all, &mean);
        if (phase == phases.items && CA_KNOWN(mean.step_us))
            add_headlines(arena, document, &mean);
    }
    if (phases.count == 1)
        add_stages(job, bars, phases.items[0]);
    if (bars->count)
        CA_PUSH(arena, &document->step,
                (struct ca_block){CA_FIGURE, .chart = &chart, .data = bars});
}
