/*
 * Stands in for libnvidia-ml.so.1, with two GPUs. NVML_STAND_IN chooses what goes wrong:
 * no_driver, old (only the older functions work), lost (GPU 1, from the third round), and hang or
 * crash (in the third round of each process).
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_SUPPORTED = 3, NO_DRIVER = 9, NO_SUCH_FUNCTION = 13, LOST = 15, WRONG_VERSION = 25 };

static const uint64_t MIB = 1 << 20;
static unsigned gpus[2] = {0, 1}, rounds;

static int plays(const char *part)
{
    const char *chosen = getenv("NVML_STAND_IN");
    return chosen && strcmp(chosen, part) == 0;
}

static int state_of(const unsigned *gpu)
{
    return *gpu == 1 && rounds >= 3 && plays("lost") ? LOST : 0;
}

int nvmlInit_v2(void)
{
    return plays("no_driver") ? NO_DRIVER : 0;
}

const char *nvmlErrorString(int code)
{
    return code == NO_DRIVER ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 2;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned **gpu)
{
    *gpu = &gpus[index];
    return 0;
}

int nvmlDeviceGetName(const unsigned *gpu, char *name, unsigned size)
{
    snprintf(name, size, "Stand-in, 80GB");
    return state_of(gpu);
}

int nvmlDeviceGetUUID(const unsigned *gpu, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-%u", *gpu);
    return 0;
}

int nvmlDeviceGetPciInfo_v3(const unsigned *gpu, char *info)
{
    memset(info, 0, 68);
    snprintf(info + 36, 32, "00000000:1%u:00.0", *gpu);
    return 0;
}

int nvmlDeviceGetUtilizationRates(const unsigned *gpu, unsigned *rates)
{
    rounds += *gpu == 0;
    if (rounds == 3 && plays("hang"))
        sleep(600);
    if (rounds == 3 && plays("crash"))
        raise(SIGKILL);
    rates[0] = 90 + *gpu;
    rates[1] = 40;
    return state_of(gpu);
}

int nvmlDeviceGetMemoryInfo_v2(const unsigned *gpu, uint64_t *memory)
{
    if (plays("old"))
        return NO_SUCH_FUNCTION;
    if ((uint32_t)memory[0] != 0x02000028)
        return WRONG_VERSION;
    memcpy(memory + 1, (uint64_t[]){81920 * MIB, 500 * MIB, 61420 * MIB, 20000 * MIB}, 32);
    return state_of(gpu);
}

int nvmlDeviceGetMemoryInfo(const unsigned *gpu, uint64_t *memory)
{
    memcpy(memory, (uint64_t[]){81920 * MIB, 61420 * MIB, 20500 * MIB}, 24);
    return state_of(gpu);
}

int nvmlDeviceGetTemperatureV(const unsigned *gpu, int *reading)
{
    reading[2] = *gpu ? 88 : 61;
    return plays("old")               ? NO_SUCH_FUNCTION
           : reading[0] != 0x0100000C ? WRONG_VERSION
                                      : state_of(gpu);
}

int nvmlDeviceGetTemperature(const unsigned *gpu, int sensor, unsigned *degrees)
{
    *degrees = *gpu ? 88 : 61;
    return sensor || !plays("old") ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetPowerUsage(const unsigned *gpu, unsigned *milliwatts)
{
    *milliwatts = 412345;
    return state_of(gpu);
}

int nvmlDeviceGetEnforcedPowerLimit(const unsigned *gpu, unsigned *milliwatts)
{
    (void)gpu;
    *milliwatts = 0;
    return NOT_SUPPORTED;
}

int nvmlDeviceGetTotalEnergyConsumption(const unsigned *gpu, uint64_t *millijoules)
{
    *millijoules = 5000000000000 + 1500 * (uint64_t)rounds;
    return state_of(gpu);
}

int nvmlDeviceGetClockInfo(const unsigned *gpu, int type, unsigned *mhz)
{
    *mhz = type == 2 ? 2619 : type != 1 ? 1 : *gpu ? 1350 : 1980;
    return state_of(gpu);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(const unsigned *gpu, uint64_t *reasons)
{
    *reasons = *gpu ? 0x20 : 0;
    return state_of(gpu);
}
