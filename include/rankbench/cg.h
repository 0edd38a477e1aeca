/* Conjugate gradients for A x = b, where A is symmetric and positive definite: plan once, then
 * solve many times. rankbench/distributed.h makes the same plan over MPI ranks. */
#ifndef RB_CG_H
#define RB_CG_H

#include <rankbench/spmv.h>

#ifdef __cplusplus
extern "C" {
#endif

enum rb_cg_algorithm {
    RB_CG_CLASSIC,          /* two allreduces an iteration */
    RB_CG_SINGLE_REDUCTION, /* one, by Chronopoulos and Gear */
    RB_CG_PIPELINED         /* one, during the SpMV, by Ghysels and Vanroose */
};

enum rb_cg_preconditioner { RB_CG_NONE, RB_CG_JACOBI, RB_CG_CUSTOM };

/* For `recompute_every` and `check_every`. */
enum { RB_CG_NEVER = -1 };

struct rb_cg_options {
    enum rb_cg_algorithm algorithm;
    enum rb_cg_preconditioner preconditioner;
    enum rb_spmv_format format; /* of the plan's copy of A; RB_SPMV_AUTO if `reproducible` */

    /* Exact dot products, and rows summed in the order of their entries. x then has the same bits
     * on every GPU and for every split of the rows, but for the sign of a zero. */
    bool reproducible;

    /* Iterations until RB_CG_PIPELINED recomputes its products, against rounding. 0 is 50. */
    int64_t recompute_every;

    /* For RB_CG_JACOBI: a factor for each row, in the matrix's type, that lasts as long as the
     * plan. With NULL, the plan inverts the diagonal of A. */
    const void *inverse_diagonal;

    /* For RB_CG_CUSTOM: queues u = M^-1 r on `stream`, for a symmetric positive definite M, and
     * returns 0. It may call rb_dist_spmv, and rb_comm_allreduce unless CG is pipelined. A solve
     * goes on calling it for the iterations that it has queued, also after it has failed. */
    int (*precondition)(void *data, const void *r, void *u, rb_stream stream);
    void *precondition_data;

    uint64_t reserved[8];
};

/* It serves one call at a time: streams that run at once need one each. */
struct rb_cg_plan;

/*
 * `options` may be NULL. The matrix's arrays must last as long as the plan, and must not change.
 * Symmetry is not checked. After a failure `*plan` is NULL.
 *
 * This call allocates, and waits for the GPU, so it cannot be captured in a graph.
 */
rb_status rb_cg_plan_create(struct rb_cg_plan **plan, const struct rb_csr *matrix,
                            const struct rb_cg_options *options, rb_stream stream);

/* Call it when the plan's work has run. NULL is allowed. */
void rb_cg_plan_destroy(struct rb_cg_plan *plan);

/* The format of A, whether solves repeat their bits, and all the memory that the plan holds. */
rb_status rb_cg_plan_info(const struct rb_cg_plan *plan, struct rb_spmv_info *info);

/* A residual is |b - A x| / |b| in the 2-norm, as the recurrence has it. */
struct rb_cg_system {
    const void *b;
    void *x;                /* the solve only writes it; it must not overlap b */
    double tolerance;       /* the residual to reach; 0 makes exactly `max_iterations` */
    int64_t max_iterations; /* at least 1 */

    /* The rest may be 0. */
    const void *start;   /* the first guess, which may be x; NULL is zeros */
    int64_t check_every; /* iterations between checks of the residual; 0 is 1. RB_CG_NEVER also
                            leaves out the tolerance */
    double *history; /* room for max_iterations / check_every residuals, which the GPU can reach */
    uint64_t reserved[4];
};

enum rb_cg_stop {
    RB_CG_CONVERGED = 1,  /* for a b of zeros: at once, with an x of zeros */
    RB_CG_MAX_ITERATIONS, /* no check reached the tolerance; x is the last iterate */
    RB_CG_NOT_FINITE,     /* a NaN or an overflow, or the norm of b is below 1e-146 */
    RB_CG_BREAKDOWN       /* A is not positive definite, or rounding allows no further step */
};

struct rb_cg_result {
    enum rb_cg_stop stop;
    int64_t iterations;
    double residual;
    uint64_t reserved[4];
};

/*
 * Solves, waits for `stream`, and fills in `result`, which is in host memory. A solve that does not
 * converge is no error: read `stop`. This call does not allocate.
 *
 * With a `result` of NULL it does not wait, and it can be captured in a graph. It then
 * queues all `max_iterations`, and those after the stop change nothing.
 *
 * Determinism: if the plan's info says so, the same bits on every run with the same data, GPU model
 * and build of the library. A plan that is not `reproducible` adds in another order under MPS, or
 * if the GPU had no room for its copies of the matrix.
 */
rb_status rb_cg_solve(struct rb_cg_plan *plan, const struct rb_cg_system *system,
                      struct rb_cg_result *result, rb_stream stream);

/* Waits for `stream`, and gives the result of the last solve. Before any, its `stop` is 0. */
rb_status rb_cg_wait(struct rb_cg_plan *plan, struct rb_cg_result *result, rb_stream stream);

#ifdef __cplusplus
}
#endif

#endif
