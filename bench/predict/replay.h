/* Times one call of a share alone, on ranks that really communicate. */
#pragma once

#include "bench/measure/runner.h"

struct replay_result {
    struct measurement measurement; /* for its status and flags */
    double time_us;                 /* of one call */
    double hidden_share;            /* NaN where it is not measured */
};

/* One call of a share, in a target that has `node_ranks` ranks on each node. */
struct target_call {
    const struct call_log *log;
    const struct comm_call *call;
    int node_ranks;
};

/* The peers of a halo that are on the share's own node. */
int replay_node_peers(const struct target_call *target);

/* Skips a share whose log is not whole. */
int replay_check(const struct call_log *log, struct error *why_not);

/* Collective over the job, and whole on rank 0. It takes the transport and sampling of `base`. */
struct replay_result replay_measure(struct runner *runner, const struct settings *base,
                                    const struct target_call *target, int ranks);
