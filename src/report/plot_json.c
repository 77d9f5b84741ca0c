/* A plot as JSON. A mark is [x, series, value], with a colour and label on a Gantt chart or a
 * scatter. */
#include "report/colors.h"
#include "report/plot.h"

#include <internal/json.h>

static void put_text(struct ca_buffer *out, const char *key, const char *text)
{
    ca_json_key(out, key);
    ca_json_string(out, text);
}

static void put_axis(struct ca_buffer *out, const char *key, const struct ca_plot_axis *axis)
{
    ca_json_key(out, key);
    ca_put_char(out, '{');
    put_text(out, "title", axis->title);
    put_text(out, "subject", axis->subject);
    ca_put(out, ", \"labels\": [");
    CA_FOR (label, &axis->labels) {
        ca_json_next(out);
        ca_json_string(out, *label);
    }
    ca_put(out, "]}");
}

static void put_marks(struct ca_buffer *out, const struct ca_plot *plot)
{
    bool is_gantt = plot->chart->kind == CA_GANTT;
    ca_put(out, ", \"marks\": [");
    CA_FOR (mark, &plot->marks) {
        ca_printf(out, "%s[%.13g,%u,%.*g", mark == plot->marks.items ? "" : ",", mark->x,
                  mark->series, is_gantt ? 13 : 6, mark->value);
        if (is_gantt || plot->chart->kind == CA_LOG_SCATTER) {
            ca_printf(out, ",%u,", mark->color);
            ca_json_string(out, ca_or(mark->label, ""));
        }
        ca_put_char(out, ']');
    }
    ca_put_char(out, ']');
}

void ca_put_plot(struct ca_buffer *out, const struct ca_plot *plot)
{
    static const char *const kinds[] = {[CA_STACKED_COLUMNS] = "stacked",
                                        [CA_COLUMNS] = "columns",
                                        [CA_BARS] = "bars",
                                        [CA_LINES] = "lines",
                                        [CA_HEAT_MAP] = "heat",
                                        [CA_GANTT] = "gantt",
                                        [CA_STACKED_BARS] = "stacked_bars",
                                        [CA_LOG_SCATTER] = "scatter"};
    ca_put_char(out, '{');
    put_text(out, "kind", kinds[plot->chart->kind]);
    put_text(out, "title", plot->title);
    put_text(out, "unit", ca_or(plot->unit, ""));
    ca_printf(out, ", \"start\": %.13g, \"good\": %.6g, \"bad\": %.6g, \"palette\": [", plot->start,
              plot->good, plot->bad);
    size_t colors = (plot->chart->kind == CA_GANTT ? plot->colors : plot->series).labels.count;
    for (size_t i = 0; plot->chart->kind != CA_HEAT_MAP && (i == 0 || i < colors); i++)
        ca_printf(out, "%s\"#%06x\"", i ? "," : "", plot->palette[i]);
    if (plot->chart->kind == CA_HEAT_MAP)
        ca_printf(out, "\"#%06x\",\"#%06x\",\"#%06x\"", CA_HEAT_GOOD, CA_HEAT_MIDDLE, CA_HEAT_BAD);
    ca_put_char(out, ']');
    put_axis(out, "x", &plot->x);
    put_axis(out, "series", &plot->series);
    put_axis(out, "colors", &plot->colors);
    put_marks(out, plot);
    put_text(out, "caption", ca_plot_caption(out->arena, plot));
    ca_put_char(out, '}');
}
