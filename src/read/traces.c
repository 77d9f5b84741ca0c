#include "read/traces.h"

#include "base/hash.h"

ptrdiff_t ca_read_trace(struct ca_loader *loader, const char *path,
                        const struct ca_trace_handler *handler)
{
    struct ca_trace_outcome outcome;
    struct ca_error err;
    if (!ca_scan_trace(path, handler, loader->request->threads, &outcome, &err)) {
        ca_report_unreadable(loader, path, err.text);
        return -1;
    }
    ca_report_holes(&outcome.holes, loader->issues, path);
    if (outcome.skipped > outcome.holes.count)
        ca_add_issue(
            loader->issues, path, "bad_json", (int64_t)outcome.skipped,
            "%zu event%s or header entr%s skipped for not being valid JSON, such as a name with "
            "an unescaped quote; the first is at byte %llu",
            outcome.skipped, ca_plural(outcome.skipped), outcome.skipped == 1 ? "y" : "ies",
            (unsigned long long)outcome.first_skipped);
    if (outcome.cut.text[0])
        ca_add_issue(
            loader->issues, path, "cut_short", 1,
            "%s; its %zu complete event%s kept, but later ones, often the device's, are missing",
            outcome.cut.text, outcome.events, outcome.events == 1 ? " is" : "s are");
    return (ptrdiff_t)outcome.events;
}

/* A trace that has passed through a data frame may spell 7 as 7.0 or 7e0. */
static bool parse_whole_number(struct ca_text text, int64_t *number)
{
    double real;
    return ca_parse_int(text, number) ||
           (ca_parse_real(text, &real) && real == floor(real) && ca_parse_scaled(text, 0, number));
}

int32_t ca_lane_number(struct ca_json_value id)
{
    uint64_t plain;
    if (ca_plain_integer(id.text, &plain))
        return (int32_t)(plain & INT32_MAX);
    int64_t number;
    if (parse_whole_number(id.text, &number))
        return (int32_t)(number & INT32_MAX);
    if (!id.text.len)
        return CA_NULL32;
    const char *blank = memrchr(id.text.ptr, ' ', id.text.len), *end = id.text.ptr + id.text.len;
    if (blank &&
        parse_whole_number((struct ca_text){blank + 1, (size_t)(end - blank - 1)}, &number))
        return (int32_t)(number & INT32_MAX);
    return (int32_t)(ca_hash_bytes(id.text.ptr, id.text.len) & INT32_MAX);
}

struct ca_interval ca_event_span(const struct ca_event *event)
{
    ca_ns start = ca_json_time(event->time);
    return (struct ca_interval){start, ca_end_of(start, ca_json_time(event->duration))};
}

bool ca_take_step(struct ca_loader *loader, struct ca_text name, struct ca_interval span)
{
    static const char prefix[] = "ProfilerStep#";
    size_t len = sizeof prefix - 1;
    int64_t number;
    if (name.len <= len || memcmp(name.ptr, prefix, len) != 0 ||
        !ca_parse_int((struct ca_text){name.ptr + len, name.len - len}, &number))
        return false;
    *CA_ADD(loader->data, step) = (struct step){ca_small_id(number), span.start, span.end};
    return true;
}

/* Frames that are joined by ";\r\n" or ";" become one a line. */
static ca_str keep_call_stack(struct ca_loader *loader, struct ca_json_value stack)
{
    if (stack.kind != CA_JSON_STRING && stack.kind != CA_JSON_ESCAPED)
        return NULL;
    struct ca_buffer *text = &loader->scratch;
    if (stack.kind == CA_JSON_STRING) {
        text->len = 0;
        ca_put_bytes(text, stack.text.ptr, stack.text.len);
    }
    ca_json_unescape(stack, text);
    char *out = ca_buffer_room(text, 0) - text->len;
    size_t len = 0;
    for (struct ca_text rest = {out, text->len}, frame; ca_split(&rest, ';', &frame);) {
        frame = ca_trim(frame);
        if (frame.len && len)
            out[len++] = '\n';
        memmove(out + len, frame.ptr, frame.len);
        len += frame.len;
    }
    return len ? ca_keep(loader, (struct ca_text){out, len}) : NULL;
}

/* A list as the profiler spaces it, "[[2, 3], [4]]", however the file was laid out since. */
static ca_str keep_respaced(struct ca_loader *loader, struct ca_text list)
{
    loader->scratch.len = 0;
    char *out = ca_buffer_room(&loader->scratch, 2 * list.len);
    size_t len = 0;
    bool in_string = false;
    for (size_t at = 0; at < list.len; at++) {
        char c = list.ptr[at];
        if (in_string || (unsigned char)c > ' ')
            out[len++] = c;
        if (c == '"')
            in_string = !in_string;
        else if (c == ',' && !in_string)
            out[len++] = ' ';
        else if (c == '\\' && at + 1 < list.len)
            out[len++] = list.ptr[++at];
    }
    return ca_keep(loader, (struct ca_text){out, len});
}

/* Operators repeat a few shapes, so each is respaced once. */
static ca_str keep_list(struct ca_loader *loader, struct ca_json_value list)
{
    if (!list.text.len || list.kind == CA_JSON_STRING || list.kind == CA_JSON_ESCAPED)
        return ca_keep_json(loader, list);
    struct ca_kept_list *kept =
        &loader->kept_lists[ca_hash_bytes(list.text.ptr, list.text.len) % CA_KEPT_LISTS];
    if (kept->written.len == list.text.len &&
        !memcmp(kept->written.data, list.text.ptr, list.text.len))
        return kept->text;
    kept->written.arena = loader->arena;
    kept->written.len = 0;
    ca_put_bytes(&kept->written, list.text.ptr, list.text.len);
    return kept->text = keep_respaced(loader, list.text);
}

struct ca_op_args ca_wanted_op_args(const struct ca_loader *loader, struct ca_op_args all)
{
    if (!CA_WANTS_COLUMN(loader, framework_op, input_shapes))
        all.shapes = all.dtypes = -1;
    if (!CA_WANTS_COLUMN(loader, framework_op, call_stack))
        all.stack = -1;
    if (!CA_WANTS_COLUMN(loader, framework_op, input_values))
        all.values = -1;
    return all;
}

struct framework_op *ca_add_traced_op(struct ca_loader *loader, const struct ca_event *event,
                                      struct ca_interval span, enum ca_op_kind kind,
                                      const struct ca_op_args *args)
{
    struct framework_op *op = CA_ADD(loader->data, framework_op);
    op->start_ns = span.start;
    op->end_ns = span.end;
    op->name = ca_keep_json(loader, event->name);
    op->kind = (int32_t)kind;
    op->thread = ca_lane_number(event->tid);
    op->sequence = ca_small_id(ca_arg_int(event, args->sequence));
    if (!event->present) /* as with Python's frames, which may be nine events in ten */
        return op;
    if (args->shapes >= 0) {
        op->input_shapes = keep_list(loader, ca_event_arg(event, args->shapes));
        op->input_dtypes = keep_list(loader, ca_event_arg(event, args->dtypes));
    }
    if (args->values >= 0)
        op->input_values = keep_list(loader, ca_event_arg(event, args->values));
    if (args->stack >= 0)
        op->call_stack = keep_call_stack(loader, ca_event_arg(event, args->stack));
    return op;
}
