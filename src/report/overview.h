/*
 * What opens a page and a workbook whatever the modes: which job it is, where its step goes, and
 * the data behind a click on a rank or a step. The engine adds these recipes to a run by itself,
 * and calls the functions once all recipes are done.
 */
#ifndef CA_REPORT_OVERVIEW_H
#define CA_REPORT_OVERVIEW_H

#include "report/report.h"

#include <clusteran/model.h>

/* job_facts.c: reads next to nothing of its own. */
extern const struct ca_recipe ca_job_facts_recipe;
void ca_add_job_facts(struct ca_job *job, struct ca_document *document);

/* A step as every bar of it is split. Idle time that the host caused is named for its cause. */
#define CA_STEP_BAR_COLUMNS(COL)                                                                   \
    COL(str, ranks, "Whose mean step it is", .header = "")                                         \
    COL(f64, compute, "In ms, like the rest", .header = CA_WORDS("compute"))                       \
    COL(f64, transfer, "As in step_budget", .header = CA_WORDS("transfer"))                        \
    COL(f64, wait, "As in step_budget", .header = CA_WORDS("wait"))                                \
    COL(f64, communication, "Where it is not split", .header = CA_WORDS("communication"))          \
    COL(f64, copy, "As in step_budget", .header = CA_WORDS("copy"))                                \
    COL(f64, dataloader, "As in step_budget", .header = CA_WORDS("idle: data loader"))             \
    COL(f64, gc, "As in step_budget", .header = CA_WORDS("idle: garbage collection"))              \
    COL(f64, host, "Allocating, launching, in other work", .header = CA_WORDS("idle: host"))       \
    COL(f64, idle, "Behind queued work, or unexplained", .header = CA_WORDS("idle: other"))        \
    COL(f64, unknown, "As in step_budget", .header = CA_WORDS("unknown"))
CA_DECLARE_TABLE(step_bar, CA_STEP_BAR_COLUMNS);

/* step_bars.c. `job` is that of the model, and `bars` an empty store of step_bar. */
struct step_bar ca_step_bar_of(const struct step_budget *budget);
void ca_add_step_overview(struct ca_job *job, struct ca_document *document, struct ca_store *bars);
/* Unless the document has one with that id. */
void ca_add_headline(struct ca_arena *arena, struct ca_document *document,
                     const struct ca_quantity *quantity);

/* explorer.c */
extern const struct ca_recipe ca_explorer_recipe;
/* NULL if the job has no steps. */
const char *ca_explorer_json(struct ca_job *job, const struct ca_document *document);

#endif
