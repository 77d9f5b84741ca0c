#include "monitor/record.h"

#include "base/arena.h"
#include "base/log.h"
#include "monitor/nvml.h"
#include "monitor/recording.h"
#include "read/telemetry/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The old name of the reasons is the one that every driver takes. */
#define NVIDIA_QUERY                                                                               \
    "--query-gpu=index,name,uuid,pci.bus_id,utilization.gpu,utilization.memory,memory.used,"       \
    "memory.total,temperature.gpu,power.draw,enforced.power.limit,clocks.sm,clocks.max.sm,"        \
    "clocks.mem,clocks_throttle_reasons.active"

static const struct source {
    const char *name;
    const char *const *tool;      /* NULL for NVML */
    const char *const *numbering; /* a second command, run once */
} sources[] = {
    {"nvml"},
    {"npu-smi", WORDS("npu-smi", "info"), WORDS("npu-smi", "info", "-m")},
    {"nvidia-smi", WORDS("nvidia-smi", NVIDIA_QUERY, "--format=csv")},
};

struct known_device {
    ca_str label, health;
    int32_t number;
    bool is_described;
    int64_t last_round;
};

struct recorder {
    const struct ca_record_request *request;
    const struct source *source;
    struct ca_nvml nvml;
    struct ca_strings strings;
    struct ca_map devices;
    struct ca_arena round_arena;
    int fd;
    int64_t rounds, failures;
    pid_t command;
};

static const char *title_of(const struct source *source)
{
    return source->tool ? source->name : CA_NVML_LIBRARY;
}

static struct known_device *known(struct recorder *recorder, const char *label)
{
    ca_str kept = ca_strings_add(&recorder->strings, ca_text_of(label));
    struct known_device *device = ca_map_put(&recorder->devices, CA_KEY(kept));
    if (recorder->devices.added)
        *device = (struct known_device){kept, .number = CA_NULL32};
    return device;
}

static struct ca_rank_data *parse(struct recorder *recorder, struct ca_buffer *output)
{
    struct ca_issues ignored = {&recorder->round_arena, CA_NULL32};
    return ca_parse_tool_output(&recorder->round_arena, ca_text_of(ca_buffer_text(output)),
                                &ignored);
}

/* A tool that fails for one device may still have printed the others. NULL if there is none. */
static struct ca_rank_data *sample(struct recorder *recorder, struct ca_error *err)
{
    ca_arena_reset(&recorder->round_arena);
    struct ca_buffer output = {.arena = &recorder->round_arena};
    ca_ns timeout = recorder->request->timeout, began = ca_wall_clock();
    bool ok = recorder->source->tool ? ca_run_tool(recorder->source->tool, timeout, &output, err)
                                     : ca_nvml_sample(&recorder->nvml, timeout, &output, err);
    struct ca_rank_data *data = parse(recorder, &output);
    if (data && CA_SIZE(data, telemetry)) {
        ca_ns middle = began + (ca_wall_clock() - began) / 2;
        CA_ROWS_OF (telemetry, row, data)
            row->time_ns = CA_KNOWN(row->time_ns) ? row->time_ns : middle;
        return data;
    }
    const char *said = recorder->source->tool ? ca_trim(ca_text_of(output.data)).ptr : "";
    const char *why = ok ? "listed no device" : err->text;
    ca_set_error(err, "%s %s%s%.*s", title_of(recorder->source), why, *said ? ": " : "",
                 (int)CA_MIN(strcspn(said, "\r\n"), 200), said);
    return NULL;
}

static struct ca_rank_data *find_source(struct recorder *recorder, struct ca_error *err)
{
    struct ca_buffer tried = {.arena = recorder->strings.arena};
    for (size_t i = 0; i < CA_COUNT(sources) && !ca_was_told_to_stop(); i++) {
        const char *wanted = recorder->request->source;
        if (wanted && strcasecmp(wanted, sources[i].name) != 0)
            continue;
        recorder->source = &sources[i];
        struct ca_rank_data *data = sample(recorder, err);
        if (data)
            return data;
        ca_printf(&tried, "\n  %s", err->text);
        ca_nvml_stop(&recorder->nvml);
    }
    ca_set_error(err, "found nothing to read the devices with:%s", ca_buffer_text(&tried));
    return NULL;
}

static void learn_numbering(struct recorder *recorder)
{
    struct ca_buffer output = {.arena = &recorder->round_arena};
    struct ca_error ignored;
    const char *const *tool = recorder->source->numbering;
    bool answered = tool && ca_run_tool(tool, recorder->request->timeout, &output, &ignored);
    struct ca_rank_data *data = answered ? parse(recorder, &output) : NULL;
    if (data)
        CA_ROWS_OF (telemetry_device, device, data)
            known(recorder, device->device)->number = device->number;
}

/* One write for each round, so that a kill leaves whole rounds. */
static bool append(struct recorder *recorder, const struct ca_buffer *text, struct ca_error *err)
{
    for (size_t done = 0; done < text->len;) {
        ssize_t wrote = write(recorder->fd, text->data + done, text->len - done);
        if (wrote < 0)
            return ca_fail(err, "cannot write %s: %s", recorder->request->path, strerror(errno));
        done += (size_t)wrote;
    }
    return true;
}

static bool open_file(struct recorder *recorder, struct ca_error *err)
{
    const char *path = recorder->request->path;
    struct ca_buffer head = {.arena = &recorder->round_arena};
    struct stat status;
    recorder->fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (recorder->fd < 0 || fstat(recorder->fd, &status))
        return ca_fail(err, "cannot write %s: %s", path, strerror(errno));
    if (status.st_size) {
        char start[sizeof CA_RECORDING_MARK] = "", last = '\n';
        if (pread(recorder->fd, start, sizeof start - 1, 0) < 0 ||
            pread(recorder->fd, &last, 1, status.st_size - 1) < 0 ||
            !ca_same_text(start, CA_RECORDING_MARK))
            return ca_fail(err, "%s exists and is no recording; it is left as it is", path);
        ca_log(CA_LOG_NOTE, "adding to the recording in %s", path);
        if (last != '\n') /* too many cells, so that the cut line is not taken for a whole one */
            ca_put(&head, ",,,,,,,,,,,,,,,,cut\n");
    }
    struct utsname machine = {0};
    uname(&machine);
    char zone[16];
    strftime(zone, sizeof zone, "%z", localtime(&(time_t){time(NULL)}));
    ca_printf(&head, CA_RECORDING_MARK "\n# host: %s\n# zone: %s\n# source: %s\n", machine.nodename,
              zone, recorder->source->name);
    ca_put_recording_header(&head);
    return append(recorder, &head, err);
}

static void put_samples(struct recorder *recorder, const struct ca_rank_data *data,
                        struct ca_buffer *out)
{
    CA_ROWS_OF (telemetry_device, row, data) {
        struct known_device *device = known(recorder, row->device);
        if (device->is_described && ca_same_text(device->health, row->health))
            continue;
        device->is_described = true;
        device->health =
            row->health ? ca_strings_add(&recorder->strings, ca_text_of(row->health)) : NULL;
        row->number = CA_KNOWN(device->number) ? device->number : row->number;
        ca_put_recorded_device(out, row);
        if (row->health && !ca_same_text(row->health, "OK"))
            ca_log(CA_LOG_WARNING, "the state of %s is now: %s", row->device, row->health);
    }
    CA_ROWS_OF (telemetry, row, data) {
        known(recorder, row->device)->last_round = recorder->rounds;
        ca_put_recorded_sample(out, row);
    }
}

/* A device that the round lacks gets a row without values: a gap. */
static bool write_round(struct recorder *recorder, const struct ca_rank_data *data,
                        const struct ca_error *failure, struct ca_error *err)
{
    struct ca_buffer out = {.arena = &recorder->round_arena};
    recorder->rounds++;
    if (data) {
        put_samples(recorder, data, &out);
    } else {
        if (!recorder->failures++)
            ca_log(CA_LOG_WARNING, "%s; such rounds are recorded as gaps", failure->text);
        ca_put(&out, "# gap: ");
        ca_put_recorded_text(&out, failure->text);
        ca_put_char(&out, '\n');
    }
    struct telemetry gap;
    ca_clear_row(&telemetry_table, &gap);
    gap.time_ns = ca_wall_clock();
    CA_MAP_EACH (const struct known_device, device, &recorder->devices) {
        gap.device = device->label;
        if (device->is_described && device->last_round != recorder->rounds)
            ca_put_recorded_sample(&out, &gap);
    }
    return append(recorder, &out, err);
}

/* With a command, a signal is for the command to act on, and its end is what ends the recording. */
static bool goes_on_until(struct recorder *recorder, ca_ns deadline, struct ca_error *failure)
{
    do {
        if (recorder->command) {
            ca_pass_stop_signal(recorder->command);
            if (ca_has_ended(recorder->command, failure)) {
                recorder->command = 0;
                return false;
            }
        } else if (ca_was_told_to_stop()) {
            return false;
        }
        ca_sleep_until(deadline);
    } while (ca_steady_clock() < deadline || ca_was_told_to_stop());
    return true;
}

static bool keep_sampling(struct recorder *recorder, ca_ns began, struct ca_error *command_failure,
                          struct ca_error *err)
{
    const struct ca_record_request *request = recorder->request;
    ca_ns end = request->duration ? began + request->duration : INT64_MAX;
    for (;;) {
        /* Rounds stay on one grid; those that a slow read has overrun are skipped. */
        ca_ns due =
            began + ((ca_steady_clock() - began) / request->interval + 1) * request->interval;
        if (!goes_on_until(recorder, CA_MIN(due, end), command_failure) || due > end)
            return true;
        struct ca_error failure;
        const struct ca_rank_data *data = sample(recorder, &failure);
        if ((data || !ca_was_told_to_stop()) && !write_round(recorder, data, &failure, err))
            return false;
    }
}

static bool record(struct recorder *recorder, struct ca_error *command_failure,
                   struct ca_error *err)
{
    const struct ca_record_request *request = recorder->request;
    const struct ca_rank_data *first = find_source(recorder, err);
    if (!first)
        return false;
    ca_ns began = ca_steady_clock();
    learn_numbering(recorder);
    if (!open_file(recorder, err) || !write_round(recorder, first, NULL, err))
        return false;
    size_t count = CA_SIZE(first, telemetry);
    ca_log(CA_LOG_NOTE, "recording %zu device%s through %s every %g ms", count, ca_plural(count),
           title_of(recorder->source), ca_ms(request->interval));
    if (request->command && !ca_start_command(recorder->strings.arena, request->command,
                                              (const char *const[]){NULL}, &recorder->command, err))
        return false;
    bool ok = keep_sampling(recorder, began, command_failure, err);
    if (!ok && recorder->command)
        ca_log(CA_LOG_WARNING, "%s; the command goes on", err->text);
    while (recorder->command)
        goes_on_until(recorder, ca_steady_clock() + CA_SECOND, command_failure);
    return ok;
}

bool ca_record(struct ca_arena *arena, const struct ca_record_request *request,
               struct ca_error *command_failure, struct ca_error *err)
{
    struct recorder recorder = {request, .strings = {arena},
                                .devices = CA_MAP(arena, struct known_device), .fd = -1};
    command_failure->text[0] = '\0';
    ca_catch_stop_signals();
    bool ok = record(&recorder, command_failure, err);
    ca_nvml_stop(&recorder.nvml);
    ca_release_stop_signals();
    if (recorder.fd >= 0)
        close(recorder.fd);
    if (recorder.failures)
        ca_log(CA_LOG_NOTE, "%lld of %lld rounds failed", (long long)recorder.failures,
               (long long)recorder.rounds);
    ca_arena_free(&recorder.round_arena);
    return ok;
}
