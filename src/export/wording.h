/* Titles and labels, worded alike in every form that people read. */
#ifndef CA_EXPORT_WORDING_H
#define CA_EXPORT_WORDING_H

#include <clusteran/text.h>

/* "Free (us)". A title that shows its unit already, or has none, stays as it is. */
const char *ca_heading(struct ca_arena *arena, const char *title, const char *unit);
/* "Cluster analysis" for cluster_analysis. */
const char *ca_spoken(struct ca_arena *arena, const char *name);
/* A text of more than `most` bytes is cut between characters, and ends in "...". */
const char *ca_shortened(struct ca_arena *arena, const char *text, size_t most);
/* Whether a line of a summary is at the margin, with an indented one below it. */
bool ca_is_heading_line(const ca_str_vec *lines, size_t index);

#endif
