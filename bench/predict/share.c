#include "bench/predict/share.h"

#include <math.h>
#include <stdlib.h>

#include "bench/exit.h"

struct share_run {
    struct partial_run partial; /* first, so that a pointer to it is one to the whole */
    const struct share *share;
    const struct sampler *sampler;
    struct tap tap;
};

/* The comm is open on the case's own transport, so the share takes that transport's kernels and
 * graphs. Only the tap keeps them from sending. */
static void begin(struct partial_run *partial, struct trial *trial)
{
    struct share_run *run = (struct share_run *)partial;
    trial->share_iterations = run->share->iterations;
    tap_attach(&run->tap, trial, NULL);
    run->tap.agrees = true;
    if (run->share->outgrows_node)
        trial->comm->direct.has_halos = trial->comm->direct.has_sums = false;
}

/* Logs the calls of the paths up to `last`, by leaving them to the host. Returns the run's time. */
static double log_run(struct trial *trial, struct call_log *log, enum call_path last)
{
    struct rb_comm *comm = trial->comm;
    *log = (struct call_log){trial->part};
    trial_reset(trial);
    if (trial_agree(trial))
        return NAN;
    struct tap tap;
    tap_attach(&tap, trial, log);
    if (last >= PATH_GRAPH)
        comm->can_capture = false;
    if (last >= PATH_KERNEL)
        comm->direct.has_halos = comm->direct.has_sums = false;
    const double start = wall_clock_us();
    trial_run(trial);
    const double time_us = wall_clock_us() - start;
    tap_detach(&tap);
    return time_us;
}

/* A call gets the path that it takes most often: a solve makes its first few by the host. */
static void find_paths(struct trial *trial, struct call_log *log)
{
    struct call_log *seen = must(malloc(sizeof *seen));
    for (enum call_path path = PATH_GRAPH; path <= PATH_KERNEL; path++) {
        log_run(trial, seen, path - 1);
        for (struct comm_call *call = log->calls; call < log->calls + log->count; call++)
            if (2 * call_log_count(seen, call) < call->count)
                call->path = path;
    }
    free(seen);
}

int share_log_calls(struct trial *trial, struct call_log *log, double median_us)
{
    /* This one run may be disturbed, and on a GPU it waits at every call. */
    const double scale = fmin(median_us / log_run(trial, log, PATH_KERNEL), 1);
    if (trial->comm->can_capture)
        find_paths(trial, log);
    double bytes = 0;
    for (struct comm_call *call = log->calls; call < log->calls + log->count; call++) {
        call->overlap_us *= scale;
        bytes += (double)call->count * (double)call->bytes;
    }
    team_broadcast_highest(trial->team, bytes, log, sizeof *log);
    return trial_agree(trial);
}

static int finish(struct partial_run *partial, struct trial *trial, struct measurement *measurement)
{
    const struct share_run *run = (const struct share_run *)partial;
    const struct share *share = run->share;
    if (share_log_calls(trial, share->log, measurement->summary.median_us))
        return -1;
    struct crew crew;
    if (!crew_open(&crew, trial, &run->sampler->timer, share->stand_ins, runner_set_up_copy))
        lockstep_measure(&crew, share->ranks + share->stand_ins.total, run->sampler->stop_requested,
                         measurement, share->waiting);
    crew_close(&crew);
    return error_status(trial->error);
}

void share_measure(struct runner *runner, const struct settings *settings,
                   const struct share *share, struct measurement *measurement)
{
    struct share_run run = {{share->ranks, begin, finish}, share, &runner->sampler};
    runner_run_partial(runner, settings, &run.partial, measurement);
}
