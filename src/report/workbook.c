/*
 * --export_type xlsx. The first sheet answers: which job, where its step goes, the verdict, and an
 * index. Beside a verdict, its charts and the other analyses have a second sheet. Tables follow,
 * then heat maps, timelines and the numbers behind the charts.
 */
#include "report/sheet.h"

/* A cell takes 100 bytes and 2 us, so these bound a workbook's memory and time for any job. */
enum { TABLE_CELLS = 150000, MOST_WHOLE_ROWS = 5000, TOP_ROWS = 500 };

struct ca_book *ca_open_workbook(struct ca_output *output, const char *name)
{
    struct ca_book *book = ca_book_open(output, name);
    ca_prepare_sheet(ca_add_sheet(book, CA_T("Summary")));
    return book;
}

static void write_title(struct ca_pen *pen, const char *title)
{
    if (pen->row)
        ca_end_row(pen, 12);
    ca_write_paragraph(
        pen, title, CA_STYLE(.bold = true, .font_size = 13, .color = 0xFFFFFF, .fill = 0x22364F));
    pen->findings = 0;
}

static void write_opening(struct ca_pen *pen, const struct ca_document *document)
{
    ca_write_paragraph(pen, document->title, CA_STYLE(.bold = true, .font_size = 16));
    CA_FOR (fact, &document->facts) {
        ca_write_span(pen, 0, 1, fact->label, CA_STYLE(.color = 0x5C6B7A));
        ca_end_row(pen, ca_write_span(pen, 1, CA_SHEET_COLUMNS - 1, fact->text, CA_PLAIN));
    }
    if (document->headlines.count || document->step.count)
        write_title(pen,
                    document->step.count ? CA_T("Where does a step go?") : CA_T("At a glance"));
    ca_write_quantities(pen, document->headlines.items, document->headlines.count);
    CA_FOR (block, &document->step)
        ca_write_block(pen, block);
}

/* Whether a block of a verdict leaves the first sheet to the findings. */
static bool is_evidence(const struct ca_chapter *chapter, const struct ca_block *block)
{
    return chapter->leads && block->kind == CA_FIGURE && !block->chart->is_headline;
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
    double height = ca_write_span(pen, 0, NAME_SPAN, listing->name, CA_LINK);
    ca_link_cell(pen->sheet, pen->row, 0, listing->name, sheet, 0);
    ca_write_span(pen, NAME_SPAN + DOC_SPAN, ROWS_SPAN, rows,
                  CA_STYLE(.color = 0x5C6B7A, .indent = 1));
    ca_end_row(pen, fmax(height, ca_write_span(pen, NAME_SPAN, DOC_SPAN, listing->doc, CA_PLAIN)));
}

/* `sheets` has one for each listing that is to be written; a recipe's own are found by name. */
static void write_tables(struct ca_pen *pen, const struct ca_document *document,
                         struct ca_sheet *const *sheets)
{
    size_t cells = ca_fair_share(document->listings.items, document->listings.count, TABLE_CELLS);
    if (document->listings.count)
        write_title(pen, CA_T("Tables"));
    CA_FOR (listing, &document->listings) {
        struct ca_sheet *sheet = sheets[listing - document->listings.items];
        if (!sheet) {
            const struct ca_sheet *own = ca_find_sheet(pen->book, listing->name);
            if (own)
                write_entry(pen, listing, own);
            continue;
        }
        struct ca_arena arena = {0};
        struct ca_listing listed =
            ca_list_rows(&arena, listing, rows_to_show(listing, cells), document->database);
        ca_write_listing(sheet, &listed);
        write_entry(pen, &listed, sheet);
        ca_arena_free(&arena);
    }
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
    struct ca_pen first = {&arena, book, &data, ca_find_sheet(book, CA_T("Summary"))};
    struct ca_pen second = {&arena, book, &data, add_second_sheet(book, &chapters)};
    struct ca_sheet **sheets = CA_NEW(&arena, struct ca_sheet *, document->listings.count);
    for (size_t i = 0; i < document->listings.count && !has_own_sheets; i++)
        sheets[i] = ca_add_sheet(book, document->listings.items[i].name);
    write_opening(&first, document);
    write_chapters(&first, &second, &chapters);
    write_tables(&first, document, sheets);
    ca_arena_free(&arena);
    return ca_book_close(book, err);
}
