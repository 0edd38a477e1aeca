/* Chooses the ranks of a small job that carry a message of a large one. It needs neither MPI nor a
 * job, so the simulator's check in tests/smpi replays with the same code. A message that stays on
 * its node at the target does so in the replay, and one that leaves it goes to another node. */
#pragma once

#include <stdbool.h>

/* A share's peers in one halo exchange, as parts of the target. Parts fill its nodes in order. */
struct neighbours {
    int part, node_ranks;
    const int *peers;
    int count;
};

static inline bool neighbour_is_on_node(const struct neighbours *neighbours, int index)
{
    const int node_ranks = neighbours->node_ranks;
    return neighbours->peers[index] / node_ranks == neighbours->part / node_ranks;
}

/* Where one rank of a replay sends a message, and from where it receives one of the same size. */
struct detour {
    int to, from;
};

/* One rank's view of a replay. */
struct detours {
    int rank, ranks;
    int node_first, node_ranks; /* the consecutive ranks of its node */
    int fullest;                /* the most ranks on any node */
    int within, between;        /* the messages so far that stay on a node, and that leave it */
};

/* `nodes` has the node of each rank. */
struct detours detours_begin(const int *nodes, int ranks, int rank);

/* For each peer in turn, in the same order on all ranks. A rank that is alone on a last, partly
 * filled node may get itself, and leaves that message out. */
struct detour detours_next(struct detours *detours, const struct neighbours *neighbours, int index);
