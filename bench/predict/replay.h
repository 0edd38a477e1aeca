/*
 * Times one call of a share alone, on ranks that really communicate. The replay has the target's
 * message sizes, and makes the call as the share does: from the host, from a CUDA graph, or within
 * a kernel. A second replay waits between the call's begin and its end, which shows how much of the
 * call work can hide. On a GPU that wait takes one thread, so it competes for no SMs or bandwidth.
 * A resident kernel's halos and sums are replayed apart, although they really travel together.
 */
#pragma once

#include "bench/measure/runner.h"
#include "bench/measure/tap.h"

struct replay_result {
    struct measurement measurement; /* for its status and flags */
    double time_us;                 /* of one call */
    double hidden_share;            /* NaN if the call could not be timed */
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

/* Gives a replay's settings the transport and sampling of `base`, and its workload the traits with
 * which it runs from a graph where the real call does. */
void replay_choose_settings(struct settings *settings, struct workload *workload,
                            const struct settings *base, const struct comm_call *call);

/* Collective over the job, and whole on rank 0. */
struct replay_result replay_measure(struct runner *runner, const struct settings *base,
                                    const struct target_call *target, int ranks);
