/* Times one run of a variant on this rank. */
#pragma once

#include "bench/measure/preemption.h"
#include "bench/place/job.h"
#include "kernels/workload.h"

struct timer {
    struct scope scope;
    const struct rank_place *place;
    struct gpu_timer *gpu;
    const uint64_t *flush_buffer; /* read to empty the CPU's caches */
    int64_t flush_words;
    struct preemption preemption;
    void (*line_up)(struct timer *timer); /* optional: replaces the barrier before a run */
};

struct reading {
    double time_us;
    double wait_us;   /* the longest that a thread waited for its core */
    double clock_mhz; /* of the GPU just after; NaN for the CPU */
    bool throttled;
};

double wall_clock_us(void);

/* Gets ready for a trial's space and cache setting. Errors go to the scope's. */
int timer_ready(struct timer *timer, const struct trial *trial);

/* Around a trial's samples: pins the main thread of a CPU trial, and watches the threads that a
 * sample waits for. */
void timer_begin(struct timer *timer, const struct trial *trial);
void timer_end(struct timer *timer, const struct trial *trial);

/* Collective: the ranks start together. */
struct reading timer_run(struct timer *timer, struct trial *trial);
