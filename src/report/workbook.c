/*
 * --export_type xlsx. The first sheet answers: which job, where its step goes, the verdict, and an
 * index. Beside a verdict, its charts and the other analyses have a second sheet. Tables follow,
 * then a glossary of their columns, the numbers behind the charts, heat maps and timelines.
 */
#include "base/hash.h"
#include "report/plot.h"
#include "report/sheet.h"

#include <strings.h>

/* A cell takes 100 bytes and 2 us, so these bound a workbook's memory and time for any job. */
enum { TABLE_CELLS = 150000, MOST_WHOLE_ROWS = 5000, TOP_ROWS = 500 };

struct ca_book *ca_open_workbook(struct ca_output *output, const char *name)
{
    struct ca_book *book = ca_book_open(output, name);
    ca_prepare_sheet(ca_add_summary(book));
    return book;
}

static void write_title(struct ca_pen *pen, const char *title)
{
    if (pen->row)
        ca_write_gap(pen, 12);
    struct ca_style style = {.bold = true, .font_size = 13, .color = 0xFFFFFF, .fill = 0x22364F};
    ca_write_paragraph(pen, title, style);
    /* LibreOffice prints only up to the last column that has a cell of its own. */
    ca_sheet_line(pen->sheet, pen->row - 1, CA_SHEET_COLUMNS - 1, NULL, style);
    pen->findings = 0;
}

static void write_opening(struct ca_pen *pen, const struct ca_document *document)
{
    ca_write_paragraph(pen, document->title, CA_STYLE(.bold = true, .font_size = 16));
    CA_FOR (fact, &document->facts) {
        ca_write_span(pen, 0, 1, fact->label, CA_STYLE(.color = 0x5C6B7A));
        ca_write_span(pen, 1, CA_SHEET_COLUMNS - 1, fact->text, CA_PLAIN);
        pen->row++;
    }
    if (document->headlines.count || document->step.count)
        write_title(pen,
                    document->step.count ? CA_T("Where does a step go?") : CA_T("At a glance"));
    ca_write_quantities(pen, document->headlines.items, document->headlines.count);
    CA_FOR (block, &document->step)
        ca_write_block(pen, block);
}

/* Whether a block of a verdict leaves the first sheet to the findings. A mere link stays. */
static bool is_evidence(const struct ca_chapter *chapter, const struct ca_block *block)
{
    return chapter->leads && block->kind == CA_FIGURE && !block->chart->is_headline &&
           !ca_is_painted(block->chart->kind);
}

static bool has_evidence(const struct ca_chapter *chapter)
{
    CA_FOR (block, &chapter->blocks)
        if (is_evidence(chapter, block))
            return true;
    return false;
}

static void write_chapter(struct ca_pen *pen, const struct ca_chapter *chapter, bool evidence)
{
    write_title(pen, evidence ? CA_T("What is the evidence?") : chapter->title);
    CA_FOR (block, &chapter->blocks)
        if (ca_is_in_files(block) && is_evidence(chapter, block) == evidence)
            ca_write_block(pen, block);
}

/* Returns the sheet, or NULL if the first has room for everything. */
static struct ca_sheet *add_second_sheet(struct ca_book *book, const ca_chapter_list *chapters)
{
    if (!chapters->count || !chapters->items[0]->leads ||
        (chapters->count == 1 && !has_evidence(chapters->items[0])))
        return NULL;
    struct ca_sheet *sheet = ca_add_sheet(book, CA_T("Analyses"));
    ca_prepare_sheet(sheet);
    return sheet;
}

static void write_chapters(struct ca_pen *first, struct ca_pen *second,
                           const ca_chapter_list *chapters)
{
    CA_FOR (chapter, chapters)
        if ((*chapter)->leads || !second->sheet)
            write_chapter(first, *chapter, false);
    if (!second->sheet)
        return;
    write_title(first, CA_T("What else does this workbook answer?"));
    CA_FOR (each, chapters) {
        const struct ca_chapter *chapter = *each;
        if (chapter->leads && !has_evidence(chapter))
            continue;
        ca_write_link(first, chapter->leads ? CA_T("What is the evidence?") : chapter->title,
                      second->sheet, second->row);
        write_chapter(second, chapter, chapter->leads);
    }
}

static size_t rows_to_show(const struct ca_listing *listing, size_t cells)
{
    size_t room = cells / CA_MAX(listing->columns.count, 1);
    return listing->total <= CA_MIN(room, MOST_WHOLE_ROWS) ? listing->total
                                                           : CA_MIN(room, TOP_ROWS);
}

static void write_entry(struct ca_pen *pen, const struct ca_listing *listing,
                        const struct ca_sheet *sheet)
{
    enum { NAME_SPAN = 3, ROWS_SPAN = 2, DOC_SPAN = CA_SHEET_COLUMNS - NAME_SPAN - ROWS_SPAN };
    const char *rows =
        listing->cells && listing->rows < listing->total
            ? ca_format(pen->arena, CA_T("%zu of %zu rows"), listing->rows, listing->total)
            : ca_format(pen->arena, CA_T("%zu row%s"), listing->total, ca_plural(listing->total));
    ca_link_cell(pen->sheet, pen->row, 0, sheet, 0);
    ca_write_span(pen, 0, NAME_SPAN, listing->name, CA_LINK);
    ca_write_span(pen, NAME_SPAN, DOC_SPAN, listing->doc, CA_PLAIN);
    ca_write_span(pen, NAME_SPAN + DOC_SPAN, ROWS_SPAN, rows,
                  CA_STYLE(.color = 0x5C6B7A, .indent = 1));
    pen->row++;
}

/* ---- The glossary ---- */

struct glossary {
    struct ca_sheet *sheet;        /* NULL if no table explains its columns */
    CA_VEC(struct ca_value) cells; /* table, column, unit and meaning, row after row */
    struct ca_map explained;       /* by the column's title and meaning */
};

static struct ca_sheet *add_glossary(struct ca_book *book, const struct ca_document *document)
{
    CA_FOR (listing, &document->listings)
        if (listing->store && ca_find_sheet(book, listing->name))
            return ca_add_sheet(book, CA_T("Columns"));
    return NULL;
}

static uint64_t hash_of(const char *text)
{
    return ca_hash_bytes(text, strlen(text));
}

/* A column that an earlier table has, or whose name says it all, gets no entry. */
static void explain_columns(struct glossary *glossary, const struct ca_listing *listing)
{
    const char *table = listing->name;
    CA_FOR (column, &listing->columns) {
        if (!column->doc || strcasecmp(column->doc, column->title) == 0)
            continue;
        ca_map_put(&glossary->explained, CA_KEY(hash_of(column->title), hash_of(column->doc)));
        const char *const texts[] = {table,
                                     ca_copy_string(glossary->explained.arena, column->title),
                                     column->is_share ? "%" : column->unit, column->doc};
        for (size_t i = 0; glossary->explained.added && i < CA_COUNT(texts); i++)
            CA_PUSH(glossary->explained.arena, &glossary->cells,
                    (struct ca_value){CA_VALUE_TEXT, .text = texts[i]});
        table = glossary->explained.added ? NULL : table;
    }
}

static void write_glossary(struct ca_pen *pen, const struct glossary *glossary)
{
    const char *const titles[] = {CA_T("Table"), CA_T("Column"), CA_T("Unit"), CA_T("Meaning")};
    struct ca_listing listing = {
        CA_T("Columns"), CA_T("What the columns of these tables mean"),
        CA_T("A column that several tables share is explained once, under the first. An empty "
             "column may be left out of its sheet; the database has them all. A row shows the "
             "start of a long signature; select the cell for the rest."),
        .cells = glossary->cells.items, .is_loose = true};
    listing.total = listing.rows = glossary->cells.count / CA_COUNT(titles);
    for (size_t i = 0; i < CA_COUNT(titles); i++)
        CA_PUSH(pen->arena, &listing.columns, (struct ca_listed_column){titles[i]});
    ca_write_listing(glossary->sheet, &listing);
    write_entry(pen, &listing, glossary->sheet);
}

/* ---- Tables ---- */

/* `sheets` has each listing's, or NULL. The index follows the order of the tabs. */
static void write_tables(struct ca_pen *pen, const struct ca_document *document,
                         struct ca_sheet *const *sheets, bool are_written, struct ca_sheet *columns)
{
    const struct ca_listing *listings = document->listings.items;
    size_t count = document->listings.count, cells = ca_fair_share(listings, count, TABLE_CELLS);
    struct glossary glossary = {columns, .explained = CA_MAP(pen->arena, bool)};
    if (count)
        write_title(pen, CA_T("Tables"));
    struct ca_sheet *sheet;
    for (size_t tab = 0; (sheet = ca_sheet_at(pen->book, tab)); tab++) {
        size_t i = 0;
        while (i < count && sheets[i] != sheet)
            i++;
        if (i == count)
            continue;
        struct ca_arena arena = {0};
        struct ca_listing listed = listings[i];
        if (!are_written) {
            listed =
                ca_list_rows(&arena, &listed, rows_to_show(&listed, cells), document->database);
            if (!listed.is_loose)
                ca_drop_empty_columns(&arena, &listed);
            ca_write_listing(sheet, &listed);
        }
        write_entry(pen, &listed, sheet);
        explain_columns(&glossary, &listed);
        ca_arena_free(&arena);
    }
    if (glossary.sheet)
        write_glossary(pen, &glossary);
}

bool ca_render_workbook(const struct ca_document *document, struct ca_output *output,
                        struct ca_error *err)
{
    struct ca_arena arena = {0};
    bool has_own_sheets = *document->book != NULL;
    struct ca_book *book =
        has_own_sheets ? *document->book : ca_open_workbook(output, document->workbook_name);
    *document->book = NULL;
    ca_chapter_list chapters = ca_reading_order(&arena, document);
    struct ca_chart_data data = {0};
    struct ca_pen first = {&arena, book, &data, ca_sheet_at(book, 0)};
    struct ca_pen second = {&arena, book, &data, add_second_sheet(book, &chapters)};
    struct ca_sheet **sheets = CA_NEW(&arena, struct ca_sheet *, document->listings.count);
    for (size_t i = 0; i < document->listings.count; i++) {
        const char *name = document->listings.items[i].name;
        sheets[i] = has_own_sheets ? ca_find_sheet(book, name) : ca_add_sheet(book, name);
    }
    struct ca_sheet *glossary = add_glossary(book, document);
    write_opening(&first, document);
    write_chapters(&first, &second, &chapters);
    write_tables(&first, document, sheets, has_own_sheets, glossary);
    ca_arena_free(&arena);
    return ca_book_close(book, err);
}
