/*
 * A temporal block: the sweeps that a variant makes in one trip to memory. The tuned stencils make
 * several; for every other variant it is one sweep.
 */
#pragma once

#include <math.h>

#include "kernels/core/scope.h"
#include "kernels/distributed/comm.h"

BEGIN_C

/* When a solve stops, for the host and the kernels alike. */
struct stop_criterion {
    enum comm_op norm; /* a sum of squared changes, or the largest change */
    double scale;      /* that such a sum is divided by */
    double tolerance;  /* 0 is never met */
    double limit;      /* an absolute change that is not below it has diverged */
    bool is_relative;  /* then the sweep applies the limit, and gives an infinite norm past it */
};

enum solve_state { SOLVE_RUNNING, SOLVE_CONVERGED, SOLVE_DIVERGED };

/* After the last sweep whose residual is known. Zeroed, it stands for none. */
struct convergence_status {
    enum solve_state state;
    int64_t sweep;
    double residual;
};

HOST_DEVICE struct convergence_status convergence_check(const struct stop_criterion *criterion,
                                                        int64_t sweep, double norm)
{
    const bool is_sum = criterion->norm == COMM_SUM;
    const double residual = is_sum ? sqrt(norm / criterion->scale) : norm;
    const bool met = is_sum ? residual <= criterion->tolerance : residual < criterion->tolerance;
    const bool is_bounded = residual < (criterion->is_relative ? INFINITY : criterion->limit);
    const struct convergence_status status = {!is_bounded                       ? SOLVE_DIVERGED
                                              : met && criterion->tolerance > 0 ? SOLVE_CONVERGED
                                                                                : SOLVE_RUNNING,
                                              sweep, residual};
    return status;
}

enum { MAX_DEPTH = 16 }; /* sweeps in a temporal block */

/* The sweeps after the first `done`. Bit i of `checked` asks for the norm of the ith of them. */
struct iteration_range {
    int64_t done;
    int sweeps;
    unsigned checked;
};

/* As a temporal block begins. The count is on the GPU, so that a graph can be replayed. */
struct solve_progress {
    struct convergence_status status;
    int64_t done;
};

/* What a tuned kernel needs to check the temporal block before its own: see residual_buffer.cuh. */
struct lagged_check {
    struct stop_criterion criterion;
    int sweeps_before;
    unsigned checked_before;
    const double *norms_before;
    const struct solve_progress *progress_before;
    struct solve_progress *progress; /* NULL where the kernel is not to check */
    double *norms_after;             /* cleared here, for the next temporal block */
    volatile int64_t *stopped_at;    /* pinned: tells the host the last sweep */
};

struct temporal_block {
    int from; /* it reads this of the two iterates, and writes the other */
    struct iteration_range range;
    void *norms; /* NULL if none is checked */
    struct lagged_check check;
};

enum { RESIDUAL_SLOTS = 3 }; /* one is being read, one added to, and one cleared */

/* For a resident kernel, which makes the sweeps after the first `done` and checks them
 * itself. It stops after `last`, or at the first that meets the criterion. */
struct sweep_loop {
    struct stop_criterion criterion;
    int64_t done, last, check_every;

    struct convergence_status *status; /* written if a sweep was checked */
};

/* Stands for a tuned kernel on a rank that has no points: it makes only the lagged check. */
GPU_CODE void temporal_block_without_points(const struct temporal_block *temporal_block);

/* The textbook's way to end a reduction: the host fetches the blocks' results and finishes it. */

enum { TEXTBOOK_THREADS = 256 };

struct block_norms {
    enum dtype dtype;
    int64_t count;
    void *on_gpu, *on_host;
};

/* For a thread on each of `points`. */
int block_norms_prepare(struct block_norms *norms, enum dtype dtype, int64_t points,
                        struct scope *scope);

/* Of norms that are not negative. */
double block_norms_finish(const struct block_norms *norms, enum comm_op op);

END_C
