/* What memory_sum says: of the fullest device in detail, and of any that keeps growing. */
#include "summaries/memory_sum.h"

enum { HOLDERS_SHOWN = 6, LEAST_RISES = 2 };
static const double MIB = 1 << 20;

static const char *size_text(struct ca_job *job, double size)
{
    return ca_quantity_text(ca_scratch(job), size * MIB, CA_UNIT_BYTES);
}

#define IS_OF(row, memory) ((row)->rank == (memory)->rank && (row)->device == (memory)->device)

static const char *name_holder(const struct peak_holder *holder)
{
    if (holder->name)
        return holder->name;
    return CA_KNOWN(holder->count) ? CA_T("no operator")
                                   : CA_T("from before the capture: weights, optimizer state");
}

static void say_passes(struct ca_job *job, const struct rank_memory *memory)
{
    double sizes[CA_PASSES] = {0};
    CA_EACH (peak_holder, holder, job)
        if (IS_OF(holder, memory) && CA_KNOWN(holder->pass))
            sizes[holder->pass] += holder->size;
    struct ca_buffer parts = {.arena = ca_scratch(job)};
    for (int pass = 0; pass < CA_PASSES; pass++)
        if (sizes[pass] > 0)
            ca_put_item(
                &parts, ", ",
                ca_format(parts.arena, "%s %s", ca_pass_labels[pass], size_text(job, sizes[pass])));
    if (parts.len)
        ca_say(job, CA_T("By the pass that allocated it: %s."), ca_buffer_text(&parts));
}

static void say_holders(struct ca_job *job, const struct rank_memory *memory)
{
    struct ca_grid *grid =
        CA_SAY_GRID(job, CA_T("Live at that peak"), {CA_T("Allocated by")}, {CA_T("Pass")},
                    {CA_T("Allocations"), CA_UNIT_COUNT}, {CA_T("Size"), CA_UNIT_BYTES},
                    {CA_T("Share"), CA_UNIT_SHARE});
    CA_EACH (peak_holder, holder, job)
        if (IS_OF(holder, memory))
            CA_GRID_ROW(grid, {name_holder(holder)},
                        {CA_KNOWN(holder->pass) ? ca_pass_labels[holder->pass] : NULL},
                        CA_NUMBER(holder->count), CA_NUMBER(holder->size * MIB),
                        CA_NUMBER(holder->size / memory->peak_allocated));
    ca_grid_limit(grid, HOLDERS_SHOWN, ca_table_name(&peak_holder_table));
    say_passes(job, memory);
}

static void say_outside(struct ca_job *job, const struct rank_memory *memory)
{
    struct ca_buffer parts = {.arena = ca_scratch(job)};
    CA_EACH (outside, part, job)
        if (IS_OF(part, memory))
            ca_put_item(&parts, ", ",
                        ca_format(parts.arena, "%s %s", ca_or(part->module, CA_T("unnamed")),
                                  size_text(job, part->size)));
    if (parts.len)
        ca_say(job, CA_T("Outside the framework's allocator it holds %s: %s."),
               size_text(job, memory->outside), ca_buffer_text(&parts));
}

static void say_room(struct ca_job *job, const struct rank_memory *memory)
{
    if (!CA_KNOWN(memory->peak_reserved))
        return;
    if (!CA_KNOWN(memory->room))
        ca_say_note(job, CA_T("The capture does not state the device's memory: --device_memory GIB "
                              "gives the room that is left."));
    else if (memory->room < 0)
        ca_say(job, CA_T("That is more than the device's %s, so that figure must be wrong."),
               size_text(job, memory->capacity));
    else if (CA_KNOWN(memory->outside))
        ca_say(job, CA_T("That leaves %s of the device's %s."), size_text(job, memory->room),
               size_text(job, memory->capacity));
    else
        ca_say(job,
               CA_T("That leaves at most %s of the device's %s: the runtime's context and "
                    "communication buffers are not recorded."),
               size_text(job, memory->room), size_text(job, memory->capacity));
}

static double held_at_peak(struct ca_job *job, const struct rank_memory *memory)
{
    double size = 0;
    CA_EACH (peak_holder, holder, job)
        size += IS_OF(holder, memory) ? holder->size : 0;
    return size;
}

static void say_fullest(struct ca_job *job, const struct rank_memory *memory)
{
    if (!CA_KNOWN(memory->peak_allocated) && !CA_KNOWN(memory->peak_reserved))
        ca_say(job,
               CA_T("Rank %d records no totals, so only what it allocates during the capture is "
                    "known. That peaks at %s."),
               memory->rank, size_text(job, held_at_peak(job, memory)));
    else if (!CA_KNOWN(memory->peak_allocated))
        ca_say(job, CA_T("Rank %d is the fullest, with %s reserved."), memory->rank,
               size_text(job, memory->peak_reserved));
    else if (CA_KNOWN(memory->peak_pass))
        ca_say(job,
               CA_T("Rank %d is the fullest: its tensors peak at %s in the pass `%s`, and it "
                    "reserves %s."),
               memory->rank, size_text(job, memory->peak_allocated),
               ca_pass_labels[memory->peak_pass], size_text(job, memory->peak_reserved));
    else
        ca_say(job, CA_T("Rank %d is the fullest: its tensors peak at %s, and it reserves %s."),
               memory->rank, size_text(job, memory->peak_allocated),
               size_text(job, memory->peak_reserved));
    say_outside(job, memory);
    say_room(job, memory);
    say_holders(job, memory);
}

static void say_growth(struct ca_job *job, const struct rank_memory *memory)
{
    ca_say(job, CA_T("Rank %d grows in each of %d steps, by %s a step."), memory->rank,
           memory->rising_steps, size_text(job, memory->growth));
    double spare = memory->room + memory->peak_reserved - memory->peak_allocated;
    if (spare >= 0)
        ca_say(job, CA_T("At that rate its device is full within %.0f steps."),
               ceil(spare / memory->growth));
    CA_EACH (unreleased, left, job) {
        if (!IS_OF(left, memory) || left->steps < LEAST_RISES)
            continue;
        ca_say(job, CA_T("%d steps leave behind what %s allocated: %s in all."), left->steps,
               ca_or(left->name, CA_T("no operator")), size_text(job, left->size));
        return;
    }
}

/* With less room, or where that is unknown with more in use. */
static bool is_fuller(const struct rank_memory *a, const struct rank_memory *b)
{
    if (CA_KNOWN(a->room - b->room) && a->room != b->room)
        return a->room < b->room;
    double more =
        a->peak_reserved + ca_or_zero(a->outside) - b->peak_reserved - ca_or_zero(b->outside);
    return CA_KNOWN(more) && more != 0 ? more > 0 : a->peak_allocated > b->peak_allocated;
}

bool say_memory(struct ca_job *job)
{
    const struct rank_memory *fullest = NULL, *growing = NULL;
    CA_EACH (rank_memory, memory, job) {
        fullest = !fullest || is_fuller(memory, fullest) ? memory : fullest;
        if (memory->rising_steps >= LEAST_RISES && (!growing || memory->growth > growing->growth))
            growing = memory;
    }
    if (fullest)
        say_fullest(job, fullest);
    if (growing)
        say_growth(job, growing);
    if (fullest && CA_KNOWN(fullest->peak_reserved))
        say_rank_spread(job, &rank_memory_table, "MiB",
                        SPREAD_LINES({CA_WORDS("peak allocated"), "peak_allocated"},
                                     {CA_WORDS("peak reserved"), "peak_reserved"},
                                     {CA_WORDS("reserved, unused at the peak"), "unused_at_peak"},
                                     {CA_WORDS("outside the allocator"), "outside"},
                                     {CA_WORDS("room left"), "room"},
                                     {CA_WORDS("growth per step"), "growth"}));
    return true;
}
