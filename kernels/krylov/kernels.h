/* What a pass over the vectors is launched with, and when a solve stops. */
#pragma once

#include <rankbench/reduce.h>

#include "kernels/distributed/resident.h"
#include "kernels/krylov/recurrences.h"
#include "kernels/primitives/reduce/shape.h"

BEGIN_C

/* A step writes the scalars and sums of the next while other blocks still read its own, so the
 * steps take two sets in turn. */
enum { CG_SETS = 2 };

HOST_DEVICE int cg_set_after(unsigned updates, int set)
{
    return updates & CG_STEP ? (set + 1) % CG_SETS : set;
}

/* At the last check. */
struct cg_status {
    enum rb_cg_stop stop; /* 0 while the solve goes on */
    int64_t iteration;
    double residual;
};

/* All numbers of a solve. Where they are on the GPU, the host stays out of the loop. */
struct cg_control {
    struct cg_scalars scalars[CG_SETS];
    double tolerance, b_squared;
    int64_t check_every; /* 0 for never */
    double *history;
    struct cg_status status;
    volatile int64_t *stopped_at; /* pinned: tells the host the last iteration */
};

/* Scales the limits of (r, r), which are relative to (b, b) so far. */
HOST_DEVICE struct cg_control cg_control_for(struct cg_control control, double b_squared)
{
    control.b_squared = b_squared;
    control.scalars[0].min_rr *= b_squared;
    control.scalars[0].enough_rr *= b_squared;
    const bool is_in_range = b_squared >= DBL_MIN * 0x1p53 && b_squared <= DBL_MAX;
    if (control.check_every && !is_in_range) {
        control.status.stop = b_squared == 0 ? RB_CG_CONVERGED : RB_CG_NOT_FINITE;
        control.status.residual = b_squared == 0 ? 0 : NAN;
    }
    return control;
}

/* The host may have queued steps that the GPU did not take, so it cannot tell the set. */
HOST_DEVICE struct cg_scalars cg_last_step(const struct cg_control *control)
{
    return control->scalars[control->scalars[1].iteration > control->scalars[0].iteration];
}

HOST_DEVICE bool cg_x_is_zero(const struct cg_control *control)
{
    return control->b_squared == 0 && control->check_every;
}

HOST_DEVICE bool cg_is_checked(const struct cg_control *control, int64_t iteration)
{
    const int64_t every = control->check_every;
    return iteration > 0 && every > 0 && (every == 1 || iteration % every == 0);
}

HOST_DEVICE struct cg_status cg_check(const struct cg_control *control, int64_t iteration,
                                      double rr)
{
    struct cg_status status = {(enum rb_cg_stop)0, iteration, sqrt(rr / control->b_squared)};
    if (!(status.residual < INFINITY))
        status.stop = RB_CG_NOT_FINITE;
    else if (status.residual <= control->tolerance && control->tolerance > 0)
        status.stop = RB_CG_CONVERGED;
    return status;
}

HOST_DEVICE void cg_record(struct cg_control *control, struct cg_status status)
{
    control->status = status;
    if (control->history)
        control->history[status.iteration / control->check_every - 1] = status.residual;
    if (status.stop)
        *control->stopped_at = status.iteration;
}

/* In memory that the host and the GPU both reach. */
struct cg_report {
    struct cg_control
        control; /* at the end of a solve; all along where the scalars are on the host */
    double rr;   /* after the last iteration */
    int64_t stopped_at;
    bool has_bad_diagonal;
};

/* Of a pass, and of any kernel that calls leave_dot. They keep the memory of today's GPUs busy. */
enum { CG_MAX_BLOCKS = 576 };

typedef int64_t cg_exact_dots[CG_DOTS][RB_SUPERACCUMULATOR_WORDS];

/* On the GPU. */
struct cg_workspace {
    /* For a single rank: see control.cuh. */
    double partial_sums[CG_SETS][CG_DOTS][CG_MAX_BLOCKS];
    cg_exact_dots open_sums[CG_SETS];

    /* All zeros before a kernel, and again after it: */
    struct block_results block_results[CG_DOTS];
    cg_exact_dots superaccumulators;
    unsigned arrivals;

    struct cg_control control __attribute__((aligned(256))); /* in two cache lines */
};

/* From `first` to `last`. */
struct dot_range {
    enum cg_dot first, last;
};

/* What a small kernel reads comes first: each further line of its arguments is a cache miss. */
struct cg_task {
    enum dtype dtype;
    int set;                    /* that the last step wrote */
    int max_blocks;             /* of a kernel that leaves partial sums */
    bool keeps_x_current;       /* for the resident kernel, which may follow any iteration */
    struct cg_control *control; /* NULL with the scalars on the host */
    double (*partial_sums)[CG_DOTS][CG_MAX_BLOCKS]; /* in place of `sums` and `totals`; or NULL */
    cg_exact_dots *open_sums; /* the same for all dots or for delta; or NULL */
    struct cg_vectors vectors;
    double *sums;        /* of this rank, by enum cg_dot. A pass leaves those that it makes */
    int64_t *exact_sums; /* superaccumulators that take the place of `sums`, or NULL */

    /* With the scalars on the GPU: */
    const double *totals; /* the sums of all ranks */
    struct cg_workspace *workspace;
    bool reduces; /* the kernel that finishes the dot products turns these sums into totals */
    struct dot_range reduced;
    struct mailboxes boxes;
    bool follows_kernels; /* no transport's work stands between the kernels of a solve */

    /* For the host: */
    struct cg_scalars scalars; /* of this pass, if they are on the host */
    struct gpu *gpu;
    const void *pass_data;
};

/* Whether the kernel that uses a dot product finishes it: see control.cuh. */
HOST_DEVICE bool cg_leaves_sums_open(const struct cg_task *task)
{
    return task->partial_sums || task->open_sums;
}

/* Fused updates, whose dot products are summed in a fixed order, or exactly. */
GPU_CODE void cg_pass_fused(const struct cg_task *task, enum cg_pass pass);
GPU_CODE void cg_pass_exact(const struct cg_task *task, enum cg_pass pass);
GPU_CODE void cg_round_exact(struct gpu *gpu, int64_t *superaccumulators, int count, double *sums);

/* The least `max_blocks` that the passes allow. Fewer partial sums are quicker to add. */
GPU_CODE int cg_fewest_blocks(const struct cg_task *task, enum rb_cg_algorithm algorithm);

GPU_CODE void cg_invert_diagonal(struct gpu *gpu, const struct csr *matrix, void *inverse,
                                 bool *is_bad);

/* The first kernel after the sum of (b, b), and the last, which checks the last iteration and
 * writes the caller's x. */
GPU_CODE void cg_begin_on_gpu(const struct cg_task *task, struct cg_control control);
GPU_CODE void cg_end_on_gpu(const struct cg_task *task, struct cg_report *report, void *x,
                            const int32_t *given_rows);

enum { MAX_BAND_DIAGONALS = 63 };

struct band_diagonal {
    void *value; /* for each row */
    int offset;  /* column - row */
};

/* A symmetric matrix by its diagonals, from left to right: see band.cuh. */
struct band {
    int rows, count;
    struct band_diagonal diagonal[MAX_BAND_DIAGONALS];
};

/* It leaves `band` as it is if the matrix does not suit, or if memory is short. */
GPU_CODE void cg_store_band(struct band *band, const struct spmv *local, struct scope *scope);

/* y = A x by rb_spmv's plan, with delta = (x, y) in its epilogue. */
struct cg_product {
    bool is_fused;
    bool forms_direction; /* on the way, and multiplies that in place of x */
    const void *x;
    void *y;
    double *block_sums; /* all zeros; or NULL, where the SpMV's kernel finishes delta itself */
    int64_t blocks;

    struct boundary boundary;
};

/* Otherwise it runs the kernels of rb_spmv, in their grids. */
static inline bool cg_product_has_own_kernel(const struct cg_product *product,
                                             const struct band *band)
{
    return product->forms_direction || band->count > 0;
}

/* The number of `block_sums` that a product needs, unless delta is an open sum. */
GPU_CODE int64_t cg_product_block_sums(const struct spmv *local, const struct band *band,
                                       const struct cg_product *product, bool has_neighbours);
GPU_CODE void cg_product_run(const struct cg_task *task, struct rb_dist_spmv_plan *spmv,
                             const struct band *band, const struct cg_product *product);

/* Iterations as one kernel, which takes a struct cg_resident_run. None of them recomputes. */
struct cg_resident_run {
    struct cg_task task;
    int iterations;
};
GPU_CODE const void *cg_resident_kernel(enum dtype dtype, enum rb_cg_algorithm algorithm);
GPU_CODE struct resident_vectors cg_resident_vectors(const struct rb_cg_options *options);

END_C
