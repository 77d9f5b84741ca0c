#include "diagnose/signatures.h"

#include "common/class_words.h"

#include "common/rows.h"

#include <stdio.h>

enum { MOST_SIGNATURES = 128, NAME_SIZE = 37, MOST_CLASSES = 3, MOST_NAMES = 3 };

struct dx_signature {
    uint64_t id;
    float calls, ms; /* a step */
    bool is_uneven, has_shapes;
    uint8_t class;
    char name[NAME_SIZE];
};

struct tally {
    struct dx_signature signature;
    double elements;
    int64_t calls;
    ca_ns time;
};

/* Attention over packed sequences, and experts, take more or less time for the same shapes. */
static bool depends_on_data(const char *name)
{
    enum ca_kernel_class class = ca_class_of_name(name);
    if (class == CA_CLASS_ATTENTION || class == CA_CLASS_ROUTING)
        return true;
    return text_mentions(name, WORD_LIST("grouped", "gmm", "moe", "expert"));
}

/* Of shapes spelled as "2,3;4" or as [[2, 3], [4]]. */
static double count_elements(const char *shapes)
{
    double sum = 0, product = 0;
    for (const char *at = ca_or(shapes, ""); *at;) {
        if (ca_is_digit(*at)) {
            double size = 0;
            for (; ca_is_digit(*at); at++)
                size = size * 10 + (*at - '0');
            product = product ? product * size : size;
        } else if (*at++ == ';' || at[-1] == ']') {
            sum += product;
            product = 0;
        }
    }
    return isfinite(sum + product) ? sum + product : 0;
}

static void describe(struct tally *tally, const char *name, const char *shapes, int32_t blocks)
{
    struct dx_signature *signature = &tally->signature;
    const char *mark = strlen(name) < NAME_SIZE ? "" : "...";
    size_t len = CA_MIN(strlen(name), NAME_SIZE - 1 - strlen(mark));
    while (len && (name[len] & 0xC0) == 0x80)
        len--;
    snprintf(signature->name, NAME_SIZE, "%.*s%s", (int)len, name, mark);
    tally->elements = count_elements(shapes);
    signature->id = dx_mix(dx_mix(dx_hash_text(name), dx_hash_text(shapes)), (uint64_t)blocks);
    signature->class = (uint8_t)ca_class_of_name(name);
    signature->is_uneven = depends_on_data(name);
    signature->has_shapes = tally->elements > 0;
}

struct work_counter {
    const struct dx_own_time *own;
    int32_t phase;
    struct dx_step *steps;
    struct ca_map tallies;
};

static void count_work(struct work_counter *counter, ca_str name, ca_str shapes, int32_t blocks,
                       ca_ns start, ca_ns time)
{
    size_t at = dx_window_at(counter->own, start);
    if (!dx_counts_for(&counter->own->windows[at], counter->phase, start))
        return;
    struct tally *tally = ca_map_put(&counter->tallies, CA_KEY(name, shapes, blocks));
    if (counter->tallies.added)
        describe(tally, ca_or(name, "?"), shapes, blocks);
    tally->calls++;
    tally->time += time;
    counter->steps[at].volume += tally->elements;
    if (tally->signature.is_uneven)
        counter->steps[at].uneven += ca_ms(time);
}

/* An operator that the scheduler interrupts takes many times its usual time, but is no slower. */
static const double MOST_OF_USUAL = 3;

struct host_times {
    ca_f64_vec all;
    ca_ns longest; /* that counts */
};

static void count_host_work(struct work_counter *counter)
{
    const struct dx_own_time *own = counter->own;
    const bool *is_work = ca_find_host_work(own->arena, own->rank);
    struct ca_rows ops = CA_ALL_ROWS(framework_op, own->rank);
    ca_ns *in_children = CA_NEW(own->arena, ca_ns, ops.count);
    CA_EACH (framework_op, op, ops)
        if (CA_KNOWN(op->parent))
            in_children[op->parent] += CA_DURATION(op);
    struct ca_map kinds = CA_MAP(own->arena, struct host_times);
    struct host_times **kind_of = CA_NEW(own->arena, struct host_times *, ops.count);
    CA_EACH (framework_op, op, ops) {
        int32_t id = ca_row_id(ops, op);
        if (!is_work[id])
            continue;
        kind_of[id] = ca_map_put(&kinds, CA_KEY(op->name, op->input_shapes));
        CA_PUSH(own->arena, &kind_of[id]->all, (double)(CA_DURATION(op) - in_children[id]));
    }
    CA_MAP_EACH (struct host_times, kind, &kinds)
        kind->longest = (ca_ns)(MOST_OF_USUAL * ca_median(&kind->all));
    CA_EACH (framework_op, op, ops) {
        int32_t id = ca_row_id(ops, op);
        if (is_work[id])
            count_work(counter, op->name, op->input_shapes, 0, op->start_ns,
                       CA_MAX(CA_MIN(CA_DURATION(op) - in_children[id], kind_of[id]->longest), 0));
    }
}

static int heavier_first(const void *left, const void *right)
{
    const struct dx_signature *a = left, *b = right;
    return a->ms != b->ms ? CA_ORDER(b->ms, a->ms) : CA_ORDER(a->id, b->id);
}

void dx_summarise_work(struct ca_job *job, const struct dx_own_time *own,
                       struct dx_profile *profile, struct dx_step *steps)
{
    struct work_counter counter = {own, profile->phase, steps, CA_MAP(own->arena, struct tally)};
    if (own->windows->basis == CA_HOST_OPERATORS)
        count_host_work(&counter);
    CA_EACH (kernel, kernel, CA_ALL_ROWS(kernel, own->rank))
        if (ca_only_computes(kernel) && ca_is_on_device(own->windows, kernel->device))
            count_work(&counter, ca_or(kernel->op_type, kernel->name), kernel->input_shapes,
                       kernel->block_dim, kernel->start_ns, CA_DURATION(kernel));
    CA_VEC(struct dx_signature) heaviest = {0};
    ca_ns shaped = 0;
    double step_count = 0;
    CA_EACH (step_window, window, own->rank)
        step_count += dx_counts_for(window, profile->phase, window->start_ns);
    CA_MAP_EACH (struct tally, tally, &counter.tallies) {
        tally->signature.calls = (float)((double)tally->calls / step_count);
        tally->signature.ms = (float)(ca_ms(tally->time) / step_count);
        shaped += tally->signature.has_shapes ? tally->time : -tally->time;
        CA_PUSH(own->arena, &heaviest, tally->signature);
    }
    CA_SORT(&heaviest, heavier_first);
    heaviest.count = CA_MIN(heaviest.count, MOST_SIGNATURES);
    profile->has_shapes = shaped > 0;
    profile->signatures = SAVE_VEC(job, &heaviest);
}

static size_t read_signatures(struct ca_job *job, const struct dx_profile *rank,
                              struct dx_signature *out)
{
    ca_blob_read(job, rank->signatures, 0, rank->signatures.size, out);
    return rank->signatures.size / sizeof *out;
}

/* The rank's time and calls under one name, less the others' mean. */
struct surplus {
    const char *name;
    double ms, calls;
    uint8_t class;
};

static void add_surplus(struct ca_map *names, const struct dx_signature *signature, double weight)
{
    struct surplus *surplus = ca_map_put(names, CA_KEY(dx_hash_text(signature->name)));
    if (names->added)
        surplus->name = ca_copy_string(names->arena, signature->name);
    surplus->class = signature->class;
    surplus->ms += weight * signature->ms;
    surplus->calls += weight * signature->calls;
}

static void compare_speeds(struct ca_arena *arena, const struct dx_signature *own, size_t count,
                           const struct ca_map *usual, struct dx_work_difference *difference)
{
    double all = 0, shared = 0, expected_of_shared = 0, most_lost = 0;
    ca_f64_vec ratios = {0};
    for (const struct dx_signature *signature = own; signature < own + count; signature++) {
        double expected =
            signature->calls * ca_lower_median(ca_map_get(usual, CA_KEY(signature->id)));
        all += signature->ms;
        if (!(expected > 0) || signature->is_uneven)
            continue;
        shared += signature->ms;
        expected_of_shared += expected;
        dx_sample(arena, &ratios, signature->ms / expected);
        if (signature->ms - expected > most_lost) {
            most_lost = signature->ms - expected;
            difference->slowest = ca_copy_string(arena, signature->name);
            difference->slowest_ratio = signature->ms / expected;
        }
    }
    difference->slowness = expected_of_shared > 0 ? shared / expected_of_shared : 1;
    difference->typical = ratios.count ? ca_median(&ratios) : 1;
    difference->shared = ca_ratio(shared, all);
}

static int larger_surplus_first(const void *left, const void *right)
{
    const struct surplus *a = left, *b = right;
    return a->ms != b->ms ? CA_ORDER(b->ms, a->ms) : strcmp(a->name, b->name);
}

/* "elementwise +92.1 ms (Cast, Exp, Sub), matmul +62.0 ms (MatMulV3)"; NULL if one name is all. */
static const char *describe_surplus(struct ca_arena *arena, const struct ca_map *names)
{
    CA_VEC(struct surplus) all = {0}, classes = {CA_NEW(arena, struct surplus, CA_KERNEL_CLASSES),
                                                 CA_KERNEL_CLASSES};
    for (size_t class = 0; class < CA_KERNEL_CLASSES; class ++)
        classes.items[class] =
            (struct surplus){ca_kernel_class_labels[class], .class = (uint8_t) class};
    CA_MAP_EACH (struct surplus, surplus, names) {
        CA_PUSH(arena, &all, *surplus);
        classes.items[surplus->class].ms += surplus->ms;
    }
    CA_SORT(&all, larger_surplus_first);
    CA_SORT(&classes, larger_surplus_first);
    if (all.count < 2 || !(all.items[1].ms > all.items->ms / 10) || !(classes.items->ms > 0))
        return NULL;
    struct ca_buffer text = {.arena = arena};
    for (size_t i = 0; i < MOST_CLASSES && classes.items[i].ms > classes.items->ms / 10; i++) {
        struct ca_buffer members = {.arena = arena};
        size_t named = 0;
        CA_FOR (surplus, &all)
            if (surplus->class == classes.items[i].class &&
                surplus->ms > classes.items[i].ms / 20 && named++ < MOST_NAMES)
                ca_put_item(&members, CA_T(", "), surplus->name);
        ca_put_item(&text, CA_T(", "),
                    ca_format(arena, CA_T("%s %+.1f ms (%s)"), class_words(classes.items[i].class),
                              classes.items[i].ms, ca_buffer_text(&members)));
    }
    return ca_buffer_text(&text);
}

struct dx_work_difference dx_compare_work(struct ca_job *job, const struct dx_profile *rank,
                                          const dx_profiles *others)
{
    struct ca_arena *arena = ca_scratch(job);
    struct dx_signature own[MOST_SIGNATURES], theirs[MOST_SIGNATURES];
    struct ca_map usual = CA_MAP(arena, ca_f64_vec), names = CA_MAP(arena, struct surplus);
    size_t count = read_signatures(job, rank, own);
    for (size_t i = 0; i < count; i++) {
        ca_map_put(&usual, CA_KEY(own[i].id));
        add_surplus(&names, &own[i], 1);
    }
    CA_FOR (other, others) {
        for (size_t i = 0, listed = read_signatures(job, *other, theirs); i < listed; i++) {
            ca_f64_vec *means = ca_map_get(&usual, CA_KEY(theirs[i].id));
            if (means)
                dx_sample(arena, means, theirs[i].ms / theirs[i].calls);
            add_surplus(&names, &theirs[i], -1.0 / (double)others->count);
        }
    }
    struct dx_work_difference difference = {0};
    compare_speeds(arena, own, count, &usual, &difference);
    difference.by_class = describe_surplus(arena, &names);
    CA_MAP_EACH (struct surplus, surplus, &names) {
        if (surplus->ms > difference.extra_ms) {
            difference.extra = surplus->name;
            difference.extra_ms = surplus->ms;
            difference.extra_calls = surplus->calls;
        }
    }
    return difference;
}
