/*
 * Conjugate gradients over any comm, with any SpMV and any kernels for the passes over the vectors.
 *
 *   cg.c            the three algorithms
 *   dots.c          the dot products, from a rank's sums to the totals
 *   solve.c         a plan's memory, and the loop of a solve
 *   resident.cu     the three algorithms once more, for a system that fits in shared memory
 *   reorder.cu      a copy of a system on one GPU, in a better order
 *   band.cu         a storage for stencils that keeps one half of the matrix
 *   public_cuda.c   the calls of rankbench/cg.h
 */
#pragma once

#include "kernels/krylov/kernels.h"

enum dot_route {
    /* With the scalars on the host: */
    DOTS_ON_HOST,
    DOTS_FROM_BLAS, /* which sums in the dtype, and returns them to the host */
    DOTS_TO_HOST,   /* from the GPU */
    /* With the scalars on the GPU: */
    DOTS_ON_GPU,
    DOTS_EXACT, /* as superaccumulators */
};

struct cg_dots {
    enum dot_route route;
    struct rb_comm *comm;
    /* These receive in two sets, and each new residual takes the other. A one-sided transport may
     * deliver it to a rank that still reads the one before. */
    struct reduction rounded, exact;
    int set;
    double on_host[CG_DOTS];
    double *sums, *totals; /* where a pass leaves its sums, and where their totals are now */
    void *arriving;        /* between the begin and the end of an allreduce */
};

/* All are collective. The last two sum during the work queued between them. */
int dots_init(struct cg_dots *dots, struct rb_comm *comm, struct scope *scope,
              enum dot_route route);
void dots_reduce(struct cg_dots *dots, struct dot_range range);
void dots_reduce_begin(struct cg_dots *dots, struct dot_range range);
void dots_reduce_end(struct cg_dots *dots, struct dot_range range);

/* Stands for dots_reduce, where a task's last kernel can do that itself. Call it before the kernel
 * is queued. False if it cannot. */
bool dots_reduce_in_kernel(struct cg_dots *dots, struct dot_range range, struct cg_task *task);

/* How the passes are run. */
struct cg_kernels {
    void (*pass)(const struct cg_task *task, enum cg_pass pass);
    enum dot_route route;
    bool fuses_product; /* for an SpMV by rb_spmv's plan */
    bool may_stay_resident;
    const void *pass_data;
};

/* Iterations that the host queues at once. */
struct cg_batch {
    int64_t length;
    void *graph; /* or NULL */
};

struct rb_cg_plan {
    struct rb_comm *comm;
    struct rb_dist_spmv_plan spmv;
    /* If that SpMV has reordered the rows and columns: the caller's row at each place, on the GPU.
     * The plan's vectors are then in that order, so it cannot take a caller's M. Otherwise NULL. */
    const int32_t *given_rows;
    struct cg_kernels kernels;
    struct rb_cg_options options; /* with a `recompute_every` of 0 for never */
    double min_residual;          /* at which the steps halt, before r can underflow */

    struct cg_task task; /* without what changes from pass to pass */
    size_t vector_bytes;
    struct cg_dots dots;
    struct cg_product product;
    struct band band; /* which the product takes in place of the plan, if it has diagonals */
    struct cg_batch batches[2]; /* of a solve that makes all its iterations, and of any other */
    struct scope graphs;
    const struct allreduce_method *captured_with; /* a wrapper needs other graphs */
    struct resident_matrix resident;
    bool has_solved, preconditioner_has_failed; /* the second in the last solve */
    struct cg_report *report;
};

/* Collective. Makes the rest of a plan that has its SpMV and its `given_rows`. */
int cg_init(struct rb_cg_plan *cg, struct scope *scope, struct cg_kernels kernels,
            const struct rb_cg_options *options);

/* Collective. Queues a solve. If it may wait, it queues little beyond the iteration that stops. */
void cg_solve(struct rb_cg_plan *cg, const struct rb_cg_system *system, bool may_wait);

/* Of the last solve on this rank, once its work has run. */
struct rb_cg_result cg_result(const struct rb_cg_plan *cg);
struct cg_scalars cg_last_scalars(const struct rb_cg_plan *cg);

/* The steps of cg_solve. The first leaves (b, b) as the total of DOT_DELTA. */
void cg_measure_b(struct rb_cg_plan *cg);
void cg_start(struct rb_cg_plan *cg);
void cg_iterate(struct rb_cg_plan *cg, bool recomputes);

static inline struct cg_task cg_task_of(const struct rb_cg_plan *cg)
{
    struct cg_task task = cg->task;
    task.totals = cg->dots.totals;
    task.follows_kernels =
        cg_leaves_sums_open(&task) || (cg->comm->direct.has_halos && cg->comm->direct.has_sums);
    return task;
}
