#include "read/scan/trace.h"

#include "base/arena.h"
#include "read/scan/event.h"

enum { LONGEST_LOOK_AHEAD = 256 };

struct trace {
    struct ca_json_file file;
    const struct ca_trace_handler *handler;
    struct ca_trace_outcome *outcome;
    bool is_object, is_cut;
    struct ca_event_scanner *scanner;
    struct ca_event event;
};

/* Reads on until `count` bytes lie ahead, or the file ends. */
static void look_ahead(struct trace *trace, ptrdiff_t count)
{
    struct ca_json *json = &trace->file.json;
    for (bool more = true; more && json->end - json->at < count; json->end = trace->file.stream.end)
        more = ca_stream_more(&trace->file.stream, &json->at);
}

/* Moves past blanks and commas, however many, and returns what comes next; NUL at the end. */
static char next_token(struct trace *trace)
{
    struct ca_json *json = &trace->file.json;
    do {
        const char *at = json->at;
        while (*at == ',' || (unsigned char)(*at - 1) < ' ')
            at++;
        json->at = at;
        if (at < json->end && !*at)
            return '?'; /* a hole in the file */
        if (at < json->end)
            return *at;
        look_ahead(trace, 1);
    } while (json->at < json->end);
    return '\0';
}

/* Whether what follows a ] is what follows the list of events. */
static bool ends_events(const struct trace *trace, const char *after)
{
    after = ca_json_skip_blanks(after);
    if (trace->is_object && *after == ',')
        return *ca_json_skip_blanks(after + 1) == '"';
    if (trace->is_object && *after == '}')
        after = ca_json_skip_blanks(after + 1);
    return after >= trace->file.json.end;
}

static bool is_event_boundary(const struct trace *trace, const char *at)
{
    if (*at != '}')
        return false;
    at = ca_json_skip_blanks(at + 1);
    if (*at == ']')
        return ends_events(trace, at + 1);
    return *at == ',' && *ca_json_skip_blanks(at + 1) == '{';
}

static bool is_header_boundary(const struct trace *trace, const char *at)
{
    static const char *const keys[] = {"\"traceEvents\"", "\"baseTimeNanoseconds\"",
                                       "\"distributedInfo\"", "\"deviceProperties\"",
                                       "\"host_name\""};
    (void)trace;
    at = *at == ',' ? ca_json_skip_blanks(at + 1) : NULL;
    for (size_t i = 0; at && i < CA_COUNT(keys); i++)
        if (ca_starts_with(at, keys[i]))
            return true;
    return false;
}

/* Gives up the element that began at `start`, and moves just past the next boundary. */
static bool recover(struct trace *trace, struct ca_json start,
                    bool (*is_boundary)(const struct trace *, const char *))
{
    struct ca_json *json = &trace->file.json;
    bool ran_out = ca_json_ran_out(json);
    uint64_t offset = ca_stream_position(&trace->file.stream, start.at);
    *json = start;
    if (!ran_out && !trace->outcome->skipped++)
        trace->outcome->first_skipped = offset;
    bool is_closed = false;
    for (; !ran_out; json->at++) {
        look_ahead(trace, LONGEST_LOOK_AHEAD);
        if (json->at >= json->end)
            break;
        if (is_boundary(trace, json->at)) {
            json->at++;
            return true;
        }
        is_closed = *json->at == '}' || (is_closed && (unsigned char)*json->at <= ' ');
    }
    trace->is_cut = !is_closed;
    return false;
}

/* The scanner stands after the [. False if the file ends inside the list. */
static bool scan_events(struct trace *trace)
{
    struct ca_json *json = &trace->file.json;
    for (char token; (token = next_token(trace));) {
        if (token == ']') {
            json->at++;
            return true;
        }
        struct ca_json start = *json;
        do
            ca_scan_event(trace->scanner, json);
        while (ca_json_again(&trace->file, &start));
        if (!json->failed) {
            trace->outcome->events++;
            trace->event.text = (struct ca_text){start.at, (size_t)(json->at - start.at)};
            trace->handler->on_event(trace->handler->context, &trace->event);
        } else if (!recover(trace, start, is_event_boundary)) {
            break;
        }
    }
    trace->is_cut = true;
    return false;
}

/* True if it was traceEvents, whose [ has then been read. */
static bool scan_header_entry(struct trace *trace)
{
    struct ca_json *json = &trace->file.json;
    struct ca_json_value key, value;
    json->first = true;
    if (!ca_json_member(json, &key))
        return false;
    if (ca_text_is(key.text, "traceEvents"))
        return ca_json_enter(json, '[');
    if (!ca_json_read(json, &value))
        return false;
    const char *after = ca_json_skip_blanks(json->at);
    bool is_last_in_file =
        after >= json->end && trace->file.stream.ended && value.kind == CA_JSON_WORD;
    if (*after != ',' && *after != '}' && !is_last_in_file)
        return ca_json_error(json, after);
    if (trace->handler->on_header)
        trace->handler->on_header(trace->handler->context, key.text, value);
    return false;
}

static void scan_object(struct trace *trace)
{
    struct ca_json *json = &trace->file.json;
    for (char token; (token = next_token(trace)) != '}';) {
        if (!token) {
            trace->is_cut = true;
            return;
        }
        struct ca_json start = *json;
        bool at_events;
        do
            at_events = scan_header_entry(trace);
        while (ca_json_again(&trace->file, &start));
        if (json->failed ? !recover(trace, start, is_header_boundary)
                         : at_events && !scan_events(trace))
            return;
    }
    json->at++;
}

/* Files that were joined end to end hold several lists; anything else after the first is damage. */
static void scan_documents(struct trace *trace)
{
    struct ca_json *json = &trace->file.json;
    char token = next_token(trace);
    trace->is_object = token == '{';
    if (trace->is_object) {
        json->at++;
        scan_object(trace);
        token = next_token(trace);
    }
    for (; token == '[' && !trace->is_object; token = next_token(trace)) {
        json->at++;
        scan_events(trace);
    }
    if (token && !trace->is_cut && !trace->outcome->skipped++)
        trace->outcome->first_skipped = ca_stream_position(&trace->file.stream, json->at);
}

void ca_scan_open_trace(struct ca_json_file *file, const struct ca_trace_handler *handler,
                        struct ca_trace_outcome *outcome)
{
    struct trace trace = {*file, handler, outcome};
    struct ca_arena arena = {0};
    trace.scanner = ca_event_scanner_new(&arena, handler, &trace.event);
    scan_documents(&trace);
    ca_arena_free(&arena);
    *file = trace.file;
    outcome->holes = file->stream.holes;
    if (file->stream.problem.text[0])
        outcome->cut = file->stream.problem;
    else if (trace.is_cut)
        ca_set_error(&outcome->cut, "it is cut short");
}

bool ca_scan_trace(const char *path, const struct ca_trace_handler *handler, size_t threads,
                   struct ca_trace_outcome *outcome, struct ca_error *err)
{
    struct ca_json_file file;
    *outcome = (struct ca_trace_outcome){0};
    if (!ca_json_open(&file, path, err))
        return false;
    /* Inflating is the first to get a thread: its text costs less to hand over than events do. */
    if (threads > 1 && ca_stream_inflate_ahead(&file.stream))
        threads--;
    if (threads < 2 || !ca_relay_trace(&file, handler, outcome))
        ca_scan_open_trace(&file, handler, outcome);
    ca_stream_close(&file.stream);
    return true;
}
