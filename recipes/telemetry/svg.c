/* A line plot as a picture of its own. */
#include "common/text.h"
#include "telemetry/plots.h"

enum { WIDTH = 1040, HEIGHT = 480, LEFT = 80, RIGHT = 780, TOP = 50, BOTTOM = 420, TICKS = 6 };

struct scale {
    double most, step;
    double from, to; /* the pixels of 0 and of `most` */
};

static struct scale scale_up_to(double greatest, double from, double to)
{
    double rough = (greatest > 0 ? greatest : 1) / TICKS, power = pow(10, floor(log10(rough)));
    double step = power * (rough <= power       ? 1
                           : rough <= 2 * power ? 2
                           : rough <= 5 * power ? 5
                                                : 10);
    return (struct scale){step * ceil(rough * TICKS / step - 1e-9), step, from, to};
}

static double pixel(struct scale scale, double value)
{
    return scale.from + (scale.to - scale.from) * value / scale.most;
}

static void put_text(struct ca_buffer *out, double x, double y, const char *attributes,
                     const char *text)
{
    ca_printf(out, "<text x=\"%.1f\" y=\"%.1f\"%s>", x, y, attributes);
    for (; *text; text++) {
        if (strchr("<>&", *text))
            ca_printf(out, "&#%d;", *text);
        else if ((unsigned char)*text >= ' ')
            ca_put_char(out, *text);
    }
    ca_put(out, "</text>\n");
}

static const char *tick_text(struct ca_arena *arena, double value, double step)
{
    return step < 1 ? ca_format(arena, "%g", value) : telemetry_grouped(arena, value);
}

static void put_axes(struct ca_buffer *out, const struct line_plot *plot, struct scale x,
                     struct scale y)
{
    static const char middle[] = " text-anchor=\"middle\"";
    put_text(out, LEFT, 28, " font-size=\"16\" font-weight=\"bold\"", plot->title);
    put_text(out, (LEFT + RIGHT) / 2.0, BOTTOM + 44, middle, plot->x_title);
    for (int tick = 0; tick <= lround(y.most / y.step); tick++) {
        double at = pixel(y, tick * y.step);
        ca_printf(out, "<path d=\"M%d %.1fH%d\" stroke=\"#%s\"/>\n", LEFT, at, RIGHT,
                  tick ? "e3e3e3" : "555");
        put_text(out, LEFT - 8, at + 4, " text-anchor=\"end\"",
                 tick_text(out->arena, tick * y.step, y.step));
    }
    for (int tick = 0; tick <= lround(x.most / x.step); tick++)
        put_text(out, pixel(x, tick * x.step), BOTTOM + 20, middle,
                 tick_text(out->arena, tick * x.step, x.step));
    if (!CA_KNOWN(plot->limit))
        return;
    ca_printf(out, "<path d=\"M%d %.1fH%d\" stroke=\"#555\" stroke-dasharray=\"6 4\"/>\n", LEFT,
              pixel(y, plot->limit), RIGHT);
    put_text(out, LEFT + 4, pixel(y, plot->limit) - 5, "",
             ca_format(out->arena, "capacity %s", telemetry_grouped(out->arena, plot->limit)));
}

static void put_line(struct ca_buffer *out, const struct plot_line *line, size_t number,
                     struct scale x, struct scale y)
{
    enum { LONGEST_NAME = 33 };
    static const char *const colors[] = {"0072b2", "d55e00", "009e73", "cc79a7",
                                         "e69f00", "56b4e9", "7a5195", "444444"};
    double legend = TOP + 10 + 22 * (double)number;
    ca_printf(out,
              "<path fill=\"none\" stroke=\"#%s\" stroke-width=\"1.8\" stroke-linecap=\"round\" "
              "stroke-linejoin=\"round\"%s d=\"M%d %.1fh22",
              colors[number % CA_COUNT(colors)],
              number < CA_COUNT(colors) ? "" : " stroke-dasharray=\"4 4\"", RIGHT + 16, legend);
    bool is_drawing = false;
    for (const struct plot_point *at = line->points; at < line->points + line->count; at++) {
        /* A lone point still shows, as a stroke of no length. */
        if (CA_KNOWN(at->value))
            ca_printf(out, is_drawing ? "L%.1f %.1f" : "M%.1f %.1fh0", pixel(x, at->x),
                      pixel(y, at->value));
        is_drawing = CA_KNOWN(at->value);
    }
    ca_put(out, "\"/>\n");
    put_text(out, RIGHT + 44, legend + 4, "",
             text_tail(out->arena, line->name, LONGEST_NAME, "..."));
}

void telemetry_put_svg(struct ca_buffer *out, const struct line_plot *plot)
{
    double last = 0, highest = ca_or_zero(plot->limit);
    CA_FOR (line, &plot->lines) {
        for (size_t i = 0; i < line->count; i++) {
            last = fmax(last, line->points[i].x);
            highest = fmax(highest, line->points[i].value);
        }
    }
    struct scale x = scale_up_to(last, LEFT, RIGHT), y = scale_up_to(highest, BOTTOM, TOP);
    ca_printf(out,
              "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
              "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n"
              "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
              WIDTH, HEIGHT, WIDTH, HEIGHT);
    put_axes(out, plot, x, y);
    for (size_t i = 0; i < plot->lines.count; i++)
        put_line(out, &plot->lines.items[i], i, x, y);
    ca_put(out, "</svg>\n");
}
