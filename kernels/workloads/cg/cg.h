/* What the variants of cg and its verification have in common. */
#pragma once

#include "kernels/krylov/cg.h"
#include "kernels/lib/solver/linear_system.h"
#include "kernels/lib/solver/solver.h"

/* A residual this many times the goal has missed it. */
enum { TOLERANCE_MARGIN = 10 };

/* An iterate of the host's solve from the random start. */
struct host_iterate {
    double *x;
    double error_bound;  /* of an element of C^-1 x */
    double error_growth; /* what the iterations up to here can multiply a rounding error by */
};

/* The system as one preconditioner makes it: C A C, where C is D^-1/2 or the identity. */
struct cg_reference {
    double *inverse_diagonal; /* NULL without a preconditioner */
    double matrix_norm;       /* of C A C: its largest row sum of magnitudes */
    int64_t longest_row;
    double *random_start;
    int probe_iterations; /* 0 until all of this is known */
    struct host_iterate first, last;
};

struct cg_problem {
    struct linear_system system;
    double b_squared;
    struct cg_reference references[2]; /* without and with the preconditioner */
};

struct cg_state {
    struct solver solver;
    struct solver_ops ops;
    enum rb_cg_algorithm algorithm;
    const struct cg_reference *reference;
    struct case_spmv spmv;
    void *b, *x, *start, *random_start, *inverse_diagonal;
    struct rb_cg_plan *plan;
    bool is_public;               /* a public call has made the plan */
    struct plugin_solver *plugin; /* in place of the plan */

    /* Of the solve that was verified last: */
    double claimed;     /* the norm of r, relative to b */
    bool has_drifted;   /* r is far from b - A x */
    bool halts_at_goal; /* see `verify_solve` in cg.c */
};

extern const struct variant cg_variants[];

/* The type in which the variant sums its dot products. */
enum dtype cg_dot_dtype(const struct trial *trial);

/* The passes of the variants that the public calls do not have. */
void cg_pass_cpu(const struct cg_task *task, enum cg_pass pass);
GPU_CODE void cg_pass_strategy(const struct cg_task *task,
                               enum cg_pass pass); /* its `pass_data` is a strategy */
GPU_CODE void cg_pass_textbook(const struct cg_task *task, enum cg_pass pass);

/* Before cg_pass_textbook. Skips the case if cuBLAS does not load. */
GPU_CODE int blas_open(struct error *error);

/* Marks the keys of our own solvers as unused. */
void cg_plugin_resolve(struct settings *settings);

/* Element i of C. */
static inline double cg_scale(const struct cg_reference *reference, int64_t i)
{
    return reference->inverse_diagonal ? sqrt(reference->inverse_diagonal[i]) : 1;
}

/* The way in which the user's matrix should be definite. */
static inline const char *cg_sign_word(const struct trial *trial)
{
    return system_matrix(trial)->is_negated ? "negative" : "positive";
}

/* All below are collective. */

double cg_host_dot(const struct trial *trial, const double *a, const double *b);

/* Turns A x = b into -A x = -b, if the diagonal shows that A can only be negative definite. */
int cg_choose_sign(struct trial *trial);

/* Skips the case if the preconditioner does not exist, or the data does not fit the dtype. */
int cg_scale_system(struct trial *trial, struct cg_reference *reference, bool is_preconditioned);
int cg_require_range(struct trial *trial);

/* Fills in the rest of the reference. */
int cg_solve_on_host(struct trial *trial, struct cg_reference *reference);

/* The norm of what further steps on the host add to x, over that of x. They use up its residual. */
double cg_correction_size(struct trial *trial, const double *x,
                          const struct true_residual *residual);

/* system_fetch for a vector of the plan, which may have reordered the rows. */
double *cg_fetch_from_plan(struct trial *trial, const void *vector, struct scope *scope);

struct expected_residual cg_verify(struct trial *trial, struct outcome *outcome);

/* The workload's `judge` and `verify`, for a plug-in's solver. */
void cg_plugin_judge(struct trial *trial, struct outcome *outcome);
int cg_plugin_verify(struct trial *trial, struct outcome *outcome);

/* What a solve has left, on the host. */
struct solve_end {
    const double *x, *r;
    struct host_product product; /* with x */
};

/* For the case's own solve. Sets the outcome's error, and makes it `unconverged` if need be. */
void cg_diagnose(struct trial *trial, struct outcome *outcome, const struct solve_end *end);
