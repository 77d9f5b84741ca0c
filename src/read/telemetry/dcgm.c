/* dcgmi dmon, and dcgm-exporter's text for Prometheus. They name the same fields differently. */
#include "read/telemetry/reader.h"

#include <stdlib.h>

/* The short name, then the exporter's names after DCGM_FI_. */
static const struct ca_log_field fields[] = {
    {"GRACT|PROF_GR_ENGINE_ACTIVE|PROF_GR_ENGINE_UTIL_RATIO", CA_METRIC(engine_activity_pct), 100},
    {"SMACT|PROF_SM_ACTIVE|PROF_SM_UTIL_RATIO", CA_METRIC(sm_activity_pct), 100},
    {"SMOCC|PROF_SM_OCCUPANCY|PROF_SM_OCCUPANCY_RATIO", CA_METRIC(sm_occupancy_pct), 100},
    {"TENSO|PROF_PIPE_TENSOR_ACTIVE|PROF_TENSOR_UTIL_RATIO", CA_METRIC(tensor_activity_pct), 100},
    {"DRAMA|PROF_DRAM_ACTIVE|PROF_DRAM_UTIL_RATIO", CA_METRIC(memory_bandwidth_pct), 100},
    {"FP64A|PROF_PIPE_FP64_ACTIVE|PROF_FP64_UTIL_RATIO", CA_METRIC(fp64_activity_pct), 100},
    {"FP32A|PROF_PIPE_FP32_ACTIVE|PROF_FP32_UTIL_RATIO", CA_METRIC(fp32_activity_pct), 100},
    {"FP16A|PROF_PIPE_FP16_ACTIVE|PROF_FP16_UTIL_RATIO", CA_METRIC(fp16_activity_pct), 100},
    {"PCITX|PROF_PCIE_TX_BYTES", CA_METRIC(pcie_tx_bytes_s)},
    {"PCIRX|PROF_PCIE_RX_BYTES", CA_METRIC(pcie_rx_bytes_s)},
    {"NVLTX|PROF_NVLINK_TX_BYTES", CA_METRIC(nvlink_tx_bytes_s)},
    {"NVLRX|PROF_NVLINK_RX_BYTES", CA_METRIC(nvlink_rx_bytes_s)},
    {"SMCLK|DEV_SM_CLOCK", CA_METRIC(clock_mhz)},
    {"MMCLK|DEV_MEM_CLOCK", CA_METRIC(memory_clock_mhz)},
    {"DVCCTR|DEV_CLOCK_THROTTLE_REASONS|DEV_CLOCKS_EVENT_REASONS", CA_ROLE_MASK},
    {"MMTMP|DEV_MEMORY_TEMP", CA_METRIC(memory_temperature_c)},
    {"TMPTR|DEV_GPU_TEMP", CA_METRIC(temperature_c)},
    {"POWER|DEV_POWER_USAGE", CA_METRIC(power_w)},
    {"TOTEC|DEV_TOTAL_ENERGY_CONSUMPTION", CA_METRIC(energy_j), 1e-3},
    {"GPUTL|DEV_GPU_UTIL", CA_METRIC(utilization_pct)},
    {"MCUTL|DEV_MEM_COPY_UTIL", CA_METRIC(memory_busy_pct)},
    {"FBTTL|DEV_FB_TOTAL", CA_METRIC(memory_total_mib)},
    {"FBFRE|DEV_FB_FREE", CA_METRIC(memory_free_mib)},
    {"FBUSD|DEV_FB_USED", CA_METRIC(memory_used_mib)},
    {"FBRSV|DEV_FB_RESERVED", CA_METRIC(memory_reserved_mib)},
    {0},
};

/* DCGM's codes for "blank" can leak through. A counter may pass the lower range honestly. */
static void store(struct ca_log_reader *reader, struct telemetry *sample,
                  const struct ca_log_field *field, struct ca_text cell)
{
    if (field->role == CA_ROLE_IGNORED)
        return;
    double value = ca_cell_number(reader, cell, field->names);
    bool is_blank = value >= 0x1p47 || (value >= 2147483632.0 && value <= 2147483647.0 &&
                                        field->role != CA_METRIC(energy_j));
    ca_store_number(sample, field, is_blank ? CA_NULL_REAL : value);
}

/* ---- dcgmi dmon ---- */

enum { ENTITY_WORDS = 2 };

struct dmon {
    ca_log_columns columns;
    ca_i64_vec edges; /* where each name begins; where it ends, if they are aligned to the right */
    bool is_right_aligned;
};

static int64_t edge_of(const struct dmon *dmon, struct ca_text line, struct ca_text word)
{
    return word.ptr - line.ptr + (dmon->is_right_aligned ? (int64_t)word.len : 0);
}

static void take_header(struct ca_log_reader *reader, struct dmon *dmon, struct ca_text line,
                        struct ca_text names)
{
    ca_split_words(reader, names);
    dmon->columns.count = dmon->edges.count = 0;
    CA_FOR (name, &reader->cells) {
        CA_PUSH(reader->arena, &dmon->columns, ca_field_named(fields, *name));
        CA_PUSH(reader->arena, &dmon->edges, edge_of(dmon, line, *name));
    }
}

/* An absent field is left blank, so then only a value's place tells its column. */
static const struct ca_log_field *field_above(const struct dmon *dmon, int64_t edge)
{
    for (size_t i = 0; i < dmon->edges.count; i++)
        if (llabs(dmon->edges.items[i] - edge) <= 2)
            return dmon->columns.items[i];
    return NULL;
}

static bool take_row(struct ca_log_reader *reader, const struct dmon *dmon, struct ca_text line)
{
    const struct ca_text *words = reader->cells.items;
    size_t count = reader->cells.count - ENTITY_WORDS;
    bool is_full = count == dmon->columns.count;
    for (size_t i = 0; !is_full && i < count; i++)
        if (ca_is_digit(words[ENTITY_WORDS + i].ptr[0]) && count < dmon->columns.count &&
            !field_above(dmon, edge_of(dmon, line, words[ENTITY_WORDS + i])))
            return false;
    struct ca_text label = {words[0].ptr, (size_t)(words[1].ptr - words[0].ptr) + words[1].len};
    struct telemetry *sample =
        ca_add_sample(reader, words[0].len == strlen("GPU")
                                  ? ca_logged_gpu(reader, ca_cell_index(words[1]), CA_NULL32)
                                  : ca_logged_device(reader, label));
    for (size_t i = 0; i < count; i++) {
        struct ca_text word = words[ENTITY_WORDS + i];
        const struct ca_log_field *field =
            is_full ? dmon->columns.items[i] : field_above(dmon, edge_of(dmon, line, word));
        if (field)
            store(reader, sample, field, word);
    }
    return true;
}

static bool take_dmon(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    struct dmon *dmon = state;
    struct ca_text names = ca_trim(line);
    bool is_old = ca_skip_prefix(&names, "# Entity");
    if (is_old || ca_skip_prefix(&names, "#Entity")) {
        dmon->is_right_aligned = is_old;
        take_header(reader, dmon, line, names);
        return true;
    }
    if (!dmon->columns.count)
        return false;
    ca_split_words(reader, line);
    const struct ca_text *words = reader->cells.items;
    if (reader->cells.count >= ENTITY_WORDS && CA_KNOWN(ca_cell_index(words[1])) &&
        !ca_is_digit(words[0].ptr[0]))
        return !ca_is_word(words[0], "GPU|GPU-I|GPU-CI") || take_row(reader, dmon, line);
    return reader->cells.count && ca_is_word(words[0], "ID");
}

const struct ca_log_format ca_dcgm_dmon_format = {"dcgmi dmon", sizeof(struct dmon), take_dmon,
                                                  .is_table = true};

/* ---- dcgm-exporter ---- */

struct labels {
    struct ca_text gpu, instance, host, uuid, bus, model;
};

/* The values of one name come together, so the latest name is remembered. */
struct exporter {
    struct ca_text name;
    const struct ca_log_field *field;
};

static void note_label(struct labels *labels, struct ca_text key, struct ca_text value)
{
    if (ca_text_is(key, "gpu"))
        labels->gpu = value;
    else if (ca_text_is(key, "GPU_I_ID"))
        labels->instance = value;
    else if (ca_text_is(key, "Hostname") || ca_text_is(key, "hostname"))
        labels->host = value;
    else if (ca_text_is(key, "UUID"))
        labels->uuid = value;
    else if (ca_text_is(key, "pci_bus_id"))
        labels->bus = value;
    else if (ca_text_is(key, "modelName"))
        labels->model = value;
}

/* Returns what follows the closing brace; NULL if the labels are not whole. */
static const char *read_labels(const char *at, struct labels *labels)
{
    for (;;) {
        while (*at == ',' || *at == ' ')
            at++;
        const char *equals = *at == '}' ? NULL : strchr(at, '=');
        if (!equals || equals[1] != '"')
            return *at == '}' ? at + 1 : NULL;
        const char *value = equals + 2, *end = value;
        while (*end && *end != '"')
            end += *end == '\\' && end[1] ? 2 : 1;
        if (!*end)
            return NULL;
        note_label(labels, (struct ca_text){at, (size_t)(equals - at)},
                   (struct ca_text){value, (size_t)(end - value)});
        at = end + 1;
    }
}

/* In scrapes that were joined, a series that repeats begins the next one. */
static struct telemetry *sample_for(struct ca_log_reader *reader, const struct labels *labels,
                                    int role)
{
    reader->host = ca_cell_text(reader, labels->host);
    struct ca_logged_device *device =
        ca_logged_gpu(reader, ca_cell_index(labels->gpu), ca_cell_index(labels->instance));
    if (device->last_round < 0) {
        device->row.uuid = ca_cell_text(reader, labels->uuid);
        device->row.bus_id = ca_cell_text(reader, labels->bus);
        device->row.name = ca_cell_text(reader, labels->model);
    }
    if (device->last_round < 0 || device->metrics_seen >> role & 1) {
        ca_add_sample(reader, device);
        device->metrics_seen = 0;
    }
    device->metrics_seen |= (uint64_t)1 << role;
    return &CA_ITEMS(reader->data, telemetry)[device->last_sample];
}

static bool take_series(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    struct exporter *exporter = state;
    line = ca_trim(line);
    if (ca_skip_prefix(&line, "# HELP DCGM_") || ca_skip_prefix(&line, "# TYPE DCGM_"))
        return true;
    const char *brace = ca_skip_prefix(&line, "DCGM_FI_") ? memchr(line.ptr, '{', line.len) : NULL;
    if (!brace)
        return false;
    struct ca_text name = {line.ptr, (size_t)(brace - line.ptr)};
    if (!exporter->field || !ca_text_is(name, exporter->name.ptr))
        *exporter = (struct exporter){ca_text_of(ca_strings_add(&reader->data->strings, name)),
                                      ca_field_named(fields, name)};
    if (exporter->field->role == CA_ROLE_IGNORED)
        return true;
    struct labels labels = {0};
    const char *rest = read_labels(brace + 1, &labels);
    ca_split_words(reader, ca_text_of(rest ? rest : ""));
    if (!reader->cells.count || !CA_KNOWN(ca_cell_index(labels.gpu))) {
        ca_add_issue(reader->issues, reader->path, "bad_rows", 1,
                     "series without a GPU or a value are left out; the first is on line %zu",
                     reader->line);
        return true;
    }
    struct telemetry *sample = sample_for(reader, &labels, exporter->field->role);
    store(reader, sample, exporter->field, reader->cells.items[0]);
    ca_ns time;
    if (reader->cells.count > 1 && ca_parse_scaled(reader->cells.items[1], 6, &time) && time > 0)
        sample->time_ns = time;
    return true;
}

const struct ca_log_format ca_dcgm_exporter_format = {"dcgm-exporter", sizeof(struct exporter),
                                                      take_series};
