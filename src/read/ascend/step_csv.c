/* step_trace_time.csv. */
#include "read/ascend/ascend.h"

static const struct {
    const char *name;
    size_t offset;
} figures[] = {
    {"Computing", offsetof(struct step_time, computing_us)},
    {"Communication(Not Overlapped)", offsetof(struct step_time, exposed_us)},
    {"Overlapped", offsetof(struct step_time, overlapped_us)},
    {"Communication", offsetof(struct step_time, communication_us)},
    {"Free", offsetof(struct step_time, free_us)},
    {"Stage", offsetof(struct step_time, stage_us)},
    {"Bubble", offsetof(struct step_time, bubble_us)},
    {"Communication(Not Overlapped and Exclude Receive)",
     offsetof(struct step_time, exposed_without_receive_us)},
    {"Preparing", offsetof(struct step_time, preparing_us)}, /* older files lack this one */
};

static void read_rows(struct ca_loader *loader, struct ca_csv *csv, const char *path)
{
    int step_column = ca_csv_column(csv, "Step|Step Id"),
        device_column = ca_csv_column(csv, "Device_id");
    int columns[CA_COUNT(figures)];
    for (size_t i = 0; i < CA_COUNT(figures); i++) {
        columns[i] = ca_csv_column(csv, figures[i].name);
        if (columns[i] < 0 && i + 1 < CA_COUNT(figures))
            ca_add_issue(loader->issues, path, "missing_column", 1,
                         "it has no column %s, which is unknown for this rank", figures[i].name);
    }
    while (ca_csv_next(csv)) {
        int64_t step, device;
        struct step_time row;
        bool ok = ca_csv_scaled(csv, step_column, 0, &step) &&
                  ca_csv_scaled(csv, device_column, 0, &device);
        for (size_t i = 0; ok && i < CA_COUNT(figures); i++)
            ok = ca_csv_real(csv, columns[i], (double *)(void *)((char *)&row + figures[i].offset));
        if (!ok)
            continue;
        row.step = ca_small_id(step);
        row.device = ca_small_id(device);
        if (CA_KNOWN(row.computing_us))
            *CA_ADD(loader->data, step_time) = row;
        else
            ca_csv_reject(csv, "it has no figure for Computing");
    }
}

void ca_ascend_read_step_times(struct ca_loader *loader, const char *path)
{
    ca_read_csv(loader, path, "Computing", read_rows);
}
