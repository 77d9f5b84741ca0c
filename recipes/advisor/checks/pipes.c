/* How well matmul, attention and vector kernels fill the units of an AI core. */
#include "advisor/check.h"

/* The calls of one kernel on one set of shapes. */
struct kernel_group {
    const struct adv_kernel *first;
    int64_t calls, measured_calls;
    ca_ns time;
    double ratios[ADV_RATIO_COUNT]; /* summed over the calls */
};

struct pipe {
    const char *name; /* also that of its limit */
    enum adv_counter counter;
};

/* What is said of a group: it is misaligned, or bound, or else it has headroom. */
struct rating {
    const char *misaligned;
    const char *bound, *bound_words; /* msprof-analyze's label, and the same for people */
    double headroom;                 /* of the emptiest unit */
    double fill;                     /* of the fullest, as a share of its limit */
};

struct family {
    bool (*takes)(const struct adv_check *check, const struct kernel_group *group, ca_ns type_time);
    struct rating (*rate)(const struct adv_check *check, const struct kernel_group *group);
    /* Whether the rule's advice can help these kernels; NULL if it always can. */
    bool (*is_helped)(const struct adv_check *check, const struct kernel_group *group);
};

/* The dimensions of one tensor in a list such as "4,128;128". */
static ca_i64_vec dimensions(struct ca_arena *arena, const char *shapes, size_t position)
{
    struct ca_text rest = ca_text_of(shapes), tensor = {0}, number;
    ca_i64_vec sizes = {0};
    for (size_t i = 0; i <= position; i++)
        if (!ca_split(&rest, ';', &tensor))
            return sizes;
    for (int64_t size; ca_split(&tensor, ',', &number);) {
        number.len -= number.len && number.ptr[number.len - 1] == '"';
        if (number.len && number.ptr[0] == '"')
            number = (struct ca_text){number.ptr + 1, number.len - 1};
        if (ca_parse_int(ca_trim(number), &size) && size >= 0)
            CA_PUSH(arena, &sizes, size);
    }
    return sizes;
}

static double elements(struct ca_arena *arena, const char *shapes, double vector_weight)
{
    double total = 0;
    size_t tensors = 1;
    for (const char *at = shapes; (at = strchr(at, ';')); at++)
        tensors++;
    for (size_t i = 0; i < tensors; i++) {
        ca_i64_vec sizes = dimensions(arena, shapes, i);
        double product = sizes.count == 1 ? vector_weight : sizes.count > 0;
        CA_FOR (size, &sizes)
            product *= (double)*size;
        total += product;
    }
    return total;
}

static bool divides(const struct adv_check *check, int64_t size)
{
    return fmod((double)size, fmax(adv_limit(check->rule, "multiple"), 1)) == 0;
}

static double ratio_of(const struct kernel_group *group, enum adv_counter counter)
{
    return ca_round_even(ca_ratio(group->ratios[counter], (double)group->measured_calls), 9);
}

static struct rating rate_pipes(const struct adv_check *check, const struct kernel_group *group,
                                const struct pipe *pipes, size_t count)
{
    const struct adv_rule *general = adv_general(&check->settings->rules);
    struct ca_buffer full = {.arena = check->arena}, words = {.arena = check->arena};
    struct rating rating = {0};
    size_t full_count = 0;
    for (const struct pipe *pipe = pipes; pipe < pipes + count; pipe++) {
        double ratio = ratio_of(group, pipe->counter), limit = adv_limit(check->rule, pipe->name);
        rating.headroom = fmax(rating.headroom, limit - ratio);
        rating.fill = fmax(rating.fill, limit > 0 ? ratio / limit : 1);
        if (ratio >= limit) {
            ca_put_item(&full, "_and_", pipe->name);
            ca_put_item(&words, adv_text(general, "and"), adv_text(general, pipe->name));
            full_count++;
        }
    }
    ca_put(&full, full_count > 1 ? "_bound" : "");
    rating.bound = full_count ? ca_buffer_text(&full) : NULL;
    rating.bound_words = ca_buffer_text(&words);
    return rating;
}

static bool takes_cube(const struct adv_check *check, const struct kernel_group *group,
                       ca_ns type_time)
{
    const struct adv_kernel *k = group->first;
    (void)type_time;
    /* Two bytes an element; a bias is read twice. */
    double bytes = 2 * (elements(check->arena, k->row->input_shapes, 2) +
                        elements(check->arena, k->detail->output_shapes, 1));
    return bytes * (double)group->calls >= adv_limit(check->rule, "least_mib") * (1 << 20);
}

static struct rating rate_cube(const struct adv_check *check, const struct kernel_group *group)
{
    static const struct pipe pipes[] = {{"mac", ADV_MAC}, {"mte2", ADV_CUBE_MTE2}};
    struct rating rating = rate_pipes(check, group, pipes, CA_COUNT(pipes));
    for (size_t i = 0; i < 2 && !rating.misaligned; i++) {
        ca_i64_vec sizes = dimensions(check->arena, group->first->row->input_shapes, i);
        if (!sizes.count)
            continue;
        int64_t inner =
            sizes.count == 4 ? sizes.items[1] * sizes.items[2] : sizes.items[sizes.count - 1];
        if (!divides(check, inner))
            rating.misaligned = ADV_WORDS(check, "inner_axis", {"size", .whole = inner});
    }
    return rating;
}

static const char *misaligned_attention(const struct adv_check *check, const struct adv_kernel *k)
{
    ca_i64_vec in = dimensions(check->arena, k->row->input_shapes, 0);
    ca_i64_vec out = dimensions(check->arena, k->detail->output_shapes, 0);
    bool is_packed = adv_matches(check->rule, "packed", k->row->name);
    int64_t head = 0, length = !is_packed && out.count > 2 ? out.items[2] : 0;
    if (in.count > 3 && !is_packed)
        head = in.items[3];
    else if (in.count > 2 && is_packed)
        head = in.items[2];
    else if (in.count > 2 && out.count > 3 && out.items[1])
        head = in.items[2] / out.items[1];
    if (out.count == 3 && in.count == 3) /* a gradient laid out as its input tells neither */
        length = 0;
    struct ca_buffer axes = {.arena = check->arena};
    if (!divides(check, head))
        ca_put(&axes, ADV_WORDS(check, "head_size", {"size", .whole = head}));
    if (!divides(check, length))
        ca_put_item(&axes, CA_T("; "),
                    ADV_WORDS(check, "sequence_length", {"size", .whole = length}));
    return axes.len ? ca_buffer_text(&axes) : NULL;
}

static struct rating rate_attention(const struct adv_check *check, const struct kernel_group *group)
{
    static const struct pipe forward[] = {{"mte2", ADV_CUBE_MTE2}, {"vec", ADV_VEC}};
    static const struct pipe backward[] = {{"fixpipe", ADV_FIXPIPE}, {"mte2", ADV_CUBE_MTE2}};
    bool is_backward = adv_matches(check->rule, "backward", group->first->row->op_type);
    struct rating rating = rate_pipes(check, group, is_backward ? backward : forward, 2);
    rating.misaligned = misaligned_attention(check, group->first);
    return rating;
}

/* Under a sparse_mode that skips blocks, the mask is a square of one fixed size, or there is none.
 */
static bool has_full_mask(const struct adv_check *check, const struct kernel_group *group)
{
    const struct kernel *k = group->first->row;
    double side = adv_limit(check->rule, "compressed_mask");
    struct ca_text rest = ca_text_of(k->input_dtypes), dtype;
    for (size_t input = 0; ca_split(&rest, ';', &dtype); input++) {
        if (!ca_pattern_matches(adv_pattern(check->rule, "mask_type"), dtype))
            continue;
        ca_i64_vec sizes = dimensions(check->arena, k->input_shapes, input);
        if (sizes.count > 1 && ((double)sizes.items[sizes.count - 1] != side ||
                                (double)sizes.items[sizes.count - 2] != side))
            return true;
    }
    return false;
}

static bool takes_vector(const struct adv_check *check, const struct kernel_group *group,
                         ca_ns type_time)
{
    (void)group;
    return ca_ratio((double)type_time, (double)check->facts->kernel_time) >=
               adv_limit(check->rule, "type_share") ||
           type_time >= adv_limit_ns(check->rule, "type_us");
}

static struct rating rate_vector(const struct adv_check *check, const struct kernel_group *group)
{
    static const struct pipe pipes[] = {
        {"mte2", ADV_VECTOR_MTE2}, {"mte3", ADV_VECTOR_MTE3}, {"vec", ADV_VEC}};
    struct rating rating = rate_pipes(check, group, pipes, CA_COUNT(pipes));
    double sum = 0, limit = adv_limit(check->rule, "together");
    for (size_t i = 0; i < CA_COUNT(pipes); i++)
        sum += ratio_of(group, pipes[i].counter);
    if (ca_round_even(sum, 9) >= limit) {
        rating.bound = "vec_mte2_mte3";
        rating.bound_words = adv_words(check, "all_units");
    }
    rating.fill = fmax(rating.fill, ca_ratio(sum, limit));
    return rating;
}

static bool has_shape(const char *shapes)
{
    return shapes && strpbrk(shapes, "0123456789");
}

static struct ca_map group_kernels(const struct adv_check *check, struct ca_map *type_times)
{
    struct ca_map groups = CA_MAP(check->arena, struct kernel_group);
    struct adv_matcher cores = adv_matcher(check, "core"), types = adv_matcher(check, "op_type");
    CA_FOR (k, &check->facts->kernels) {
        const struct kernel *row = k->row;
        if (!adv_is_match(&cores, row->core) || !adv_is_match(&types, row->op_type) ||
            !row->input_shapes || !k->detail->output_shapes ||
            CA_KNOWN(ca_fusion_of(row))) /* its units idle while it waits for other ranks */
            continue;
        *(ca_ns *)ca_map_put(type_times, CA_KEY(row->op_type)) += CA_DURATION(row);
        struct kernel_group *group =
            ca_map_put(&groups, CA_KEY(row->name, row->input_shapes, k->detail->output_shapes));
        group->first = group->first ? group->first : k;
        group->calls++;
        group->time += CA_DURATION(row);
        group->measured_calls += k->counters != NULL;
        for (size_t i = 0; k->counters && i < ADV_RATIO_COUNT; i++)
            group->ratios[i] += k->counters[i];
    }
    return groups;
}

enum set { ROOMY, BOUND, MISALIGNED, SET_COUNT };

struct sets {
    struct adv_grid grids[SET_COUNT];
    ca_ns gain;
    bool is_helped; /* the rule's advice wins some of that */
    const char
        *first; /* the words for the group that could win most, or else the longest misaligned */
    ca_ns first_gain, first_time;
};

/* "4096x1024, 1024x151936": the first two inputs tell a kernel's work. */
static const char *first_shapes(struct ca_arena *arena, const char *shapes)
{
    struct ca_buffer text = {.arena = arena};
    for (size_t input = 0; input < 2; input++) {
        ca_i64_vec sizes = dimensions(arena, shapes, input);
        CA_FOR (size, &sizes)
            ca_put_item(&text, size == sizes.items ? ", " : "x",
                        ca_format(arena, "%lld", (long long)*size));
    }
    return ca_buffer_text(&text);
}

static void add_group(const struct adv_check *check, struct sets *sets,
                      const struct kernel_group *group, struct rating rating, bool is_helped)
{
    static const char *const names[] = {"roomy_set", "bound_set", "misaligned_set"};
    const struct adv_rule *general = adv_general(&check->settings->rules);
    const struct kernel *k = group->first->row;
    enum set set = rating.misaligned ? MISALIGNED : rating.bound ? BOUND : ROOMY;
    double headroom = set == ROOMY ? rating.headroom : CA_NULL_REAL;
    /* At best the fullest unit reaches its limit, with the same work to do. */
    ca_ns gain = group->measured_calls && !rating.bound && (is_helped || set == MISALIGNED)
                     ? llround((double)group->time * (1 - fmin(rating.fill, 1)))
                     : 0;
    double shown_fill = fmin(rating.fill, 0.99); /* rounded to 100%, it would deny the headroom */
    const char *remark =
        set == MISALIGNED ? rating.misaligned
                          : ADV_FILL(check->arena, general, set == BOUND ? "bound" : "roomy",
                                     {"bound", rating.bound_words}, {"fill", .real = shown_fill});
    ADV_ROW(&sets->grids[set], text_cell(adv_text(general, names[set])), text_cell(remark),
            text_cell(k->name), text_cell(k->input_shapes), text_cell(k->input_dtypes),
            real_cell(100 * headroom, 2), text_cell(set == BOUND ? rating.bound : NULL),
            whole_cell(group->calls), us_cell(group->time),
            real_cell(ca_us(group->time) * headroom, 3), us_cell(gain));
    sets->gain += gain;
    sets->is_helped |= is_helped && gain > 0;
    if (!gain && set != MISALIGNED)
        return;
    if (sets->first &&
        (gain != sets->first_gain ? gain < sets->first_gain : group->time <= sets->first_time))
        return;
    sets->first_gain = gain;
    sets->first_time = group->time;
    sets->first = ADV_FILL(check->arena, general, "pipes_first", {"name", k->op_type},
                           {"shapes", first_shapes(check->arena, k->input_shapes)},
                           {"count", .whole = group->calls}, {"time", .whole = group->time},
                           {"remark", remark});
}

static void report_sets(struct adv_check *check, struct sets *sets)
{
    struct adv_grid all = {check->arena};
    for (enum set set = 0; set < SET_COUNT; set++) {
        adv_sort_by(&sets->grids[set], "total(us)");
        adv_sort_by(&sets->grids[set], "could win(us)");
        adv_append_grid(&all, &sets->grids[set], NULL);
    }
    if (!adv_row_count(&all))
        return;
    struct ca_buffer advice = {.arena = check->arena};
    if (adv_row_count(&sets->grids[MISALIGNED]))
        ca_put(&advice, adv_words(check, "padding_advice"));
    if (sets->is_helped)
        ca_put_item(&advice, "\n", adv_words(check, "advice"));
    const char *first = advice.len ? sets->first : adv_words(check, "none_found");
    ADV_REPORT(check, .grid = &all, .gain = check->facts->has_ratios ? &sets->gain : NULL,
               .advice = ca_buffer_text(&advice), .is_remark = !advice.len,
               .evidence = ADV_FILL(
                   check->arena, adv_general(&check->settings->rules), "pipes_evidence",
                   {"roomy", .whole = (int64_t)adv_row_count(&sets->grids[ROOMY])},
                   {"bound", .whole = (int64_t)adv_row_count(&sets->grids[BOUND])},
                   {"misaligned", .whole = (int64_t)adv_row_count(&sets->grids[MISALIGNED])},
                   {"first", first}));
}

static void check_family(struct adv_check *check, const struct family *family)
{
    struct ca_map type_times = CA_MAP(check->arena, ca_ns);
    struct ca_map groups = group_kernels(check, &type_times);
    struct sets sets = {0};
    for (enum set set = 0; set < SET_COUNT; set++)
        sets.grids[set] = adv_grid(check->arena, "Type|Description|op_name|input_shapes|dtype|"
                                                 "headroom(%)|bound|calls|total(us)|"
                                                 "time x headroom(us)|could win(us)");
    CA_MAP_EACH (const struct kernel_group, group, &groups) {
        const ca_ns *type_time = ca_map_put(&type_times, CA_KEY(group->first->row->op_type));
        if (family->takes && !family->takes(check, group, *type_time))
            continue;
        struct rating rating = family->rate(check, group);
        if (rating.misaligned || (group->measured_calls && check->facts->has_ratios))
            add_group(check, &sets, group, rating,
                      !family->is_helped || family->is_helped(check, group));
    }
    bool has_shapes = false;
    CA_FOR (k, &check->facts->kernels)
        has_shapes = has_shapes || has_shape(k->detail->output_shapes);
    if (!has_shapes || !check->facts->has_ratios)
        adv_skip(check, "no_counter");
    report_sets(check, &sets);
}

void adv_check_cube(struct adv_check *check)
{
    check_family(check, &(struct family){takes_cube, rate_cube});
}

void adv_check_attention(struct adv_check *check)
{
    check_family(check, &(struct family){NULL, rate_attention, has_full_mask});
}

void adv_check_vector(struct adv_check *check)
{
    check_family(check, &(struct family){takes_vector, rate_vector});
}
