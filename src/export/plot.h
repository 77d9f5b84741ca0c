/* A chart's table turned into a bounded number of marks, for whatever draws it. */
#ifndef CA_EXPORT_PLOT_H
#define CA_EXPORT_PLOT_H

#include "export/export.h"

struct ca_plot_axis {
    const char *title;
    ca_str_vec labels; /* none on an x axis that is drawn to scale */
};

/* A column, a point, a cell of a heat map or a bar of a Gantt chart. */
struct ca_mark {
    double x;          /* the number of a label, or a place on the scale */
    double value;      /* of a Gantt chart's bar: its end */
    uint32_t series;   /* also a heat map's row and a Gantt chart's lane */
    uint32_t color;    /* Gantt charts */
    const char *label; /* likewise; may be NULL */
};

struct ca_plot {
    const struct ca_chart *chart;
    struct ca_plot_axis x, series, colors;
    const char *unit;             /* times are rescaled to a unit that suits them */
    bool is_to_scale;             /* its x axis */
    CA_VEC(struct ca_mark) marks; /* finite; a line's are together and ascend in x */
    double good, bad;             /* the ends of a heat map's colours */
    const char *omitted;          /* tells the reader what did not fit, or NULL */
};

struct ca_plot_limits {
    size_t labels; /* on one axis */
    size_t marks;
};

/* Bars keep their rows' order; other axes are sorted. What stands out survives the limits. */
struct ca_plot ca_make_plot(struct ca_arena *arena, const struct ca_figure *figure,
                            struct ca_plot_limits limits);
/* The chart's note and what was omitted; "" if there is neither. */
const char *ca_plot_caption(struct ca_arena *arena, const struct ca_plot *plot);
/* plot_json.c: as the page's script and the notebook's module read it. */
void ca_put_plot(struct ca_buffer *out, const struct ca_plot *plot);

/* 0xRRGGBB, the same in every form. */
static inline uint32_t ca_series_color(size_t series)
{
    static const uint32_t colors[] = {0x4E79A7, 0xE15759, 0xBAB0AC, 0xF28E2B, 0x59A14F, 0x76B7B2,
                                      0xB07AA1, 0xEDC948, 0x9C755F, 0xFF9DA7, 0x2F4B6E, 0x8CD17D};
    return colors[series % CA_COUNT(colors)];
}

#endif
