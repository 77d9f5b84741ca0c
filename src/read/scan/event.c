/*
 * Events repeat a few layouts. So the scanner remembers each lead, the exact text between one value
 * and the next (such as `, "dur": `), and which leads followed it. Checking a guess takes one
 * comparison that the processor need not wait for; finding and looking up a key takes many.
 */
#include "read/scan/event.h"

#include "base/hash.h"

enum { LEAD_SLOTS = 512, GUESSES = 4, HEAD_BYTES = 16, LONGEST_LEAD = CA_STREAM_PADDING };

struct lead {
    uint64_t head_mask[2]; /* which of the first HEAD_BYTES belong to the text */
    size_t len;            /* 0 if it is not remembered */
    struct ca_json_value *place;
    uint64_t arg_bit;
    struct lead *guesses[GUESSES];
    unsigned replaced; /* how many guesses there have been */
    bool is_arg, opens_args;
    char text[LONGEST_LEAD];
};

struct ca_event_scanner {
    const struct ca_trace_handler *handler;
    struct ca_event *event;
    struct ca_json_value phase, unwanted;
    struct lead event_start, args_start, passing;
    struct lead leads[LEAD_SLOTS];
    size_t lead_count;
};

struct ca_event_scanner *ca_event_scanner_new(struct ca_arena *arena,
                                              const struct ca_trace_handler *handler,
                                              struct ca_event *event)
{
    struct ca_event_scanner *scanner = CA_NEW(arena, struct ca_event_scanner, 1);
    scanner->handler = handler;
    scanner->event = event;
    return scanner;
}

static struct ca_json_value *place_of_field(struct ca_event_scanner *scanner, struct ca_text key)
{
    struct ca_event *event = scanner->event;
    const struct {
        const char *key;
        struct ca_json_value *place;
    } fields[] = {{"ph", &scanner->phase}, {"name", &event->name},   {"cat", &event->category},
                  {"pid", &event->pid},    {"tid", &event->tid},     {"ts", &event->time},
                  {"id", &event->id},      {"dur", &event->duration}};
    for (size_t i = 0; i < CA_COUNT(fields); i++)
        if (ca_text_is(key, fields[i].key))
            return fields[i].place;
    return &scanner->unwanted;
}

static struct lead lead_for_key(struct ca_event_scanner *scanner, struct ca_text key, bool is_arg)
{
    if (!is_arg)
        return (struct lead){.place = place_of_field(scanner, key),
                             .opens_args = ca_text_is(key, "args")};
    for (size_t arg = 0; arg < scanner->handler->arg_count; arg++)
        if (ca_text_is(key, scanner->handler->arg_names[arg]))
            return (struct lead){
                .place = &scanner->event->args[arg], .arg_bit = (uint64_t)1 << arg, .is_arg = true};
    return (struct lead){.place = &scanner->unwanted, .is_arg = true};
}

/* The slot that holds the text, or the free one where it belongs. */
static struct lead *find_lead(struct ca_event_scanner *scanner, struct ca_text text, bool is_arg)
{
    for (size_t at = ca_hash_bytes(text.ptr, text.len);; at++) {
        struct lead *lead = &scanner->leads[at % LEAD_SLOTS];
        if (!lead->len || (lead->len == text.len && lead->is_arg == is_arg &&
                           memcmp(lead->text, text.ptr, text.len) == 0))
            return lead;
    }
}

/* `text` ends with `key`, its colon and blanks. */
__attribute__((noinline)) static struct lead *learn(struct ca_event_scanner *scanner,
                                                    struct lead *previous, struct ca_text text,
                                                    struct ca_json_value key, bool is_arg)
{
    /* An escaped key may hold a NUL, which could match the one that ends the window. */
    bool is_plain = text.len <= LONGEST_LEAD && key.kind == CA_JSON_STRING;
    struct lead *lead = is_plain ? find_lead(scanner, text, is_arg) : NULL;
    if (!lead || (!lead->len && scanner->lead_count == LEAD_SLOTS / 2)) {
        scanner->passing = lead_for_key(scanner, key.text, is_arg);
        return &scanner->passing;
    }
    if (!lead->len) {
        *lead = lead_for_key(scanner, key.text, is_arg);
        lead->len = text.len;
        memcpy(lead->text, text.ptr, text.len);
        memset(lead->head_mask, 0xFF, CA_MIN(text.len, (size_t)HEAD_BYTES));
        scanner->lead_count++;
    }
    /* `passing` stands for keys inside and outside args alike, so nothing is guessed from it. */
    if (previous != &scanner->passing)
        previous->guesses[previous->replaced++ % GUESSES] = lead;
    return lead;
}

static inline bool is_at(const struct lead *lead, const char *at)
{
    uint64_t different = ((ca_load64(at) ^ ca_load64(lead->text)) & lead->head_mask[0]) |
                         ((ca_load64(at + 8) ^ ca_load64(lead->text + 8)) & lead->head_mask[1]);
    if (different)
        return false;
    for (size_t end = lead->len; end > HEAD_BYTES; end -= 8)
        if (ca_load64(at + end - 8) != ca_load64(lead->text + end - 8))
            return false;
    return true;
}

/* Moves to the next value of an object. NULL after the last, and on an error. */
static inline struct lead *next_lead(struct ca_event_scanner *scanner, struct ca_json *json,
                                     struct lead *previous, bool is_arg)
{
    const char *start = json->at;
    for (size_t i = 0; i < GUESSES && previous->guesses[i]; i++) {
        if (is_at(previous->guesses[i], start)) {
            json->at += previous->guesses[i]->len;
            json->first = false;
            return previous->guesses[i];
        }
    }
    struct ca_json_value key;
    if (!ca_json_member(json, &key))
        return NULL;
    json->at = ca_json_skip_blanks(json->at);
    return learn(scanner, previous, (struct ca_text){start, (size_t)(json->at - start)}, key,
                 is_arg);
}

static inline void scan_args(struct ca_event_scanner *scanner, struct ca_json *json)
{
    uint64_t present = 0;
    struct lead *lead = &scanner->args_start;
    ca_json_enter(json, '{');
    while (!json->failed && (lead = next_lead(scanner, json, lead, true))) {
        present |= lead->arg_bit;
        /* An arg without a value, as in `"occupancy": ,`, does not cost the event. */
        if (!ca_json_read(json, lead->place) && (*json->at == ',' || *json->at == '}')) {
            json->failed = false;
            present &= ~lead->arg_bit;
        }
    }
    scanner->event->present |= present;
}

/* Works on a copy of `json`, which the compiler can then keep in registers. */
__attribute__((flatten)) void ca_scan_event(struct ca_event_scanner *scanner, struct ca_json *json)
{
    struct ca_json copy = *json;
    struct lead *lead = &scanner->event_start;
    memset(scanner->event, 0, offsetof(struct ca_event, args));
    scanner->phase.text.ptr = "";
    ca_json_enter(&copy, '{');
    while (!copy.failed && (lead = next_lead(scanner, &copy, lead, false))) {
        if (lead->opens_args && ca_json_peek(&copy) == '{')
            scan_args(scanner, &copy);
        else
            ca_json_read(&copy, lead->place);
    }
    scanner->event->phase = scanner->phase.text.ptr[0];
    *json = copy;
}
