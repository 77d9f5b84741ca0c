/* Sorting by text at the speed of sorting by numbers. */
#ifndef CA_BASE_TEXT_KEYS_H
#define CA_BASE_TEXT_KEYS_H

#include "base/radix.h"

/*
 * Each key is the address of a text, or 0. Replaces it by a small number that orders and ties as
 * ca_compare_text() does. Each distinct address is looked at only once.
 */
void ca_rank_text_keys(struct ca_keyed *items, size_t count);

#endif
