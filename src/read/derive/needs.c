/*
 * What must be read besides the columns that were asked for. A column's own dependencies are
 * declared beside it in the schema; here are those that vary with the run or the format.
 */
#include "read/derive/derive.h"

enum { DEVICE_WORK_COLUMN_COUNT = 0 CA_DEVICE_WORK_COLUMNS(CA_ROW_ONE) };
_Static_assert(DEVICE_WORK_COLUMN_COUNT < 31, "their mask is an enumerator");
enum { DEVICE_WORK_MASK = (1 << DEVICE_WORK_COLUMN_COUNT) - 1 };

/*
 * A communication operator has a row in both `kernel` and `comm_op`. Readers make the first from
 * the second, and with the user's kernel rules the second from the first.
 */
static void share_device_work(struct ca_loader *loader)
{
    uint64_t *columns = loader->needs.columns;
    if (loader->request->rules->list.count &&
        (CA_WANTS(loader, comm_op) || CA_WANTS(loader, kernel))) {
        CA_ALSO_NEED(loader, kernel, "name, op_type");
        columns[CA_T_kernel] |= columns[CA_T_comm_op] & DEVICE_WORK_MASK;
    }
    columns[CA_T_comm_op] |= columns[CA_T_kernel] & DEVICE_WORK_MASK;
    if (CA_WANTS(loader, comm_op)) /* its own columns are derived from one another */
        columns[CA_T_comm_op] |= ~(uint64_t)DEVICE_WORK_MASK;
}

static bool needs_events(const struct ca_needs *needs)
{
    for (enum ca_schema_index table = 0; table < CA_SCHEMA_SIZE; table++)
        if (needs->columns[table] && ca_is_timed(ca_schema[table]))
            return true;
    return false;
}

void ca_close_needs(struct ca_loader *loader)
{
    /* Transfers are many, so they are read for the peer only if a recipe asked for it by name. */
    if (loader->source->format->facts.measures_transfers &&
        ca_needs_column(&loader->request->needs, CA_T_comm_op, "peer"))
        CA_ALSO_NEED(loader, transfer, "src, dst");
    ca_add_dependencies(&loader->needs);
    share_device_work(loader);
    ca_add_dependencies(&loader->needs);
    if (CA_KNOWN(loader->request->step) && needs_events(&loader->needs))
        CA_ALSO_NEED(loader, step, "*");
}

bool ca_needs_only_long_ops(const struct ca_needs *asked)
{
    static const enum ca_schema_index referrers[] = {CA_T_kernel, CA_T_comm_op, CA_T_task,
                                                     CA_T_marker, CA_T_runtime_call};
    for (size_t i = 0; i < CA_COUNT(referrers); i++)
        if (ca_needs_column(asked, referrers[i], "op"))
            return false;
    return asked->only_long_ops;
}

void ca_need_extent(struct ca_loader *loader)
{
    if (!loader->request->needs.columns[CA_T_step] && !CA_WANTS(loader, step_time))
        return;
    CA_ALSO_NEED(loader, kernel, "");
    CA_ALSO_NEED(loader, framework_op, "");
    ca_close_needs(loader);
}
