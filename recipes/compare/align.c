/*
 * The longest common run is found by bisecting its length, with rolling hashes. One scan then
 * takes all successive runs of that length, so that every range left over has only shorter ones.
 * A training loop's many equal runs therefore cost one scan, not one each.
 */
#include "compare/align.h"

static const uint64_t HASH_BASE = 0x9E3779B97F4A7C15;

struct range {
    size_t from[2], to[2];
    size_t longest; /* no common run is longer */
};

/* The places in the second sequence at which runs with one hash begin, ascending. */
struct slot {
    uint64_t hash;
    size_t head; /* one more than the first such place; 0 when none is left */
    bool is_used;
};

struct aligner {
    struct ca_arena *arena;
    const struct compare_token *tokens[2];
    uint64_t *prefixes[2], *powers;
    struct slot *slots;
    size_t slot_count;
    size_t *next;    /* for each place in the second sequence, the next `head` */
    size_t *partner; /* for each place in the first, one more than its partner's; or 0 */
    CA_VEC(struct range) ranges;
    compare_matches matches;
};

static uint64_t hash_of(const struct aligner *aligner, int side, size_t at, size_t length)
{
    return aligner->prefixes[side][at + length] -
           aligner->prefixes[side][at] * aligner->powers[length];
}

static struct slot *slot_of(const struct aligner *aligner, uint64_t hash)
{
    size_t at = (size_t)((hash * HASH_BASE) >> 32) & (aligner->slot_count - 1);
    while (aligner->slots[at].is_used && aligner->slots[at].hash != hash)
        at = (at + 1) & (aligner->slot_count - 1);
    return &aligner->slots[at];
}

static size_t slots_for(size_t count)
{
    size_t slots = 2;
    while (slots < 2 * count)
        slots *= 2;
    return slots;
}

static void index_runs(struct aligner *aligner, const struct range *range, size_t length)
{
    size_t count = range->to[1] - range->from[1] - length + 1;
    aligner->slot_count = slots_for(count);
    for (size_t i = 0; i < aligner->slot_count; i++)
        aligner->slots[i] = (struct slot){0};
    for (size_t at = range->from[1] + count; at-- > range->from[1];) {
        uint64_t hash = hash_of(aligner, 1, at, length);
        struct slot *slot = slot_of(aligner, hash);
        aligner->next[at] = slot->head;
        *slot = (struct slot){hash, at + 1, true};
    }
}

static bool runs_are_equal(const struct aligner *aligner, const size_t at[2], size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (aligner->tokens[0][at[0] + i].key != aligner->tokens[1][at[1] + i].key)
            return false;
    return true;
}

/* The earliest common run of the indexed length. Later calls must not look further back. */
static bool find_run(struct aligner *aligner, const struct range *range, size_t length,
                     size_t at[2])
{
    for (at[0] = range->from[0]; at[0] + length <= range->to[0]; at[0]++) {
        struct slot *slot = slot_of(aligner, hash_of(aligner, 0, at[0], length));
        while (slot->head && slot->head - 1 < range->from[1])
            slot->head = aligner->next[slot->head - 1];
        for (size_t head = slot->head; head; head = aligner->next[head - 1]) {
            at[1] = head - 1;
            if (runs_are_equal(aligner, at, length))
                return true;
        }
    }
    return false;
}

static size_t longest_run(struct aligner *aligner, const struct range *range)
{
    size_t low = 0, high = CA_MIN(range->to[0] - range->from[0], range->to[1] - range->from[1]),
           at[2];
    high = CA_MIN(high, range->longest);
    for (size_t length = high; low < high; length = high - (high - low) / 2) {
        index_runs(aligner, range, length);
        if (find_run(aligner, range, length, at))
            low = length;
        else
            high = length - 1;
    }
    return low;
}

static void take_longest_runs(struct aligner *aligner, struct range rest)
{
    size_t length = longest_run(aligner, &rest), at[2];
    if (!length)
        return;
    index_runs(aligner, &rest, length);
    rest.longest = length - 1;
    while (find_run(aligner, &rest, length, at)) {
        CA_PUSH(aligner->arena, &aligner->ranges,
                (struct range){{rest.from[0], rest.from[1]}, {at[0], at[1]}, rest.longest});
        for (size_t i = 0; i < length; i++)
            aligner->partner[at[0] + i] = at[1] + i + 1;
        rest.from[0] = at[0] + length;
        rest.from[1] = at[1] + length;
    }
    CA_PUSH(aligner->arena, &aligner->ranges, rest);
}

static void add_unpaired(struct aligner *aligner, int side, size_t from, size_t to)
{
    for (; from < to; from++) {
        struct compare_match match = {{-1, -1}};
        match.ids[side] = aligner->tokens[side][from].id;
        CA_PUSH(aligner->arena, &aligner->matches, match);
    }
}

static void align_stretch(struct aligner *aligner, struct range range)
{
    range.longest = SIZE_MAX;
    CA_PUSH(aligner->arena, &aligner->ranges, range);
    while (aligner->ranges.count)
        take_longest_runs(aligner, aligner->ranges.items[--aligner->ranges.count]);
    size_t other = range.from[1];
    for (size_t at = range.from[0]; at < range.to[0]; at++) {
        size_t partner = aligner->partner[at];
        if (!partner) {
            add_unpaired(aligner, 0, at, at + 1);
            continue;
        }
        add_unpaired(aligner, 1, other, partner - 1);
        CA_PUSH(aligner->arena, &aligner->matches,
                (struct compare_match){
                    {aligner->tokens[0][at].id, aligner->tokens[1][partner - 1].id}});
        other = partner;
    }
    add_unpaired(aligner, 1, other, range.to[1]);
}

static size_t stretch_end(const struct compare_token *tokens, size_t from, size_t to)
{
    size_t end = from;
    while (end < to && tokens[end].is_backward == tokens[from].is_backward)
        end++;
    return end;
}

static void align_step(struct aligner *aligner, struct range step)
{
    size_t stretches[2] = {0};
    for (int side = 0; side < 2; side++)
        for (size_t at = step.from[side]; at < step.to[side]; stretches[side]++)
            at = stretch_end(aligner->tokens[side], at, step.to[side]);
    if (stretches[0] < 2 || stretches[1] < 2) {
        align_stretch(aligner, step);
        return;
    }
    if (aligner->tokens[0][step.from[0]].is_backward !=
        aligner->tokens[1][step.from[1]].is_backward) {
        int side = stretches[1] >= stretches[0];
        size_t end = stretch_end(aligner->tokens[side], step.from[side], step.to[side]);
        add_unpaired(aligner, side, step.from[side], end);
        step.from[side] = end;
    }
    while (step.from[0] < step.to[0] || step.from[1] < step.to[1]) {
        struct range stretch = step;
        for (int side = 0; side < 2; side++)
            step.from[side] = stretch.to[side] =
                stretch_end(aligner->tokens[side], step.from[side], step.to[side]);
        align_stretch(aligner, stretch);
    }
}

/* What lies outside all steps stays with its neighbours. */
static size_t step_end(const compare_tokens *tokens, size_t at)
{
    for (int32_t step = CA_NULL32; at < tokens->count; at++) {
        int32_t own = tokens->items[at].step;
        if (CA_KNOWN(own) && CA_KNOWN(step) && own != step)
            break;
        step = CA_KNOWN(own) ? own : step;
    }
    return at;
}

static bool has_steps(const compare_tokens *tokens)
{
    CA_FOR (token, tokens)
        if (CA_KNOWN(token->step))
            return true;
    return false;
}

static uint64_t *prefix_hashes(struct ca_arena *arena, const compare_tokens *tokens)
{
    uint64_t *prefixes = CA_NEW(arena, uint64_t, tokens->count + 1);
    for (size_t i = 0; i < tokens->count; i++) {
        uint64_t mixed = tokens->items[i].key * HASH_BASE;
        prefixes[i + 1] = prefixes[i] * HASH_BASE + (mixed ^ mixed >> 29);
    }
    return prefixes;
}

compare_matches compare_align(struct ca_arena *arena, const compare_tokens sides[2])
{
    struct aligner aligner = {
        arena,
        {sides[0].items, sides[1].items},
        {prefix_hashes(arena, &sides[0]), prefix_hashes(arena, &sides[1])},
        .powers = CA_NEW(arena, uint64_t, sides[1].count + 1),
        .slots = CA_NEW(arena, struct slot, slots_for(sides[1].count)),
        .next = CA_NEW(arena, size_t, sides[1].count),
        .partner = CA_NEW(arena, size_t, sides[0].count),
    };
    aligner.powers[0] = 1;
    for (size_t i = 0; i < sides[1].count; i++)
        aligner.powers[i + 1] = aligner.powers[i] * HASH_BASE;
    bool by_step = has_steps(&sides[0]) && has_steps(&sides[1]);
    for (struct range step = {0}; step.to[0] < sides[0].count || step.to[1] < sides[1].count;) {
        for (int side = 0; side < 2; side++) {
            step.from[side] = step.to[side];
            step.to[side] = by_step ? step_end(&sides[side], step.from[side]) : sides[side].count;
        }
        align_step(&aligner, step);
    }
    return aligner.matches;
}
