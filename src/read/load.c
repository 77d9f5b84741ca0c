/* The order in which one capture is read, mended and completed. */
#include "base/secrets.h"
#include "read/derive/derive.h"
#include "read/formats/stored/stored.h"

/* The summaries that the producer did not write. */
struct lacking {
    bool step_times, capture_time, comm_times, links;
};

static void need_whole_summaries(struct ca_loader *loader)
{
    static const enum ca_schema_index summaries[] = {CA_T_step_time, CA_T_comm_time,
                                                     CA_T_comm_bandwidth, CA_T_comm_link};
    if (CA_WANTS(loader, comm_bandwidth))
        CA_ALSO_NEED(loader, comm_time, "");
    for (size_t i = 0; i < CA_COUNT(summaries); i++)
        if (loader->needs.columns[summaries[i]])
            ca_add_needs(&loader->needs, summaries[i], "*");
}

/* Summaries of a whole capture cannot be narrowed to a step, so those are derived afresh. */
static void drop_stepless_summaries(struct ca_rank_data *data)
{
    if (CA_SIZE(data, comm_time) && !CA_KNOWN(CA_ITEMS(data, comm_time)->step))
        CA_SIZE(data, comm_time) = CA_SIZE(data, comm_bandwidth) = 0;
    if (CA_SIZE(data, comm_link) && !CA_KNOWN(CA_ITEMS(data, comm_link)->step))
        CA_SIZE(data, comm_link) = 0;
}

/* A communication summary that was read whole and lists nothing spares a pass over the trace. */
static bool may_have_communication(const struct ca_loader *loader)
{
    return !loader->has_communication_summary || loader->issues->list.count ||
           CA_KNOWN(loader->request->step);
}

static void need_transfers(struct ca_loader *loader)
{
    CA_ALSO_NEED(loader, comm_op, "step");
    CA_ALSO_NEED(loader, transfer, "*");
    loader->needs.only_links = false;
}

static struct lacking plan_derivations(struct ca_loader *loader)
{
    struct ca_rank_data *data = loader->data;
    if (CA_KNOWN(loader->request->step))
        drop_stepless_summaries(data);
    bool is_stepless = loader->source->format->has_stepless_summaries;
    struct lacking lacking = {
        .step_times = CA_WANTS(loader, step_time) && !CA_SIZE(data, step_time),
        .capture_time = CA_WANTS(loader, capture_time) && is_stepless && !loader->source->is_stored,
        .comm_times = CA_WANTS(loader, comm_time) && !CA_SIZE(data, comm_time) &&
                      may_have_communication(loader),
        .links = CA_WANTS(loader, comm_link) && !CA_SIZE(data, comm_link) &&
                 may_have_communication(loader),
    };
    if (lacking.step_times || lacking.capture_time)
        CA_ALSO_NEED(loader, kernel, "step, device, kind");
    if (lacking.comm_times || lacking.links)
        need_transfers(loader);
    ca_close_needs(loader);
    return lacking;
}

/* ROCm can state an empty name. */
static void drop_empty_device_names(struct ca_rank_data *data)
{
    CA_ROWS_OF (device, device, data)
        if (device->name && !*device->name)
            device->name = NULL;
}

static void derive(struct ca_loader *loader, struct lacking lacking)
{
    drop_empty_device_names(loader->data);
    if (lacking.step_times)
        ca_derive_step_times(loader);
    if (lacking.capture_time)
        ca_derive_capture_time(loader);
    if (lacking.comm_times || lacking.links)
        ca_derive_comm_summaries(loader, lacking.comm_times, lacking.links);
}

static bool complete_events(struct ca_loader *loader, const struct ca_reader *reader)
{
    struct ca_time_surveys times = ca_sort_events(loader->data, loader->request->threads);
    ca_drop_bad_events(loader, &times);
    if (!ca_drop_duplicate_events(loader, &times))
        return false;
    ca_nest_framework_ops(loader);
    if (reader->link_events)
        reader->link_events(loader);
    ca_set_launch_times(loader);
    ca_drop_other_devices(loader);
    ca_assign_steps(loader);
    ca_shift_steps(loader);
    if (reader->name_events)
        reader->name_events(loader);
    ca_complete_comm_ops(loader);
    ca_check_streams(loader);
    return true;
}

/* Sums over steps and ranks can only take such a figure as 0, which flatters its rank. */
static void report_blank_step_times(struct ca_loader *loader)
{
    size_t count = 0;
    CA_ROWS_OF (step_time, row, loader->data)
        count += !CA_KNOWN(row->computing_us + row->exposed_us + row->free_us);
    if (count)
        ca_add_issue(loader->issues, loader->source->path, "blank_figures", (int64_t)count,
                     "%zu row%s of its step times lack%s the computing, communication or free "
                     "time, which totals take as 0",
                     count, ca_plural(count), count == 1 ? "s" : "");
}

static bool has_summaries(const struct ca_rank_data *data)
{
    return CA_SIZE(data, step_time) || CA_SIZE(data, comm_time) || CA_SIZE(data, comm_link);
}

static void drop_summaries(struct ca_rank_data *data)
{
    CA_SIZE(data, step_time) = CA_SIZE(data, comm_time) = 0;
    CA_SIZE(data, comm_bandwidth) = CA_SIZE(data, comm_link) = 0;
}

static void need_step_markers(struct ca_needs *needs)
{
    ca_add_needs(needs, CA_T_marker, "message");
    ca_add_needs(needs, CA_T_framework_op, "name, kind");
    needs->only_long_ops = false;
}

/* Most captures have the profiler's steps, so other step markers are read only for the rest. */
static bool lacks_step_sources(const struct ca_loader *loader, struct ca_load_request *again)
{
    if (again->has_step_sources || !loader->may_hold_step_markers || !CA_WANTS(loader, step) ||
        loader->has_profiler_steps)
        return false;
    need_step_markers(&again->needs);
    if (loader->has_step_summary)
        ca_add_needs(&again->needs, CA_T_step_time, "*");
    return again->has_step_sources = true;
}

/* False if the rank has to be read again, as `again` then says. */
static bool read_capture(struct ca_loader *loader, struct ca_load_request *again)
{
    const struct ca_reader *reader = loader->source->format->reader;
    if (reader->read_summaries)
        reader->read_summaries(loader);
    if (again->derives_summaries)
        drop_summaries(loader->data);
    ca_drop_repeated_step_times(loader);
    report_blank_step_times(loader);
    struct lacking lacking = plan_derivations(loader);
    reader->read_events(loader);
    if (!complete_events(loader, reader)) {
        ca_need_identities(&again->needs, loader->data);
        again->has_identities = true;
        return false;
    }
    if (lacks_step_sources(loader, again))
        return false;
    if (loader->has_other_steps && has_summaries(loader->data)) {
        again->derives_summaries = true;
        return false;
    }
    derive(loader, lacking);
    return true;
}

/* With --step_marker, a stored rank gets its steps and summaries anew. */
static void mark_stored_steps(struct ca_loader *loader)
{
    CA_ALSO_NEED(loader, kernel, "step, device, kind");
    need_transfers(loader);
    ca_read_stored_rank(loader);
    ca_assign_steps(loader);
    if (!loader->has_other_steps)
        return;
    drop_summaries(loader->data);
    derive(loader, plan_derivations(loader));
}

/* All was derived when it was stored, except the steps of summaries that have none. */
static void read_stored(struct ca_loader *loader)
{
    if (loader->request->step_marker && !loader->source->is_log) {
        mark_stored_steps(loader);
        return;
    }
    bool may_derive =
        CA_KNOWN(loader->request->step) && loader->source->format->has_stepless_summaries;
    if (may_derive && (CA_WANTS(loader, comm_time) || CA_WANTS(loader, comm_link)))
        need_transfers(loader);
    ca_read_stored_rank(loader);
    if (may_derive)
        derive(loader, plan_derivations(loader));
}

/* Secrets inside a value were masked when it was kept; here the whole value is one. */
static void mask_secret_metadata(struct ca_loader *loader)
{
    CA_ROWS_OF (metadata, entry, loader->data)
        if (entry->value && ca_is_secret_name(ca_text_of(entry->name)))
            entry->value = ca_keep_string(loader, CA_MASK);
}

struct ca_rank_data *ca_load_capture(struct ca_arena *arena, const struct ca_source *source,
                                     const struct ca_load_request *request,
                                     struct ca_issues *issues)
{
    struct ca_load_request own = *request;
    if (own.step_marker) {
        need_step_markers(&own.needs);
        ca_add_needs(&own.needs, CA_T_step, "*");
    }
    if (source->part.other_devices)
        ca_need_devices(&own.needs);
    struct ca_rank_data *data = CA_NEW(arena, struct ca_rank_data, 1);
    ca_rank_data_init(data, arena, source->rank);
    struct ca_loader loader = {
        .arena = arena,
        .data = data,
        .capture = CA_ADD(data, capture),
        .source = source,
        .request = &own,
        .needs = own.needs,
        .issues = issues,
        .extent = {INT64_MAX, INT64_MIN},
        .group_names = CA_MAP(arena, ca_str),
        .group_rows = CA_MAP(arena, size_t),
        .scratch = {.arena = arena},
    };
    data->rank.capture = loader.capture;
    loader.capture->format = ca_format_id(source->format);
    loader.capture->path = ca_keep_path(&loader, source->path);
    need_whole_summaries(&loader);
    size_t issues_before = issues->list.count;
    if (source->is_stored) {
        read_stored(&loader);
    } else if (!read_capture(&loader, &own)) {
        issues->list.count = issues_before;
        return ca_load_capture(arena, source, &own, issues);
    }
    mask_secret_metadata(&loader);
    if (!source->is_log)
        loader.capture->role = ca_keep_string(&loader, source->role);
    if (ca_is_part(source) && loader.capture->world_size == 1) /* it counts processes */
        loader.capture->world_size = CA_NULL32;
    if (request->clues)
        ca_note_clues(&loader, request->clues);
    /* If no file had to be opened, the rank merely lacks what was asked for. */
    return loader.found_data || !issues->list.count ? data : NULL;
}
