#include "diagnose/robust.h"

/* Turns a median absolute deviation into the standard deviation of a normal distribution. */
static const double MAD_TO_DEVIATION = 1.4826;

double dx_median(ca_f64_vec *values)
{
    ca_sort_f64(values->items, values->count);
    return ca_quantile_f64(values->items, values->count, 0.5);
}

double dx_lower_median(ca_f64_vec *values)
{
    ca_sort_f64(values->items, values->count);
    return values->count ? values->items[(values->count - 1) / 2] : CA_NULL_REAL;
}

double dx_lower_spread(ca_f64_vec *values)
{
    double median = dx_lower_median(values);
    return MAD_TO_DEVIATION * (median - ca_quantile_f64(values->items, values->count, 0.25));
}

double dx_deviation(ca_f64_vec *values)
{
    double median = dx_median(values);
    CA_FOR (value, values)
        *value = fabs(*value - median);
    return MAD_TO_DEVIATION * dx_median(values);
}

double dx_median_of_others(const ca_f64_vec *sorted, double own)
{
    if (sorted->count < 2 || !CA_KNOWN(own))
        return CA_NULL_REAL;
    size_t middle = (sorted->count - 2) / 2;
    return sorted->items[middle + (own <= sorted->items[middle])];
}

uint64_t dx_hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; text && *text; text++)
        hash = dx_mix(hash, (unsigned char)*text);
    return hash;
}
