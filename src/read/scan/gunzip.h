/* Streaming gzip, through ISA-L when the build found it and zlib otherwise. */
#ifndef CA_READ_SCAN_GUNZIP_H
#define CA_READ_SCAN_GUNZIP_H

#include <clusteran/error.h>

/* Real traces expand 10 to 40 times. */
enum { CA_MAX_GZIP_RATIO = 500 };

struct ca_gunzip *ca_gunzip_open(int fd);
/* Returns the bytes made; 0 at the end. Damage also ends it, and sets `problem`. */
size_t ca_gunzip_read(struct ca_gunzip *gunzip, char *out, size_t size, struct ca_error *problem);
void ca_gunzip_close(struct ca_gunzip *gunzip);

#endif
