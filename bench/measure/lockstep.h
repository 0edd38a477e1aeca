/* A muted share never waits. Real ranks do, at each allreduce and at the end, for whichever of them
 * was the slowest since the last one. This finds that wait from the spread of the shares' times. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/measure/stand_ins.h"

/* What ranks lose by waiting, as a fraction of the time of the slowest share. */
struct waiting {
    int ranks;           /* among so many: the target's, unless there were too few runs */
    double fraction;     /* among those */
    double per_doubling; /* what each doubling of the ranks has added to it */
};

/* The runs of a share. Each holds the longest time that any worker took for each stretch. */
struct lockstep_runs {
    double (*stretches_us)[MAX_STRETCHES];
    int count;
    int workers;       /* in each run */
    double slowest_us; /* the median of the most that one worker took for all of them */
};

/* Several runs together stand for one run of as many times more ranks. */
struct waiting lockstep_waiting(const struct lockstep_runs *runs, int ranks);

/* Collective: times the runs of `workers` workers, on all ranks together. It updates the flags of
 * the measurement, and with stand-ins it replaces the summary. */
int lockstep_measure(struct crew *crew, int workers, bool (*stop_requested)(void),
                     struct measurement *measurement, struct waiting *waiting);
