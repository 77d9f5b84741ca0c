/* Fitting text to a line, and the other text helpers that several recipes use. */
#ifndef RECIPES_COMMON_TEXT_H
#define RECIPES_COMMON_TEXT_H

#include <clusteran/recipe.h>

/* The text cut or padded to so many characters. */
const char *text_fit(struct ca_arena *arena, const char *text, size_t width);
/* A text of more than `width` bytes loses its beginning to `mark`. */
const char *text_tail(struct ca_arena *arena, const char *text, size_t width, const char *mark);
/* A number with so many decimals, or "-" if it is unknown. */
const char *text_figure(struct ca_arena *arena, double value, int decimals);
/* Without any of these characters at either end. */
struct ca_text text_strip(const char *text, const char *characters);
/* 64-bit FNV-1a. */
uint64_t text_hash(struct ca_text text);

/* `words` ends with NULL. Case is ignored. */
bool text_mentions(const char *text, const char *const *words);
#define WORD_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Says a text after a label, broken at blanks. Lines after the first have `indent` blanks. */
void say_wrapped(struct ca_job *job, size_t width, const char *label, size_t indent,
                 const char *text);

#endif
