#include "compare/lanes.h"

compare_lanes compare_find_lanes(struct ca_arena *arena, const struct ca_rank *rank)
{
    struct ca_map of_device = CA_MAP(arena, struct compare_lane);
    ca_i32_vec devices = {0};
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, rank)) {
        if (kernel->kind != CA_COMPUTE || !CA_KNOWN(kernel->device))
            continue;
        struct compare_lane *lane = ca_map_put(&of_device, CA_KEY(kernel->device));
        if (of_device.added) {
            *lane = (struct compare_lane){kernel->device, CA_MAP(arena, bool)};
            CA_PUSH(arena, &devices, kernel->device);
        }
        const struct runtime_call *launch = CA_AT(runtime_call, rank, kernel->launch);
        if (launch)
            ca_map_put(&lane->threads, CA_KEY(launch->thread));
    }
    compare_lanes lanes = {0};
    ca_sort_i32(devices.items, devices.count);
    for (size_t i = 0; devices.count > 1 && i < devices.count; i++)
        CA_PUSH(arena, &lanes, ca_map_get(&of_device, CA_KEY(devices.items[i])));
    if (!lanes.count)
        CA_PUSH(arena, &lanes, NULL);
    return lanes;
}
