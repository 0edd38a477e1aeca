/* A node with more ranks leaves each one less memory bandwidth, cache and clock. So while a share
 * is timed, stand-ins take the places of the ranks that the target's node has and the job's lacks.
 * Each is a thread that runs a copy of its rank's share, on cores that the rank leaves idle. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "bench/measure/memory_budget.h"
#include "bench/measure/tap.h"
#include "bench/measure/timer.h"

/* How many stand-ins a share has. */
struct stand_in_counts {
    int own, most, total; /* of this rank, of any rank, and of all */
};

/* Collective over the job: up to `wanted`, as far as the first `ranks` ranks have idle cores and
 * the node has memory. A GPU variant needs none, and a plug-in may not be safe in two threads. */
struct stand_in_counts stand_ins_count(const struct memory_budget *budget,
                                       const struct settings *settings, int ranks, int wanted);

/* The rank itself or a stand-in, with the times of its last run. */
struct worker {
    _Alignas(128) struct timer timer; /* first, so that a pointer to it is one to the whole */
    struct trial trial;
    struct reading reading;
    struct stretches stretches;
    struct crew *crew;
    pthread_t thread;
};

/* A rank and its stand-ins. */
struct crew {
    struct worker *workers; /* the rank is the first */
    int count, started;
    atomic_int round, ready, released, done; /* `round` is negative at the end */
};

/* Collective. `set_up_copy` is too, and gives a copy of the trial its own problem and state. The
 * timer must have timed the trial. crew_close is due after a failure too. */
int crew_open(struct crew *crew, const struct trial *trial, const struct timer *timer,
              struct stand_in_counts counts, int (*set_up_copy)(struct trial *));

/* Collective: all workers of all ranks start one run together. */
void crew_run(struct crew *crew);
void crew_close(struct crew *crew);
