/*
 * A whole report, and its renderers: one for each form. All show the same things in this order:
 * which job it is, the headline figures, where a step goes, the verdict, the other analyses, and
 * an index of the tables.
 */
#ifndef CA_REPORT_REPORT_H
#define CA_REPORT_REPORT_H

#include "export/output.h"
#include "report/document.h"
#include "report/listing.h"

/* What one recipe has to say. */
struct ca_chapter {
    const char *mode, *title;
    ca_block_list blocks;
    CA_VEC(const struct ca_store *) tables;
    bool leads;           /* it is a verdict */
    const char *asked_as; /* the mode that a user can name to get it; NULL if there is none */
};

struct ca_fact {
    const char *label, *text;
};

struct ca_document {
    const char *title;
    const char *page_name, *workbook_name;
    const char *database; /* the file that has every row; NULL if none is written */
    ca_str_vec opening;   /* what was read, for the terminal */
    CA_VEC(struct ca_fact) facts;
    CA_VEC(const struct ca_quantity *) headlines;
    ca_block_list step;                 /* where a step goes; none without the model */
    CA_VEC(struct ca_chapter) chapters; /* the leading ones first */
    CA_VEC(struct ca_listing) listings;
    const char *explorer;  /* JSON for the page's view of ranks and steps, or NULL */
    struct ca_book **book; /* where the open workbook is, if a recipe has laid out sheets in it */
    bool has_one_rank;     /* so a chart of the ranks would only repeat the mean step */
};

/* Stages the page, the workbook and the notebooks, as far as they are among `forms`. */
CA_MUST_USE bool ca_render(const struct ca_document *document, unsigned forms,
                           struct ca_output *output, struct ca_error *err);
/* Prints it, and the files that were written. */
void ca_print_document(const struct ca_document *document, const struct ca_output *output);

CA_MUST_USE bool ca_render_page(const struct ca_document *document, struct ca_output *output,
                                struct ca_error *err);
CA_MUST_USE bool ca_render_workbook(const struct ca_document *document, struct ca_output *output,
                                    struct ca_error *err);
CA_MUST_USE bool ca_render_notebooks(const struct ca_document *document, struct ca_output *output,
                                     struct ca_error *err);
/* A workbook whose first sheet is kept for the summary. */
struct ca_book *ca_open_workbook(struct ca_output *output, const char *name);

/* The chapters that have something to show in a file: verdicts, then those with a headline chart.
 */
typedef CA_VEC(const struct ca_chapter *) ca_chapter_list;
ca_chapter_list ca_reading_order(struct ca_arena *arena, const struct ca_document *document);
/* Whether the page and the workbook show a block in its chapter. A headline figure has moved up. */
bool ca_is_in_files(const struct ca_block *block);

#endif
