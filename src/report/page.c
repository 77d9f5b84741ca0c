/*
 * --export_type html: one page that needs no network. Words, findings and grids are plain HTML;
 * charts, tables and the view of ranks are JSON, which the scripts in page/ draw.
 */
#include "report/plot.h"
#include "report/quantity.h"
#include "report/report.h"
#include "report/wording.h"

#include <internal/files.h>
#include <internal/json.h>

/* With the explorer's, these keep a page under 10 MB, whatever the size of the job. */
enum {
    FIGURE_BYTES = 3500 << 10,
    TABLE_CELLS = 250000,
    BYTES_A_CELL = 12,
    MOST_ROWS = 5000,
    LONGEST_TEXT = 2000,
    MOST_MARKS = 1 << 17,
    FEWEST_MARKS = 1 << 8,
    MOST_LABELS = 1 << 14,
};

struct page {
    struct ca_arena *arena;
    const struct ca_document *document;
    struct ca_buffer body, links;
    size_t most_marks; /* of one figure */
    size_t findings;   /* so far in this section */
};

static void put_element(struct ca_buffer *out, const char *tag, const char *text)
{
    ca_printf(out, "<%s>", tag);
    ca_put_markup_text(out, text);
    ca_printf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

/* With no < in it, no text can end the element. */
static void put_data(struct ca_buffer *out, const char *json)
{
    ca_put(out, "<script type=\"application/json\">");
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        ca_put_bytes(out, json, (size_t)(bracket - json));
        ca_put(out, "\\u003c");
    }
    ca_put(out, json);
    ca_put(out, "</script>");
}

static void open_section(struct page *page, const char *id, const char *title)
{
    struct ca_buffer anchor = {.arena = page->arena};
    ca_put_markup_text(&anchor, id);
    put_element(&page->links, ca_format(page->arena, "a href=\"#%s\"", ca_buffer_text(&anchor)),
                title);
    ca_printf(&page->body, "<section id=\"%s\">\n", ca_buffer_text(&anchor));
    put_element(&page->body, "h2", title);
    page->findings = 0;
}

/* ---- Blocks ---- */

static void put_quantity(struct ca_buffer *out, const struct ca_quantity *quantity)
{
    ca_put(out, "<div class=\"quantity\">");
    put_element(out, "span", quantity->label);
    put_element(out, "b", ca_value_text(out->arena, quantity));
    put_element(out, "small", ca_with_units_bound(out->arena, quantity->remark));
    ca_put(out, "</div>");
}

static void put_table_link(struct page *page, const char *name)
{
    CA_FOR (listing, &page->document->listings) {
        if (ca_same_text(listing->name, name)) {
            const char *tag = ca_format(page->arena, "a href=\"#table-%td\"",
                                        listing - page->document->listings.items);
            put_element(&page->body, tag, ca_format(page->arena, CA_T("Table: %s"), name));
            return;
        }
    }
}

static void put_finding(struct page *page, const struct ca_finding *finding)
{
    enum { MOST_NAMED = 64 };
    struct ca_buffer *out = &page->body;
    ca_i32_vec ranks = finding->ranks, steps = finding->steps;
    ca_printf(out, "<article class=\"finding\" data-ranks=\"%s\" data-steps=\"%s\">",
              ca_join_ranks(page->arena, ranks.items, CA_MIN(ranks.count, MOST_NAMED), ","),
              ca_join_ranks(page->arena, steps.items, CA_MIN(steps.count, MOST_NAMED), ","));
    put_element(out, "h3", ca_format(page->arena, "%zu. %s", ++page->findings, finding->title));
    put_element(out, "small", ca_tags_text(page->arena, finding));
    ca_put(out, "<dl>");
    ca_finding_parts parts = ca_parts_of(page->arena, finding);
    CA_FOR (part, &parts) {
        put_element(out, "dt", part->label);
        put_element(out, part == parts.items && ca_is_priced(finding) ? "dd class=\"gain\"" : "dd",
                    part->text);
    }
    ca_put(out, "</dl><footer>");
    put_table_link(page, finding->detail);
    ca_put(out, "</footer></article>\n");
}

static void put_grid(struct page *page, const struct ca_grid *grid)
{
    static const char *const tones[] = {
        [CA_NEUTRAL] = "", [CA_BETTER] = " better", [CA_WORSE] = " worse"};
    struct ca_buffer *out = &page->body;
    struct ca_arena *arena = page->arena;
    size_t count = grid->columns.count;
    struct ca_scale *scales = CA_NEW(arena, struct ca_scale, count);
    if (grid->title)
        put_element(out, "h4", grid->title);
    ca_put(out, "<div class=\"scroller\"><table class=\"grid\"><thead><tr>");
    for (size_t i = 0; i < count; i++) {
        scales[i] = ca_column_scale(grid, i);
        put_element(out, ca_is_number_column(grid, i) ? "th class=\"number\"" : "th",
                    ca_column_label(arena, grid, i));
    }
    ca_put(out, "</tr></thead><tbody>");
    for (size_t row = 0; row < ca_shown_rows(grid); row++) {
        ca_put(out, "<tr>");
        for (size_t i = 0; i < count; i++) {
            const struct ca_grid_cell *cell = ca_grid_at(grid, row, i);
            const char *tag = ca_format(
                arena, "td class=\"%s%s%s\"", ca_is_number_column(grid, i) ? "number" : "text",
                tones[cell->tone % CA_COUNT(tones)], cell->depth ? " below" : "");
            const char *text = ca_grid_text(arena, cell, scales[i]);
            if (ca_ends_with(text, "...")) /* a line could break between three dots */
                text = ca_format(arena, "%.*s\u2026", (int)(strlen(text) - 3), text);
            put_element(out, tag, ca_with_units_bound(arena, text));
        }
        ca_put(out, "</tr>");
    }
    ca_put(out, "</tbody></table></div>\n");
    const char *rest = ca_grid_rest(arena, grid);
    if (rest)
        put_element(out, "p class=\"note\"", rest);
}

static void put_figure(struct page *page, const struct ca_block *figure)
{
    if (page->document->explorer && ca_shows_rank_steps(figure->chart))
        return; /* the view of ranks draws it */
    struct ca_arena arena = {0};
    struct ca_plot plot =
        ca_make_plot(&arena, figure, (struct ca_plot_limits){MOST_LABELS, page->most_marks});
    if (plot.marks.count) {
        struct ca_buffer json = {.arena = &arena};
        ca_put_plot(&json, &plot);
        ca_put(&page->body, "<figure>");
        put_element(&page->body, "h3", ca_heading(&arena, plot.title, plot.unit));
        put_data(&page->body, ca_buffer_text(&json));
        ca_put(&page->body, "</figure>\n");
    }
    ca_arena_free(&arena);
}

static void put_block(struct page *page, const struct ca_block *block)
{
    static const char *const tags[] = {
        [CA_PARAGRAPH] = "p", [CA_SUBHEADING] = "h3", [CA_REMARK] = "p class=\"note\""};
    if (ca_is_text_block(block))
        put_element(&page->body, tags[block->kind], block->text);
    else if (block->kind == CA_QUANTITY)
        put_quantity(&page->body, block->quantity);
    else if (block->kind == CA_FINDING)
        put_finding(page, block->finding);
    else if (block->kind == CA_GRID)
        put_grid(page, block->grid);
    else
        put_figure(page, block);
}

/* ---- Sections ---- */

static void put_blocks(struct page *page, const ca_block_list *blocks)
{
    CA_FOR (block, blocks)
        if (ca_is_in_files(block))
            put_block(page, block);
}

static void put_chapter(struct page *page, const struct ca_chapter *chapter)
{
    open_section(page, chapter->mode, chapter->title);
    put_blocks(page, &chapter->blocks);
    if (chapter->tables.count && !chapter->leads) {
        ca_put(&page->body, "<footer>");
        CA_FOR (table, &chapter->tables)
            put_table_link(page, ca_table_name((*table)->table));
        if (chapter->asked_as)
            put_element(&page->body, "small",
                        ca_format(page->arena, CA_T("Made by -m %s"), chapter->asked_as));
        ca_put(&page->body, "</footer>");
    }
    ca_put(&page->body, "</section>\n");
}

static void put_overview(struct page *page)
{
    const struct ca_document *document = page->document;
    if (!document->headlines.count && !document->step.count)
        return;
    open_section(page, "overview",
                 document->step.count ? CA_T("Where does a step go?") : CA_T("At a glance"));
    CA_FOR (quantity, &document->headlines)
        put_quantity(&page->body, *quantity);
    put_blocks(page, &document->step);
    ca_put(&page->body, "</section>\n");
}

/* Starts again with fewer marks in the largest figures, until all fit. */
static void put_sections(struct page *page)
{
    ca_chapter_list chapters = ca_reading_order(page->arena, page->document);
    page->most_marks = MOST_MARKS;
    do {
        page->body.len = page->links.len = 0;
        put_overview(page);
        CA_FOR (chapter, &chapters)
            if ((*chapter)->leads)
                put_chapter(page, *chapter);
        if (page->document->explorer && !page->document->has_one_rank) {
            /* Its data comes later, and does not count against the figures'. */
            open_section(page, "explorer", CA_T("What did each rank do?"));
            ca_put(&page->body, "</section>\n");
        }
        CA_FOR (chapter, &chapters)
            if (!(*chapter)->leads)
                put_chapter(page, *chapter);
        page->most_marks /= 2;
    } while (page->body.len > FIGURE_BYTES && page->most_marks >= FEWEST_MARKS);
}

/* ---- Tables ---- */

static void put_value(struct ca_buffer *out, struct ca_value value)
{
    /* A script's numbers are doubles, which would round an epoch time. */
    if (value.kind == CA_VALUE_INT)
        ca_printf(out, fabs(value.real) < 0x1p53 ? "%lld" : "\"%lld\"", (long long)value.integer);
    else if (value.kind == CA_VALUE_REAL && isfinite(value.real))
        ca_printf(out, fabs(value.real) < 1e7 ? "%.10g" : "%.17g", value.real);
    else
        ca_json_string(out, value.text ? ca_shortened(out->arena, value.text, LONGEST_TEXT) : NULL);
}

static void put_listing(struct ca_buffer *out, const struct ca_listing *listing)
{
    ca_printf(out, "{\"total\": %zu, \"note\": ", listing->total);
    ca_json_string(out, listing->note);
    ca_put(out, ", \"columns\": [");
    CA_FOR (column, &listing->columns) {
        ca_json_next(out);
        ca_printf(out,
                  "{\"numeric\": %d, \"real\": %d, \"share\": %d, \"title\": ", column->is_numeric,
                  column->is_real, column->is_share);
        ca_json_string(out, column->title);
        ca_json_key(out, "doc");
        ca_json_string(out, ca_or(column->doc, ""));
        ca_json_key(out, "subject");
        ca_json_string(out, column->subject);
        ca_put_char(out, '}');
    }
    ca_put(out, "], \"rows\": [");
    for (size_t row = 0; row < listing->rows; row++) {
        ca_put(out, row ? ",[" : "[");
        for (size_t i = 0; i < listing->columns.count; i++) {
            ca_put(out, i ? "," : "");
            put_value(out, ca_listed(listing, row, i));
        }
        ca_put_char(out, ']');
    }
    ca_put(out, "]}");
}

/* A table of long texts gets fewer rows. */
static void put_table(struct page *page, const struct ca_listing *listing, size_t cells)
{
    struct ca_buffer *out = &page->body;
    ca_printf(out, "<details id=\"table-%td\"><summary>", listing - page->document->listings.items);
    put_element(out, "b", listing->name);
    put_element(out, "span", listing->doc);
    put_element(
        out, "small",
        ca_format(page->arena, CA_T("%zu row%s"), listing->total, ca_plural(listing->total)));
    ca_put(out, "</summary>");
    for (size_t most = CA_MIN(cells / CA_MAX(listing->columns.count, 1), MOST_ROWS);;) {
        struct ca_arena arena = {0};
        struct ca_buffer json = {.arena = &arena};
        struct ca_listing listed = ca_list_rows(&arena, listing, most, page->document->database);
        put_listing(&json, &listed);
        bool is_done = json.len <= cells * BYTES_A_CELL || most < 2 || !listing->store;
        if (is_done)
            put_data(out, ca_buffer_text(&json));
        ca_arena_free(&arena);
        if (is_done)
            break;
        most = CA_MIN(most, listing->total) / 2;
    }
    ca_put(out, "</details>\n");
}

static void put_tables(struct page *page)
{
    const struct ca_document *document = page->document;
    if (!document->listings.count)
        return;
    open_section(page, "tables", CA_T("Tables"));
    size_t cells = ca_fair_share(document->listings.items, document->listings.count, TABLE_CELLS);
    CA_FOR (listing, &document->listings)
        put_table(page, listing, cells);
    ca_put(&page->body, "</section>\n");
}

/* ---- The page ---- */

/* What the scripts say. Each {} takes the next value. */
static void put_script_words(struct ca_buffer *out)
{
    static const char *const words[] = {
        CA_WORDS("Filter"),
        CA_WORDS("Previous page"),
        CA_WORDS("Next page"),
        CA_WORDS("No rows match."),
        CA_WORDS("{} to {} of {}."),
        CA_WORDS("Drag to zoom; double-click to go back."),
        CA_WORDS("{}, from {}"),
        CA_WORDS("Rank {}"),
        CA_WORDS("Stage {}"),
        CA_WORDS("Step {}"),
        CA_WORDS("Whole capture"),
        CA_WORDS("{} ranks"),
        CA_WORDS("Show {} more"),
        CA_WORDS("Go to rank"),
        CA_WORDS("Each rank's mean step. Click a rank, here or in any chart or table, for its "
                 "budget and the timeline of a step."),
        CA_WORDS("By stage and host; a group shows its busiest rank"),
        CA_WORDS("Close"),
        CA_WORDS("Its mean step"),
        CA_WORDS("Median of its peers"),
        CA_WORDS("Total"),
        CA_WORDS("Time (ms)"),
        CA_WORDS("Show the timeline"),
        CA_WORDS("This rank, the rest of its pipeline and some peers. Click a lane to go to it."),
        CA_WORDS("This rank has only step summaries, so it has no timeline."),
        CA_WORDS("The page does not hold this step of this rank. Run again with --rank_list and "
                 "--step_id for it."),
    };
    struct ca_buffer json = {.arena = out->arena};
    ca_put_char(&json, '{');
    for (size_t i = 0; i < CA_COUNT(words); i++) {
        ca_json_key(&json, words[i]);
        ca_json_string(&json, ca_translate(words[i]));
    }
    ca_put_char(&json, '}');
    ca_put(out, "<div id=\"words\">");
    put_data(out, ca_buffer_text(&json));
    ca_put(out, "</div>\n");
}

static void put_opening(struct ca_buffer *out, const struct ca_document *document)
{
    ca_printf(out,
              "<!DOCTYPE html>\n<html lang=\"%s\">\n<head>\n<meta charset=\"utf-8\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
              "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
              ca_same_text(ca_language(), "cn") ? "zh-CN" : "en");
    put_element(out, "title", document->title);
    ca_printf(out, "<style>\n%s</style>\n</head>\n<body>\n<header>\n",
              ca_resource("src/report/page/page.css").ptr);
    put_element(out, "h1", document->title);
    ca_put(out, "<dl>");
    CA_FOR (fact, &document->facts) {
        put_element(out, "dt", fact->label);
        put_element(out, "dd", fact->text);
    }
    ca_put(out, "</dl></header>\n");
}

static void put_closing(struct ca_buffer *out, const struct ca_document *document)
{
    static const char *const scripts[] = {"common", "shapes", "chart", "table", "explorer"};
    ca_put(out, "</main>\n");
    put_script_words(out);
    ca_put(out, "<div id=\"ranks\">");
    put_data(out, ca_or(document->explorer, "null"));
    ca_put(out, "</div>\n");
    for (size_t i = 0; i < CA_COUNT(scripts); i++)
        ca_printf(out, "<script>\n%s</script>\n",
                  ca_resource(ca_format(out->arena, "src/report/page/%s.js", scripts[i])).ptr);
    ca_put(out, "</body>\n</html>\n");
}

bool ca_render_page(const struct ca_document *document, struct ca_output *output,
                    struct ca_error *err)
{
    struct ca_output_file file;
    if (!ca_output_create(output, document->page_name, &file, err))
        return false;
    struct ca_arena arena = {0};
    struct page page = {&arena, document, {.arena = &arena}, {.arena = &arena}};
    put_sections(&page);
    put_tables(&page);
    put_closing(&page.body, document);

    struct ca_buffer head = {.arena = &arena};
    put_opening(&head, document);
    ca_printf(&head, "<nav>\n%s</nav>\n<main>\n", ca_buffer_text(&page.links));
    put_element(&head, "noscript", CA_T("The charts and tables need JavaScript."));
    ca_output_append(&file, head.data, head.len);
    ca_output_append(&file, page.body.data, page.body.len);
    ca_arena_free(&arena);
    return ca_output_finish(&file, err);
}
