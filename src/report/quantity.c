#include "report/quantity.h"

static int decimals_for(double size)
{
    return size >= 9.995 || size == 0 ? 1 : 2;
}

/* Steps are spoken of in ms, so that unit reaches from 0.1 ms to 10 s. */
static struct ca_scale time_scale(double size, double ns_in_unit)
{
    double ns = size * ns_in_unit;
    struct ca_scale scale = {ns_in_unit / 1e6, "ms"};
    if (ns >= 1e10)
        scale = (struct ca_scale){ns_in_unit / 1e9, "s"};
    else if (ns > 0 && ns < 1e5)
        scale = (struct ca_scale){ns_in_unit / 1e3, "us"};
    scale.decimals = decimals_for(size * scale.factor);
    return scale;
}

static struct ca_scale byte_scale(double size)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    struct ca_scale scale = {1, "B"};
    for (size_t i = 0; i < CA_COUNT(units) && size * scale.factor >= 1024; i++)
        scale = (struct ca_scale){scale.factor / 1024, units[i],
                                  decimals_for(size * scale.factor / 1024)};
    return scale;
}

static struct ca_scale unsigned_scale(double size, enum ca_unit unit)
{
    switch (unit) {
    case CA_UNIT_NS:
        return time_scale(size, 1);
    case CA_UNIT_US:
        return time_scale(size, 1e3);
    case CA_UNIT_MS:
        return time_scale(size, 1e6);
    case CA_UNIT_SHARE:
        return (struct ca_scale){100, "%", 1};
    case CA_UNIT_PERCENT:
        return (struct ca_scale){1, "%", 1};
    case CA_UNIT_BYTES:
        return byte_scale(size);
    case CA_UNIT_GB_PER_S:
        return (struct ca_scale){1, "GB/s", decimals_for(size)};
    case CA_UNIT_TFLOP_PER_S:
        return (struct ca_scale){1, "TFLOP/s", decimals_for(size)};
    case CA_UNIT_REAL:
        return (struct ca_scale){1, NULL, size > 0 && size < 1 ? 3 : decimals_for(size)};
    default:
        return (struct ca_scale){1};
    }
}

struct ca_scale ca_scale_for(double largest, enum ca_unit unit, bool is_change)
{
    struct ca_scale scale = unsigned_scale(isfinite(largest) ? fabs(largest) : 0, unit);
    scale.is_signed = is_change;
    return scale;
}

/* Columns of one unit share their scale, so that they can be compared at a glance. */
struct ca_scale ca_column_scale(const struct ca_grid *grid, size_t column)
{
    const struct ca_grid_column *about = &grid->columns.items[column];
    double largest = 0, least = INFINITY;
    for (size_t i = 0; i < grid->columns.count; i++) {
        bool is_alike = i == column ||
                        (grid->columns.items[i].unit == about->unit && about->unit != CA_UNIT_REAL);
        for (size_t row = 0; is_alike && row < ca_shown_rows(grid); row++) {
            const struct ca_grid_cell *cell = ca_grid_at(grid, row, i);
            if (cell->is_number && isfinite(cell->number) && cell->number != 0) {
                largest = fmax(largest, fabs(cell->number));
                least = fmin(least, fabs(cell->number));
            }
        }
    }
    struct ca_scale scale = ca_scale_for(largest, about->unit, about->is_change);
    if (about->unit == CA_UNIT_NS || about->unit == CA_UNIT_US || about->unit == CA_UNIT_MS ||
        about->unit == CA_UNIT_REAL)
        scale.decimals = least * scale.factor < 1 ? 3 : least * scale.factor < 10 ? 2 : 1;
    return scale;
}

double ca_round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static bool is_percentage(struct ca_scale scale)
{
    return ca_same_text(scale.unit, "%");
}

const char *ca_scaled_digits(struct ca_arena *arena, double value, struct ca_scale scale)
{
    if (!isfinite(value))
        return "-";
    const char *digits = ca_format(arena, "%.*f", scale.decimals, fabs(value) * scale.factor);
    bool is_zero = !digits[strspn(digits, "0.")];
    const char *sign = value < 0 ? "-" : scale.is_signed ? "+" : "";
    return ca_format(arena, "%s%s%s", is_zero ? "" : sign, digits, is_percentage(scale) ? "%" : "");
}

const char *ca_value_text(struct ca_arena *arena, const struct ca_quantity *quantity)
{
    struct ca_scale scale = ca_scale_for(quantity->value, quantity->unit, quantity->is_change);
    const char *digits = ca_scaled_digits(arena, quantity->value, scale);
    return scale.unit && !is_percentage(scale) && isfinite(quantity->value)
               ? ca_format(arena, "%s %s", digits, scale.unit)
               : digits;
}

const char *ca_quantity_sentence(struct ca_arena *arena, const struct ca_quantity *quantity)
{
    const char *value = ca_value_text(arena, quantity);
    if (quantity->remark)
        value = ca_format(arena, CA_T("%s (%s)"), value, quantity->remark);
    return ca_format(arena, "%s%s%s", quantity->label, CA_T(": "), value);
}

const char *ca_quantity_text(struct ca_arena *arena, double value, enum ca_unit unit)
{
    return ca_value_text(arena, &(struct ca_quantity){.value = value, .unit = unit});
}

const char *ca_column_label(struct ca_arena *arena, const struct ca_grid *grid, size_t column)
{
    struct ca_scale scale = ca_column_scale(grid, column);
    const char *label = grid->columns.items[column].label;
    return scale.unit && !is_percentage(scale) ? ca_format(arena, "%s (%s)", label, scale.unit)
                                               : label;
}

const char *ca_grid_text(struct ca_arena *arena, const struct ca_grid_cell *cell,
                         struct ca_scale scale)
{
    return cell->is_number ? ca_scaled_digits(arena, cell->number, scale) : ca_or(cell->text, "");
}
