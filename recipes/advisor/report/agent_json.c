/* The review as JSON, for --agent. */
#include "advisor/report/review.h"

#include <internal/json.h>

static void put_cells(struct ca_buffer *out, const struct ca_value *cells, size_t count)
{
    ca_json_next(out);
    ca_put_char(out, '[');
    for (const struct ca_value *cell = cells; cell < cells + count; cell++) {
        ca_json_next(out);
        if (cell->kind == CA_VALUE_INT)
            ca_put_int(out, cell->integer);
        else if (cell->kind == CA_VALUE_REAL)
            ca_json_real(out, cell->real);
        else
            ca_json_string(out, ca_or(cell->text, ""));
    }
    ca_put_char(out, ']');
}

static void put_sheet(struct ca_buffer *out, const char *name, const struct adv_grid *grid)
{
    ca_json_key(out, name);
    ca_put(out, "{\"headers\": [");
    CA_FOR (header, &grid->headers) {
        ca_json_next(out);
        ca_json_string(out, *header);
    }
    ca_put(out, "], \"data\": [");
    for (size_t row = 0; row < adv_row_count(grid); row++)
        put_cells(out, adv_row(grid, row), grid->headers.count);
    ca_put(out, "]}");
}

void adv_say_json(const struct adv_review *review)
{
    struct ca_buffer out = {.arena = review->arena};
    struct adv_grid verdict = adv_grid(review->arena, adv_word(review, "verdict"));
    CA_FOR (sentence, &review->verdict)
        ADV_ROW(&verdict, text_cell(*sentence));
    ADV_ROW(&verdict, text_cell(review->coverage));
    CA_FOR (sentence, &review->steps)
        ADV_ROW(&verdict, text_cell(*sentence));
    CA_FOR (sentence, &review->caveats)
        ADV_ROW(&verdict, text_cell(*sentence));
    ca_put_char(&out, '{');
    put_sheet(&out, adv_word(review, "summary_sheet"), &verdict);
    CA_FOR (sheet, &review->sheets)
        if (!sheet->rule || adv_choice("overall|slow_rank|slow_link", sheet->rule->id) >= 0)
            put_sheet(&out, sheet->name, &sheet->grid);
    ca_say(review->job, "%s}", ca_buffer_text(&out));
}
