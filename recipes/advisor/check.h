/* What a check is given, and how it answers: it reports, skips, or by doing neither passes. */
#ifndef RECIPES_ADVISOR_CHECK_H
#define RECIPES_ADVISOR_CHECK_H

#include "advisor/grid.h"
#include "advisor/rules.h"

#include <clusteran/model.h>

/* The run's state. */
struct adv_settings {
    struct adv_rules rules;
    const char *scope; /* all, computation or schedule */
    const char *cann_version;
};

enum adv_counter {
    ADV_MAC,
    ADV_CUBE_SCALAR,
    ADV_MTE1,
    ADV_CUBE_MTE2,
    ADV_CUBE_MTE3,
    ADV_FIXPIPE,
    ADV_VEC,
    ADV_VECTOR_SCALAR,
    ADV_VECTOR_MTE2,
    ADV_VECTOR_MTE3,
    ADV_RATIO_COUNT, /* the ratios end, and times in ns begin */
    ADV_CUBE_TIME = ADV_RATIO_COUNT,
    ADV_CUBE_LOAD_TIME,
    ADV_VECTOR_LOAD_TIME,
    ADV_CUBE_STORE_TIME,
    ADV_VECTOR_STORE_TIME,
    ADV_COUNTER_COUNT
};

/* A kernel with what other tables say about it. */
struct adv_kernel {
    const struct kernel *row;
    const struct kernel_detail *detail; /* never NULL, though all of it may be unknown */
    const double *counters;             /* by enum adv_counter, 0 where absent; or NULL */
};

/* What one communication operator moved over one transport. */
struct adv_flow {
    double mb, ms;
    double bandwidth; /* GB/s; may be unknown */
};

struct adv_traffic {
    const struct comm_time *op;
    struct adv_flow sdma, rdma;
};

/* The few distinct names of a large table. Checks ask about these, and look only at their rows. */
struct adv_names {
    ca_str_vec distinct;
    int32_t *of_rows; /* a place among those for each of the table's rows in the chosen time */
};

/* What the checks of one rank share. */
struct adv_facts {
    CA_VEC(struct adv_kernel) kernels; /* by start, without copies */
    ca_ns kernel_time;
    struct adv_names op_names, call_names;
    bool has_ratios;
    bool has_operators;        /* of a framework, not just a user's ranges */
    bool has_api_calls;        /* into AscendCL, CUDA or HIP, not just launches of nodes */
    size_t steps, sound_steps; /* see adv_sound_activity */
    ca_intervals flawed;       /* the windows of the other steps */
    ca_intervals host_idle;    /* in sound steps, the device idles and nothing is queued for it */
    CA_VEC(struct adv_traffic) traffic; /* empty without the sizes of transfers */
};

struct adv_check {
    struct ca_job *job;
    struct ca_arena *arena;
    const struct adv_settings *settings;
    const struct adv_rule *rule;
    int32_t rank_id;            /* unknown in a check of the whole job */
    const char *platform;       /* whose words and limits apply; NULL for the general ones */
    const struct ca_rank *rank; /* only in the map stage */
    const struct adv_facts *facts;
    const char *skipped; /* why */
    bool is_bare;        /* it ran on a rank without kernels and calls */
    bool is_foreign;     /* it does not apply to this platform or framework, and is not listed */
};

/* One thing that a check found on one rank. */
struct adv_result {
    const char *variant; /* results of one check and variant are one finding, whatever the rank */
    const char *evidence;
    const char *advice;          /* the rule's by default */
    const struct adv_grid *grid; /* for the detail sheet, if any */
    const char *sheet;           /* names a sheet of this variant alone */
    /* What it could win, in one of three ways; none if that cannot be put in figures. */
    const ca_ns *gain;        /* over all steps */
    const ca_ns *step_gain;   /* of a mean step */
    ca_intervals *host_spans; /* the time in which the device waits for the host during these */
    const enum adv_priority *severity; /* the rule's by default */
    bool is_remark;                    /* it goes into the workbook, but the check has passed */
    bool is_survey;                    /* the check has triggered, but there is nothing to act on */
    int64_t count; /* this and the next are for msprof-analyze's sheet `problems` */
    ca_ns flagged_time;
};

#define ADV_GAIN(time) (&(const ca_ns){time})
#define ADV_SEVERITY(level) (&(const enum adv_priority){level})
#define ADV_WORDS(check, key, ...) ADV_FILL((check)->arena, (check)->rule, key, __VA_ARGS__)

/* The key with the platform before it, such as gpu_advice, if the rule has that; else the key. */
const char *adv_key_for(const struct adv_check *check, const struct adv_rule *rule,
                        const char *key);

/* Words that need nothing but the rule's limits. */
static inline const char *adv_words(const struct adv_check *check, const char *key)
{
    return adv_fill(check->arena, check->rule, adv_key_for(check, check->rule, key), NULL);
}

/* settings.c: the `prepare` of a stage, which makes ca_state() a struct adv_settings. */
bool adv_prepare(struct ca_job *job);
extern const struct ca_option adv_options[];

/* What diagnose's findings of a rule's `cause` mean for its check. */
enum adv_relation {
    ADV_JOINS = -1, /* where both find the same, the finding gets the check's sheet */
    ADV_TRIGGERS,   /* they also trigger the check */
    ADV_DECIDES,    /* they alone do: the check is a view of them, and only writes its sheet */
};

static inline enum adv_relation adv_relation_of(const struct adv_rule *rule)
{
    return (enum adv_relation)adv_choice(ADV_RELATIONS, adv_text(rule, "verdict"));
}

/* results.c */
struct adv_check adv_begin_check(struct ca_job *job, const char *id, int32_t rank);
/* False, having skipped it, if the check is out of scope or switched off. */
bool adv_is_chosen(struct adv_check *check);
void adv_report(struct adv_check *check, const struct adv_result *result);
#define ADV_REPORT(check, ...) adv_report(check, &(struct adv_result){__VA_ARGS__})
/* `key` names words of the check's rule, or else general ones. */
void adv_skip(struct adv_check *check, const char *key);
void adv_end_check(const struct adv_check *check);

/* facts.c */
struct adv_facts adv_gather_facts(struct ca_job *job, const struct ca_rank *rank);
struct adv_names adv_names_of(struct ca_arena *arena, const struct ca_rank *rank,
                              const struct ca_table *table);
#define ADV_KIND(activity_kind) (1U << (activity_kind))
/* The activity of some ADV_KINDs in the steps that have no flaw, or in all if each has one. */
ca_intervals adv_sound_activity(const struct adv_check *check, unsigned kinds);
/* A call into AscendCL, CUDA or HIP, and not one of the layers below. */
bool adv_is_api_call(const struct ca_rank *rank, const struct runtime_call *call);
/* The Python stack of an operator or of the nearest around it, from the user's own frame on. */
const char *adv_user_stack(const struct adv_check *check, const struct framework_op *op);

/* Matches each distinct name of a rank once. */
struct adv_matcher {
    const struct ca_pattern *pattern;
    struct ca_map answers;
};

struct adv_matcher adv_matcher(const struct adv_check *check, const char *key);
bool adv_is_match(struct adv_matcher *matcher, ca_str name);

/* The checks of one rank, in checks/. */
typedef void adv_check_function(struct adv_check *check);
adv_check_function adv_check_environment, adv_check_overall, adv_check_alignment,
    adv_check_contention, adv_check_retransmission, adv_check_packets, adv_check_cube,
    adv_check_attention, adv_check_vector, adv_check_frequency, adv_check_graph_fusion,
    adv_check_block_dim, adv_check_no_bound, adv_check_aicpu, adv_check_dynamic_shape,
    adv_check_sequences, adv_check_gc, adv_check_suspected_gc, adv_check_affinity,
    adv_check_synchronisation, adv_check_compilation, adv_check_named_events;

#endif
