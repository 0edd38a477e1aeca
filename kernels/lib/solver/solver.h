/* What the iterative solvers share: one loop, one stopping rule, one way to check and report. */
#pragma once

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/solver/block_norms.h"
#include "kernels/lib/solver/pass.h"
#include "kernels/lib/trial.h"

/* clang-format off */
#define SOLVER_PARAMS(default_tolerance, default_max_iters)                                        \
    {"tolerance", "the residual to reach; 0 runs exactly max_iters sweeps", PARAM_REAL,            \
     ROLE_PROBLEM, default_tolerance, .min = 0, .max = 1e300},                                     \
    {"max_iters", "the most sweeps", PARAM_COUNT, ROLE_PROBLEM, default_max_iters, .min = 1,       \
     .max = 1e12},                                                                                 \
    {"check_every", "sweeps between residuals; 0 is never", PARAM_COUNT, ROLE_PROBLEM, "1",        \
     .min = 0, .max = 1e12},                                                                       \
    {"history", "print and save the residual every so many sweeps, untimed; 0 is never",           \
     PARAM_COUNT, ROLE_SAMPLING, "0", .min = 0, .max = 1e12},                                      \
    STRATEGY_PARAMS("f64")
/* clang-format on */

#define SOLVER_TRAITS (TRAIT_COMMUNICATES | TRAIT_WAITS_FOR_HOST)

/* What one solve is to do. Checking runs the same code on other goals. */
struct goal {
    struct rule rule;
    int64_t max_sweeps, check_every;
    bool random_start;
};

struct expected_residual {
    double value, bound;
};

struct solver_ops {
    void (*restart)(struct trial *trial); /* writes the goal's start to iterate 0 */
    void (*poison)(struct trial *trial);

    /* Collective. Holds the iterate against the reference, and returns what its residual must be.
     */
    struct expected_residual (*check)(struct trial *trial, struct outcome *outcome);
    /* Collective. Fills in the value, size and rates of the iterate, before `check`. */
    void (*report)(struct trial *trial, struct outcome *outcome);
    /* Optional and collective. Hands the user an iterate that has passed `check`. */
    void (*save)(struct trial *trial);
    int probe_sweeps; /* that the check from a random start takes */
    bool can_diverge; /* otherwise a result that is not finite is wrong */
};

/* Where a variant leaves the norms of a pass. */
enum norm_place {
    NORM_IN_SPACE,  /* one, of norm_type */
    NORM_ON_HOST,   /* one double */
    NORM_IN_LEDGER, /* added into doubles on the GPU, which also judges them */
};

/* The first member of a solver's state. */
struct solver {
    const struct solver_ops *ops;
    struct goal goal;

    /* Set by the variant: */
    void (*sweep)(struct trial *trial, const struct pass *pass);
    int depth;
    enum norm_place norm_place;
    enum dtype norm_type;
    struct strategy strategy;
    struct block_norms block_norms;

    /* Of the last solve: */
    int64_t iterations;
    struct verdict verdict;
    int current; /* the iterate that holds the result */

    struct ledger *ledger;
    double *totals; /* the ledger's norms over all ranks */
    int64_t *stopped_at;
    struct residual_point *history; /* while it is being recorded */
    int64_t history_count;
};

/* A workload's `resolve`. */
int solver_resolve(struct settings *settings, struct error *error);

/* `rule` comes without its tolerance. */
int solver_setup(struct trial *trial, const struct solver_ops *ops, struct rule rule);

/* For a variant's `prepare`. The second takes the variant's `method` as the strategy. */
void solver_use(struct trial *trial, void (*sweep)(struct trial *, const struct pass *),
                enum norm_place place);
int solver_use_strategy(struct trial *trial, void (*sweep)(struct trial *, const struct pass *),
                        int64_t points);

/* Every variant's `run`, and every workload's `verify`. */
void solver_run(struct trial *trial);
int solver_verify(struct trial *trial, struct outcome *outcome);

/* For `check`: solves again, to one sweep before the end, and sees that the rule was not met there
 * by more than `slack`. */
int solver_rewind(struct trial *trial, struct outcome *outcome, double slack);
