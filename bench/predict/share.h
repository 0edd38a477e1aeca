/*
 * Times the work that a few ranks would have in a larger job, and logs the calls that they make.
 * Rank 0 takes the target's heaviest part, and the other ranks take parts that are spread evenly.
 * A share uses the kernels and graphs that the target would use, but it sends nothing. The log is
 * taken at the transport, so a plug-in needs no code of its own to be predicted.
 */
#pragma once

#include "bench/measure/lockstep.h"
#include "bench/measure/runner.h"
#include "bench/measure/tap.h"

struct share {
    int ranks;          /* that take the places of the case's ranks */
    int64_t iterations; /* of a solver */
    bool outgrows_node; /* the case has ranks that cannot map each other's memory */
    struct stand_in_counts stand_ins;
    struct call_log *log;    /* gets the calls of the rank with the most to send */
    struct waiting *waiting; /* gets what the case's ranks would wait for each other */
};

/* Collective over the job, like runner_run. Nothing is sent, and nothing is verified. */
void share_measure(struct runner *runner, const struct settings *settings,
                   const struct share *share, struct measurement *measurement);

/* Collective. Fills the log with all calls of one run, each with the path that the trial's comm
 * gives it. `median_us` is the time of a run without a log. */
int share_log_calls(struct trial *trial, struct call_log *log, double median_us);
