/* What the iterative solvers share: one loop, one stop criterion, one way to verify and report. */
#pragma once

#include "kernels/distributed/resident.h"
#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/solver/temporal_block.h"
#include "kernels/lib/trial.h"

/* clang-format off */
#define CONVERGENCE_PARAMS(steps, default_tolerance, default_max_iters)                            \
    {"tolerance", "the residual to reach; 0 runs exactly max_iters " steps, PARAM_REAL,            \
     ROLE_PROBLEM, default_tolerance, .min = 0, .max = 1e300},                                     \
    {"max_iters", "the most " steps, PARAM_COUNT, ROLE_PROBLEM, default_max_iters, .min = 1,       \
     .max = 1e12},                                                                                 \
    {"check_every", steps " between residuals; 0 is never", PARAM_COUNT, ROLE_PROBLEM, "1",        \
     .min = 0, .max = 1e12},                                                                       \
    {"history", "print and save the residual every so many " steps ", untimed; 0 is never",        \
     PARAM_COUNT, ROLE_SAMPLING, "0", .min = 0, .max = 1e12}
#define SOLVER_PARAMS(default_tolerance, default_max_iters)                                        \
    CONVERGENCE_PARAMS("sweeps", default_tolerance, default_max_iters), STRATEGY_PARAMS("f64")
/* clang-format on */

#define SOLVER_TRAITS (TRAIT_COMMUNICATES | TRAIT_WAITS_FOR_HOST)

/* What one solve is to do. Verification runs the same code with other options. */
struct solve_options {
    struct stop_criterion criterion;
    int64_t max_sweeps, check_every;
    bool random_start;
};

struct expected_residual {
    double value, bound;
    bool has_diverged; /* the last sweep overflowed, or its change passed the criterion's limit */
};

struct solver_ops {
    void (*restart)(struct trial *trial); /* writes the initial guess to iterate 0 */
    void (*poison)(struct trial *trial);

    /* Collective. Compares the iterate with the reference; returns what its residual must be. */
    struct expected_residual (*verify)(struct trial *trial, struct outcome *outcome);
    /* Collective. Fills in the value, size and rates of the iterate, before `verify`. */
    void (*report)(struct trial *trial, struct outcome *outcome);
    /* Optional and collective, for an iterate that has passed `verify` and has not diverged. Judges
     * whether it is a solution. */
    void (*diagnose)(struct trial *trial, struct outcome *outcome);
    /* Collective, for a workload with a `solution` file. Gives the iterate as the user is to see
     * it.
     */
    double *(*fetch_solution)(struct trial *trial, struct scope *scope);
    int probe_sweeps; /* of the verification from a random start */
    bool can_diverge; /* so solves that check only some sweeps are repeated with all */
};

/* Where a variant leaves the norms of a temporal block. */
enum norm_place {
    NORM_IN_SPACE,           /* one, of norm_type */
    NORM_ON_HOST,            /* one double */
    NORM_IN_RESIDUAL_BUFFER, /* added into doubles on the GPU, which also checks them */
};

struct residual_buffer {
    double norms[RESIDUAL_SLOTS][MAX_DEPTH];
    struct solve_progress progress[RESIDUAL_SLOTS];
};
enum { GLOBAL_NORM_PLACES = RESIDUAL_SLOTS + 2 };

/* Temporal blocks as a CUDA graph. A wrapper of the comm needs another, and so do other options. */
struct sweep_graph {
    void *graph;
    const struct allreduce_method *captured_with;
    struct solve_options options;
};

/* The first member of a solver's state. */
struct solver {
    const struct solver_ops *ops;
    struct solve_options options;

    /* Set by the variant. It has either a whole solve of its own, which sets `iterations`,
     * `convergence` and any `history`; or sweeps. */
    void (*solve)(struct trial *trial, const struct solve_options *options);
    void (*sweep)(struct trial *trial, const struct temporal_block *temporal_block);
    bool sweep_reduces; /* its norms over the ranks, where kernels can do that */
    /* Optional, for a depth of 1. It stands for `sweep`, unless a history is being recorded. */
    struct resident_matrix resident;
    void (*run_resident)(struct trial *trial, const struct sweep_loop *loop);
    int depth; /* sweeps in a temporal block */
    enum norm_place norm_place;
    enum dtype norm_type;
    struct strategy strategy;
    struct block_norms block_norms;

    /* Of the last solve: */
    int64_t iterations;
    struct convergence_status convergence;
    int current; /* the iterate that holds the result */

    /* What solver_verify found fit for the `solution` file, also if the sweeps ran out; or NULL. */
    const double *solution;

    struct residual_buffer *residuals;
    double *global_norms; /* the residual buffer's norms over all ranks */
    int64_t solves;       /* that have summed any */
    struct sweep_graph graph;
    int64_t *stopped_at;
    struct residual_point *history; /* while it is being recorded */
    int64_t history_count;
};

/* The residual at which a system counts as solved. Without a tolerance, half of the digits are
 * enough: past them, rounding can halt a solve. */
static inline double solver_goal(const struct trial *trial)
{
    const double tolerance = ((const struct solver *)trial->state)->options.criterion.tolerance;
    return tolerance > 0 ? tolerance : sqrt(dtype_roundoff(trial->dtype));
}

/* A workload's `resolve`. */
int solver_resolve(struct settings *settings, struct error *error);

/* `criterion` comes without its tolerance. */
int solver_setup(struct trial *trial, const struct solver_ops *ops,
                 struct stop_criterion criterion);

/* For a variant's `prepare`. The second takes the variant's `method` as the strategy. */
void solver_use(struct trial *trial, void (*sweep)(struct trial *, const struct temporal_block *),
                enum norm_place place);
int solver_use_strategy(struct trial *trial,
                        void (*sweep)(struct trial *, const struct temporal_block *),
                        int64_t points);

/* Every variant's `run`, and every workload's `judge` and `verify`. */
void solver_run(struct trial *trial);
void solver_judge(struct trial *trial, struct outcome *outcome);
int solver_verify(struct trial *trial, struct outcome *outcome);

/* The parts of solver_run. */
struct iteration_range solver_range_after(const struct solve_options *options, int64_t done,
                                          int depth);
void solver_check_on_host(struct solver *solver, const struct solve_options *options,
                          struct iteration_range range, const void *norms);
void solver_iterate_on_gpu(struct trial *trial, const struct solve_options *options);
void solver_iterate_resident(struct trial *trial, const struct solve_options *options);

/* For solver_ops.verify: solves again, to one sweep before the end, and sees that the criterion was
 * not met there by more than `slack`. */
int solver_rewind(struct trial *trial, struct outcome *outcome, double slack);
