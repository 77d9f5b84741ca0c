/* Runs of kernels that recur, and either starve for launches or mostly move data. */
#include "advisor/check.h"
#include "common/msprof_rules/totals.h"

struct totals {
    int64_t count;
    ca_ns wall, work, moving;
};

/* Every window over the same kernels, in the same order, that was bound in either way. */
struct sequence {
    size_t first, length; /* of the first such window */
    struct totals all;    /* as in msprof-analyze, where a kernel counts in every window */
    struct totals apart;  /* of windows that share no kernel, so that the times are real */
    size_t apart_until;   /* the kernel after the last of those */
    bool is_host_bound, is_mte_bound, is_reported;
};

struct search {
    const struct adv_check *check;
    const struct adv_kernel *kernels;
    size_t count, shortest, longest;
    uint64_t *signatures; /* 0 for a kernel that no window may hold */
    double host_share, mte_share;
    struct ca_map sequences;
};

struct window {
    size_t first, length;
    uint64_t hash;
    ca_ns end, work;
    double moving, cube_time;
};

static uint64_t *signatures_of(const struct adv_check *check)
{
    struct ca_map numbers = CA_MAP(check->arena, uint64_t);
    struct adv_matcher barred = adv_matcher(check, "barred");
    uint64_t *signatures = CA_NEW(check->arena, uint64_t, check->facts->kernels.count),
             *next = signatures;
    CA_FOR (k, &check->facts->kernels) {
        const struct kernel *row = k->row;
        uint64_t *number = ca_map_put(
            &numbers, CA_KEY(row->name, row->core, row->input_shapes, k->detail->output_shapes));
        if (numbers.added && row->kind == CA_COMPUTE && !adv_is_match(&barred, row->core) &&
            !adv_is_match(&barred, row->name))
            *number = numbers.values.count;
        *next++ = *number;
    }
    return signatures;
}

static bool grow(const struct search *search, struct window *window)
{
    size_t at = window->first + window->length;
    if (at >= search->count || window->length >= search->longest || !search->signatures[at])
        return false;
    const struct adv_kernel *k = &search->kernels[at];
    const double *c = k->counters;
    window->length++;
    window->hash = (window->hash + search->signatures[at]) * 0x9E3779B97F4A7C15;
    window->hash ^= window->hash >> 29;
    window->end = CA_MAX(window->end, k->row->end_ns);
    window->work += CA_DURATION(k->row);
    if (c) {
        window->moving += CA_MAX(c[ADV_CUBE_LOAD_TIME], c[ADV_VECTOR_LOAD_TIME]) +
                          CA_MAX(c[ADV_CUBE_STORE_TIME], c[ADV_VECTOR_STORE_TIME]);
        window->cube_time += c[ADV_CUBE_TIME];
    }
    return true;
}

static ca_ns wall_of(const struct search *search, const struct window *window)
{
    return window->end - search->kernels[window->first].row->start_ns;
}

static bool is_host_bound(const struct search *search, const struct window *window)
{
    return window->length >= search->shortest &&
           (double)window->work < search->host_share * (double)wall_of(search, window);
}

static void add_window(const struct search *search, struct totals *totals,
                       const struct window *window)
{
    totals->count++;
    totals->wall += wall_of(search, window);
    totals->work += window->work;
    totals->moving += llround(fmin(window->moving, 1e15));
}

static void gather(struct search *search)
{
    for (size_t first = 0; first < search->count; first++) {
        for (struct window window = {first, .end = INT64_MIN}; grow(search, &window);) {
            bool host_bound = is_host_bound(search, &window);
            bool mte_bound = window.length >= search->shortest &&
                             ca_ratio(window.moving, window.cube_time) > search->mte_share;
            if (!host_bound && !mte_bound)
                continue;
            struct sequence *sequence = ca_map_put(&search->sequences, CA_KEY(window.hash));
            if (search->sequences.added)
                *sequence = (struct sequence){first, window.length};
            add_window(search, &sequence->all, &window);
            if (first >= sequence->apart_until) {
                add_window(search, &sequence->apart, &window);
                sequence->apart_until = first + window.length;
            }
            sequence->is_host_bound = host_bound;
            sequence->is_mte_bound = mte_bound;
        }
    }
}

static bool extends(const struct search *search, const struct sequence *longer,
                    const struct sequence *held)
{
    return longer->length > held->length &&
           memcmp(search->signatures + longer->first, search->signatures + held->first,
                  held->length * sizeof *search->signatures) == 0;
}

/* Of a sequence and its extensions, only the one with the most time is reported. */
static void choose(struct search *search)
{
    const struct adv_rule *rule = search->check->rule;
    ca_ns span = search->kernels[search->count - 1].row->end_ns - search->kernels->row->start_ns;
    double least_wall = adv_limit(rule, "span_share") * (double)span;
    double repeats = adv_limit(rule, "repeats");
    struct sequence *held = NULL;
    CA_MAP_EACH (struct sequence, sequence, &search->sequences) {
        if ((double)sequence->all.count <= repeats ||
            !(sequence->is_mte_bound || (double)sequence->all.wall > least_wall))
            continue;
        if (held && extends(search, sequence, held) && sequence->all.wall > held->all.wall)
            held->is_reported = false;
        sequence->is_reported = true;
        held = sequence;
    }
}

/* A GPU's long names are cut, so that a cell can show the whole run. */
static const char *types_of(const struct search *search, const struct sequence *sequence)
{
    enum { WHOLE = 24, CUT = WHOLE - 3 };
    struct ca_buffer types = {.arena = search->check->arena};
    for (size_t i = 0; i < sequence->length; i++) {
        const struct kernel *k = search->kernels[sequence->first + i].row;
        const char *type = compare_kernel_type(k), *scope;
        while ((scope = strstr(type, "::")))
            type = scope + 2;
        ca_put_item(&types, " > ",
                    strlen(type) > WHOLE ? ca_format(types.arena, "%.*s...", CUT, type) : type);
    }
    return ca_buffer_text(&types);
}

static void report(struct adv_check *check, const struct search *search, bool host_bound)
{
    struct adv_grid grid = adv_grid(check->arena, "start index|end index|total time(us)|"
                                                  "execution time(us)|mte time(us)|occurrences|"
                                                  "mte bound|host bound|kernels");
    const struct sequence *worst = NULL;
    CA_MAP_EACH (const struct sequence, s, &search->sequences) {
        if (!s->is_reported || s->is_host_bound != host_bound)
            continue;
        ADV_ROW(&grid, whole_cell((int64_t)s->first),
                whole_cell((int64_t)(s->first + s->length - 1)), real_cell(ca_us(s->all.wall), 2),
                real_cell(ca_us(s->all.work), 2),
                real_cell(check->facts->has_ratios ? ca_us(s->all.moving) : CA_NULL_REAL, 2),
                whole_cell(s->all.count), text_cell(s->is_mte_bound ? "True" : "False"),
                text_cell(host_bound ? "True" : "False"), text_cell(types_of(search, s)));
        worst = !worst || s->apart.wall > worst->apart.wall ? s : worst;
    }
    if (!worst)
        return;
    adv_sort_by(&grid, "total time(us)");
    ADV_REPORT(
        check, .variant = host_bound ? "host" : "mte", .grid = &grid,
        .gain = ADV_GAIN(host_bound ? worst->apart.wall - worst->apart.work : worst->apart.moving),
        .sheet = host_bound ? NULL : adv_words(check, "mte_sheet"),
        .evidence = ADV_WORDS(
            check, host_bound ? "evidence" : "mte_evidence",
            {"kernels", .whole = (int64_t)worst->length}, {"repeats", .whole = worst->apart.count},
            {"work", .whole = worst->apart.work}, {"wall", .whole = worst->apart.wall},
            {"moving", .whole = worst->apart.moving}));
}

void adv_check_sequences(struct adv_check *check)
{
    enum { MOST_KERNELS = 64 };
    if (!check->facts->kernels.count || !CA_FIRST(runtime_call, check->rank)) {
        adv_skip(check, check->facts->kernels.count ? "collect" : "no_kernel");
        return;
    }
    struct search search = {
        .check = check,
        .kernels = check->facts->kernels.items,
        .count = check->facts->kernels.count,
        .shortest = (size_t)fmin(adv_limit(check->rule, "shortest"), MOST_KERNELS),
        .longest = (size_t)fmin(adv_limit(check->rule, "longest"), MOST_KERNELS),
        .signatures = signatures_of(check),
        .host_share = adv_limit(check->rule, "host_share"),
        .mte_share = adv_limit(check->rule, "mte_share"),
        .sequences = CA_MAP(check->arena, struct sequence),
    };
    gather(&search);
    choose(&search);
    report(check, &search, true);
    report(check, &search, false);
}
