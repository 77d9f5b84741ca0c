/* A table as the page's script reads it. */
#ifndef CA_EXPORT_HTML_TABLE_H
#define CA_EXPORT_HTML_TABLE_H

#include "export/export.h"

/*
 * JSON of about `budget` bytes at most. A longer table keeps its first rows and those with each
 * column's extremes, so that sorting by any number still brings the true ends to the top.
 */
void ca_put_table_json(struct ca_buffer *out, const struct ca_store *store, size_t budget);

#endif
