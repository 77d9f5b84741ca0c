/* The advisor's options and environment variables. */
#include "advisor/check.h"

#include <clusteran/work.h>

#include <stdlib.h>

const struct ca_option adv_options[] = {
    {"rules", CA_TEXT_OPTION, "A JSON file that changes the built-in rules or adds to them",
     "FILE"},
    {"cann_version", CA_TEXT_OPTION, "Chooses the fused APIs and AI CPU hints that apply",
     "VERSION", "8.0.0", "cv", ADV_CANN_VERSIONS},
    {"torch_version", CA_TEXT_OPTION, "Likewise", "VERSION", "2.1.0", "tv", "1.11.0|2.1.0"},
    {"profiling_type", CA_TEXT_OPTION, "mslite adds advice on tuning; the format is detected",
     "TYPE", .short_name = "pt", .choices = "pytorch|mslite|msprof|mindspore"},
    CA_PEAK_OPTION,
    {0},
};

static bool take_idle_limit(struct ca_job *job, const struct adv_rules *rules)
{
    const char *text = getenv("FREE_DURATION_FOR_GC_ANALYSIS");
    double *limit = &adv_entry(adv_find_rule(rules, ADV_CHECKS, "suspected_gc"), "idle_us")->number;
    return !text || !*text || (ca_parse_real(ca_text_of(text), limit) && *limit >= 0) ||
           ca_bad_usage(job, "FREE_DURATION_FOR_GC_ANALYSIS takes microseconds, not \"%s\"", text);
}

bool adv_prepare(struct ca_job *job)
{
    struct ca_arena *arena = ca_run_arena(job);
    struct adv_settings *settings = CA_NEW(arena, struct adv_settings, 1);
    *settings = (struct adv_settings){
        .rules = {ca_language()},
        .scope = ca_or(ca_option_text(job, "scope"), "all"),
        .cann_version = ca_option_text(job, "cann_version"),
    };
    struct ca_error err;
    if (!adv_load_rules(arena, &settings->rules, ca_option_text(job, "rules"), &err))
        return ca_bad_usage(job, "%s", err.text);
    ca_set_state(job, settings);
    return take_idle_limit(job, &settings->rules);
}
