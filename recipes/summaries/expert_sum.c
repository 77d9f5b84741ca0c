/* expert_sum: whose experts are hot, by time, and how long dispatch and combine wait. */
#include "summaries/expert_rounds.h"
#include "summaries/per_step.h"

enum { GROUPS_SHOWN = 5 };
/* Less than this share of the experts' time is within the noise of routing and of kernels. */
static const double LEAST_EXCESS = 0.1;

#define FOUND_COLUMNS(COL)                                                                         \
    COL(i32, rank, "Rank")                                                                         \
    COL(str, group_name, "Of its experts")                                                         \
    COL(i32, are_named, "As in struct rank_experts")                                               \
    COL(blob, steps, "Of struct expert_step")                                                      \
    COL(blob, rounds, "Of struct expert_round")                                                    \
    COL(blob, exchanges, "Of struct expert_exchange")
CA_TABLE(found, FOUND_COLUMNS);

#define EXPERT_TIME_COLUMNS(COL)                                                                   \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(str, group_name, "The hash of its experts' group; NULL if nothing tells it")               \
    US_COLUMN(COL, experts, "Its experts compute; NULL if that happens inside the exchange")       \
    US_COLUMN(COL, other_compute, "Its other kernels compute")                                     \
    US_COLUMN(COL, dispatch, "The exchanges that bring the tokens, hidden or exposed")             \
    US_COLUMN(COL, dispatch_wait, "Their part in which a member is awaited; NULL if unknown")      \
    US_COLUMN(COL, combine, "The exchanges that take the results back")                            \
    US_COLUMN(COL, combine_wait, "Their waiting, which is for the busiest experts")                \
    COL(str, basis, "named: the experts' kernels are known; between: all from dispatch to combine")
CA_TABLE(expert_time, EXPERT_TIME_COLUMNS, .name = "ExpertByRank",
         .doc = CA_WORDS("The experts' time and their exchanges, for each rank and step"),
         .order = "rank, step", .csv = "ExpertSum/by_rank.csv");

#define PLACE_COLUMNS(COL)                                                                         \
    COL(str, group_name, "The group's hash; NULL for the ranks whose group nothing tells")         \
    COL(i32, stage, "Pipeline stage")                                                              \
    COL(phase, phase, "Of a server's steps")

#define MEMBER_STEP_COLUMNS(COL)                                                                   \
    PLACE_COLUMNS(COL)                                                                             \
    RANK_STEP_COLUMNS(COL)                                                                         \
    COL(i32, calls, "Collectives in the step")                                                     \
    US_COLUMN(COL, other_compute, "As in ExpertByRank")                                            \
    COL(blob, rounds, "Of struct expert_round")
CA_TABLE(member_step, MEMBER_STEP_COLUMNS, .key = "group_name, stage, phase");

#define BALANCE_COLUMNS(COL)                                                                       \
    PLACE_COLUMNS(COL)                                                                             \
    COL(str, ranks, "The members that were read")                                                  \
    US_COLUMN(COL, mean, "The experts' time in a step, as a mean over the members")                \
    COL(i32, hot_rank, "The member whose experts take longest")                                    \
    US_COLUMN(COL, hot, "Their time in a step")                                                    \
    COL(f64, hot_ratio, "That over the mean of the other members")                                 \
    COL(f64, other_ratio, "The same ratio for its other kernels; as high on a slow device")        \
    COL(f64, hot_share, "Share of the rounds (layers and microbatches) in which it takes longest", \
        .is_share = true)                                                                          \
    US_COLUMN(COL, excess, "By how much each round's busiest member exceeds the mean, in a step")
CA_TABLE(
    balance, BALANCE_COLUMNS, .name = "ExpertBalance",
    .doc = CA_WORDS("Each group of experts: its hottest member, and what the uneven load costs"),
    .order = "-excess, hot_rank, phase", .csv = "ExpertSum/balance.csv");

#define SAVE(job, vec) ca_blob_save(job, (vec).items, (vec).count * sizeof *(vec).items)

static bool find_on_rank(struct ca_job *job, const struct ca_rank *rank)
{
    struct rank_experts experts = find_experts(job, rank);
    if (!experts.steps.count || !CA_FIRST(comm_call, rank))
        return ca_no_data(job, "it shows no expert parallelism: no dispatch or combine kernel, and "
                               "no grouped matmul among collectives");
    CA_EMIT(job, found, rank->id, experts.group_name, experts.are_named, SAVE(job, experts.steps),
            SAVE(job, experts.rounds), SAVE(job, experts.exchanges));
    return true;
}

/* ---- Each rank, with the model's waiting ---- */

struct rank_index {
    struct ca_map found;  /* by rank */
    struct ca_map stages; /* likewise */
    struct ca_map phases; /* by rank and step, of the steps that count in means */
};

static bool index_ranks(struct ca_job *job)
{
    struct ca_arena *arena = ca_run_arena(job);
    struct rank_index *index = CA_NEW(arena, struct rank_index, 1);
    *index = (struct rank_index){CA_MAP(arena, struct found), CA_MAP(arena, int32_t),
                                 CA_MAP(arena, int32_t)};
    ca_set_state(job, index);
    CA_EACH (found, found, job)
        *(struct found *)ca_map_put(&index->found, CA_KEY(found->rank)) = *found;
    if (!index->found.values.count)
        return true;
    CA_EACH (rank_place, place, job)
        *(int32_t *)ca_map_put(&index->stages, CA_KEY(place->rank)) = place->stage;
    CA_EACH (step_budget, budget, job)
        if (budget->in_means)
            *(int32_t *)ca_map_put(&index->phases, CA_KEY(budget->rank, budget->step)) =
                budget->phase;
    return true;
}

struct exchange_time {
    double duration, wait;
};

/* By step, and whether they are combines. */
static struct ca_map sum_exchanges(struct ca_job *job, const struct found *found,
                                   const struct ca_group *members)
{
    struct ca_map kinds = CA_MAP(ca_scratch(job), bool),
                  sums = CA_MAP(ca_scratch(job), struct exchange_time);
    const struct expert_exchange *exchanges = ca_blob_load(job, found->exchanges);
    for (size_t i = 0; i < found->exchanges.size / sizeof *exchanges; i++)
        *(bool *)ca_map_put(&kinds, CA_KEY(exchanges[i].op)) = exchanges[i].is_combine;
    CA_EACH (collective_member, member, members) {
        const bool *is_combine = ca_map_get(&kinds, CA_KEY(member->op));
        if (!is_combine)
            continue;
        struct exchange_time *sum = ca_map_put(&sums, CA_KEY(member->step, *is_combine));
        sum->duration += ca_us(CA_DURATION(member));
        sum->wait += ca_us(member->wait_ns);
    }
    return sums;
}

static struct exchange_time exchanges_in(const struct ca_map *sums, int32_t step, bool is_combine)
{
    const struct exchange_time *sum = ca_map_get(sums, CA_KEY(step, is_combine));
    return sum ? *sum : (struct exchange_time){CA_NULL_REAL, CA_NULL_REAL};
}

static bool sum_rank(struct ca_job *job, const struct ca_group *members)
{
    const struct rank_index *index = ca_state(job);
    int32_t rank = CA_FIRST(collective_member, members)->rank;
    const struct found *found = ca_map_get(&index->found, CA_KEY(rank));
    const int32_t *stage = ca_map_get(&index->stages, CA_KEY(rank));
    if (!found || !stage)
        return true;
    struct ca_map sums = sum_exchanges(job, found, members);
    const struct expert_step *steps = ca_blob_load(job, found->steps);
    const struct expert_round *rounds =
        found->rounds.size ? ca_blob_load(job, found->rounds) : NULL;
    for (const struct expert_step *step = steps; step < steps + found->steps.size / sizeof *steps;
         step++) {
        struct exchange_time dispatch = exchanges_in(&sums, step->step, false),
                             combine = exchanges_in(&sums, step->step, true);
        CA_EMIT(job, expert_time, rank, step->step, found->group_name,
                rounds ? ca_us(step->expert_time) : CA_NULL_REAL, ca_us(step->other_time),
                dispatch.duration, dispatch.wait, combine.duration, combine.wait,
                !rounds            ? NULL
                : found->are_named ? "named"
                                   : "between");
        const int32_t *phase = ca_map_get(&index->phases, CA_KEY(rank, step->step));
        if (phase && rounds)
            CA_EMIT(
                job, member_step, found->group_name, *stage, *phase, rank, step->step, step->calls,
                ca_us(step->other_time),
                ca_blob_save(job, rounds + step->first_round, step->round_count * sizeof *rounds));
    }
    return true;
}

/* ---- Each group ---- */

struct member {
    int32_t rank;
    double experts, other_compute, rounds_led;
};

struct group_step {
    size_t members;
    int32_t calls; /* unknown where the members differ; the step is then one round */
};

struct group_round {
    double sum, longest;
    struct member *busiest;
};

static void add_rounds(struct ca_job *job, const struct member_step *row, bool is_one_round,
                       struct member *member, struct ca_map *group_rounds)
{
    const struct expert_round *rounds = ca_blob_load(job, row->rounds);
    double time = 0;
    for (size_t i = 0; i < row->rounds.size / sizeof *rounds; i++) {
        struct group_round *round =
            ca_map_put(group_rounds, CA_KEY(row->step, is_one_round ? 0 : rounds[i].calls_before));
        time = (is_one_round ? time : 0) + ca_us(rounds[i].time);
        round->sum += ca_us(rounds[i].time);
        member->experts += ca_us(rounds[i].time);
        if (time > round->longest)
            *round = (struct group_round){round->sum, time, member};
    }
    member->other_compute += row->other_compute;
}

static void emit_balance(struct ca_job *job, const struct member_step *place,
                         const struct ca_map *members, const struct ca_map *rounds, double steps)
{
    double count = (double)members->values.count, excess = 0, experts = 0, other_compute = 0;
    CA_MAP_EACH (struct group_round, round, rounds) {
        excess += round->longest - round->sum / count;
        if (round->busiest)
            round->busiest->rounds_led++;
    }
    struct member hot = {.experts = -1};
    struct ca_buffer ranks = {.arena = ca_scratch(job)};
    CA_MAP_EACH (struct member, member, members) {
        hot = member->experts > hot.experts ? *member : hot;
        experts += member->experts;
        other_compute += member->other_compute;
        ca_printf(&ranks, "%s%d", ranks.len ? "," : "", member->rank);
    }
    CA_EMIT(job, balance, place->group_name, place->stage, place->phase, ca_buffer_text(&ranks),
            experts / count / steps, hot.rank, hot.experts / steps,
            experts > hot.experts ? hot.experts * (count - 1) / (experts - hot.experts)
                                  : CA_NULL_REAL,
            other_compute > hot.other_compute
                ? hot.other_compute * (count - 1) / (other_compute - hot.other_compute)
                : CA_NULL_REAL,
            hot.rounds_led / (double)rounds->values.count, excess / steps);
}

/* Members are compared over the steps that all of them have. */
static bool compare_members(struct ca_job *job, const struct ca_group *group)
{
    struct ca_map members = CA_MAP(ca_scratch(job), struct member),
                  steps = CA_MAP(ca_scratch(job), struct group_step),
                  rounds = CA_MAP(ca_scratch(job), struct group_round);
    CA_EACH (member_step, row, group) {
        ((struct member *)ca_map_put(&members, CA_KEY(row->rank)))->rank = row->rank;
        struct group_step *step = ca_map_put(&steps, CA_KEY(row->step));
        step->calls = !step->members++ || step->calls == row->calls ? row->calls : CA_NULL32;
    }
    double shared = 0;
    CA_MAP_EACH (struct group_step, step, &steps)
        shared += step->members == members.values.count;
    CA_EACH (member_step, row, group) {
        const struct group_step *step = ca_map_put(&steps, CA_KEY(row->step));
        if (step->members == members.values.count)
            add_rounds(job, row, !CA_KNOWN(step->calls), ca_map_put(&members, CA_KEY(row->rank)),
                       &rounds);
    }
    if (members.values.count > 1 && rounds.values.count)
        emit_balance(job, CA_FIRST(member_step, group), &members, &rounds, shared);
    return true;
}

/* ---- The answer ---- */

static const char *name_group(struct ca_arena *arena, const struct balance *group)
{
    ca_i32_vec ranks = ca_parse_ranks(arena, group->ranks);
    const char *name = ca_name_ranks(arena, ranks.items, ranks.count);
    return CA_KNOWN(group->phase) ? ca_format(arena, "%s (%s)", name, ca_phase_labels[group->phase])
                                  : name;
}

/* False if the group's load is even. */
static bool say_imbalance(struct ca_job *job, const struct balance *group)
{
    struct ca_arena *arena = ca_scratch(job);
    const char *name = name_group(arena, group),
               *excess = ca_quantity_text(arena, group->excess, CA_UNIT_US);
    bool stands_out = !(group->hot_ratio < 1 + LEAST_EXCESS);
    if (stands_out && group->other_ratio - 1 > (group->hot_ratio - 1) / 2)
        ca_say(job,
               CA_T("Among %s, rank %d's experts take %.2f times as long as the others', but so do "
                    "its other kernels (%.2f): look at its device or its inputs, not the routing."),
               name, group->hot_rank, group->hot_ratio, group->other_ratio);
    else if (stands_out)
        ca_say(job,
               CA_T("Among %s, rank %d's experts are hot: %s a step against a mean of %s, and the "
                    "longest in %.0f%% of the layers. An even load would win up to %s a step."),
               name, group->hot_rank, ca_quantity_text(arena, group->hot, CA_UNIT_US),
               ca_quantity_text(arena, group->mean, CA_UNIT_US), 100 * group->hot_share, excess);
    else if (group->excess > LEAST_EXCESS * group->mean)
        ca_say(job,
               CA_T("Among %s, no rank's experts are hot throughout, but each layer waits for its "
                    "own busiest. An even load would win up to %s a step."),
               name, excess);
    else
        return false;
    return true;
}

static bool summarise(struct ca_job *job)
{
    if (!ca_row_count(job, &expert_time_table))
        return ca_no_data(job, "its steps have no experts");
    size_t uneven = 0;
    CA_EACH (balance, group, job)
        uneven += uneven < GROUPS_SHOWN && say_imbalance(job, group);
    if (!ca_row_count(job, &balance_table))
        ca_say(job,
               CA_T("Cannot judge whose experts are hot: no two members of a group have a step "
                    "in common with kernels that are the experts' alone."));
    else if (!uneven)
        ca_say(job,
               CA_T("The experts' load is even: no rank's take %.0f%% longer than the others'."),
               100 * LEAST_EXCESS);
    say_step_spread(
        job, &expert_time_table, CA_T("Per step, hidden or exposed"),
        SPREAD_LINES({CA_WORDS("experts"), "experts"}, {CA_WORDS("dispatch"), "dispatch"},
                     {"  " CA_WORDS("waiting"), "dispatch_wait"}, {CA_WORDS("combine"), "combine"},
                     {"  " CA_WORDS("waiting"), "combine_wait"}));
    return true;
}

CA_RECIPE(expert_sum) = {
    .abi = CA_ABI,
    .name = "expert_sum",
    .summary = "Expert parallelism: whose experts are hot, and how long dispatch and combine wait",
    .question = CA_WORDS("Whose experts are hot?"),
    .doc =
        "Experts are judged by time, since their shapes are often padded or not recorded. Their\n"
        "kernels are the grouped matmuls that `src/model/rules.txt` names, or else all that runs\n"
        "between a dispatch and its combine. An all-to-all before them is a dispatch, and one\n"
        "after them a combine. The others wait for hot experts in the combine; waiting in the\n"
        "dispatch is for what came before. Exchanges by all-gather are in `collective_sum`.",
    .needs = CA_RECIPES(&ca_collectives_recipe, &ca_model_recipe),
    .stages = CA_STAGES({.map = find_on_rank, .reads = CA_READS(EXPERT_READS)},
                        {.reduce = sum_rank,
                         .over = &collective_member_table,
                         .prepare = index_ranks,
                         .uses = CA_TABLES(&found_table, &rank_place_table, &step_budget_table)},
                        {.reduce = compare_members, .over = &member_step_table},
                        {.once = summarise}),
    .writes = CA_TABLES(&balance_table, &expert_time_table),
    .charts = CA_CHARTS(
        {CA_STACKED_COLUMNS, CA_WORDS("Experts and their exchanges per step"), &expert_time_table,
         .x = "rank", .values = "experts, dispatch, combine", .unit = "us",
         .note = CA_WORDS("The rank with hot experts waits least in the combine.")}),
};
