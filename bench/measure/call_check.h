/*
 * Checks the outputs of every timed call, outside the timing. Outputs with the same fingerprint as
 * the last call's need no second look, so only a change goes to the workload's `judge`.
 * Every call is collective, and does nothing in a prediction's share.
 */
#pragma once

#include "kernels/workload.h"

struct call_check {
    struct outcome outcome; /* `wrong` from the first call that was */
    bool is_on;
    uint64_t fingerprint;
    uint64_t sample_fingerprint; /* that each sample must leave, where there is no `judge` */
    bool has_judged;             /* after the last call */
    double last_call_us, start_us, judging_us;
};

/* Makes the warm-up call, which loads kernels, opens connections and starts libraries' threads. */
int call_check_warm_up(struct call_check *check, struct trial *trial);

/* A batch has one `reset`. So where a workload accumulates, it must leave the outputs as so many
 * plain calls do. */
int call_check_expect_batch(struct call_check *check, struct trial *trial, int64_t calls);

/* Around a timed call. The first leaves the caches as the call before did, or poisons outputs. */
int call_check_before(struct call_check *check, struct trial *trial);
int call_check_after(struct call_check *check, struct trial *trial, int64_t sample, double time_us);

/* A few samples miss a rare fault. So a workload without probes gets more calls, untimed. */
int call_check_repeat(struct call_check *check, struct trial *trial);
