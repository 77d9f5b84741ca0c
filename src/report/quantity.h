/* How numbers are shown: in which unit, and with how many digits. */
#ifndef CA_REPORT_QUANTITY_H
#define CA_REPORT_QUANTITY_H

#include "report/document.h"

struct ca_scale {
    double factor;    /* from the unit that a number is given in */
    const char *unit; /* "ms", "%"; NULL if there is none */
    int decimals;
    bool is_signed;
};

/* For numbers up to `largest`, which gets at least three digits. */
struct ca_scale ca_scale_for(double largest, enum ca_unit unit, bool is_change);
/* One scale for all the numbers that a column shows. */
struct ca_scale ca_column_scale(const struct ca_grid *grid, size_t column);
/* For the ticks of an axis: the first of 1, 2 or 5 times a power of ten that reaches `least`. */
double ca_round_step(double least);
/* The digits alone, or with "%"; "-" if the value is unknown. */
const char *ca_scaled_digits(struct ca_arena *arena, double value, struct ca_scale scale);
/* The value of a quantity with its unit. */
const char *ca_value_text(struct ca_arena *arena, const struct ca_quantity *quantity);
/* "Mean step: 12.3 ms (3 steps)". */
const char *ca_quantity_sentence(struct ca_arena *arena, const struct ca_quantity *quantity);
/* A column's label, with the unit unless its cells show that. */
const char *ca_column_label(struct ca_arena *arena, const struct ca_grid *grid, size_t column);
const char *ca_grid_text(struct ca_arena *arena, const struct ca_grid_cell *cell,
                         struct ca_scale scale);

#endif
