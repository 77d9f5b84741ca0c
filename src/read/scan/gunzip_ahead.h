/* Inflates on a thread of its own, into pieces that a stream scans where they lie. */
#ifndef CA_READ_SCAN_GUNZIP_AHEAD_H
#define CA_READ_SCAN_GUNZIP_AHEAD_H

#include "read/scan/gunzip.h"

/* Bytes before a piece's text, and after it, that its taker may write to. */
enum { CA_PIECE_MARGIN = 8 << 10 };

struct ca_piece {
    char *text;
    size_t size; /* 0 at the end */
    bool has_nul;
};

/* Has the use of `gunzip` until it is stopped. NULL if there is no thread to be had. */
struct ca_gunzip_ahead *ca_start_gunzip_ahead(struct ca_gunzip *gunzip, size_t piece_size);
/* The last two pieces that were taken stay valid. Damage sets `problem`, with the last piece. */
struct ca_piece ca_take_piece(struct ca_gunzip_ahead *ahead, struct ca_error *problem);
/* Takes NULL too. */
void ca_stop_gunzip_ahead(struct ca_gunzip_ahead *ahead);

#endif
