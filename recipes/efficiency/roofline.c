#include "efficiency/roofline.h"

#include "common/class_words.h"

enum { SHOWN_OPERATORS = 10, DRAWN_OPERATORS = 200, NAMED_OPERATORS = 3 };

CA_DEFINE_TABLE(
    operator_roofline, OPERATOR_COLUMNS, .name = "OperatorRoofline",
    .doc = CA_WORDS("Each operator with each set of shapes: its work, its rate and its roof"),
    .order = "-time_us, name, input_shapes", .csv = "Efficiency/operator_roofline.csv");
CA_DEFINE_TABLE(operator_part, OPERATOR_COLUMNS, .doc = "One rank's calls", .is_consumed = true,
                .key = "name, class, input_shapes, dtype, count, peak_tflops");

#define POINT_COLUMNS(COL)                                                                         \
    COL(str, series, "A class of operators, or a roof", .header = "")                              \
    COL(str, label, "The operator and its shapes; NULL on a roof")                                 \
    COL(f64, intensity, "FLOPs per byte", .header = CA_WORDS("FLOPs per byte"))                    \
    COL(f64, tflops, "The rate")
CA_TABLE(point, POINT_COLUMNS, .doc = "The roofline chart");

bool roofline_map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_rated_work work = ca_rate_work(job, rank);
    const struct step_window *first = CA_FIRST(step_window, rank);
    int32_t selected = ca_selected_step(job);
    CA_EACH (op_work, call, work.calls) {
        const struct kernel *kernel = CA_AT(kernel, rank, call->kernel);
        /* What was launched before the capture began has no operator, and belongs to no step. */
        bool is_backlog = first && !CA_KNOWN(call->op) && kernel->end_ns <= first->start_ns;
        if (is_backlog || (CA_KNOWN(selected) && call->step != selected))
            continue;
        struct operator_part *part = CA_UPSERT(
            job, operator_part, .name = call->name, .class = call->class,
            .input_shapes = call->input_shapes, .dtype = call->dtype, .count = call->count,
            .kernel = kernel->name,
            .peak_tflops = ca_peak_for(&work.chip, CA_KNOWN(call->dtype) ? call->dtype : CA_FP16),
            .peak_bandwidth = work.chip.bandwidth,
            .roof_bandwidth =
                CA_KNOWN(work.chip.bandwidth) ? work.chip.bandwidth : work.reached_bandwidth);
        part->calls++;
        part->time_us += ca_us(call->time_ns);
        part->flops += call->flops;
        part->bytes += call->bytes;
    }
    return true;
}

static double share_of(double rate, double peak)
{
    return rate <= peak ? rate / peak : CA_NULL_REAL;
}

static const char *bound_of(const struct operator_part *row)
{
    if (!CA_KNOWN(row->flops))
        return CA_KNOWN(row->bytes) ? "memory" : NULL;
    double ridge = row->peak_tflops * 1e3 / row->roof_bandwidth,
           intensity = row->flops / row->bytes;
    return intensity >= ridge ? "compute" : intensity < ridge ? "memory" : NULL;
}

bool roofline_pool(struct ca_job *job, const struct ca_group *group)
{
    struct operator_part row = *CA_FIRST(operator_part, group);
    row.calls = 0;
    row.time_us = row.flops = row.bytes = 0;
    CA_EACH (operator_part, part, group) {
        row.calls += part->calls;
        row.time_us += part->time_us;
        row.flops += part->flops;
        row.bytes += part->bytes;
    }
    double time_us = row.time_us > 0 ? row.time_us : CA_NULL_REAL;
    row.tflops = row.flops / time_us / 1e6;
    row.peak_share = share_of(row.tflops, row.peak_tflops);
    row.bandwidth = row.bytes / time_us / 1e3;
    row.bandwidth_share = share_of(row.bandwidth, row.peak_bandwidth);
    if (row.bandwidth >
        row.peak_bandwidth) /* a cache served it, or it moved less than is counted */
        row.bandwidth = CA_NULL_REAL;
    row.bound = bound_of(&row);
    ca_emit(job, &operator_roofline_table, &row);
    return true;
}

static void say_longest(struct ca_job *job, double all_us)
{
    struct ca_arena *arena = ca_scratch(job);
    struct ca_grid *grid = CA_SAY_GRID(
        job, CA_T("The longest operators"), {CA_T("Operator")}, {CA_T("Shapes")}, {CA_T("Type")},
        {CA_T("Of compute"), CA_UNIT_SHARE}, {CA_T("Rate")}, {CA_T("Of its roof"), CA_UNIT_SHARE});
    struct ca_rows longest = CA_ROWS(operator_roofline, job);
    longest.count = CA_MIN(longest.count, SHOWN_OPERATORS);
    bool lacks_bandwidth = false;
    CA_EACH (operator_roofline, row, longest) {
        lacks_bandwidth |= ca_same_text(row->bound, "memory") && !CA_KNOWN(row->peak_bandwidth);
        const char *rate = CA_KNOWN(row->flops)
                               ? ca_quantity_text(arena, row->tflops, CA_UNIT_TFLOP_PER_S)
                               : ca_quantity_text(arena, row->bandwidth, CA_UNIT_GB_PER_S);
        CA_GRID_ROW(grid, {row->name}, {ca_shapes_text(arena, row->input_shapes)},
                    {CA_KNOWN(row->dtype) ? ca_number_type_labels[row->dtype] : NULL},
                    CA_NUMBER(ca_ratio(row->time_us, all_us)), {rate},
                    CA_NUMBER(ca_same_text(row->bound, "memory")
                                  ? fmax(row->bandwidth_share, row->peak_share)
                                  : row->peak_share));
    }
    ca_say_note(
        job, "%s%s",
        CA_T("An operator's roof is the chip's peak, or less if the memory's bandwidth limits it."),
        lacks_bandwidth ? CA_T(" That bandwidth is not known for this chip.") : "");
}

static void draw_roof(struct ca_job *job, const struct operator_roofline *row, double least,
                      double most)
{
    /* Without a bandwidth there is only the flat part. */
    double ridge =
        row->roof_bandwidth > 0 ? row->peak_tflops * 1e3 / row->roof_bandwidth : least / 2;
    const char *name =
        ca_format(ca_scratch(job), CA_T("Roof for %s"), ca_number_type_labels[row->dtype]);
    double corners[] = {row->roof_bandwidth > 0 ? fmin(least, ridge) / 2 : ridge, ridge,
                        fmax(most, ridge) * 2};
    for (size_t i = 0; i < CA_COUNT(corners); i++)
        CA_EMIT(job, point, .series = name, .intensity = corners[i],
                .tflops = row->peak_tflops * fmin(corners[i] / ridge, 1));
}

/* `roof` is a row whose roof is drawn, or NULL. */
static const char *describe_chart(struct ca_arena *arena, const struct operator_roofline *roof)
{
    struct ca_buffer text = {.arena = arena};
    ca_put(&text, CA_T("Each point is a matmul, convolution or attention with one set of shapes; "
                       "other operators are not drawn."));
    if (roof)
        ca_put(&text,
               roof->roof_bandwidth > 0
                   ? CA_T(" Under the slope, memory limits it; under the flat roof, arithmetic.")
                   : CA_T(" The line is the chip's peak."));
    if (roof && roof->roof_bandwidth > 0 && !CA_KNOWN(roof->peak_bandwidth))
        ca_put(&text, CA_T(" The slope is an estimate, from what the largest calls reach."));
    return ca_buffer_text(&text);
}

static void draw(struct ca_job *job)
{
    const struct operator_roofline *roofs[CA_OTHER_NUMBERS] = {0}, *any_roof = NULL;
    double least = INFINITY, most = 0;
    size_t drawn = 0;
    CA_EACH (operator_roofline, row, job) {
        double intensity = row->flops / row->bytes;
        if (!(row->tflops > 0 && isfinite(intensity)) || drawn++ >= DRAWN_OPERATORS)
            continue;
        CA_EMIT(job, point, .series = class_words((size_t)row->class),
                .label = ca_format(ca_scratch(job), "%s %s", row->name,
                                   ca_shapes_text(ca_scratch(job), row->input_shapes)),
                .intensity = intensity, .tflops = row->tflops);
        least = fmin(least, intensity);
        most = fmax(most, intensity);
        if (CA_KNOWN(row->dtype) && row->peak_tflops > 0 && !roofs[row->dtype])
            any_roof = roofs[row->dtype] = row;
    }
    for (size_t type = 0; type < CA_COUNT(roofs); type++)
        if (roofs[type])
            draw_roof(job, roofs[type], least, most);
    if (drawn)
        ca_say_chart(job, &(struct ca_chart){CA_LOG_SCATTER, CA_WORDS("Roofline"), &point_table,
                                             .x = "intensity", .y = "series", .values = "tflops",
                                             .unit = "TFLOP/s", .label = "label",
                                             .note = describe_chart(ca_scratch(job), any_roof)});
}

/* Such calls' share of the compute time, and the operators among them that take longest. */
struct doubt {
    double us;
    int64_t calls;
    ca_str_vec names;
};

static void add_doubt(struct ca_arena *arena, struct doubt *doubt,
                      const struct operator_roofline *row)
{
    doubt->us += row->time_us;
    doubt->calls += row->calls;
    CA_FOR (name, &doubt->names)
        if (*name == row->name)
            return;
    if (doubt->names.count < NAMED_OPERATORS)
        CA_PUSH(arena, &doubt->names, row->name);
}

static void say_doubts(struct ca_job *job, double all_us)
{
    /* Of the compute time: all doubts together, and then each, so that the notes add up. */
    static const double LEAST_TOLD = 0.01, LEAST_SHOWN = 0.001;
    struct ca_arena *arena = ca_scratch(job);
    struct doubt doubts[CA_ABOVE_PEAK + 1] = {0};
    CA_EACH (operator_roofline, row, job)
        add_doubt(arena, &doubts[row->count], row);
    double doubtful_us = all_us - doubts[CA_COUNTED].us;
    for (int32_t kind = CA_AT_LEAST; kind <= CA_ABOVE_PEAK; kind++) {
        const struct doubt *doubt = &doubts[kind];
        bool is_small = doubtful_us < LEAST_TOLD * all_us || doubt->us < LEAST_SHOWN * all_us;
        if (!doubt->calls || (is_small && kind != CA_ABOVE_PEAK))
            continue;
        struct ca_buffer list = {.arena = arena};
        CA_FOR (name, &doubt->names)
            ca_put_item(&list, CA_T(", "), ca_format(arena, "%.60s", ca_or(*name, "?")));
        const char *share = ca_quantity_text(arena, ca_ratio(doubt->us, all_us), CA_UNIT_SHARE),
                   *names = ca_buffer_text(&list);
        if (kind == CA_AT_LEAST)
            ca_say_note(job,
                        CA_T("%s of the compute time (%s) has a mask or sequence lengths that are "
                             "not recorded, and is counted at its least."),
                        share, names);
        else if (kind == CA_AT_MOST)
            ca_say_note(job,
                        CA_T("%s of the compute time (%s) is counted at its most, since padding or "
                             "a skipped gradient would not be recorded."),
                        share, names);
        else if (kind == CA_NO_SHAPES && doubt->us < (1 - LEAST_SHOWN) * all_us)
            ca_say_note(
                job,
                CA_T("%s of the compute time (%s) has no shapes. Even with record_shapes=True, a "
                     "kernel has none if a graph replays it or no operator launches it."),
                share, names);
        else if (kind == CA_NO_SHAPES)
            ca_say_note(job,
                        CA_T("%s of the compute time has no shapes, and so no FLOPs. Profile with "
                             "record_shapes=True and the CPU activity (on Ascend, at Level1 or "
                             "above). Kernels that are replayed from a CUDA graph have none."),
                        share);
        else if (kind == CA_NOT_UNDERSTOOD)
            ca_say_note(job,
                        CA_T("%s of the compute time is in operators whose work does not follow "
                             "from what was recorded (%s)."),
                        share, names);
        else if (kind == CA_PADDED)
            ca_say_note(job,
                        CA_T("%s of the compute time (%s) works on buffers of which an unrecorded "
                             "part is in use, and is not counted."),
                        share, names);
        else
            ca_say_note(
                job,
                CA_T("%s of the compute time (%s) would run above the chip's peak, so its count is "
                     "wrong and is left out. Its tensors may be padded, or the peak is too low."),
                share, names);
        if (kind == CA_ABOVE_PEAK)
            ca_warn(job, "above_peak", doubt->calls,
                    "the shapes of %lld call%s (%s) give a rate above the chip's peak; their work "
                    "is left out",
                    (long long)doubt->calls, ca_plural((size_t)doubt->calls), names);
    }
}

/* A counted convolution stays above the peak only if one of its kernels takes such a shortcut. */
static void say_shortcuts(struct ca_job *job)
{
    CA_EACH (operator_roofline, row, job) {
        if (row->class != CA_CLASS_CONVOLUTION || !(row->tflops > row->peak_tflops))
            continue;
        struct ca_arena *arena = ca_scratch(job);
        ca_say_note(job,
                    CA_T("Some convolutions are above the peak, such as %s at %s against %s. Their "
                         "kernels use Winograd's method or the FFT, which need fewer "
                         "multiplications than the direct method that is counted."),
                    ca_or(row->name, "?"),
                    ca_quantity_text(arena, row->tflops, CA_UNIT_TFLOP_PER_S),
                    ca_quantity_text(arena, row->peak_tflops, CA_UNIT_TFLOP_PER_S));
        return;
    }
}

void roofline_say(struct ca_job *job)
{
    double all_us = 0;
    CA_EACH (operator_roofline, row, job)
        all_us += row->time_us;
    say_longest(job, all_us);
    draw(job);
    say_shortcuts(job);
    say_doubts(job, all_us);
}
