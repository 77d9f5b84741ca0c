/* The JSON scanners, and every reader on top of them. */
#include "base/hash.h"
#include "fuzz/fuzz.h"
#include "read/formats/msmonitor/msmonitor.h"
#include "read/scan/trace.h"

static void digest(uint64_t *sum, struct ca_json_value value)
{
    *sum = ca_mix(ca_mix(*sum, value.kind), ca_hash_bytes(value.text.ptr, value.text.len));
}

static void digest_event(void *sum, const struct ca_event *event)
{
    const struct ca_json_value *fields[] = {CA_EVENT_FIELDS(event)};
    for (size_t i = 0; i < CA_COUNT(fields); i++)
        digest(sum, *fields[i]);
    digest(sum, ca_event_arg(event, 0));
}

static void digest_header(void *sum, struct ca_text key, struct ca_json_value value)
{
    digest(sum, (struct ca_json_value){key});
    digest(sum, value);
}

static uint64_t digest_of(const char *path, size_t threads)
{
    uint64_t sum = 0;
    struct ca_trace_outcome outcome;
    struct ca_trace_handler handler = {&sum, (const char *const[]){"correlation"}, 1, digest_event,
                                       digest_header};
    return ca_scan_trace(path, &handler, threads, &outcome, &(struct ca_error){{0}})
               ? sum + outcome.events
               : 0;
}

void fuzz(struct ca_arena *arena, const char *path, struct ca_text input)
{
    if (input.len % 8 == 0)
        REQUIRE(digest_of(path, 1) == digest_of(path, 3));
    fuzz_discover_and_load(arena, path);
    struct ca_source source = ca_new_source(path, &ca_pytorch_text_format);
    struct ca_ascend_files files = {.device = CA_NULL32};
    source.rank = 0;
    source.files = &files;
    files.communication = files.matrix = files.metadata = path;
    files.info = files.device_info = path;
    fuzz_load(arena, source);
    source = ca_new_source(path, &ca_msmonitor_jsonl_format);
    CA_PUSH(arena, &source.parts, path);
    fuzz_load(arena, source);
}
