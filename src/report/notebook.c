/*
 * --export_type notebook: beside the CSV files of each directory, stats.ipynb, the module that it
 * draws with, and stats.json with the summaries and charts. No text of the input is in its code.
 */
#include "export/export.h"
#include "report/plot.h"
#include "report/report.h"
#include "report/terminal.h"
#include "report/wording.h"

#include <internal/files.h>
#include <internal/json.h>

enum { WIDTH = 110 };
static const struct ca_plot_limits limits = {.labels = 256, .marks = 20000};

struct notebook {
    const char *directory; /* "" or "ComputeOpSum/" */
    struct ca_buffer cells, sections;
    size_t cell_count;
    ca_str_vec modes; /* that it shows */
};

typedef CA_VEC(struct notebook *) notebook_list;

static void add_cell(struct notebook *notebook, bool is_code, const char *source)
{
    struct ca_buffer *out = &notebook->cells;
    ca_printf(out, "%s  {\"id\": \"cell-%zu\", \"metadata\": {}, \"cell_type\": %s, \"source\": ",
              out->len ? ",\n" : "", notebook->cell_count++,
              is_code ? "\"code\", \"execution_count\": null, \"outputs\": []" : "\"markdown\"");
    ca_json_string(out, source);
    ca_put_char(out, '}');
}

/* A JSON string is a Python string too. */
static const char *literal(struct ca_arena *arena, const char *text)
{
    struct ca_buffer out = {.arena = arena};
    ca_json_string(&out, text);
    return ca_buffer_text(&out);
}

static const char *directory_of(struct ca_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? ca_format(arena, "%.*s/", (int)(slash - path), path) : "";
}

static const char *written_csv(struct ca_arena *arena, const struct ca_store *store)
{
    return ca_is_written(store) ? ca_csv_name(arena, store->table) : NULL;
}

static struct notebook *notebook_in(struct ca_arena *arena, notebook_list *notebooks,
                                    const char *directory)
{
    CA_FOR (known, notebooks)
        if (ca_same_text((*known)->directory, directory))
            return *known;
    struct notebook *notebook = CA_NEW(arena, struct notebook, 1);
    *notebook = (struct notebook){directory, {.arena = arena}, {.arena = arena}};
    add_cell(notebook, true, "import cluster_display as show");
    CA_PUSH(arena, notebooks, notebook);
    return notebook;
}

static void add_summary(struct notebook *notebook, const struct ca_chapter *chapter)
{
    struct ca_buffer *out = &notebook->sections;
    struct ca_arena *arena = out->arena;
    add_cell(notebook, false,
             ca_format(arena, "# %s\n\n`-m %s`", chapter->title,
                       ca_or(chapter->asked_as, chapter->mode)));
    add_cell(notebook, true, ca_format(arena, "show.summary(%s)", literal(arena, chapter->mode)));
    ca_json_key(out, chapter->mode);
    ca_put(out, "{\"lines\": [");
    ca_str_vec lines = ca_text_lines(arena, &chapter->blocks, WIDTH);
    CA_FOR (line, &lines) {
        ca_json_next(out);
        ca_json_string(out, *line);
    }
    ca_put(out, "], \"plots\": [");
    CA_FOR (figure, &chapter->blocks) {
        if (figure->kind != CA_FIGURE)
            continue;
        struct ca_arena scratch = {0};
        struct ca_plot plot = ca_make_plot(&scratch, figure, limits);
        if (plot.marks.count) {
            ca_json_next(out);
            ca_put_plot(out, &plot);
        }
        ca_arena_free(&scratch);
    }
    ca_put(out, "]}");
}

static void add_table(struct notebook *notebook, const struct ca_store *store, const char *file)
{
    struct ca_arena *arena = notebook->cells.arena;
    const struct ca_table *table = store->table;
    bool has_quartiles = false, has_ranks = false;
    for (size_t i = 0; store->count && i < table->column_count; i++) {
        const struct ca_column *column = &table->columns[i];
        has_quartiles |= ca_column_in_text(column) && ca_contains(ca_column_header(column), "Q1");
        has_ranks |= ca_column_in_text(column) &&
                     ca_is_among(ca_column_header(column), "rank|rank_id|rankId");
    }
    add_cell(
        notebook, false,
        ca_format(arena, "## %s\n\n%s", ca_table_name(table), ca_translate(ca_or(table->doc, ""))));
    add_cell(notebook, true,
             ca_format(arena, "table = show.load(%s)\n%s%stable.head(20)", literal(arena, file),
                       has_quartiles ? "show.box_plots(table, top=15)\n" : "",
                       has_ranks ? "show.per_rank(table)\n" : ""));
}

/* Each table goes into the notebook beside its file, and the summary before the first of them. */
static void add_chapter(struct ca_arena *arena, notebook_list *notebooks,
                        const struct ca_chapter *chapter)
{
    bool has_summary = false;
    CA_FOR (store, &chapter->tables) {
        const char *path = written_csv(arena, *store);
        if (!path)
            continue;
        struct notebook *notebook = notebook_in(arena, notebooks, directory_of(arena, path));
        CA_PUSH(arena, &notebook->modes, chapter->mode);
        if (!has_summary)
            add_summary(notebook, chapter);
        has_summary = true;
        add_table(notebook, *store, path + strlen(notebook->directory));
    }
    if (!has_summary && chapter->blocks.count) {
        struct notebook *notebook = notebook_in(arena, notebooks, "");
        CA_PUSH(arena, &notebook->modes, chapter->mode);
        add_summary(notebook, chapter);
    }
}

static bool write_notebook(struct notebook *notebook, struct ca_output *output,
                           struct ca_error *err)
{
    struct ca_arena *arena = notebook->cells.arena;
    const struct {
        const char *name, *text;
    } files[] = {
        {"stats.ipynb",
         ca_format(arena,
                   "{\n \"cells\": [\n%s\n ],\n \"metadata\": {\"kernelspec\": {\"name\": "
                   "\"python3\", \"display_name\": \"Python 3\", \"language\": \"python\"}},\n"
                   " \"nbformat\": 4,\n \"nbformat_minor\": 5\n}\n",
                   ca_buffer_text(&notebook->cells))},
        {"stats.json", ca_format(arena, "{%s}\n", ca_buffer_text(&notebook->sections))},
        {"cluster_display.py", ca_resource("src/report/notebook/cluster_display.py").ptr},
    };
    for (size_t i = 0; i < CA_COUNT(files); i++) {
        const char *name = ca_format(arena, "%s%s", notebook->directory, files[i].name);
        CA_FOR (mode, &notebook->modes)
            if (mode == notebook->modes.items || *mode != mode[-1])
                ca_output_attribute(output, name, *mode);
        if (!ca_output_write(output, name, ca_text_of(files[i].text), err))
            return false;
    }
    return true;
}

bool ca_render_notebooks(const struct ca_document *document, struct ca_output *output,
                         struct ca_error *err)
{
    struct ca_arena arena = {0};
    notebook_list notebooks = {0};
    CA_FOR (chapter, &document->chapters)
        add_chapter(&arena, &notebooks, chapter);
    bool ok = true;
    CA_FOR (notebook, &notebooks)
        ok = ok && write_notebook(*notebook, output, err);
    ca_arena_free(&arena);
    return ok;
}
