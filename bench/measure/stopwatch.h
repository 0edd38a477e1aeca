/* Times one run of a variant on this rank. */
#pragma once

#include "bench/place/job.h"
#include "kernels/workload.h"

struct stopwatch {
    struct scope scope;
    const struct rank_place *place;
    struct gpu_timer *gpu;
    const uint64_t *ballast; /* read to empty the CPU's caches */
    int64_t ballast_count;
};

struct reading {
    double time_us;
    double clock_mhz; /* of the GPU just after; NaN for the CPU */
    bool throttled;
};

double wall_clock_us(void);

/* Gets ready for a trial's space and cache setting. Errors go to the scope's. */
int stopwatch_ready(struct stopwatch *stopwatch, const struct trial *trial);

/* Collective: the ranks start together. */
struct reading stopwatch_time(struct stopwatch *stopwatch, struct trial *trial);
