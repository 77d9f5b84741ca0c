/* UTF-8: decoding, encoding and mending. */
#ifndef CA_BASE_UTF8_H
#define CA_BASE_UTF8_H

#include <clusteran/text.h>

enum { CA_REPLACEMENT_CHARACTER = 0xFFFD };

/* The length of the character at the start of `text`, or 0 if that is not valid UTF-8. */
size_t ca_utf8_decode(struct ca_text text, uint32_t *code);
void ca_put_utf8(struct ca_buffer *out, uint32_t code);
/* Valid, and without a NUL. */
bool ca_utf8_is_clean(struct ca_text text);
/* Appends `text` with U+FFFD in place of each invalid byte and NUL. */
void ca_put_mended(struct ca_buffer *out, struct ca_text text);
/* The same, and in place of control characters but the line feed: safe for a terminal, and XML. */
void ca_put_printable(struct ca_buffer *out, struct ca_text text);

#endif
