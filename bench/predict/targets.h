/* What `--predict` asks for: the rank counts, and the cases that predictions start from. */
#pragma once

#include "bench/config/pool.h"
#include "bench/record/record.h"

/* A case at a rank count that it is to be predicted for, or tested at. */
struct target {
    int64_t index; /* of the base case in the plan */
    int ranks;
    int64_t iterations; /* that the base case made */
};

struct target_list {
    struct target *items;
    size_t count;
};

/* For a record whose cases are all finished. */
struct target_list targets_list(struct scope *pool, const struct record *record,
                                const struct rank_counts *counts);

static inline bool target_shares_work(const struct settings *base)
{
    return !(settings_traits(base) & TRAIT_NETWORK_ONLY);
}

/* The most that the first `ranks` ranks have on one node. */
int fullest_node_ranks(const struct job *job, int ranks);

/* How many of the target's ranks a node gets: as many as in a base case that spans nodes, and
 * otherwise as many as the node holds. */
int target_node_ranks(const struct job *job, const struct settings *base, int ranks);

/* Whether the target adds ranks beyond one node, where kernels can map each other's memory. For the
 * base case's own ranks, the transport finds that out itself. */
bool target_outgrows_node(const struct job *job, const struct settings *base, int ranks);

/* Skips a target that these ranks can tell nothing about. */
int target_check(const struct job *job, const struct settings *base, int ranks,
                 struct error *why_not);
