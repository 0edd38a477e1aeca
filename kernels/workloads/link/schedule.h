/*
 * Which ranks exchange with each other, step by step. No rank is in two pairs of one step, and no
 * pair comes twice.
 *
 * The first steps hold every pair within a node. In each round after them, the nodes are matched in
 * pairs, and every rank meets a rank of its node's partner. A round is one step, or several if the
 * nodes differ in size: the ranks of the larger node then take turns.
 */
#pragma once

#include <limits.h>

#include "kernels/core/base.h"

enum { SCHEDULE_IDLE = -1, SCHEDULE_ALL_PAIRS = INT_MAX };

struct schedule {
    const struct span *nodes; /* the ranks of each */
    int node_count, max_node_size;
    int steps_within_nodes, steps_per_round, steps;
    int stride; /* from one round's matching of nodes to the next */
};

/* It has `rounds` rounds between nodes, or fewer if those hold every pair. */
struct schedule schedule_make(const struct span *nodes, int node_count, int rounds);

/* The peer of `rank`, which is on `node`, or SCHEDULE_IDLE. */
int schedule_peer(const struct schedule *schedule, int step, int node, int rank);
