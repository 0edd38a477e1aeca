#include "bench/predict/detour.h"

#include <stdlib.h>

struct detours detours_begin(const int *nodes, int ranks, int rank)
{
    struct detours detours = {.rank = rank, .ranks = ranks};
    for (int first = 0, end = 0; first < ranks; first = end) {
        while (end < ranks && nodes[end] == nodes[first])
            end++;
        if (end - first > detours.fullest)
            detours.fullest = end - first;
        if (first <= rank && rank < end) {
            detours.node_first = first;
            detours.node_ranks = end - first;
        }
    }
    return detours;
}

/* All ranks of a group send equally far, so each also receives one message. */
static struct detour shift(int rank, int first, int ranks, int distance)
{
    const int place = rank - first, ahead = (distance % ranks + ranks) % ranks;
    return (struct detour){first + (place + ahead) % ranks,
                           first + (place - ahead + ranks) % ranks};
}

/* Successive messages go to each of the group's other places, `stride` ranks apart, in turn. */
static int distance_in_turn(int ranks, int stride, int *turn)
{
    const int others = (ranks - 1) / stride;
    return others > 0 ? stride * (1 + (*turn)++ % others) : 0;
}

/* In a grid of parts, a farther peer shows how long a line is. If a node holds whole lines, no
 * message along a line leaves it. */
static bool node_holds_lines(const struct neighbours *neighbours, int distance)
{
    for (int i = 0; i < neighbours->count; i++) {
        const int line = abs(neighbours->peers[i] - neighbours->part);
        if (line > abs(distance) && neighbours->node_ranks % line == 0)
            return true;
    }
    return false;
}

struct detour detours_next(struct detours *detours, const struct neighbours *neighbours, int index)
{
    const int distance = neighbours->peers[index] - neighbours->part;
    if (detours->fullest == detours->ranks ||
        (neighbour_is_on_node(neighbours, index) && node_holds_lines(neighbours, distance)))
        return shift(detours->rank, detours->node_first, detours->node_ranks,
                     distance_in_turn(detours->node_ranks, 1, &detours->within));
    /* Whether a near peer is on the node depends on a rank's place there, as it does at the target.
     * So the node sends as much as the target's, wherever on it the share lies. */
    if (abs(distance) < detours->fullest)
        return shift(detours->rank, 0, detours->ranks, distance);
    return shift(detours->rank, 0, detours->ranks,
                 distance_in_turn(detours->ranks, detours->fullest, &detours->between));
}
