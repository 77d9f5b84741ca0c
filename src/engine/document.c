/* Gathers what the recipes said into the document that the renderers take. */
#include "engine/engine.h"
#include "report/overview.h"
#include "report/plot.h"

/* For reading the tables of a recipe that is done; NULL if it is not. */
static struct ca_job *job_on(struct ca_engine *engine, const struct ca_recipe *recipe,
                             enum ca_side side)
{
    CA_FOR (each, &engine->instances) {
        struct ca_instance *instance = *each;
        if (instance->recipe == recipe && instance->side == side && instance->progress == CA_DONE)
            return ca_copy(&engine->arena,
                           &(struct ca_job){engine, instance, engine->workers, .is_alone = true},
                           sizeof(struct ca_job));
    }
    return NULL;
}

static struct ca_job *job_of(struct ca_engine *engine, const struct ca_recipe *recipe)
{
    return job_on(engine, recipe, CA_CURRENT);
}

static const char *last_name_in(struct ca_arena *arena, const char *path)
{
    struct ca_text last = ca_text_of(path);
    for (struct ca_text rest = last, name; ca_split(&rest, '/', &name);)
        last = name.len ? name : last;
    return ca_text_copy(arena, last);
}

static const char *title_of(struct ca_engine *engine)
{
    const struct ca_request *request = engine->request;
    struct ca_arena *arena = &engine->arena;
    const char *kind = ca_translate(ca_or(request->title, CA_WORDS("Cluster analysis")));
    const char *job = last_name_in(arena, request->input.path);
    if (request->baseline.path)
        job = ca_format(arena, CA_T("%s against %s"), job,
                        last_name_in(arena, request->baseline.path));
    return ca_keep_words(arena, ca_format(arena, "%s%s%s", kind, CA_T(": "), job));
}

static void add_fact(struct ca_engine *engine, struct ca_document *document, const char *label,
                     const char *text)
{
    CA_PUSH(&engine->arena, &document->facts,
            (struct ca_fact){label, ca_keep_words(&engine->arena, text)});
}

static void describe_inputs(struct ca_engine *engine, struct ca_document *document)
{
    struct ca_arena *arena = &engine->arena;
    struct ca_input *input = &engine->inputs[CA_CURRENT], *baseline = &engine->inputs[CA_BASELINE];
    const char *path = engine->request->input.path;
    if (!ca_same_text(path, last_name_in(arena, path))) /* or the title says it all */
        add_fact(engine, document, CA_T("Input"), path);
    if (input->was_read) {
        const char *text = ca_input_describe(input);
        CA_PUSH(arena, &document->opening, ca_format(arena, CA_T("Read %s"), text));
        add_fact(engine, document, CA_T("Covers"), text);
    }
    const char *numbering = ca_input_numbering(input);
    if (numbering) {
        const char *text = ca_format(arena, CA_T("In its one file, %s"), numbering);
        CA_PUSH(arena, &document->opening, text);
        add_fact(engine, document, CA_T("Ranks"), text);
    }
    struct ca_job *facts = job_of(engine, &ca_job_facts_recipe);
    if (facts)
        ca_add_job_facts(facts, document);
    if (baseline->was_read) {
        const char *text = ca_input_describe(baseline);
        CA_PUSH(arena, &document->opening, ca_format(arena, CA_T("Baseline: %s"), text));
        add_fact(engine, document, CA_T("Baseline"),
                 ca_format(arena, "%s%s%s", baseline->selection->path, CA_T(": "), text));
    }
}

/* Names the ranks that have only summaries; NULL if there are none, or the model has not looked. */
static const char *missing_timelines(struct ca_engine *engine, enum ca_side side)
{
    struct ca_job *model = job_on(engine, &ca_model_recipe, side);
    if (!model)
        return NULL;
    ca_i32_vec ranks = {0};
    CA_EACH (rank_place, place, model)
        if (place->basis == CA_SUMMARIES)
            CA_PUSH(&engine->arena, &ranks, place->rank);
    return ranks.count ? ca_format(&engine->arena, CA_T("the timeline of %s (summaries only)"),
                                   ca_name_ranks(&engine->arena, ranks.items, ranks.count))
                       : NULL;
}

static void describe_gaps(struct ca_engine *engine, struct ca_document *document)
{
    struct ca_arena *arena = &engine->arena;
    struct ca_buffer text = {.arena = arena};
    size_t count = engine->issues.all.count, absent = 0;
    CA_FOR (issue, &engine->issues.all)
        if (ca_same_text(issue->kind, "missing_ranks") &&
            ca_same_text(issue->path, engine->inputs[CA_CURRENT].info.path))
            absent = (size_t)issue->count;
    if (absent)
        ca_printf(&text, CA_T("%zu of the job's ranks"), absent);
    const char *own = missing_timelines(engine, CA_CURRENT);
    const char *base = missing_timelines(engine, CA_BASELINE);
    if (own)
        ca_put_item(&text, CA_T("; "), own);
    if (base)
        ca_put_item(&text, CA_T("; "),
                    ca_same_text(own, base) ? CA_T("likewise in the baseline")
                                            : ca_format(arena, CA_T("in the baseline, %s"), base));
    const char *idle_modes = ca_modes_without_data(engine);
    if (idle_modes)
        ca_put_item(&text, CA_T("; "), ca_format(arena, CA_T("the data for %s"), idle_modes));
    if (text.len)
        add_fact(engine, document, CA_T("Missing"), ca_buffer_text(&text));
    if (!count)
        return;
    CA_PUSH(
        arena, &document->opening,
        ca_format(arena,
                  CA_T("%zu issue%s with the input: see the warnings, or the table InputIssues"),
                  count, ca_plural(count)));
    add_fact(engine, document, CA_T("Warnings"),
             ca_format(arena, CA_T("%zu, in the table InputIssues"), count));
}

/* Several modes draw the ranks' steps, or the links. A title that comes twice means the same chart.
 */
static bool was_drawn(const struct ca_document *document, const struct ca_chart *chart)
{
    CA_FOR (chapter, &document->chapters)
        CA_FOR (earlier, &chapter->blocks)
            if (earlier->kind == CA_FIGURE && earlier->chart->kind == chart->kind &&
                ca_same_text(earlier->chart->title, chart->title))
                return true;
    return false;
}

static void add_figure(struct ca_engine *engine, const struct ca_document *document,
                       struct ca_chapter *chapter, struct ca_block figure)
{
    figure.data = ca_finished_table(engine, figure.chart->table);
    bool is_lone_column = document->has_one_rank && ca_shows_rank_steps(figure.chart);
    if (!is_lone_column && !ca_is_blank_figure(&figure) && !was_drawn(document, figure.chart))
        CA_PUSH(&engine->arena, &chapter->blocks, figure);
}

static bool says_the_same(const struct ca_block *a, const struct ca_block *b)
{
    if (a->kind == CA_QUANTITY)
        return a->quantity->is_headline && ca_same_text(a->quantity->id, b->quantity->id) &&
               fabs(a->quantity->value - b->quantity->value) <= fabs(a->quantity->value) / 1000;
    return (a->kind == CA_PARAGRAPH || a->kind == CA_REMARK) && ca_same_text(a->text, b->text);
}

/* Several modes may open with the same figure or sentence, or close with the same caveat. */
static bool was_said(const struct ca_document *document, const struct ca_block *block)
{
    CA_FOR (chapter, &document->chapters)
        CA_FOR (earlier, &chapter->blocks)
            if (earlier->kind == block->kind && earlier->audience == block->audience &&
                says_the_same(earlier, block))
                return true;
    return false;
}

static const char *mode_that_runs(const struct ca_engine *engine, const struct ca_recipe *recipe)
{
    if (!recipe->hidden)
        return recipe->name;
    CA_FOR (asked, &engine->request->recipes)
        for (const struct ca_recipe *const *part = (*asked)->includes; part && *part; part++)
            if (*part == recipe && !(*asked)->hidden)
                return (*asked)->name;
    return NULL;
}

static struct ca_chapter chapter_of(struct ca_engine *engine, const struct ca_document *document,
                                    const struct ca_instance *instance)
{
    const struct ca_recipe *recipe = instance->recipe;
    struct ca_chapter chapter = {
        recipe->name, ca_translate(ca_or(recipe->question, recipe->summary)),
        .leads = recipe->leads, .asked_as = mode_that_runs(engine, recipe)};
    CA_FOR (block, &instance->blocks) {
        if (block->kind == CA_FIGURE)
            add_figure(engine, document, &chapter, *block);
        else if (block->kind == CA_GRID)
            CA_PUSH(&engine->arena, &chapter.blocks,
                    (struct ca_block){CA_GRID, .grid = ca_without_empty_columns(block->grid),
                                      .audience = block->audience});
        else if (!was_said(document, block))
            CA_PUSH(&engine->arena, &chapter.blocks, *block);
    }
    for (const struct ca_chart *chart = recipe->charts; chart && chart->table; chart++)
        add_figure(engine, document, &chapter, (struct ca_block){CA_FIGURE, .chart = chart});
    return chapter;
}

static void add_chapters(struct ca_engine *engine, struct ca_document *document,
                         const struct ca_report *report)
{
    struct ca_arena *arena = &engine->arena;
    CA_FOR (section, &report->sections) {
        const struct ca_instance *instance = job_of(engine, section->recipe)->instance;
        struct ca_chapter chapter = chapter_of(engine, document, instance);
        CA_FOR (listing, &instance->listings)
            CA_PUSH(arena, &document->listings, *listing);
        CA_FOR (table, &section->tables) {
            CA_PUSH(arena, &chapter.tables, *table);
            if ((*table)->count)
                CA_PUSH(arena, &document->listings, ca_listing_of_store(arena, *table));
        }
        CA_PUSH(arena, &document->chapters, chapter);
    }
    if (report->issues->count)
        CA_PUSH(arena, &document->listings, ca_listing_of_store(arena, report->issues));
}

/* Also those of a recipe that only serves another, as the one that finds the MFU may. */
static void add_headlines(struct ca_engine *engine, struct ca_document *document)
{
    CA_FOR (instance, &engine->instances) {
        if ((*instance)->side != CA_CURRENT || (*instance)->progress != CA_DONE)
            continue;
        CA_FOR (block, &(*instance)->blocks)
            if (block->kind == CA_QUANTITY && block->quantity->is_headline)
                ca_add_headline(&engine->arena, document, block->quantity);
    }
}

struct ca_document ca_build_document(struct ca_engine *engine, const struct ca_report *report)
{
    struct ca_arena *arena = &engine->arena;
    unsigned forms = engine->request->forms;
    struct ca_document document = {
        title_of(engine),
        .page_name = ca_format(arena, "%s.html", engine->file_stem),
        .workbook_name = ca_workbook_name(engine),
        .database = forms & CA_DB ? report->database : NULL,
        .book = &engine->book,
        .has_one_rank = engine->inputs[CA_CURRENT].info.rank_count == 1,
    };
    describe_inputs(engine, &document);
    describe_gaps(engine, &document);
    add_chapters(engine, &document, report);
    struct ca_job *model = job_of(engine, &ca_model_recipe);
    if (model && forms & (CA_HTML | CA_XLSX) && !ca_compares_runs(engine))
        ca_add_step_overview(model, &document,
                             &ca_local_table(engine, &step_bar_table, CA_CURRENT)->store);
    add_headlines(engine, &document);
    struct ca_job *explorer = job_of(engine, &ca_explorer_recipe);
    if (explorer)
        document.explorer = ca_explorer_json(explorer, &document);
    ca_arena_reset(&engine->workers->scratch);
    return document;
}
