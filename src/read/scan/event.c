/*
 * Events repeat a few layouts. So the scanner remembers each lead, the exact text between one value
 * and the next (such as `, "dur": ` or the closing `}}`), and which leads followed it. Checking a
 * guess takes one comparison that the processor need not wait for; finding a key takes many.
 */
#include "read/scan/event.h"

#include "base/hash.h"

enum { LEAD_SLOTS = 512, GUESSES = 4, HEAD_BYTES = 16, LONGEST_LEAD = 96 };

enum level { OUTSIDE, IN_EVENT, IN_ARGS };

struct lead {
    uint64_t head_mask[2];       /* which of the first HEAD_BYTES belong to the text */
    size_t len;                  /* 0 if it is not remembered */
    struct ca_json_value *place; /* NULL if it ends the event */
    uint64_t arg_bit;
    size_t value_size, repeats; /* of its last value, and how many before that had the same size */
    struct lead *guesses[GUESSES];
    unsigned replaced;   /* how many guesses there have been */
    enum level from, to; /* where it begins and ends */
    char text[LONGEST_LEAD];
};

struct ca_event_scanner {
    const struct ca_trace_handler *handler;
    struct ca_event *event;
    struct ca_json_value phase, unwanted;
    struct lead start, passing;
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

static struct lead new_lead(struct ca_event_scanner *scanner, enum level from, enum level to,
                            struct ca_text key)
{
    struct lead lead = {.from = from, .to = to};
    if (to != OUTSIDE)
        lead.place = to == IN_EVENT ? place_of_field(scanner, key) : &scanner->unwanted;
    for (size_t arg = 0; to == IN_ARGS && arg < scanner->handler->arg_count; arg++) {
        if (ca_text_is(key, scanner->handler->arg_names[arg])) {
            lead.place = &scanner->event->args[arg];
            lead.arg_bit = (uint64_t)1 << arg;
            break;
        }
    }
    return lead;
}

/* The slot that holds the text, or the free one where it belongs. */
static struct lead *find_lead(struct ca_event_scanner *scanner, struct ca_text text,
                              enum level from)
{
    for (size_t at = ca_hash_bytes(text.ptr, text.len);; at++) {
        struct lead *lead = &scanner->leads[at % LEAD_SLOTS];
        if (!lead->len || (lead->len == text.len && lead->from == from &&
                           memcmp(lead->text, text.ptr, text.len) == 0))
            return lead;
    }
}

/* Moves to the next value, into args and out of them, or past the event's end. */
static enum level pass_lead(struct ca_json *json, enum level level, struct ca_json_value *key)
{
    json->first = false;
    if (level == OUTSIDE && ca_json_enter(json, '{'))
        level = IN_EVENT;
    while (level != OUTSIDE && !json->failed) {
        if (!ca_json_member(json, key)) {
            level--;
            continue;
        }
        json->at = ca_json_skip_blanks(json->at);
        if (level == IN_ARGS || *json->at != '{' || !ca_text_is(key->text, "args"))
            break;
        ca_json_enter(json, '{');
        level = IN_ARGS;
    }
    return level;
}

/* Scans a lead that was not guessed, and makes it a guess. NULL on an error. */
__attribute__((noinline)) static struct lead *learn(struct ca_event_scanner *scanner,
                                                    struct lead *previous, struct ca_json *json)
{
    const char *start = json->at;
    struct ca_json_value key = {0};
    enum level from = previous->to, to = pass_lead(json, from, &key);
    if (json->failed)
        return NULL;
    struct ca_text text = {start, (size_t)(json->at - start)};
    /* A NUL could match the one that ends the window, and the next event's args may be an object.
     */
    bool is_plain = text.len <= LONGEST_LEAD && !memchr(text.ptr, '\0', text.len) &&
                    (to != IN_EVENT || !ca_text_is(key.text, "args"));
    struct lead *lead = is_plain ? find_lead(scanner, text, from) : NULL;
    if (!lead || (!lead->len && scanner->lead_count == LEAD_SLOTS / 2)) {
        scanner->passing = new_lead(scanner, from, to, key.text);
        return &scanner->passing;
    }
    if (!lead->len) {
        *lead = new_lead(scanner, from, to, key.text);
        lead->len = text.len;
        memcpy(lead->text, text.ptr, text.len);
        memset(lead->head_mask, 0xFF, CA_MIN(text.len, (size_t)HEAD_BYTES));
        scanner->lead_count++;
    }
    /* `passing` stands for leads at any level, so nothing is guessed from it. */
    if (previous != &scanner->passing)
        previous->guesses[previous->replaced++ % GUESSES] = lead;
    return lead;
}

/* Stops at the first word that differs, so it reads no further than the window's padding. */
static inline bool is_at(const struct lead *lead, const char *at)
{
    uint64_t different = ((ca_load64(at) ^ ca_load64(lead->text)) & lead->head_mask[0]) |
                         ((ca_load64(at + 8) ^ ca_load64(lead->text + 8)) & lead->head_mask[1]);
    if (different || lead->len <= HEAD_BYTES)
        return !different;
    size_t last = lead->len - 8;
    for (size_t word = HEAD_BYTES; word < last; word += 8)
        if (ca_load64(at + word) != ca_load64(lead->text + word))
            return false;
    return ca_load64(at + last) == ca_load64(lead->text + last);
}

static inline struct lead *guess(const struct lead *previous, const char *at)
{
    for (size_t i = 0; i < GUESSES && previous->guesses[i]; i++)
        if (is_at(previous->guesses[i], at))
            return previous->guesses[i];
    return NULL;
}

/* Reads a number or a string without escapes, and returns its end. NULL for any other value. */
static inline const char *read_plain(const char *at, struct ca_json_value *value)
{
    if (*at == '"') {
        const char *stop = ca_find_any(++at, '"', '\\', '\0');
        *value = (struct ca_json_value){{at, (size_t)(stop - at)}, CA_JSON_STRING};
        return *stop == '"' ? stop + 1 : NULL;
    }
    if (!ca_is_digit(*at))
        return NULL;
    const char *stop = ca_json_end_of_word(at);
    *value = (struct ca_json_value){{at, (size_t)(stop - at)}, CA_JSON_WORD};
    return *stop ? stop : NULL;
}

/*
 * Returns `end`. Where a key's values keep their size, it is worked out from the remembered size,
 * so that the processor goes on to the next lead while it still searches for this value's end.
 */
static inline const char *pass_value(struct lead *lead, const char *start, const char *end)
{
    enum { STEADY = 16 };
    size_t size = (size_t)(end - start);
    if (lead->repeats >= STEADY && size == lead->value_size)
        return start + *(volatile size_t *)&lead->value_size; /* or the compiler would use `size` */
    lead->repeats = (lead->repeats + 1) * (size == lead->value_size);
    lead->value_size = size;
    return end;
}

/* False on an error. An arg without a value, as in `"occupancy": ,`, does not cost the event. */
static bool read_any(struct ca_event *event, const struct lead *lead, struct ca_json *json)
{
    if (!ca_json_read(json, lead->place) && lead->to == IN_ARGS &&
        (*json->at == ',' || *json->at == '}')) {
        json->failed = false;
        event->present &= ~lead->arg_bit;
    }
    return !json->failed;
}

/* The position is kept in a register, and `json` is told only where it is needed. */
void ca_scan_event(struct ca_event_scanner *scanner, struct ca_json *json)
{
    struct ca_event *event = scanner->event;
    struct ca_json_value *fields[] = {CA_EVENT_FIELDS(event)};
#pragma GCC unroll 8
    for (size_t i = 0; i < CA_COUNT(fields); i++)
        *fields[i] = (struct ca_json_value){0};
    event->present = 0;
    scanner->phase.text.ptr = "";
    const char *at = json->at;
    for (struct lead *previous = &scanner->start, *lead;; previous = lead) {
        if ((lead = guess(previous, at))) {
            at += lead->len;
        } else {
            json->at = at;
            if (!(lead = learn(scanner, previous, json)))
                return;
            at = json->at;
        }
        if (!lead->place)
            break;
        event->present |= lead->arg_bit;
        const char *end = read_plain(at, lead->place);
        if (end) {
            at = pass_value(lead, at, end);
        } else {
            json->at = at;
            if (!read_any(event, lead, json))
                return;
            at = json->at;
        }
    }
    json->at = at;
    event->phase = scanner->phase.text.ptr[0];
}
