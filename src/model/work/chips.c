/*
 * The peaks of a rank's chip, from chips.txt: by its name, or by its cube cores and their clock.
 *
 * A capture that states neither may still have counters. A kernel's cycles over its time are the
 * clock times the cores that it ran on, and a long matmul runs on all of them.
 */
#include "base/arena.h"
#include "base/log.h"
#include "base/rules.h"
#include "model/work/count.h"

#include <internal/files.h>
#include <internal/pattern.h>

#include <pthread.h>

struct listed_chip {
    const struct ca_pattern *pattern;
    double cores;
    struct chip_peak peak;
};

static CA_VEC(struct listed_chip) listed;

static void read_list(void)
{
    static struct ca_arena for_good;
    for (struct ca_text rest = ca_resource("src/model/work/chips.txt"), line;
         ca_split(&rest, '\n', &line);) {
        if (!line.len || line.ptr[0] == '#')
            continue;
        struct listed_chip chip = {0};
        struct chip_peak *peak = &chip.peak;
        double *figures[] = {&chip.cores,        &peak->fp32_tflops, &peak->tf32_tflops,
                             &peak->fp16_tflops, &peak->fp8_tflops,  &peak->fp4_tflops,
                             &peak->int8_tflops, &peak->bandwidth};
        for (size_t i = 0; i < CA_COUNT(figures); i++)
            if (!ca_parse_real(ca_take_word(&line), figures[i]))
                *figures[i] = CA_NULL_REAL;
        peak->source = ca_text_copy(&for_good, ca_take_word(&line));
        struct ca_error err;
        chip.pattern = ca_pattern_compile(&for_good, ca_text_copy(&for_good, line), &err);
        if (!chip.pattern)
            ca_bug("chips.txt: %s", err.text);
        CA_PUSH(&for_good, &listed, chip);
    }
}

void ca_prepare_chips(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_list);
}

static const struct listed_chip *find_listed(const char *name)
{
    ca_prepare_chips();
    struct ca_text whole;
    CA_FOR (chip, &listed)
        if (name && ca_pattern_capture(chip->pattern, ca_text_of(name), &whole, 1))
            return chip;
    return NULL;
}

static void scale_rates(struct chip_peak *peak, double factor)
{
    peak->fp32_tflops *= factor;
    peak->tf32_tflops *= factor;
    peak->fp16_tflops *= factor;
    peak->fp8_tflops *= factor;
    peak->fp4_tflops *= factor;
    peak->int8_tflops *= factor;
    peak->bandwidth *= factor;
}

/* Cube cores times GHz, by the counters; 0 if no kernel is long enough to tell. */
static double measure_cycles(const struct ca_timeline *timeline)
{
    enum { LONG_NS = 100000 };
    const struct ca_rank *rank = &timeline->data->rank;
    struct reading {
        double cycles, time;
    } *readings = CA_NEW(timeline->arena, struct reading, CA_SIZE(timeline->data, op_work));
    double most = 0;
    CA_ROWS_OF (counter, counter, timeline->data) {
        const struct kernel_work *row = CA_AT(kernel_work, rank, counter->kernel);
        const struct op_work *work = row ? CA_AT(op_work, rank, row->work) : NULL;
        if (!work || !CA_KNOWN(work->flops) || work->time_ns < LONG_NS)
            continue;
        struct reading *reading = &readings[row->work];
        if (ca_same_text(counter->name, "aic_total_cycles"))
            reading->cycles = counter->value;
        else if (ca_same_text(counter->name, "aic_total_time"))
            reading->time = counter->value;
        if (reading->time > LONG_NS / 2.0)
            most = fmax(most, reading->cycles / reading->time);
    }
    return round(most * 20) / 20; /* clocks are multiples of 50 MHz, and the times are rounded */
}

void ca_describe_chip(struct ca_timeline *timeline)
{
    struct device device;
    ca_clear_row(&device_table, &device);
    CA_ROWS_OF (device, row, timeline->data)
        if (ca_is_modelled(timeline, row->device) || CA_SIZE(timeline->data, device) == 1)
            device = *row;
    struct chip_peak *peak = CA_ADD(timeline->data, chip_peak);
    const struct listed_chip *chip = find_listed(device.name);
    if (chip) {
        *peak = chip->peak;
        if (device.cores > 0 && device.cores < 0.6 * chip->cores)
            scale_rates(peak, device.cores / chip->cores);
    } else {
        double cycles = device.cores > 0 && device.core_mhz > 0
                            ? device.cores * device.core_mhz / 1e3
                            : measure_cycles(timeline);
        if (cycles > 0) {
            *peak = find_listed("cube core")->peak;
            scale_rates(peak, cycles);
        }
    }
    peak->name = device.name;
    peak->memory_bytes = device.memory_bytes;
}

double ca_peak_for(const struct chip_peak *chip, int32_t number_type)
{
    switch (number_type) {
    case CA_FP32:
        return chip->fp32_tflops;
    case CA_TF32:
        return chip->tf32_tflops;
    case CA_FP16:
    case CA_BF16:
        return chip->fp16_tflops;
    case CA_FP8:
        return chip->fp8_tflops;
    case CA_FP4:
        return chip->fp4_tflops;
    case CA_INT8:
        return chip->int8_tflops;
    default:
        return CA_NULL_REAL;
    }
}
