/* A group of ranks, and the untimed agreements between them. Calls are collective. */
#pragma once

#include <mpi.h>

#include "kernels/core/base.h"
#include "kernels/core/error.h"

struct team {
    MPI_Comm comm;
    int rank, size;
    /* That the problem is split into: one for each rank. A prediction has more, and each rank then
     * works on one of them without its neighbours. */
    int parts;
};

struct team team_of(MPI_Comm comm);

/*
 * Gives every rank the most severe error among them, and returns -1 if there is one. Call it
 * between anything that can fail on one rank and the next collective. A failure gains the rank and
 * host where it happened, once.
 */
int team_agree(const struct team *team, struct error *error);

/* Like team_agree, for an error in the user's input: its text stays as it is. */
int team_spread_error(const struct team *team, struct error *error);

bool team_any(const struct team *team, bool local);
int64_t team_count(const struct team *team, int64_t local);
double team_sum(const struct team *team, double local);
double team_max(const struct team *team, double local); /* NaN if any rank has one */

/* Broadcasts the `data` of the first rank with the highest `key`, and returns that rank. */
int team_broadcast_highest(const struct team *team, double key, void *data, int bytes);

/* A broadcast from rank 0 for which the others wait asleep, where MPI would spin. */
void team_await(const struct team *team, void *data, int bytes);

/* Between two ranks: blocking messages of any length, where MPI counts in 32 bits. */
void team_send(const struct team *team, int peer, const void *data, int64_t count, size_t size);
void team_receive(const struct team *team, int peer, void *data, int64_t count, size_t size);

static inline bool team_has_all_parts(const struct team *team)
{
    return team->parts == team->size;
}

/* In a prediction, one rank stands for the part with the most work or the largest halo. */
static inline bool team_takes_heaviest_part(const struct team *team, int rank)
{
    return rank == 0 && !team_has_all_parts(team);
}

/* The rank's own number, where the team has all parts. Otherwise they are spread evenly, but for
 * the first: in an even split, part 1 is among the longest and has two neighbours. */
static inline int team_part_of(const struct team *team, int rank)
{
    if (team_takes_heaviest_part(team, rank))
        return 1;
    return (int)((2 * (int64_t)rank + 1) * team->parts / (2 * (int64_t)team->size));
}

static inline int team_part(const struct team *team)
{
    return team_part_of(team, team->rank);
}

static inline struct span team_span(const struct team *team, int64_t total)
{
    return span_part(total, team->parts, team_part(team));
}
