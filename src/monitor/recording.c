#include "monitor/recording.h"

static const enum ca_metric recorded[] = {
    CA_METRIC(utilization_pct), CA_METRIC(ai_core_pct),      CA_METRIC(memory_busy_pct),
    CA_METRIC(memory_used_mib), CA_METRIC(memory_total_mib), CA_METRIC(temperature_c),
    CA_METRIC(power_w),         CA_METRIC(power_limit_w),    CA_METRIC(energy_j),
    CA_METRIC(clock_mhz),       CA_METRIC(max_clock_mhz),    CA_METRIC(memory_clock_mhz),
};

void ca_put_recorded_text(struct ca_buffer *out, const char *text)
{
    for (; text && *text; text++)
        ca_put_char(out, (char)((unsigned char)*text < ' ' || strchr(",\"", *text) ? ' ' : *text));
}

void ca_put_recording_header(struct ca_buffer *out)
{
    ca_put(out, "time_ns,device");
    for (size_t i = 0; i < CA_COUNT(recorded); i++)
        ca_put_item(out, ",", ca_metric_column(recorded[i])->field);
    ca_put(out, ",throttle_reasons\n");
}

void ca_put_recorded_device(struct ca_buffer *out, const struct telemetry_device *device)
{
    const char *facts[] = {device->name, device->uuid, device->bus_id, device->health};
    ca_put(out, "# device: ");
    ca_put_recorded_text(out, device->device);
    ca_put(out, ", ");
    if (CA_KNOWN(device->number))
        ca_put_int(out, device->number);
    for (size_t i = 0; i < CA_COUNT(facts); i++) {
        ca_put(out, ", ");
        ca_put_recorded_text(out, ca_or(facts[i], "-"));
    }
    ca_put_char(out, '\n');
}

void ca_put_recorded_sample(struct ca_buffer *out, const struct telemetry *sample)
{
    ca_put_int(out, sample->time_ns);
    ca_put_char(out, ',');
    ca_put_recorded_text(out, sample->device);
    for (size_t i = 0; i < CA_COUNT(recorded); i++) {
        double value = ca_metric_of(sample, recorded[i]);
        ca_put_char(out, ',');
        if (CA_KNOWN(value))
            ca_printf(out, "%.15g", value);
    }
    ca_put_char(out, ',');
    if (CA_KNOWN(sample->throttle_reasons))
        ca_printf(out, "0x%llx", (unsigned long long)sample->throttle_reasons);
    ca_put_char(out, '\n');
}
