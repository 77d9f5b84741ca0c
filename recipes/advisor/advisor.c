/*
 * The advisor: runs each rule's check on every rank, merges equal findings, adds the verdict of
 * diagnose, and reports all of it ranked by the time it could win.
 */
#include "advisor/checks/overall.h"
#include "advisor/checks/retransmission.h"
#include "advisor/ranks.h"
#include "advisor/report/review.h"
#include "common/diagnosis.h"
#include "common/msprof_rules/overall.h"

/* A rule that is not here counts the events that it names, as those that a user adds do. */
static const struct {
    const char *id;
    adv_check_function *run; /* NULL where advisor_ranks runs it */
} checks[] = {
    {"environment", adv_check_environment},
    {"overall", adv_check_overall},
    {"slow_rank", NULL},
    {"slow_link", NULL},
    {"kernel_compare", NULL},
    {"api_compare", NULL},
    {"alignment", adv_check_alignment},
    {"contention", adv_check_contention},
    {"retransmission", adv_check_retransmission},
    {"packets", adv_check_packets},
    {"cube", adv_check_cube},
    {"attention", adv_check_attention},
    {"vector", adv_check_vector},
    {"frequency", adv_check_frequency},
    {"graph_fusion", adv_check_graph_fusion},
    {"block_dim", adv_check_block_dim},
    {"no_bound", adv_check_no_bound},
    {"aicpu", adv_check_aicpu},
    {"dynamic_shape", adv_check_dynamic_shape},
    {"sequences", adv_check_sequences},
    {"gc", adv_check_gc},
    {"suspected_gc", adv_check_suspected_gc},
    {"affinity", adv_check_affinity},
    {"synchronisation", adv_check_synchronisation},
    {"compilation", adv_check_compilation},
};

static adv_check_function *function_of(const struct adv_rule *rule)
{
    for (size_t i = 0; i < CA_COUNT(checks); i++)
        if (ca_same_text(checks[i].id, rule->id))
            return checks[i].run;
    return adv_check_named_events;
}

static void warn_of_other_framework(struct ca_job *job, const struct ca_rank *rank)
{
    const char *type = ca_option_text(job, "profiling_type");
    bool is_mindspore = ca_same_text(ca_facts(rank)->framework, "mindspore");
    if (adv_choice(is_mindspore ? "pytorch" : "mindspore", type) == 0)
        ca_warn(job, "other_framework", 1, "--profiling_type is %s, but the capture is not", type);
}

static bool check_rank(struct ca_job *job, const struct ca_rank *rank)
{
    const struct adv_settings *settings = ca_state(job);
    struct adv_facts facts = adv_gather_facts(job, rank);
    if (!facts.steps && !facts.has_operators && !CA_FIRST(step, rank) &&
        !CA_FIRST(step_time, rank) && !CA_FIRST(runtime_call, rank) && !CA_FIRST(comm_time, rank))
        return ca_no_data(job, "it has no steps, kernels or calls to check");
    warn_of_other_framework(job, rank);
    bool is_bare =
        !CA_ALL_ROWS(kernel, rank).count && !facts.has_operators && !CA_FIRST(runtime_call, rank);
    CA_EMIT(job, adv_capture, .rank = rank->id, .is_bare = is_bare,
            .format = ca_facts(rank)->title);
    CA_FOR (rule, &settings->rules.sections[ADV_CHECKS]) {
        adv_check_function *run = function_of(rule);
        struct adv_check check = adv_begin_check(job, rule->id, rank->id);
        check.platform = ca_facts(rank)->platform;
        check.rank = rank;
        check.facts = &facts;
        if (!run)
            continue;
        if (adv_is_chosen(&check)) {
            check.is_bare = is_bare;
            run(&check);
        }
        adv_end_check(&check);
    }
    return true;
}

static bool report(struct ca_job *job)
{
    struct adv_review review = adv_review_of(job);
    adv_say_summary(&review);
    if (ca_option_set(job, "agent")) {
        adv_say_json(&review);
        return true;
    }
    adv_say_sheets(&review);
    adv_write_tuning_file(&review);
    return true;
}

static const struct ca_read reads[] = {
    COMPARE_OVERALL_READS,
    CA_WANT(device, "cores, vector_cores, core_mhz"),
    CA_WANT(metadata, "*"),
    CA_WANT(step, "step"),
    CA_WANT(step_time, "step"),
    CA_WANT(step_window, "*"),
    CA_WANT(activity, "*"),
    CA_WANT(host_span, "*"),
    CA_WANT_UNDER_STEP_ID(kernel_class, "step"),
    CA_WANT(kernel, "name, kind, op_type, core, input_shapes, input_dtypes, block_dim, "
                    "mix_block_dim, op"),
    CA_WANT(kernel_detail,
            "kernel, input_formats, output_shapes, output_dtypes, output_formats, op_state"),
    CA_WANT(counter, "*"),
    CA_WANT(comm_op, "name, group_name, bytes, collective"),
    CA_WANT(transfer, "type, transport, link, bytes, comm_op"),
    /* With transit_ms, the model needs no second pass over a rank whose peers are absent. */
    CA_WANT(comm_time, "step, type, name, group_name, start_us, elapsed_ms, transit_ms"),
    CA_WANT(comm_bandwidth, "step, name, group_name, transport, transit_mb, transit_ms, bandwidth"),
    CA_WANT(framework_op, "name, kind, thread, parent, call_stack"),
    CA_WANT(runtime_call, "name, level, op"),
    CA_WANT(marker, "message"),
    CA_WANT(frequency, "mhz"),
    CA_WANT(gc, ""),
    CA_WANT(graph_node, "*"),
    {0},
};

CA_RECIPE(advisor) = {
    .abi = CA_ABI,
    .name = "advisor",
    .summary = "Tuning advice",
    .question = CA_WORDS("What is worth fixing?"),
    .options = adv_options,
    .hidden = true, /* it has a command of its own */
    .leads = true,
    .needs = CA_RECIPES(&advisor_ranks_recipe, &ca_model_recipe, &diagnose_recipe),
    .stages = CA_STAGES({.prepare = adv_prepare, .map = check_rank, .reads = reads},
                        {.reduce = adv_judge_overall,
                         .over = &adv_breakdown_table,
                         .uses = CA_TABLES(&step_budget_table)},
                        {.reduce = adv_find_resent_ops, .over = &adv_long_op_table},
                        {.reduce = adv_report_resent_ops, .over = &adv_resent_op_table},
                        {.reduce = adv_merge_hits,
                         .over = &adv_hit_table,
                         .uses = CA_TABLES(&step_budget_table, &diagnosis_table)},
                        {.once = adv_show_verdict},
                        {.reduce = adv_merge_outcomes, .over = &adv_outcome_table},
                        {.once = report}),
};
