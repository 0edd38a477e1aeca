/* Takes samples of a prepared trial until there are enough. Every call is collective. */
#pragma once

#include "bench/measure/call_check.h"
#include "bench/measure/measurement.h"
#include "bench/measure/telemetry.h"
#include "bench/measure/timer.h"

/* The times that a workload gives for each of its links, sample by sample, and their medians. */
struct link_samples {
    double *times_us; /* of this rank: each sample has one for each of the trial's links */
    int64_t capacity;
    struct link_time *medians; /* of all ranks, on rank 0 */
};

struct sampler {
    struct timer timer;
    struct telemetry telemetry;
    bool (*stop_requested)(void);
    struct sample *samples;
    double *sorted_times;
    int64_t capacity;

    /* Of the running case, over all its set-ups so far. */
    int64_t count, count_per_setup, preempted;
    struct rank_result own; /* but for its value */
    struct link_samples links;

    struct call_check calls; /* of the running set-up */
};

void sampler_begin_case(struct sampler *sampler);

/* Adds the samples of one set-up, and fills in the measurement's samples, summary, flags and links.
 */
int sampler_run(struct sampler *sampler, struct trial *trial, struct measurement *measurement);

/* After the last set-up's samples, where the case asks: fills in `own.joules`, unless stopped. */
int sampler_measure_energy(struct sampler *sampler, struct trial *trial,
                           struct measurement *measurement);
void sampler_close(struct sampler *sampler);
