/* PyTorch Kineto traces: how one is recognised, and what it records. */
#include "read/discover/probe.h"
#include "read/formats/kineto/kineto.h"

enum { LONGEST_HEADER = 64 << 20, LONGEST_MEMBER = 128 };

/* What a search for a few keys finds in a trace, without scanning its events. */
struct glance {
    struct ca_arena *arena;
    bool has_events, has_info, has_labels, lists_one_device;
    int64_t rank, world_size, base_time, process;
    ca_ns time; /* of the first event */
    const char *host;
    int64_t device; /* the first that an event names */
    bool has_second_device;
    bool may_stop, has_stopped; /* once the events begin, before all is known */
};

/* The scanner stands after the key "distributedInfo". */
static void read_info(struct glance *glance, struct ca_json_file *file)
{
    struct ca_json *json = &file->json, start = *json;
    do {
        struct ca_json_value key, value;
        ca_json_enter(json, ':');
        ca_json_enter(json, '{');
        while (!(CA_KNOWN(glance->rank) && CA_KNOWN(glance->world_size)) &&
               ca_json_member(json, &key) && ca_json_read(json, &value)) {
            if (ca_text_is(key.text, "rank"))
                glance->rank = ca_json_int(value);
            else if (ca_text_is(key.text, "world_size"))
                glance->world_size = ca_json_int(value);
        }
    } while (ca_json_again(file, &start));
    json->failed = false;
}

/* The places, of 16, at which a key's first and last letters both fit. */
static inline ca_vector likely_places(const char *at, const char *key, size_t len)
{
    return ca_vector_and(ca_vector_equal(ca_vector_load(at + 1), key[1]),
                         ca_vector_equal(ca_vector_load(at + len - 2), key[len - 2]));
}

/* A key, with its quotes, in a stream's window, whose padding may be read. */
static const char *find_key(const char *at, const char *end, const char *key)
{
    size_t len = strlen(key);
    for (; end - at >= (ptrdiff_t)len; at += 2 * (size_t)CA_VECTOR_SIZE) {
        ca_vector halves[] = {likely_places(at, key, len),
                              likely_places(at + CA_VECTOR_SIZE, key, len)};
        if (!ca_vector_mask(ca_vector_or(halves[0], halves[1])))
            continue;
        for (size_t half = 0; half < CA_COUNT(halves); half++) {
            for (uint64_t left = ca_vector_mask(halves[half]); left; left &= left - 1) {
                const char *place = at + half * CA_VECTOR_SIZE + ca_first_match(left);
                if (*place == '"' && end - place >= (ptrdiff_t)len && !memcmp(place, key, len))
                    return place;
            }
        }
    }
    return NULL;
}

/* The value after the next `key` before `end`, which the scanner is moved past; else absent. */
static struct ca_json_value find_value(struct ca_json *json, const char *end, const char *key)
{
    struct ca_json_value value;
    for (const char *at; (at = find_key(json->at, end, key));) {
        struct ca_json member = {at + strlen(key), json->end};
        json->at = member.at;
        if (ca_json_enter(&member, ':') && ca_json_read(&member, &value))
            return value;
    }
    return (struct ca_json_value){0};
}

static struct ca_json_value first_value(const struct ca_json *json, const char *from,
                                        const char *end, const char *key)
{
    return find_value(&(struct ca_json){from, json->end}, end, key);
}

/* A merged trace puts a label before each process, as in "[TP01] 4711". */
static struct ca_text label_of(struct ca_json_value process)
{
    const char *blank =
        process.kind == CA_JSON_STRING ? memrchr(process.text.ptr, ' ', process.text.len) : NULL;
    bool is_label =
        blank && (*process.text.ptr == '[' || ca_starts_with_nocase(process.text.ptr, "rank"));
    if (is_label && *process.text.ptr == '[' && memchr(process.text.ptr, ']', process.text.len))
        blank = (const char *)memchr(process.text.ptr, ']', process.text.len) + 1;
    return is_label ? (struct ca_text){process.text.ptr, (size_t)(blank - process.text.ptr)}
                    : (struct ca_text){0};
}

/* The block in which the events begin. The host's come first, so the first is of the process. */
static void read_start(struct glance *glance, const struct ca_json *json, const char *events)
{
    const char *header = json->at;
    struct ca_json_value host = first_value(json, header, events, "\"host_name\""),
                         process = first_value(json, events, json->end, "\"pid\""),
                         devices = first_value(json, header, events, "\"deviceProperties\"");
    if (host.kind == CA_JSON_STRING)
        glance->host = ca_text_copy(glance->arena, host.text);
    glance->base_time = ca_json_int(first_value(json, header, events, "\"baseTimeNanoseconds\""));
    glance->time = ca_json_time(first_value(json, events, json->end, "\"ts\""));
    glance->process = ca_json_int(process);
    glance->has_labels = label_of(process).len;
    glance->lists_one_device =
        devices.kind == CA_JSON_NESTED && memchr(devices.text.ptr, '{', devices.text.len) ==
                                              memrchr(devices.text.ptr, '{', devices.text.len);
}

/* A process that is one of a job's ranks stays one, so its devices need not be sought. */
static bool seeks_devices(const struct glance *glance)
{
    return !glance->has_second_device && !glance->has_labels && !glance->lists_one_device &&
           (!glance->has_info || glance->world_size == 1);
}

static void seek_devices(struct glance *glance, struct ca_json json)
{
    for (struct ca_json_value value;
         seeks_devices(glance) && (value = find_value(&json, json.end, "\"device\"")).kind;) {
        int64_t device = ca_json_int(value);
        glance->has_second_device =
            CA_KNOWN(glance->device) && CA_KNOWN(device) && device != glance->device;
        glance->device = CA_KNOWN(device) ? device : glance->device;
    }
}

/* The rank is nearly always at the start, but it may follow gigabytes of events. */
static void glance_at(struct glance *glance, struct ca_json_file *file)
{
    static const char info_key[] = "\"distributedInfo\"";
    struct ca_json *json = &file->json;
    for (;;) {
        const char *events =
            glance->has_events ? NULL : find_key(json->at, json->end, "\"traceEvents\"");
        if (events)
            read_start(glance, json, events);
        glance->has_events |= events != NULL;
        const char *info = glance->has_info ? NULL : find_key(json->at, json->end, info_key);
        if (glance->has_events)
            seek_devices(glance, (struct ca_json){json->at, info ? info : json->end});
        if (info) {
            json->at = info + strlen(info_key);
            glance->has_info = true;
            read_info(glance, file);
            continue;
        }
        if (glance->has_events ? glance->has_info && !seeks_devices(glance)
                               : file->stream.offset > LONGEST_HEADER)
            break;
        glance->has_stopped = glance->may_stop && glance->has_events && !glance->has_labels &&
                              !glance->has_second_device;
        if (glance->has_stopped)
            break;
        if (json->end - json->at > LONGEST_MEMBER)
            json->at = json->end - LONGEST_MEMBER;
        if (!ca_stream_more(&file->stream, &json->at))
            break;
        json->end = file->stream.end;
    }
}

static void take_trace(const struct ca_probe *probe, const struct glance *glance)
{
    static const ca_ns year_2001 = 1000000000000000000;
    struct ca_source *source = ca_take_file(probe, &ca_kineto_format, glance->rank);
    bool adds_base = glance->base_time > 0 && glance->time < year_2001;
    ca_ns time = glance->time > 0 || adds_base
                     ? ca_end_of(glance->time, adds_base ? glance->base_time : 0)
                     : CA_NULL64;
    source->host = glance->host;
    source->was_glanced_at = glance->has_stopped;
    source->clues.world_size = ca_small_id(glance->world_size);
    source->clues.process = glance->process;
    source->clues.start = source->clues.end = time;
    source->may_hold_parts =
        glance->has_labels || ca_contains_nocase(probe->name, "merged") ||
        (glance->has_second_device && (!glance->has_info || glance->world_size == 1));
}

static bool probe_text(struct ca_probe *probe, struct ca_json_file *file)
{
    struct glance glance = {probe->search->arena,    .rank = CA_NULL64,
                            .world_size = CA_NULL64, .base_time = CA_NULL64,
                            .process = CA_NULL64,    .time = CA_NULL64,
                            .device = CA_NULL64,     .may_stop = probe->search->only_glances};
    if (ca_is_event_array(&file->json)) {
        read_start(&glance, &file->json, file->json.at);
        glance.has_events = true;
    } else if (ca_json_peek(&file->json) != '{') {
        return false;
    }
    glance_at(&glance, file);
    if (glance.has_events)
        take_trace(probe, &glance);
    else
        ca_turn_down(
            probe,
            file->stream.problem.text[0]
                ? file->stream.problem.text
                : "it is JSON without traceEvents, such as an execution graph, and not a trace");
    return true;
}

bool ca_kineto_is_own(const struct ca_source *source, const struct ca_event *event)
{
    return ca_text_is(label_of(event->pid), source->part.label);
}

static void count_event(void *count, const struct ca_event *event)
{
    if (event->phase != 'X' ||
        !(ca_text_is(event->category.text, "kernel") || ca_text_is(event->category.text, "Kernel")))
        return;
    int32_t device = ca_small_id(ca_arg_int(event, 0));
    ca_count_kernel(count, label_of(event->pid), CA_NULL64,
                    CA_MAX(CA_KNOWN(device) ? device : ca_lane_number(event->pid), 0),
                    ca_json_time(event->duration));
}

static void count_parts(struct ca_source *source, struct ca_part_count *count)
{
    struct ca_trace_handler handler = {count, CA_NAMES("device"), 1, count_event};
    struct ca_trace_outcome outcome;
    struct ca_error err; /* reported when the capture is loaded */
    if (!ca_scan_trace(source->path, &handler, 1, &outcome, &err))
        count->parts.count = 0;
}

#define ACTIVITIES "activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]"

/* Arguments of torch.profiler.profile(). */
static ca_profiler_settings settings = {
    [CA_FEATURE_KERNELS] = ACTIVITIES,
    [CA_FEATURE_STEPS] = "schedule=schedule(wait=1, warmup=1, active=3); prof.step()",
    [CA_FEATURE_LAUNCHES] = ACTIVITIES,
    [CA_FEATURE_OPERATORS] = ACTIVITIES,
    [CA_FEATURE_SHAPES] = "record_shapes=True",
    [CA_FEATURE_STACKS] = "with_stack=True",
    [CA_FEATURE_RANGES] = "with torch.profiler.record_function(NAME)",
    [CA_FEATURE_GROUPS] = "PyTorch >= 2.3; " ACTIVITIES,
    [CA_FEATURE_MESSAGE_SIZES] = "PyTorch >= 2.3; " ACTIVITIES,
    [CA_FEATURE_MEMORY] = "profile_memory=True",
    [CA_FEATURE_GC] =
        "with_stack=True, experimental_config=_ExperimentalConfig(record_python_gc_info=True)",
};

const struct ca_format ca_kineto_format = {
    .facts = {CA_GPU_FACTS, .title = "PyTorch Kineto", .vendor = "", .framework = "pytorch"},
    .finder = {.looks_for = "PyTorch traces (*.json, *.json.gz)",
               .file_names = CA_NAMES("*.json", "*.json.gz", "*.trace", "*.trace.gz"),
               .probe_text = probe_text,
               .count_parts = count_parts},
    .reader = &ca_kineto_reader,
    .heading = "Kineto",
    .lacks = "module_memory frequency counter kernel_detail transfer comm_bandwidth comm_link",
    .settings = settings,
};
