/* Inflates on a thread of its own, ahead of the reads. */
#ifndef CA_READ_SCAN_GUNZIP_AHEAD_H
#define CA_READ_SCAN_GUNZIP_AHEAD_H

#include "read/scan/gunzip.h"

/* Has the use of `gunzip` until it is stopped. NULL if there is no thread to be had. */
struct ca_gunzip_ahead *ca_start_gunzip_ahead(struct ca_gunzip *gunzip);
/* As ca_gunzip_read(). */
size_t ca_gunzip_ahead_read(struct ca_gunzip_ahead *ahead, char *out, size_t size,
                            struct ca_error *problem);
/* Takes NULL too. */
void ca_stop_gunzip_ahead(struct ca_gunzip_ahead *ahead);

#endif
