#include "read/loader.h"

#include <internal/group_hash.h>

ca_str ca_group_name_of(struct ca_loader *loader, ca_str communicator)
{
    if (!communicator)
        return NULL;
    ca_str *name = ca_map_put(&loader->group_names, CA_KEY(communicator));
    if (!*name) {
        char hash[CA_GROUP_NAME_SIZE];
        ca_group_hash(communicator, hash);
        *name = ca_keep_string(loader, hash);
    }
    return *name;
}

struct comm_group *ca_find_group(const struct ca_loader *loader, ca_str communicator)
{
    const size_t *id = ca_map_get(&loader->group_rows, CA_KEY(communicator));
    /* The row may have gone with a damaged file. */
    struct comm_group *group = id && *id < CA_SIZE(loader->data, comm_group)
                                   ? &CA_ITEMS(loader->data, comm_group)[*id]
                                   : NULL;
    return group && group->communicator == communicator ? group : NULL;
}

void ca_add_group(struct ca_loader *loader, ca_str communicator, ca_str role,
                  struct ca_members members)
{
    struct comm_group *group = ca_find_group(loader, communicator);
    if (!group) {
        *(size_t *)ca_map_put(&loader->group_rows, CA_KEY(communicator)) =
            CA_SIZE(loader->data, comm_group);
        group = CA_ADD(loader->data, comm_group);
        group->communicator = communicator;
        group->group_name = ca_group_name_of(loader, communicator);
        group->role = role;
    }
    loader->listed_members += members.count;
    if (ca_has_too_many_members(loader)) {
        ca_add_issue(loader->issues, loader->source->path, "too_many_members", 1,
                     "its groups have more than the limit of %d members in all; the rest are "
                     "taken as not listed",
                     CA_MAX_MEMBERS);
    } else if (members.count && !group->ranks) {
        group->ranks = ca_strings_borrow(&loader->data->strings, members.joined);
        group->size = (int32_t)members.count;
    }
}

void ca_add_metadata(struct ca_loader *loader, const char *name, struct ca_text value)
{
    if (!CA_WANTS(loader, metadata))
        return;
    ca_str kept = ca_keep_string(loader, name);
    CA_ROWS_OF (metadata, known, loader->data)
        if (known->name == kept)
            return;
    *CA_ADD(loader->data, metadata) = (struct metadata){kept, ca_keep(loader, value)};
}

struct device *ca_device_row(struct ca_loader *loader, int32_t device)
{
    CA_ROWS_OF (device, known, loader->data)
        if (known->device == device)
            return known;
    struct device *row = CA_ADD(loader->data, device);
    row->device = device;
    return row;
}

void ca_shift_times(struct ca_loader *loader, ca_ns origin)
{
    for (enum ca_schema_index index = 0; index < CA_SCHEMA_SIZE; index++) {
        const struct ca_table *table = ca_schema[index];
        const struct ca_row_list *rows = &loader->data->tables[index];
        size_t offsets[CA_MAX_SCHEMA_COLUMNS], count = 0;
        for (size_t at = 0; at < table->column_count; at++)
            if (table->columns[at].type == CA_NS)
                offsets[count++] = table->columns[at].offset;
        for (size_t i = 0; i < rows->count; i++) {
            for (size_t at = 0; at < count; at++) {
                ca_ns *time = (void *)(rows->data + i * table->row_size + offsets[at]);
                *time = ca_end_of(*time, origin);
            }
        }
    }
    if (loader->extent.start <= loader->extent.end)
        loader->extent =
            (struct ca_interval){loader->extent.start + origin, loader->extent.end + origin};
    loader->time_origin = origin;
}

struct ca_checkpoint ca_checkpoint(const struct ca_loader *loader)
{
    struct ca_checkpoint checkpoint;
    for (size_t i = 0; i < CA_SCHEMA_SIZE; i++)
        checkpoint.counts[i] = loader->data->tables[i].count;
    return checkpoint;
}

void ca_roll_back(struct ca_loader *loader, const struct ca_checkpoint *checkpoint)
{
    for (size_t i = 0; i < CA_SCHEMA_SIZE; i++)
        loader->data->tables[i].count = checkpoint->counts[i];
}

void ca_report_unreadable(struct ca_loader *loader, const char *path, const char *why)
{
    ca_add_issue(loader->issues, path, "unreadable", 1, "%s; the file is left out", why);
}

bool ca_read_database(struct ca_loader *loader, const char *path,
                      void (*read)(struct ca_loader *loader, struct ca_db *db))
{
    struct ca_checkpoint before = ca_checkpoint(loader);
    struct ca_db db;
    if (ca_db_open(&db, loader->arena, path)) {
        db.threads = loader->request->threads;
        read(loader, &db);
    }
    if (db.failed) {
        ca_roll_back(loader, &before);
        ca_report_unreadable(loader, path, db.err.text);
    } else {
        loader->found_data |= db.tables.count > 0;
    }
    ca_db_close(&db);
    return !db.failed;
}

static void report_csv(struct ca_loader *loader, const struct ca_csv *csv, const char *path)
{
    if (csv->cut_short || csv->stream.problem.text[0])
        ca_add_issue(loader->issues, path, "cut_short", 1,
                     "%s at line %zu; the complete rows before it are kept",
                     csv->stream.problem.text[0] ? csv->stream.problem.text : "it is cut short",
                     csv->line);
    if (csv->may_be_cut)
        ca_add_issue(loader->issues, path, "may_be_cut", 1,
                     "line %zu, the last, has no line end, so its last cell may be cut short and "
                     "later rows missing; it is read as it stands",
                     csv->line);
    ca_report_holes(&csv->stream.holes, loader->issues, path);
    if (csv->bad_rows)
        ca_add_issue(loader->issues, path, "bad_rows", (int64_t)csv->bad_rows,
                     "%zu row%s left out; %s", csv->bad_rows, ca_plural(csv->bad_rows),
                     csv->first_bad.text);
    if (csv->lost_values)
        ca_add_issue(loader->issues, path, "bad_values", (int64_t)csv->lost_values,
                     "%zu value%s taken as missing; %s", csv->lost_values,
                     ca_plural(csv->lost_values), csv->first_lost.text);
    ca_report_ambiguous_numbers(csv, loader->issues, path);
}

void ca_read_csv(struct ca_loader *loader, const char *path, const char *known_column,
                 void (*read)(struct ca_loader *loader, struct ca_csv *csv, const char *path))
{
    struct ca_csv csv;
    struct ca_error err;
    if (!ca_csv_open(&csv, loader->arena, path, known_column, &err)) {
        ca_report_unreadable(loader, path, err.text);
        return;
    }
    loader->found_data = true;
    size_t issues_before = loader->issues->list.count;
    read(loader, &csv, path);
    report_csv(loader, &csv, path);
    if (!csv.rows && loader->issues->list.count == issues_before)
        ca_add_issue(loader->issues, path, "no_rows", 1, "it has a header and no rows");
    ca_csv_close(&csv);
}
