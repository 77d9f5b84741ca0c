/* A chart's table turned into a grid of numbers, for whatever draws it. */
#ifndef CA_EXPORT_PLOT_H
#define CA_EXPORT_PLOT_H

#include "export/export.h"

struct ca_plot_axis {
    const char *title;
    ca_str_vec labels; /* "0-15" where neighbours had to be averaged together */
    bool is_binned;
};

struct ca_plot {
    struct ca_plot_axis x, series; /* a heat map's series are its rows */
    double *values;                /* [series * x count + x]; unknown where there is no row */
};

/* Keeps at most `most` labels on each axis. Bars keep their rows' order; other axes are sorted. */
struct ca_plot ca_make_plot(struct ca_arena *arena, const struct ca_figure *figure, size_t most);

#endif
