#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The rest of the first line of a file that holds `label`. */
static bool find_line(const char *path, const char *label, char rest[PATH_MAX])
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *found = NULL;
    while (!found && fgets(rest, PATH_MAX, file))
        found = strstr(rest, label);
    fclose(file);
    if (!found)
        return false;
    found += strlen(label);
    memmove(rest, found, strlen(found) + 1);
    rest[strcspn(rest, "\n")] = '\0';
    return true;
}

static size_t read_number(const char *path, const char *label, size_t unit)
{
    char text[PATH_MAX];
    size_t number = find_line(path, label, text) ? strtoull(text, NULL, 10) : 0;
    return number ? number * unit : SIZE_MAX;
}

/* A scheduler may set the limit on any group above ours. */
static size_t cgroup_limit(const char *label, const char *root, const char *file)
{
    char group[PATH_MAX], path[2 * PATH_MAX];
    size_t least = SIZE_MAX;
    if (!find_line("/proc/self/cgroup", label, group))
        return least;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        size_t limit = read_number(path, "", 1);
        least = CA_MIN(least, limit);
    }
    return least;
}

/* A container is often given a share of time, "QUOTA PERIOD", on all of the machine's cores. */
static size_t cores_in_quota(void)
{
    char text[PATH_MAX], *period;
    size_t quota = find_line("/sys/fs/cgroup/cpu.max", "", text) ? strtoull(text, &period, 10) : 0;
    size_t length = quota ? strtoull(period, NULL, 10) : 0;
    return length ? (quota + length - 1) / length : SIZE_MAX;
}

size_t ca_available_cores(size_t processes)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return 1;
    /* Processes that are bound to cores of their own have had their shares already. */
    size_t shared = CA_MIN((size_t)CA_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), cores_in_quota());
    return CA_MIN((size_t)CA_MAX(CPU_COUNT(&allowed), 1), (shared + processes - 1) / processes);
}

size_t ca_available_memory(void)
{
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    const size_t limits[] = {
        read_number("/proc/meminfo", "MemAvailable:", 1024),
        cgroup_limit("0::", "/sys/fs/cgroup", "memory.max"),
        cgroup_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        address_space.rlim_cur,
    };
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < CA_COUNT(limits); i++)
        least = CA_MIN(least, limits[i]);
    return least == SIZE_MAX ? (size_t)2 << 30 : least;
}
