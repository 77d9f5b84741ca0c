/* Line plots and box plots as SVG. */
#include "report/colors.h"
#include "report/quantity.h"
#include "report/wording.h"

#include <clusteran/words.h>
#include <internal/picture.h>

enum { LEFT = 80, TICKS = 6 };

/* An axis that ends on round numbers. */
struct scale {
    double least, most, step;
    double from, to; /* the pixels of those ends */
};

static struct scale scale_over(double least, double most, double from, double to)
{
    double range = most > least ? most - least : fmax(fabs(most), 1);
    double step = ca_round_step(range / TICKS);
    return (struct scale){step * floor(least / step), step * ceil((least + range) / step - 1e-9),
                          step, from, to};
}

static double pixel(struct scale scale, double value)
{
    return scale.from +
           (scale.to - scale.from) * (value - scale.least) / (scale.most - scale.least);
}

static long tick_count(struct scale scale)
{
    return CA_MIN(lround((scale.most - scale.least) / scale.step), 2L * TICKS) + 1;
}

static void put_text(struct ca_buffer *out, double x, double y, const char *attributes,
                     const char *text)
{
    ca_printf(out, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    ca_put_markup_text(out, text);
    ca_put(out, "</text>\n");
}

static void put_value_axis(struct ca_buffer *out, struct scale y, double right)
{
    for (long tick = 0; tick < tick_count(y); tick++) {
        double value = y.least + (double)tick * y.step;
        ca_printf(out, "<path d=\"M%d %.1fH%.0f\" stroke=\"#%s\"/>\n", LEFT, pixel(y, value), right,
                  tick ? "e3e3e3" : "555");
        put_text(out, LEFT - 8, pixel(y, value) + 4, " text-anchor=\"end\"",
                 ca_format(out->arena, "%.9g", value));
    }
}

static void open_picture(struct ca_buffer *out, size_t width, size_t height)
{
    ca_printf(out,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
              "viewBox=\"0 0 %zu %zu\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
              "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
              width, height, width, height);
}

/* Its legend stands to the right of the axes, with the end of a name that is too long. */
static void put_line(struct ca_buffer *out, const struct ca_line *line, size_t number,
                     struct scale x, struct scale y)
{
    enum { LONGEST_NAME = 33, SOLID_LINES = 12 };
    double legend = y.to + 10 + 22 * (double)number;
    ca_printf(out,
              "<path fill=\"none\" stroke=\"#%06x\" stroke-width=\"1.8\" stroke-linecap=\"round\" "
              "stroke-linejoin=\"round\"%s d=\"M%.0f %.1fh22",
              ca_series_color(number), number < SOLID_LINES ? "" : " stroke-dasharray=\"4 4\"",
              x.to + 16, legend);
    bool is_drawing = false;
    for (const struct ca_point *at = line->points; at < line->points + line->count; at++) {
        /* A lone point still shows, as a stroke of no length. */
        if (CA_KNOWN(at->value))
            ca_printf(out, is_drawing ? "L%.1f %.1f" : "M%.1f %.1fh0", pixel(x, at->x),
                      pixel(y, at->value));
        is_drawing = CA_KNOWN(at->value);
    }
    ca_put(out, "\"/>\n");
    const char *name = line->name;
    while (strlen(name) > LONGEST_NAME || (*name & 0xC0) == 0x80)
        name++;
    put_text(out, x.to + 44, legend + 4, "",
             ca_format(out->arena, "%s%s", name == line->name ? "" : "...", name));
}

void ca_put_line_picture(struct ca_buffer *out, const struct ca_line_picture *picture)
{
    enum { WIDTH = 1060, HEIGHT = 480, RIGHT = 780, TOP = 50, BOTTOM = 420 };
    static const char middle[] = " text-anchor=\"middle\"";
    double last = 0, highest = ca_or_zero(picture->limit);
    CA_FOR (line, &picture->lines) {
        for (size_t i = 0; i < line->count; i++) {
            last = fmax(last, line->points[i].x);
            highest = fmax(highest, line->points[i].value);
        }
    }
    struct scale x = scale_over(0, last, LEFT, RIGHT), y = scale_over(0, highest, BOTTOM, TOP);
    open_picture(out, WIDTH, HEIGHT);
    put_text(out, LEFT, 28, " font-size=\"16\" font-weight=\"bold\"", picture->title);
    put_text(out, (LEFT + RIGHT) / 2.0, BOTTOM + 44, middle, picture->x_title);
    put_value_axis(out, y, RIGHT);
    for (long tick = 0; tick < tick_count(x); tick++)
        put_text(out, pixel(x, (double)tick * x.step), BOTTOM + 20, middle,
                 ca_format(out->arena, "%.9g", (double)tick * x.step));
    if (CA_KNOWN(picture->limit)) {
        double at = pixel(y, picture->limit);
        ca_printf(out, "<path d=\"M%d %.1fH%d\" stroke=\"#555\" stroke-dasharray=\"6 4\"/>\n", LEFT,
                  at, RIGHT);
        put_text(out, LEFT + 4, at - 5, "",
                 ca_format(out->arena, CA_T("capacity %.0f"), picture->limit));
    }
    for (size_t i = 0; i < picture->lines.count; i++)
        put_line(out, &picture->lines.items[i], i, x, y);
    ca_put(out, "</svg>\n");
}

void ca_begin_picture_page(struct ca_buffer *out, const char *title, const char *explanation)
{
    ca_put(out,
           "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<style>body{font:14px sans-serif;margin:2em}"
           "figure{display:inline-block;vertical-align:top;margin:1em 2em 1em 0;max-width:100%;"
           "overflow-x:auto}figcaption{max-width:40em;overflow-wrap:anywhere}</style>\n<title>");
    ca_put_markup_text(out, title);
    ca_put(out, "</title>\n<h1>");
    ca_put_markup_text(out, title);
    ca_put(out, "</h1>\n<p>");
    ca_put_markup_text(out, explanation);
    ca_put(out, "</p>\n");
}

static void put_box(struct ca_buffer *out, const struct ca_box *box, double x, struct scale y)
{
    enum { WIDTH = 16 };
    ca_printf(out, "<g stroke=\"#%06x\" fill=\"#dde2ea\"><title>", ca_series_color(0));
    ca_put_markup_text(out, box->name);
    ca_printf(out, ": %g, %g, %g, %g, %g</title>", box->min, box->q1, box->median, box->q3,
              box->max);
    ca_printf(out, "<path d=\"M%.0f %.1fV%.1f\"/>", x, pixel(y, box->min), pixel(y, box->max));
    ca_printf(out, "<path d=\"M%.0f %.1fh%dV%.1fh-%dzM%.0f %.1fh%d\"/></g>", x - WIDTH / 2.0,
              pixel(y, box->q1), WIDTH, pixel(y, box->q3), WIDTH, x - WIDTH / 2.0,
              pixel(y, box->median), WIDTH);
    put_text(out, 0, 0,
             ca_format(out->arena,
                       " transform=\"translate(%.0f %.0f)rotate(-60)\" text-anchor=\"end\"", x + 4,
                       y.from + 12),
             box->name);
}

void ca_put_box_picture(struct ca_buffer *out, const char *caption, const struct ca_box *boxes,
                        size_t count)
{
    enum { TOP = 10, BOTTOM = 210, HEIGHT = 280, PITCH = 28 };
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, boxes[i].min);
        most = fmax(most, boxes[i].max);
    }
    struct scale y = scale_over(least, most, BOTTOM, TOP);
    ca_put(out, "<figure><figcaption>");
    ca_put_markup_text(out, caption);
    ca_put(out, "</figcaption>");
    open_picture(out, LEFT + PITCH * count, HEIGHT);
    put_value_axis(out, y, (double)(LEFT + PITCH * count));
    for (size_t i = 0; i < count; i++)
        put_box(out, &boxes[i], LEFT + PITCH * ((double)i + 0.5), y);
    ca_put(out, "</svg></figure>\n");
}
