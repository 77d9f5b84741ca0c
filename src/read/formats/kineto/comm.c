/* What Kineto's events say about collectives and their groups. */
#include "read/formats/kineto/kineto.h"

/* A list of members is cut at 30; a regular one can be rebuilt from its start and stride. */
static struct ca_members members_of(struct ca_loader *loader, const struct ca_event *event,
                                    int32_t size)
{
    struct ca_arena *arena = loader->arena;
    const char *list = ca_text_copy(arena, ca_event_arg(event, MEMBERS).text);
    ca_i32_vec members = ca_parse_ranks(arena, ca_contains(list, "...") ? NULL : list);
    if (!CA_KNOWN(size) || members.count == (size_t)size)
        return ca_listed_members(arena, members);
    return ca_spaced_members(arena, loader->request->lists,
                             (struct ca_progression){ca_arg_int(event, FIRST_MEMBER),
                                                     ca_arg_int(event, MEMBER_STRIDE), size});
}

static void note_group(struct ca_loader *loader, const struct ca_event *event,
                       const struct ca_comm_facts *facts)
{
    if (ca_has_too_many_members(loader))
        return;
    const struct comm_group *group = ca_find_group(loader, facts->communicator);
    if (group && (group->ranks || !ca_has_arg(event, FIRST_MEMBER)))
        return;
    struct ca_members members = members_of(loader, event, facts->group_size);
    ca_str role = ca_keep_string(loader, ca_gpu_group_role(ca_keep_arg(loader, event, ROLE)));
    ca_add_group(loader, facts->communicator, role, members);
}

struct ca_comm_facts ca_kineto_stated_facts(struct ca_kineto *kineto, const struct ca_event *event)
{
    struct ca_loader *loader = kineto->loader;
    struct ca_comm_facts facts = ca_comm_facts_of(ca_keep_arg(loader, event, COLLECTIVE));
    int64_t in = ca_arg_int(event, IN_COUNT), out = ca_arg_int(event, OUT_COUNT);
    facts.group_size = ca_small_id(ca_arg_int(event, GROUP_SIZE));
    facts.communicator = ca_keep_arg(loader, event, ca_has_arg(event, GROUP) ? GROUP : GROUP_ID);
    facts.dtype = ca_keep_arg(loader, event, DTYPE);
    facts.count = CA_MAX(in, out);
    facts.sequence = ca_arg_int(event, GROUP_SEQUENCE);
    if (facts.collective == CA_SEND || facts.collective == CA_RECEIVE)
        facts.peer = ca_small_id(ca_arg_int(event, facts.collective == CA_SEND ? DST : SRC));
    if (facts.communicator)
        note_group(loader, event, &facts);
    return facts;
}

/* An annotation such as nccl:all_reduce has only its input's shape and type to tell. */
static struct ca_comm_facts annotated_facts(struct ca_loader *loader, const struct ca_event *event)
{
    struct ca_comm_facts facts = ca_comm_facts_of(ca_keep_json(loader, event->name));
    struct ca_text types = ca_event_arg(event, DTYPES).text, before, type = {0};
    if (ca_split(&types, '"', &before))
        ca_split(&types, '"', &type);
    facts.dtype = type.len ? ca_keep(loader, type) : NULL;
    if (facts.collective != CA_ALL_GATHER) /* whose input is a share of an unknown whole */
        facts.count = ca_kineto_first_product(ca_event_arg(event, SHAPES).text);
    return facts;
}

/* Its inputs are the tensors, the group, the other end's position in it, and a tag. */
static void take_p2p_call(struct ca_kineto *kineto, const struct ca_event *event,
                          struct ca_interval span)
{
    enum { PEER_INPUT = 2 };
    struct ca_text rest = ca_event_arg(event, VALUES).text, piece = {0};
    int pieces = 0;
    while (pieces < 2 * (PEER_INPUT + 1) && ca_split(&rest, '"', &piece))
        pieces++;
    int64_t peer;
    bool has_peer = pieces == 2 * (PEER_INPUT + 1) && ca_parse_int(piece, &peer);
    CA_PUSH(kineto->gpu.joins, &kineto->gpu.p2p_calls,
            (struct ca_p2p_call){span, ca_lane_number(event->tid),
                                 has_peer ? ca_small_id(peer) : CA_NULL32});
}

void ca_kineto_take_communication(struct ca_kineto *kineto, const struct ca_event *event,
                                  struct ca_interval span)
{
    struct ca_loader *loader = kineto->loader;
    if (ca_text_is(event->name.text, "c10d::send") || ca_text_is(event->name.text, "c10d::recv_"))
        take_p2p_call(kineto, event, span);
    bool is_gloo = ca_text_starts_with(event->name.text, "gloo:"),
         is_stated = ca_has_arg(event, COLLECTIVE);
    if (!is_gloo && !is_stated && !ca_text_starts_with(event->name.text, "nccl:"))
        return;
    struct ca_comm_note note = {span, ca_lane_number(event->tid), is_stated,
                                is_stated ? ca_kineto_stated_facts(kineto, event)
                                          : annotated_facts(loader, event),
                                ca_text_is(event->name.text, "nccl:coalesced")};
    if (!is_gloo) {
        CA_PUSH(kineto->gpu.joins, &kineto->gpu.notes, note);
        return;
    }
    struct comm_op *op = CA_ADD(loader->data, comm_op);
    op->start_ns = op->launch_ns = span.start;
    op->end_ns = span.end;
    op->stream = note.thread;
    ca_apply_comm_facts(op, &note.facts);
    CA_PUSH(kineto->gpu.joins, &kineto->gpu.comm_kernels, CA_NULL32);
}
