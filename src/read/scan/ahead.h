/* Decodes a large table's rows ahead of its scan, on other threads. The rows keep their order. */
#ifndef CA_READ_SCAN_AHEAD_H
#define CA_READ_SCAN_AHEAD_H

#include "read/scan/database.h"

/* Takes over what the scan's cursor has left, which must begin at the start of a leaf. */
struct ca_read_ahead *ca_start_reading_ahead(const struct ca_scan *scan, size_t threads);
/* NULL after the last batch, and on damage. */
const struct ca_db_batch *ca_next_read_ahead(struct ca_read_ahead *ahead, struct ca_scan *scan);
/* Ends the threads, and frees all. */
void ca_stop_reading_ahead(struct ca_read_ahead *ahead);

#endif
