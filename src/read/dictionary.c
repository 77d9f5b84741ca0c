#include "read/dictionary.h"

void ca_define(struct ca_dictionary *dictionary, int64_t id, struct ca_text text)
{
    struct ca_arena *arena = dictionary->loader->arena;
    if (!CA_KNOWN(id))
        return;
    ca_id_set(&dictionary->places, id, (int32_t)dictionary->entries.count);
    text.ptr = text.ptr ? ca_text_copy(arena, text) : NULL;
    CA_PUSH(arena, &dictionary->entries, (struct ca_dictionary_entry){text});
}

struct ca_dictionary ca_read_dictionary(struct ca_loader *loader, struct ca_db *db,
                                        const char *table, const char *columns)
{
    struct ca_dictionary dictionary = ca_dictionary_for(loader);
    struct ca_scan scan;
    if (!ca_scan_open(&scan, db, table, columns))
        return dictionary;
    while (ca_scan_next(&scan))
        ca_define(&dictionary, ca_scan_int(&scan, 0), ca_scan_text(&scan, 1));
    return dictionary;
}

ca_str ca_look_up_afresh(struct ca_dictionary *dictionary, int64_t id)
{
    if (!dictionary->entries.count)
        return NULL;
    if (!dictionary->recent) {
        dictionary->recent =
            CA_NEW(dictionary->loader->arena, struct ca_recent_text, CA_RECENT_TEXTS);
        dictionary->recent->id = CA_NULL64; /* only this place is ever asked for the id 0 */
    }
    int32_t place = ca_id_get(&dictionary->places, id);
    struct ca_dictionary_entry *entry = CA_KNOWN(place) ? &dictionary->entries.items[place] : NULL;
    if (entry && !entry->kept)
        entry->kept = ca_keep(dictionary->loader, entry->written);
    ca_str text = entry ? entry->kept : NULL;
    dictionary->recent[(size_t)id % CA_RECENT_TEXTS] = (struct ca_recent_text){id, text};
    return text;
}
