/* Times one sample of a variant on this rank: a run, or a batch of them. */
#pragma once

#include "bench/measure/batch.h"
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
    struct batch batch;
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

/* Collective, after a warm-up call. Under `timer: batch`, opens the timer's batch with enough calls
 * for a sample, alike on all ranks. The caller closes it, also after an error. */
int timer_choose_batch(struct timer *timer, struct trial *trial);

/* Around a trial's samples: pins the main thread of a CPU trial, and watches the threads that a
 * sample waits for. */
void timer_begin(struct timer *timer, const struct trial *trial);
void timer_end(struct timer *timer, const struct trial *trial);

/* Collective: the ranks start together. The time of a batch is the mean of its calls. */
struct reading timer_run(struct timer *timer, struct trial *trial);
