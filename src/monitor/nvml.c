#include "monitor/nvml.h"

#include "base/arena.h"
#include "base/library.h"
#include "monitor/recording.h"
#include "read/telemetry/logs.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define FAILURE_MARK '!'

enum { NOT_SUPPORTED = 3, NO_PERMISSION, NO_SUCH_FUNCTION = 13, GPU_LOST = 15, RESET_NEEDED };
enum { WRONG_VERSION = 25, DEPRECATED };
enum { MOST_GPUS = 256, TEXT_SIZE = 96, SM_CLOCK = 1, MEMORY_CLOCK = 2 };

// clang-format off
#define NVML_CALLS(CALL)                                                                           \
    CALL(GetUtilizationRates) CALL(GetMemoryInfo_v2) CALL(GetMemoryInfo) CALL(GetTemperature)      \
    CALL(GetTemperatureV) CALL(GetPowerUsage) CALL(GetEnforcedPowerLimit)                          \
    CALL(GetTotalEnergyConsumption) CALL(GetClockInfo) CALL(GetMaxClockInfo)                       \
    CALL(GetCurrentClocksEventReasons) CALL(GetCurrentClocksThrottleReasons) CALL(GetName)         \
    CALL(GetUUID) CALL(GetPciInfo_v3)
#define CALL_NUMBER(name) name,
#define CALL_SYMBOL(name) "nvmlDevice" #name,
enum call { NVML_CALLS(CALL_NUMBER) CALL_COUNT };
static const char *const symbols[] = {NVML_CALLS(CALL_SYMBOL)};
// clang-format on

/* A symbol in each of the shapes that NVML's functions have. */
union function {
    void *address;
    int (*plain)(void);
    int (*count)(unsigned *);
    int (*handle)(unsigned, void **);
    int (*get)(void *, void *);
    int (*get_of)(void *, int, unsigned *);
    int (*get_text)(void *, char *, unsigned);
    const char *(*explain)(int);
};

struct gpu {
    struct server *server;
    void *handle; /* NULL if NVML refused it */
    struct telemetry_device info;
    uint32_t given_up; /* a bit for each call */
    int trouble;       /* the event of this round */
};

struct server {
    struct ca_arena arena;
    void *library;
    union function calls[CALL_COUNT];
    CA_VEC(struct gpu) gpus;
};

static union function look_up(const struct server *server, const char *symbol)
{
    return (union function){dlsym(server->library, symbol)};
}

static const char *explain(struct server *server, int code)
{
    union function function = look_up(server, "nvmlErrorString");
    return ca_format(&server->arena, "%s (code %d)",
                     ca_or(function.address ? function.explain(code) : NULL, "an error"), code);
}

static const union function *usable(const struct gpu *gpu, enum call call)
{
    const union function *function = &gpu->server->calls[call];
    return gpu->handle && function->address && !(gpu->given_up >> call & 1) ? function : NULL;
}

static bool succeeded(struct gpu *gpu, enum call call, int code)
{
    if (code == NOT_SUPPORTED || code == NO_PERMISSION || code == NO_SUCH_FUNCTION ||
        code == WRONG_VERSION || code == DEPRECATED)
        gpu->given_up |= 1U << call;
    if (code == GPU_LOST || code == RESET_NEEDED)
        gpu->trouble = code;
    return code == 0;
}

static bool get(struct gpu *gpu, enum call call, void *out)
{
    const union function *function = usable(gpu, call);
    return function && succeeded(gpu, call, function->get(gpu->handle, out));
}

static double get_number(struct gpu *gpu, enum call call)
{
    unsigned value;
    return get(gpu, call, &value) ? value : CA_NULL_REAL;
}

static double get_number_of(struct gpu *gpu, enum call call, int which)
{
    const union function *function = usable(gpu, call);
    unsigned value;
    int code = function ? function->get_of(gpu->handle, which, &value) : -1;
    /* That one clock is not supported says nothing about the other. */
    return succeeded(gpu, call, which == MEMORY_CLOCK && code ? -1 : code) ? value : CA_NULL_REAL;
}

static const char *get_text(struct gpu *gpu, enum call call)
{
    const union function *function = usable(gpu, call);
    char *text = ca_alloc(&gpu->server->arena, TEXT_SIZE + 1, 1);
    return function && function->get_text(gpu->handle, text, TEXT_SIZE) == 0 ? text : NULL;
}

static void describe(struct gpu *gpu, unsigned index)
{
    struct {
        char old_bus_id[16];
        unsigned domain, bus, device, id, subsystem;
        char bus_id[32];
    } pci;
    struct ca_arena *arena = &gpu->server->arena;
    gpu->info = (struct telemetry_device){
        .device = ca_format(arena, "GPU %u", index),
        .number = (int32_t)index,
        .name = get_text(gpu, GetName),
        .uuid = get_text(gpu, GetUUID),
        .bus_id = get(gpu, GetPciInfo_v3, &pci) ? ca_format(arena, "%.32s", pci.bus_id) : NULL,
    };
}

static void read_memory(struct gpu *gpu, struct telemetry *sample)
{
    struct {
        unsigned version;
        uint64_t total, reserved, free, used;
    } memory = {2U << 24 | sizeof memory};
    struct {
        uint64_t total, free, used; /* `used` has the driver's reserve in it */
    } old;
    if (!get(gpu, GetMemoryInfo_v2, &memory)) {
        if (usable(gpu, GetMemoryInfo_v2) || !get(gpu, GetMemoryInfo, &old))
            return;
        memory.total = old.total;
        memory.used = old.used;
    }
    sample->memory_total_mib = (double)(memory.total >> 20);
    sample->memory_used_mib = ldexp((double)(memory.used >> 17), -3);
}

static double read_temperature(struct gpu *gpu)
{
    struct {
        unsigned version;
        int sensor, degrees;
    } reading = {1U << 24 | sizeof reading};
    return get(gpu, GetTemperatureV, &reading) ? reading.degrees
                                               : get_number_of(gpu, GetTemperature, 0);
}

static struct telemetry read_gpu(struct gpu *gpu)
{
    struct telemetry sample;
    ca_clear_row(&telemetry_table, &sample);
    sample.device = gpu->info.device;
    sample.time_ns = ca_wall_clock();
    unsigned rates[2];
    uint64_t wide;
    if (get(gpu, GetUtilizationRates, rates)) {
        sample.utilization_pct = rates[0];
        sample.memory_busy_pct = rates[1];
    }
    read_memory(gpu, &sample);
    sample.temperature_c = read_temperature(gpu);
    sample.power_w = get_number(gpu, GetPowerUsage) / 1e3;
    sample.power_limit_w = get_number(gpu, GetEnforcedPowerLimit) / 1e3;
    if (get(gpu, GetTotalEnergyConsumption, &wide))
        sample.energy_j = (double)wide / 1e3;
    sample.clock_mhz = get_number_of(gpu, GetClockInfo, SM_CLOCK);
    sample.memory_clock_mhz = get_number_of(gpu, GetClockInfo, MEMORY_CLOCK);
    sample.max_clock_mhz = get_number_of(gpu, GetMaxClockInfo, SM_CLOCK);
    if (get(gpu, GetCurrentClocksEventReasons, &wide) ||
        get(gpu, GetCurrentClocksThrottleReasons, &wide))
        sample.throttle_reasons = (int64_t)(wide & INT64_MAX);
    return sample;
}

static bool load(struct server *server, struct ca_error *err)
{
    server->library = ca_open_library(CA_NVML_LIBRARY, err);
    if (!server->library)
        return false;
    union function init = look_up(server, "nvmlInit_v2"),
                   count = look_up(server, "nvmlDeviceGetCount_v2"),
                   handle = look_up(server, "nvmlDeviceGetHandleByIndex_v2");
    if (!init.address || !count.address || !handle.address)
        return ca_fail(err, "is too old: it lacks the functions ending in _v2");
    unsigned gpus = 0;
    int code = init.plain();
    code = code ? code : count.count(&gpus);
    if (code)
        return ca_fail(err, "does not start: %s", explain(server, code));
    for (enum call call = 0; call < CALL_COUNT; call++)
        server->calls[call] = look_up(server, symbols[call]);
    for (unsigned index = 0; index < CA_MIN(gpus, MOST_GPUS); index++) {
        struct gpu gpu = {server};
        if (handle.handle(index, &gpu.handle))
            gpu.handle = NULL;
        describe(&gpu, index);
        CA_PUSH(&server->arena, &server->gpus, gpu);
    }
    return true;
}

static void put_round(struct server *server, struct ca_buffer *out)
{
    ca_put(out, CA_RECORDING_MARK "\n");
    ca_put_recording_header(out);
    CA_FOR (gpu, &server->gpus) {
        gpu->trouble = 0;
        struct telemetry sample = read_gpu(gpu);
        gpu->info.health = gpu->trouble == GPU_LOST ? "Lost"
                           : gpu->trouble           ? "Needs a reset"
                                                    : NULL;
        ca_put_recorded_device(out, &gpu->info);
        ca_put_recorded_sample(out, &sample);
    }
}

/* Answers each byte with a round and a NUL, until the recorder closes its end. */
_Noreturn static void serve(int socket)
{
    struct server server = {0};
    struct ca_buffer out = {.arena = &server.arena};
    struct ca_error err;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    bool is_loaded = load(&server, &err);
    for (char request; read(socket, &request, 1) == 1; out.len = 0) {
        if (is_loaded)
            put_round(&server, &out);
        else
            ca_printf(&out, "%c%s", FAILURE_MARK, err.text);
        if (send(socket, ca_buffer_text(&out), out.len + 1, MSG_NOSIGNAL) < 0)
            break;
    }
    _exit(0);
}

static bool start(struct ca_nvml *nvml, struct ca_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return ca_fail(err, "cannot be started: %s", strerror(errno));
    pid_t server = fork();
    if (!server) {
        close(ends[0]);
        serve(ends[1]);
    }
    int problem = errno;
    close(ends[1]);
    if (server < 0) {
        close(ends[0]);
        return ca_fail(err, "cannot be started: %s", strerror(problem));
    }
    setpgid(server, server);
    *nvml = (struct ca_nvml){server, ends[0]};
    return true;
}

static bool ask(const struct ca_nvml *nvml, ca_ns timeout, struct ca_buffer *reply,
                struct ca_error *err)
{
    bool was_heard = send(nvml->socket, "?", 1, MSG_NOSIGNAL) == 1;
    if (was_heard && !ca_read_reply(nvml->socket, timeout, reply, err))
        return false;
    if (!reply->len || reply->data[reply->len - 1])
        return ca_fail(err, "crashed");
    reply->len--;
    return reply->data[0] != FAILURE_MARK || ca_fail(err, "%s", reply->data + 1);
}

bool ca_nvml_sample(struct ca_nvml *nvml, ca_ns timeout, struct ca_buffer *reply,
                    struct ca_error *err)
{
    if ((nvml->server || start(nvml, err)) && ask(nvml, timeout, reply, err))
        return true;
    ca_nvml_stop(nvml);
    reply->len = 0;
    return false;
}

void ca_nvml_stop(struct ca_nvml *nvml)
{
    if (!nvml->server)
        return;
    close(nvml->socket);
    ca_kill_group(nvml->server);
    *nvml = (struct ca_nvml){0};
}
