/* All that the advisor has to say, in the chosen language, and the forms that it is said in. */
#ifndef RECIPES_ADVISOR_REPORT_REVIEW_H
#define RECIPES_ADVISOR_REPORT_REVIEW_H

#include "advisor/results.h"

#define ADV_CAPTURE_COLUMNS(COL)                                                                   \
    COL(i32, rank, "Rank")                                                                         \
    COL(i32, is_bare, "It has no kernels and no calls")                                            \
    COL(str, format, "What wrote its capture")
CA_DECLARE_TABLE(adv_capture, ADV_CAPTURE_COLUMNS);

#define ADV_FINDING_COLUMNS(COL)                                                                   \
    COL(str, title, "What is wrong")                                                               \
    COL(str, ranks, "Where, as ranges")                                                            \
    COL(str, evidence, "What was seen")                                                            \
    COL(str, advice, "What to do, an action a line")                                               \
    COL(str, sheet, "Name of its detail sheet")                                                    \
    COL(i32, check_number, "Of the check that made it, from 1; else 0")                            \
    COL(str, cause, "As diagnose names it, if it is a finding of diagnose")                        \
    COL(str, finer_cause, "Likewise")                                                              \
    COL(str, source, "Likewise")                                                                   \
    COL(str, accused, "Its ranks, as diagnose lists them; NULL for a cost that all share")         \
    COL(str, confidence, "Likewise")                                                               \
    COL(str, remark, "On its gain")                                                                \
    COL(ns, gain, "Time that a step could win")                                                    \
    COL(f64, share, "The same, as a share of the step")                                            \
    COL(i32, is_estimate, "The gain is no upper bound")                                            \
    COL(i32, priority, "An enum adv_priority")                                                     \
    COL(i32, is_minor, "The summary folds it away")
CA_DECLARE_TABLE(adv_finding, ADV_FINDING_COLUMNS);

struct adv_sheet {
    const char *name;
    struct adv_grid grid;
    const struct adv_rule *rule; /* NULL for a sheet about all checks */
    const char *note;            /* on how to read it, and what was left out */
    const char *doc;             /* for the index */
};

struct adv_review {
    struct ca_job *job;
    struct ca_arena *arena;
    const struct adv_rules *rules;
    const char *coverage;
    ca_str_vec verdict;                  /* in sentences, for --agent */
    const char *opening;                 /* on the ranks, if no finding is about any; may be NULL */
    ca_str_vec steps;                    /* the mean step of each phase */
    ca_str_vec caveats;                  /* on those, and on what the checks could see */
    struct step_budget mean_step;        /* of the phase that takes the most time; may be unknown */
    CA_VEC(struct adv_finding) findings; /* ranked */
    size_t tally[ADV_SKIPPED + 1];       /* checks by their enum adv_status */
    CA_VEC(struct adv_sheet) details;    /* in the order of the checks */
    CA_VEC(struct adv_sheet) sheets;     /* all that follow the first, in order */
};

#define ADV_SAY(review, key, ...)                                                                  \
    ADV_FILL((review)->arena, adv_general((review)->rules), key, __VA_ARGS__)

static inline const char *adv_word(const struct adv_review *review, const char *key)
{
    return ca_or(adv_text(adv_general(review->rules), key), key);
}

static inline const char *adv_priority_name(int32_t priority)
{
    return priority == ADV_HIGH ? "high" : priority == ADV_LOW ? "low" : "medium";
}

static inline const char *adv_priority_word(const struct adv_review *review, int32_t priority)
{
    return adv_word(review, adv_priority_name(priority));
}

static inline const struct adv_rule *adv_rule_at(const struct adv_review *review, int32_t check)
{
    return &review->rules->sections[ADV_CHECKS].items[check];
}

/* review.c */
struct adv_review adv_review_of(struct ca_job *job);
/* The finding that a check's result becomes, before it is ranked. */
struct adv_finding adv_finding_of(const struct adv_review *review,
                                  const struct adv_merged_hit *hit);

/* verdict.c: the findings of diagnose. */
/* A stage between the merges of hits and of outcomes: triggers the checks that show a finding. */
bool adv_show_verdict(struct ca_job *job);
void adv_add_verdict(struct adv_review *review);
/* The finding of diagnose that says the same as a check's result, if any. */
struct adv_finding *adv_same_finding(const struct adv_review *review,
                                     const struct adv_merged_hit *hit);
/* Whether a check that has triggered made a finding, or shows one of diagnose. */
bool adv_shows(const struct adv_review *review, int32_t check, const struct adv_finding *finding);

/* sheets.c */
void adv_gather_details(struct adv_review *review);
/* The name of the detail sheet of a check, or of one of its variants; NULL if it has none. */
const char *adv_sheet_of(const struct adv_review *review, int32_t check, const char *own_name);
void adv_list_sheets(struct adv_review *review);

/* summary.c */
void adv_say_summary(const struct adv_review *review);
void adv_say_sheets(const struct adv_review *review);
/* agent_json.c */
void adv_say_json(const struct adv_review *review);
/* tuning_file.c */
void adv_write_tuning_file(const struct adv_review *review);

#endif
