/*
 * A trace on two threads. One reads and scans it, and copies each event with the places
 * of its values into a ring of batches; the caller's thread hands them to the handler, in order.
 */
#include "base/arena.h"
#include "base/prefetch.h"
#include "base/threads.h"
#include "read/scan/trace.h"

/* The ring is small enough to stay in the cache, and to cost a small trace few fresh pages. */
enum { BATCH_COUNT = 8, BATCH_SIZE = 192 << 10, FIELD_COUNT = 7 };
/* The other thread used each line of the ring last, so lines are asked for this far ahead. */
enum { PREFETCH_DISTANCE = 2048 };

/* Followed by a place for each field and each arg that is present, and then by the text. */
struct record {
    uint64_t present;
    uint32_t size;
    char phase;
    bool is_header; /* its key is the name, and its value the category */
};

struct place {
    uint32_t offset;             /* from the record */
    uint32_t len : 29, kind : 3; /* a stream's window is at most twice CA_MAX_ELEMENT_MIB */
};

struct batch {
    struct ca_arena arena;
    struct ca_buffer records;
};

struct relay {
    struct ca_json_file *file;
    const struct ca_trace_handler *handler;
    struct ca_trace_outcome *outcome;
    bool is_done;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, emptied;
    struct batch batches[BATCH_COUNT];
};

static void send_batch(struct relay *relay, bool is_last)
{
    struct ca_buffer *records = &relay->batches[relay->filled % BATCH_COUNT].records;
    memset(ca_buffer_room(records, CA_STREAM_PADDING), 0, CA_STREAM_PADDING);
    pthread_mutex_lock(&relay->lock);
    relay->is_done = is_last;
    relay->filled++;
    pthread_cond_signal(&relay->changed);
    while (!is_last && relay->filled - relay->emptied == BATCH_COUNT)
        pthread_cond_wait(&relay->changed, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
}

static inline struct place place_of(struct ca_json_value value, const char *text, size_t text_at)
{
    if (!value.text.ptr)
        return (struct place){0};
    return (struct place){(uint32_t)(text_at + (size_t)(value.text.ptr - text)),
                          value.text.len & 0x1FFFFFFF, value.kind & 7U};
}

static void put_record(struct relay *relay, const struct ca_event *event, bool is_header)
{
    struct ca_buffer *records = &relay->batches[relay->filled % BATCH_COUNT].records;
    const struct ca_json_value *fields[FIELD_COUNT] = {CA_EVENT_FIELDS(event)};
    struct ca_text text = event->text;
    size_t place_count = FIELD_COUNT + (size_t)__builtin_popcountll(event->present);
    size_t text_at = sizeof(struct record) + place_count * sizeof(struct place);
    size_t size = (text_at + text.len + 7) & ~(size_t)7;
    struct record *record = (void *)ca_buffer_room(records, size);
    ca_prefetch_to_write(record, PREFETCH_DISTANCE, size);
    *record = (struct record){event->present, (uint32_t)size, event->phase, is_header};
    struct place *place = (void *)(record + 1);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        *place++ = place_of(*fields[i], text.ptr, text_at);
    for (uint64_t left = event->present; left; left &= left - 1)
        *place++ = place_of(event->args[__builtin_ctzll(left)], text.ptr, text_at);
    memcpy(place, text.ptr, text.len);
    records->len += size;
    if (records->len >= BATCH_SIZE)
        send_batch(relay, false);
}

static void put_event(void *relay, const struct ca_event *event)
{
    put_record(relay, event, false);
}

static void put_header(void *relay, struct ca_text key, struct ca_json_value value)
{
    /* With the byte after the value, which ends it for whoever scans it again. */
    struct ca_text text = {key.ptr, (size_t)(value.text.ptr - key.ptr) + value.text.len + 1};
    put_record(relay, &(struct ca_event){.text = text, .name = {key}, .category = value}, true);
}

static void scan(void *context)
{
    struct relay *relay = context;
    struct ca_trace_handler copier = {relay, relay->handler->arg_names, relay->handler->arg_count,
                                      put_event, relay->handler->on_header ? put_header : NULL};
    ca_scan_open_trace(relay->file, &copier, relay->outcome);
    send_batch(relay, true);
}

static inline struct ca_json_value value_at(const struct record *record, struct place place)
{
    return (struct ca_json_value){
        {place.offset ? (const char *)record + place.offset : NULL, place.len}, place.kind};
}

static void handle_batch(const struct ca_trace_handler *handler, const struct ca_buffer *records)
{
    struct ca_event event = {0};
    struct ca_json_value *fields[FIELD_COUNT] = {CA_EVENT_FIELDS(&event)};
    for (size_t at = 0; at < records->len;) {
        const struct record *record = (const void *)(records->data + at);
        const struct place *place = (const void *)(record + 1);
        ca_prefetch_to_read(record, PREFETCH_DISTANCE, record->size);
        event.phase = record->phase;
        event.present = record->present;
        for (size_t i = 0; i < FIELD_COUNT; i++)
            *fields[i] = value_at(record, *place++);
        for (uint64_t left = record->present; left; left &= left - 1)
            event.args[__builtin_ctzll(left)] = value_at(record, *place++);
        if (record->is_header)
            handler->on_header(handler->context, event.name.text, event.category);
        else
            handler->on_event(handler->context, &event);
        at += record->size;
    }
}

static void handle_batches(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    while (relay->emptied < relay->filled || !relay->is_done) {
        if (relay->emptied == relay->filled) {
            pthread_cond_wait(&relay->changed, &relay->lock);
            continue;
        }
        struct ca_buffer *records = &relay->batches[relay->emptied % BATCH_COUNT].records;
        pthread_mutex_unlock(&relay->lock);
        handle_batch(relay->handler, records);
        records->len = 0;
        pthread_mutex_lock(&relay->lock);
        relay->emptied++;
        pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->lock);
}

bool ca_relay_trace(struct ca_json_file *file, const struct ca_trace_handler *handler,
                    struct ca_trace_outcome *outcome)
{
    struct relay relay = {file, handler, outcome, .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < BATCH_COUNT; i++) {
        relay.batches[i].records.arena = &relay.batches[i].arena;
        ca_buffer_room(&relay.batches[i].records, BATCH_SIZE + BATCH_SIZE / 8);
    }
    struct ca_task scanning = {scan, &relay};
    ca_start_task(&scanning);
    if (scanning.is_started) {
        handle_batches(&relay);
        ca_finish_task(&scanning);
    }
    for (size_t i = 0; i < BATCH_COUNT; i++)
        ca_arena_free(&relay.batches[i].arena);
    return scanning.is_started;
}
