/* What the solver's sweeps and its verification share. */
#pragma once

#include "kernels/lib/case_matrix.h"
#include "kernels/lib/solver/linear_system.h"
#include "kernels/lib/solver/solver.h"
#include "kernels/workloads/jor/kernels.h"

struct jor_problem {
    struct linear_system system;
    double first_change; /* NaN until it is known */
};

struct jor_state {
    struct solver solver;
    struct case_spmv spmv;
    struct jor_task task; /* without its x and next */
    struct jor_boundary boundary;

    void *x[2], *start;
    void *reduced_b; /* b less the remote sums, for the variants that do not overlap */
};

/* All below are collective. */

/* Skips the case if the split system does not fit the dtype. */
int jor_require_system_range(struct trial *trial);

/* The largest absolute change of the first sweep, or what rounding can change if that is more. */
double jor_first_change(struct trial *trial);

struct expected_residual jor_verify(struct trial *trial, struct outcome *outcome);
void jor_report(struct trial *trial, struct outcome *outcome);
void jor_diagnose(struct trial *trial, struct outcome *outcome);
double *jor_fetch_solution(struct trial *trial, struct scope *scope);
