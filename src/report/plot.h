/* A chart's table turned into a bounded number of marks, for whatever draws it. */
#ifndef CA_REPORT_PLOT_H
#define CA_REPORT_PLOT_H

#include "report/document.h"
#include "store/store.h"

struct ca_plot_axis {
    const char *title;
    ca_str_vec labels;   /* none on an x axis that is drawn to scale */
    const char *subject; /* "rank" or "step" if its labels name those; else NULL */
};

/* A column, a point, a cell of a heat map or a bar of a Gantt chart. */
struct ca_mark {
    double x;          /* the number of a label, or a place on the scale */
    double value;      /* of a Gantt chart's bar: its end */
    uint32_t series;   /* also a heat map's row and a Gantt chart's lane */
    uint32_t color;    /* Gantt charts */
    const char *label; /* those, and the points of a scatter; may be NULL */
};

struct ca_plot {
    const struct ca_chart *chart;
    struct ca_plot_axis x, series, colors;
    const char *unit;             /* times are rescaled to a unit that suits them */
    bool is_to_scale;             /* its x axis */
    CA_VEC(struct ca_mark) marks; /* finite; a line's are together and ascend in x */
    double good, bad;             /* the ends of a heat map's colours */
    double start;                 /* of a Gantt chart's axis */
    const char *omitted;          /* tells the reader what did not fit, or NULL */
    const char *title;
    const char *yardstick; /* what a heat map's shares are of, or NULL */
    uint32_t *palette;     /* a colour for each series, or in a Gantt chart for each of `colors` */
};

struct ca_plot_limits {
    size_t labels; /* on one axis */
    size_t marks;
};

/* Bars and named columns keep their rows' order; other axes are sorted. What stands out survives
 * the limits. */
struct ca_plot ca_make_plot(struct ca_arena *arena, const struct ca_block *figure,
                            struct ca_plot_limits limits);
/* Whether all its values are zero or unknown, so that it would show nothing. */
bool ca_is_blank_figure(const struct ca_block *figure);
/* Whether it stacks the parts of each rank's step. */
bool ca_shows_rank_steps(const struct ca_chart *chart);
/* The chart's note and what was omitted; "" if there is neither. */
const char *ca_plot_caption(struct ca_arena *arena, const struct ca_plot *plot);
/* plot_json.c: as the page's script and the notebook's module read it. */
void ca_put_plot(struct ca_buffer *out, const struct ca_plot *plot);

static inline bool ca_is_turned(enum ca_chart_kind kind)
{
    return kind == CA_BARS || kind == CA_STACKED_BARS;
}

/* In a workbook it is a sheet of cells, and no chart. */
static inline bool ca_is_painted(enum ca_chart_kind kind)
{
    return kind == CA_HEAT_MAP || kind == CA_GANTT;
}

static inline bool ca_is_stacked(enum ca_chart_kind kind)
{
    return kind == CA_STACKED_COLUMNS || kind == CA_STACKED_BARS;
}

#endif
