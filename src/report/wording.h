/* Small rules of wording that the renderers share. */
#ifndef CA_REPORT_WORDING_H
#define CA_REPORT_WORDING_H

#include <clusteran/text.h>

/* Whether a name, in whatever case, is one of "this|that". NULL is none. */
bool ca_is_among(const char *name, const char *names);
/* "Computing (us)", unless the title has the unit already. */
const char *ca_heading(struct ca_arena *arena, const char *title, const char *unit);
/* At most so many bytes of it, and "..." if there were more. */
const char *ca_shortened(struct ca_arena *arena, const char *text, size_t most);
/* A long ascending list of ranks as "0-76, 78-1023" or "(0, 8, ..., 248)"; any other text as it is.
 */
const char *ca_as_ranges(struct ca_arena *arena, const char *text);
/* With a space that does not break between a number and a rate's unit: "312.0 TFLOP/s". */
const char *ca_with_units_bound(struct ca_arena *arena, const char *text);
/* As text of HTML or XML, in an element or between double quotes. */
void ca_put_markup_text(struct ca_buffer *out, const char *text);

#endif
