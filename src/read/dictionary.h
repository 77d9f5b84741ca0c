/*
 * A database's table of (id, text), such as STRING_IDS. A run asks for few of its texts, so each is
 * masked and interned only when it is first looked up.
 */
#ifndef CA_READ_DICTIONARY_H
#define CA_READ_DICTIONARY_H

#include "base/id_map.h"
#include "read/loader.h"

enum { CA_RECENT_TEXTS = 512 };

struct ca_dictionary_entry {
    struct ca_text written;
    ca_str kept; /* NULL until it is looked up */
};

struct ca_dictionary {
    struct ca_loader *loader;
    struct ca_id_map places; /* among the entries */
    CA_VEC(struct ca_dictionary_entry) entries;
    /* By the id's low bits. It is made at the first look-up, after which no id may be defined. */
    struct ca_recent_text {
        int64_t id;
        ca_str text;
    } * recent;
};

static inline struct ca_dictionary ca_dictionary_for(struct ca_loader *loader)
{
    return (struct ca_dictionary){loader, ca_id_map_in(loader->arena)};
}

/* The text is copied. An unknown id is ignored, and a later text replaces an earlier one. */
void ca_define(struct ca_dictionary *dictionary, int64_t id, struct ca_text text);

struct ca_dictionary ca_read_dictionary(struct ca_loader *loader, struct ca_db *db,
                                        const char *table, const char *columns);

ca_str ca_look_up_afresh(struct ca_dictionary *dictionary, int64_t id);

/* NULL for an id without a text. */
static inline ca_str ca_look_up(struct ca_dictionary *dictionary, int64_t id)
{
    size_t place = (size_t)id % CA_RECENT_TEXTS;
    return dictionary->recent && dictionary->recent[place].id == id
               ? dictionary->recent[place].text
               : ca_look_up_afresh(dictionary, id);
}

#endif
