/* Runs one case on the job: set-up, verification and timing. */
#pragma once

#include "bench/place/job.h"
#include "kernels/workload.h"

struct sample {
    double time_us; /* of the slowest rank */
    bool throttled; /* on any rank */
};

struct summary {
    double median_us, min_us, mean_us, ci95_low_us, ci95_high_us;
};

struct rank_result {
    double compute_us; /* the rank's median, without communication */
    double value;
    double clock_mhz; /* its GPU's lowest after a sample */
    int64_t throttled_samples;
};

/* Whole on rank 0; the other ranks get `stopped`, `fatal` and the outcome's status. NaN and -1
 * stand for "none". The arrays live until the next call. */
struct measurement {
    bool stopped; /* by request, unfinished: there is nothing to record */
    bool fatal;   /* it failed, and this job cannot run another case */
    struct outcome outcome;
    const struct sample *samples;
    int64_t sample_count; /* 0 for a case that was skipped or failed */
    struct summary summary;
    double setup_us, comm_us, peak_gb_per_s;
    const struct rank_result *ranks; /* one for each of the case's ranks, if there are samples */
};

/* `stop_requested` is asked between samples; a yes on any rank stops them all. */
struct meter *meter_open(const struct job *job, bool (*stop_requested)(void));
void meter_close(struct meter *meter);

/* Collective over the job. It skips a case that needs more ranks or memory than there are. */
void meter_measure(struct meter *meter, const struct settings *settings,
                   struct measurement *measurement);

/* The measurement of a case that did not run. */
struct measurement measurement_without_run(enum status status, const char *reason);

/* What has gone wrong on this rank in the running case, or "": for the watchdog's last words. */
const char *meter_trouble(const struct meter *meter);
