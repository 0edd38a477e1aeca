/* What running one case found. */
#pragma once

#include "bench/measure/sensors.h"
#include "bench/measure/statistics.h"
#include "kernels/workload.h"

struct sample {
    double time_us; /* of the slowest rank */
    bool throttled; /* on any rank */
};

struct rank_result {
    double compute_us; /* the rank's median, without communication */
    double value;
    double clock_mhz; /* its GPU's lowest after a sample */
    int64_t throttled_samples;
    struct nvml_reading telemetry;
    double joules; /* of one run */
};

/* Whole on rank 0; the other ranks get `stopped`, `fatal` and the outcome's status. NaN and -1
 * stand for "none". The arrays live until the next case. */
struct measurement {
    bool stopped; /* by request, unfinished: there is nothing to record */
    bool fatal;   /* it failed, and this job cannot run another case */
    struct outcome outcome;
    const struct sample *samples;
    int64_t sample_count; /* 0 for a case that was skipped or failed */
    struct summary summary;
    bool preempted; /* in so many samples that the median is one of theirs */
    double setup_us, comm_us, peak_gb_per_s;
    const struct rank_result *ranks; /* one for each of the case's ranks, if there are samples */
    const struct link_time *links; /* medians: each link once and in order, its lower rank first */
    int64_t link_count;
};

/* The measurement of a case that did not run. */
struct measurement measurement_without_run(enum status status, const char *reason);
