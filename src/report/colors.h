/*
 * One colour has one meaning, in every form. The colours of the parts of a step differ in lightness
 * or on the blue-yellow axis, so they stay apart without red-green vision. Red means worse, and
 * nothing else. All are 0xRRGGBB.
 */
#ifndef CA_REPORT_COLORS_H
#define CA_REPORT_COLORS_H

#include <clusteran/text.h>

/* The colour of what a series or a label names, whatever its case; 0 if it is no part of a step. */
uint32_t ca_color_meaning(const char *name);
/* The usual English name of that part, or NULL. */
const char *ca_part_meant(struct ca_arena *arena, const char *name);
/* For series that only have to be told apart. It repeats after twelve. */
uint32_t ca_series_color(size_t series);
/* Whether white is easier to read on it than black. */
bool ca_is_dark(uint32_t color);

/* A heat map's scale, from good to bad. It darkens all the way. */
enum { CA_HEAT_GOOD = 0xF7F4F2, CA_HEAT_MIDDLE = 0xF6B8A8, CA_HEAT_BAD = 0xD7402B };

#endif
