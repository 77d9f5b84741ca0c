/*
 * PyTorch states a send's peer as a rank of the job, and NCCL as a position in the group, which is
 * what the schema holds. A group's peers are taken for ranks unless one of them cannot be: it is no
 * member, or the sender itself.
 */
#include "read/formats/gpu/gpu.h"

static int32_t position_of(const ca_i32_vec *members, int32_t rank)
{
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i] == rank)
            return (int32_t)i;
    return CA_NULL32;
}

typedef CA_VEC(int32_t *) peer_list;

static void place_peers_in(struct ca_loader *loader, const struct comm_group *group,
                           peer_list peers)
{
    ca_i32_vec members = ca_parse_ranks(loader->arena, group->ranks);
    bool are_ranks = true, are_positions = true;
    CA_FOR (peer, &peers) {
        are_ranks &= CA_KNOWN(position_of(&members, **peer)) && **peer != loader->source->rank;
        are_positions &= !CA_KNOWN(group->size) || **peer < group->size;
    }
    if (are_ranks || !are_positions)
        CA_FOR (peer, &peers)
            **peer = position_of(&members, **peer);
}

void ca_gpu_place_peers(struct ca_loader *loader)
{
    struct ca_map lists = CA_MAP(loader->arena, peer_list);
    CA_ROWS_OF (comm_op, op, loader->data) {
        peer_list *peers = CA_KNOWN(op->peer) ? ca_map_put(&lists, CA_KEY(op->communicator)) : NULL;
        if (peers)
            CA_PUSH(loader->arena, peers, &op->peer);
    }
    CA_ROWS_OF (comm_group, group, loader->data) {
        const peer_list *peers = ca_map_get(&lists, CA_KEY(group->communicator));
        if (peers)
            place_peers_in(loader, group, *peers);
    }
}
