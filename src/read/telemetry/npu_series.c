/* The memory series that a common polling script writes: "NPU 0 Memory Usage: 3276.8 3932.16 ". */
#include "read/telemetry/reader.h"

/* With so many different values, their common step is all but sure to be one percent. */
enum { VALUES_TO_TRUST = 10 };

struct series {
    int64_t step; /* in hundredths of a MiB, and so the capacity in MiB */
    double seen[VALUES_TO_TRUST], peak;
    size_t seen_count;
};

static void note_value(struct series *series, double value)
{
    if (!(value > 0 && value < 1e9))
        return;
    series->peak = fmax(series->peak, value);
    for (int64_t other = llround(value * 100); other;) {
        int64_t remainder = series->step % other;
        series->step = other;
        other = remainder;
    }
    size_t at = 0;
    while (at < series->seen_count && series->seen[at] != value)
        at++;
    if (at == series->seen_count && at < VALUES_TO_TRUST)
        series->seen[series->seen_count++] = value;
}

static bool take(struct ca_log_reader *reader, void *state, struct ca_text line)
{
    struct ca_text number;
    line = ca_trim(line);
    if (!ca_skip_prefix(&line, "NPU ") || !ca_split(&line, ' ', &number) ||
        !ca_skip_prefix(&line, "Memory Usage:") || !CA_KNOWN(ca_parse_id(number)))
        return false;
    struct ca_logged_device *device = ca_logged_npu(reader, ca_parse_id(number), 0);
    ca_split_words(reader, line);
    CA_FOR (word, &reader->cells) {
        reader->round = device->last_round + 1;
        /* The script writes a bare 0 where it found no figure, and 0.0 for a real zero. */
        double value =
            ca_text_is(*word, "0") ? CA_NULL_REAL : ca_cell_number(reader, *word, "Memory Usage");
        ca_add_sample(reader, device)->memory_used_mib = value;
        note_value(state, value);
    }
    return true;
}

/* The values are whole percents of a capacity that the file does not state. */
static void finish(struct ca_log_reader *reader, void *state)
{
    const struct series *series = state;
    if (!series->step)
        return;
    double capacity = reader->hints->capacity_mib;
    if (capacity <= 0 && series->seen_count == VALUES_TO_TRUST &&
        (double)series->step >= series->peak)
        capacity = (double)series->step;
    CA_MAP_EACH (struct ca_logged_device, device, &reader->devices)
        device->row.memory_step_mib = (capacity > 0 ? capacity : (double)series->step) / 100;
    CA_ROWS_OF (telemetry, sample, reader->data)
        if (capacity > 0 && !CA_KNOWN(sample->memory_total_mib))
            sample->memory_total_mib = capacity;
}

const struct ca_log_format ca_npu_series_format = {"NPU memory series", sizeof(struct series), take,
                                                   finish};
