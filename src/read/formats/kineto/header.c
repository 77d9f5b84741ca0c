/* The members of a Kineto trace other than its events. */
#include "read/formats/kineto/kineto.h"

static const cJSON *parse(struct ca_loader *loader, const char *key, struct ca_text text)
{
    struct ca_error err;
    const cJSON *tree =
        ca_parse_with_rank_lists(loader->arena, loader->request->lists, text, "ranks", &err);
    if (!tree)
        ca_add_issue(loader->issues, loader->source->path, "bad_metadata", 1,
                     "its header entry %s is left out: %s", key, err.text);
    return tree;
}

/* A long list is cut short, but the group of all ranks needs none. */
static struct ca_members members_of(struct ca_loader *loader, const cJSON *group)
{
    struct ca_list_memo *memo = loader->request->lists;
    int64_t size = ca_tree_int(group, "pg_size");
    struct ca_members members = ca_tree_members(loader->arena, memo, ca_tree_get(group, "ranks"));
    if (!CA_KNOWN(size) || members.count == (size_t)size)
        return members;
    return size == loader->capture->world_size
               ? ca_spaced_members(loader->arena, memo, (struct ca_progression){0, 1, size})
               : (struct ca_members){0};
}

static void take_groups(struct ca_loader *loader, const cJSON *info)
{
    loader->capture->world_size = ca_small_id(ca_tree_int(info, "world_size"));
    const cJSON *groups = ca_tree_get(info, "pg_config"), *group;
    cJSON_ArrayForEach (group, groups) {
        if (ca_has_too_many_members(loader))
            break;
        ca_str name = ca_keep_string(loader, ca_tree_text(group, "pg_name"));
        if (!name)
            continue;
        ca_add_group(loader, name,
                     ca_keep_string(loader, ca_gpu_group_role(ca_tree_text(group, "pg_desc"))),
                     members_of(loader, group));
    }
    const char *backend = ca_tree_text(info, "backend");
    if (backend)
        ca_add_metadata(loader, "backend", ca_text_of(backend));
}

static void take_base_time(struct ca_kineto *kineto, struct ca_json_value value)
{
    kineto->base_time = ca_json_int(value);
    if (kineto->base_time < 0)
        ca_add_issue(kineto->loader->issues, kineto->loader->source->path, "bad_base_time", 1,
                     "its baseTimeNanoseconds is not a time. Durations hold, but its start times "
                     "cannot be compared with other ranks'");
}

void ca_kineto_take_header(void *context, struct ca_text key, struct ca_json_value value)
{
    struct ca_kineto *kineto = context;
    struct ca_loader *loader = kineto->loader;
    kineto->has_late_rank |= ca_text_is(key, "distributedInfo") && kineto->recognised;
    if (ca_text_is(key, "baseTimeNanoseconds"))
        take_base_time(kineto, value);
    else if (ca_text_is(key, "host_name"))
        loader->capture->host = ca_keep_json(loader, value);
    else if (ca_text_is(key, "distributedInfo"))
        take_groups(loader, parse(loader, "distributedInfo", value.text));
    else if (ca_text_is(key, "deviceProperties"))
        kineto->device_properties =
            CA_WANTS(loader, device) ? parse(loader, "deviceProperties", value.text) : NULL;
    else if (CA_WANTS(loader, metadata))
        ca_add_metadata(loader, ca_text_copy(loader->arena, key),
                        ca_json_unescape(value, &loader->scratch));
}

static void describe_devices(struct ca_kineto *kineto)
{
    struct ca_loader *loader = kineto->loader;
    CA_ROWS_OF (kernel, kernel, loader->data)
        ca_device_row(loader, kernel->device);
    const cJSON *properties;
    cJSON_ArrayForEach (properties, kineto->device_properties) {
        CA_ROWS_OF (device, device, loader->data) {
            /* ROCm numbers a kernel's device among all agents, so the first stands for such a one.
             */
            if (device->name && device->device != ca_tree_int(properties, "id"))
                continue;
            device->name = ca_keep_string(loader, ca_tree_text(properties, "name"));
            device->memory_bytes = ca_tree_int(properties, "totalGlobalMem");
            device->cores = ca_small_id(ca_tree_int(properties, "numSms"));
        }
    }
}

static int32_t size_of_role(const struct ca_loader *loader, const char *role)
{
    CA_ROWS_OF (comm_group, group, loader->data)
        if (ca_same_text(group->role, role) && CA_KNOWN(group->size))
            return group->size;
    return 1;
}

void ca_kineto_describe(struct ca_kineto *kineto)
{
    struct ca_loader *loader = kineto->loader;
    struct capture *capture = loader->capture;
    if (CA_WANTS(loader, device))
        describe_devices(kineto);
    int32_t tp = size_of_role(loader, "tp"), pp = size_of_role(loader, "pp");
    int32_t dp = size_of_role(loader, "dp"), cp = size_of_role(loader, "cp");
    if (capture->world_size <= 1 || (double)tp * pp * dp * cp != capture->world_size)
        return;
    capture->tp_size = tp;
    capture->pp_size = pp;
    capture->dp_size = dp;
    capture->cp_size = cp;
    capture->ep_size = size_of_role(loader, "exp");
}
