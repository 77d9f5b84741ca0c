/* communication_group_map: which ranks form each group, and what the group is for. */
#include "msprof/communication/groups.h"

CA_DEFINE_TABLE(group_mapping, GROUP_MAPPING_COLUMNS, .name = "CommunicationGroupMapping",
                .doc = CA_WORDS("Each communication group that has operators"),
                .order = "type, group_name",
                .csv = "CommunicationGroupMap/communication_group_mapping.csv");

/* A rank has operators of a type in a group; or, without a type, describes the group. */
#define SIGHTING_COLUMNS(COL)                                                                      \
    COL(str, group_name, "Hash")                                                                   \
    COL(i32, rank, "Rank")                                                                         \
    COL(comm_type, type, "Type of its operators")                                                  \
    COL(str, communicator, "From the metadata")                                                    \
    COL(str, role, "From the metadata")                                                            \
    COL(str, ranks, "From the metadata")
CA_TABLE(sighting, SIGHTING_COLUMNS, .key = "group_name", .is_consumed = true);

static void sight(struct ca_job *job, struct ca_map *seen, int32_t rank, ca_str group_name,
                  int32_t type)
{
    ca_map_put(seen, CA_KEY(group_name, type));
    if (seen->added)
        CA_EMIT(job, sighting, .group_name = group_name, .rank = rank, .type = type);
}

static bool map(struct ca_job *job, const struct ca_rank *rank)
{
    struct ca_map seen = CA_MAP(ca_scratch(job), bool);
    CA_EACH (comm_time, op, rank)
        sight(job, &seen, rank->id, op->group_name, op->type);
    CA_EACH (comm_link, link, rank)
        sight(job, &seen, rank->id, link->group_name, link->type);
    CA_EACH (comm_group, group, rank)
        CA_EMIT(job, sighting, group->group_name, rank->id, CA_NULL32, group->communicator,
                group->role, group->ranks);
    return true;
}

static const struct sighting *description_of(struct ca_job *job, const struct ca_group *group)
{
    const struct sighting *first = NULL;
    CA_EACH (sighting, sighting, group) {
        if (CA_KNOWN(sighting->type))
            continue;
        if (!first || (!first->ranks && sighting->ranks)) {
            first = sighting;
        } else if (sighting->ranks && sighting->ranks != first->ranks) {
            ca_warn(
                job, "group_conflict", 1,
                "ranks %d and %d disagree about the members of the group %s; rank %d is believed",
                first->rank, sighting->rank, first->communicator, first->rank);
            break;
        }
    }
    return first;
}

static bool reduce(struct ca_job *job, const struct ca_group *group)
{
    struct ca_arena *arena = ca_scratch(job);
    const struct sighting *described = description_of(job, group);
    struct sighting about = described ? *described : (struct sighting){0};
    for (enum ca_comm_type type = CA_COLLECTIVE; type <= CA_P2P; type++) {
        ca_i32_vec seen = {0};
        CA_EACH (sighting, sighting, group)
            if (sighting->type == (int32_t)type)
                CA_PUSH(arena, &seen, sighting->rank);
        if (!seen.count)
            continue;
        ca_i32_vec members = about.ranks ? ca_parse_ranks(arena, about.ranks) : seen;
        members.count = ca_unique_i32(members.items, members.count);
        CA_EMIT(job, group_mapping, (int32_t)type,
                ca_format(arena, "(%s)", ca_join_ranks(arena, members.items, members.count, ",")),
                CA_FIRST(sighting, group)->group_name, about.communicator, about.role, about.ranks,
                ca_join_ranks(arena, seen.items, seen.count, ","));
    }
    return true;
}

static const char *meaning_of(const char *role)
{
    static const char *const meanings[][2] = {
        {"tp", CA_WORDS("tensor parallelism")},
        {"pp", CA_WORDS("pipeline parallelism")},
        {"dp", CA_WORDS("data parallelism")},
        {"cp", CA_WORDS("context parallelism")},
        {"ep", CA_WORDS("expert parallelism")},
        {"exp", CA_WORDS("expert parallelism")},
        {"dp_cp", CA_WORDS("data and context parallelism")},
        {"mp", CA_WORDS("all ranks of one copy of the model")},
        {"embd", CA_WORDS("the stages that share the embedding")},
        {"default_group", CA_WORDS("all ranks")},
    };
    for (size_t i = 0; i < CA_COUNT(meanings); i++)
        if (ca_same_text(role, meanings[i][0]))
            return ca_translate(meanings[i][1]);
    return NULL;
}

static bool summarise(struct ca_job *job)
{
    struct kind {
        ca_str role;
        size_t size, count;
    };
    struct ca_arena *arena = ca_scratch(job);
    struct ca_map kinds = CA_MAP(arena, struct kind), seen = CA_MAP(arena, bool);
    CA_EACH (group_mapping, group, job) {
        ca_str role = group->pg_name && group->pg_name[0] ? group->pg_name : NULL;
        size_t size = ca_parse_ranks(arena, group->rank_set).count;
        ca_map_put(&seen,
                   CA_KEY(group->group_name, group->rank_set)); /* it has a row for each type */
        struct kind *kind = ca_map_put(&kinds, CA_KEY(role, size));
        *kind = (struct kind){role, size, kind->count + seen.added};
    }
    if (!kinds.values.count)
        return ca_no_data(job, "it has no communication operators. They are recorded by %s",
                          comm_op_table.recorded_by);
    struct ca_grid *grid =
        CA_SAY_GRID(job, NULL, {CA_T("Role")}, {CA_T("Groups in use"), CA_UNIT_COUNT},
                    {CA_T("Ranks in each"), CA_UNIT_COUNT});
    CA_MAP_EACH (struct kind, kind, &kinds) {
        const char *meaning = meaning_of(kind->role);
        CA_GRID_ROW(grid,
                    {meaning ? ca_format(arena, CA_T("%s (%s)"), kind->role, meaning)
                             : ca_or(kind->role, CA_T("role not recorded"))},
                    CA_NUMBER(kind->count), CA_NUMBER(kind->size));
    }
    return true;
}

bool index_groups(struct ca_job *job)
{
    struct ca_map *groups = CA_NEW(ca_run_arena(job), struct ca_map, 1);
    *groups = CA_MAP(ca_run_arena(job), const struct group_mapping *);
    CA_EACH (group_mapping, group, job)
        *(const struct group_mapping **)ca_map_put(groups, CA_KEY(group->type, group->group_name)) =
            group;
    ca_set_state(job, groups);
    return true;
}

const struct group_mapping *find_group(const struct ca_job *job, int32_t type, ca_str group_name)
{
    const struct group_mapping *const *found = ca_map_get(ca_state(job), CA_KEY(type, group_name));
    if (!found)
        found =
            ca_map_get(ca_state(job), CA_KEY(type == CA_P2P ? CA_COLLECTIVE : CA_P2P, group_name));
    return found ? *found : NULL;
}

const char *members_key(struct ca_arena *arena, const char *ranks)
{
    ca_i32_vec members = ca_parse_ranks(arena, ranks);
    return ca_format(arena, "(%s%s)", ca_join_ranks(arena, members.items, members.count, ", "),
                     members.count == 1 ? "," : "");
}

CA_RECIPE(communication_group_map) = {
    .abi = CA_ABI,
    .name = "communication_group_map",
    .summary = "Communication groups: their members and roles",
    .question = CA_WORDS("Which communication groups are there?"),
    .doc = "Members and roles come from the capture's metadata. Without it, a group's members are\n"
           "the loaded ranks that have operators in it.",
    .stages = CA_STAGES({.map = map,
                         .reads = CA_READS(CA_WANT(comm_time, "*"), CA_WANT(comm_link, "*"),
                                           CA_WANT(comm_group, "*"))},
                        {.reduce = reduce, .over = &sighting_table}, {.once = summarise}),
    .writes = CA_TABLES(&group_mapping_table),
};
