/* What the variants of cg run a pass or an SpMV with. */
#pragma once

#include <rankbench/reduce.h>

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/solver/temporal_block.h"
#include "kernels/lib/spmv/spmv.h"
#include "kernels/primitives/reduce/single_pass.h"
#include "kernels/workloads/cg/recurrences.h"

BEGIN_C

/* A step writes the scalars and sums of the next while other blocks still read its own, so the
 * steps take two sets in turn. */
enum { CG_SETS = 2 };

HOST_DEVICE int cg_set_after(unsigned updates, int set)
{
    return updates & CG_STEP ? (set + 1) % CG_SETS : set;
}

/* On the GPU, for the variants that keep the host out of the loop: see control.cuh. */
struct cg_control {
    struct cg_scalars scalars[CG_SETS];
    struct stop_criterion criterion;
    int64_t check_every;
    struct convergence_status status;
    volatile int64_t *stopped_at; /* pinned: tells the host the last iteration */
};

/* Of a pass, and of any kernel that calls leave_dot. They keep the memory of today's GPUs busy. */
enum { CG_MAX_BLOCKS = 576 };

/* For a single rank: see partial_sums.cuh. */
struct cg_partial_sums {
    double of_block[CG_SETS][CG_DOTS][CG_MAX_BLOCKS];
};

/* On the GPU. All zeros before a kernel, and again after it. */
struct cg_workspace {
    struct block_results block_results[CG_DOTS];
    int64_t superaccumulators[CG_DOTS][RB_SUPERACCUMULATOR_WORDS];
    unsigned arrivals;
};

/* What a small kernel reads comes first: each further line of its arguments is a cache miss. */
struct cg_task {
    enum dtype dtype;
    int set;                              /* that the last step wrote */
    struct cg_control *control;           /* NULL with the scalars on the host */
    struct cg_partial_sums *partial_sums; /* take the place of `sums` and `totals`; or NULL */
    struct cg_vectors vectors;
    double *sums;        /* of this rank, by enum cg_dot. A pass leaves those that it makes */
    int64_t *exact_sums; /* superaccumulators that take the place of `sums`, or NULL */

    /* With the scalars on the GPU: */
    const double *totals; /* the sums of all ranks */
    struct cg_workspace *workspace;

    /* With the scalars on the host: */
    struct cg_scalars scalars; /* of this pass */
    const struct strategy *strategy;
};

void cg_pass_cpu(const struct cg_task *task, enum cg_pass pass);
void cg_pass_textbook(const struct cg_task *task, enum cg_pass pass);
GPU_CODE void cg_pass_strategy(const struct cg_task *task, enum cg_pass pass);
GPU_CODE void cg_pass_fused(const struct cg_task *task, enum cg_pass pass);
GPU_CODE void cg_pass_reproducible(const struct cg_task *task, enum cg_pass pass);

/* Puts (r, r) from the partial sums into `sums`. */
GPU_CODE void cg_add_partial_sums(const struct cg_task *task);
GPU_CODE void cg_round_exact(int64_t *superaccumulators, int count, double *sums);

/* A solve begins with these scalars, and with no convergence check. */
GPU_CODE void cg_control_reset(struct cg_control *control, struct cg_scalars scalars);
GPU_CODE void cg_control_begin_loop(struct cg_control *control, const struct sweep_loop *loop,
                                    int64_t *stopped_at);
/* Checks the last iteration, and hands the status to the solver. */
GPU_CODE void cg_control_end_loop(const struct cg_task *task, const struct sweep_loop *loop);

/* tuned: y = A x, and delta = (x, y). */
struct cg_product {
    const struct spmv *local;
    bool forms_direction; /* on the way, and multiplies that in place of x */
    const void *x;
    void *y;
    double *block_sums; /* all zeros; or NULL, where the SpMV's kernel finishes delta itself */
    int64_t blocks;

    /* The rows that need other ranks: */
    const int32_t *boundary_rows;
    const void *remote_sums;
    int64_t boundary_count;
};

/* The number of `block_sums` that a product needs. */
GPU_CODE int64_t cg_tuned_block_sums(const struct cg_product *product);
GPU_CODE void cg_tuned_pack_direction(const struct cg_task *task, const int32_t *rows,
                                      int64_t count, void *packed);
GPU_CODE void cg_tuned_local(const struct cg_task *task, const struct cg_product *product);
GPU_CODE void cg_tuned_finish(const struct cg_task *task, const struct cg_product *product);

END_C
