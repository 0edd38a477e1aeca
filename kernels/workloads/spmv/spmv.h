/* What the workload's set-up and its checks share. */
#pragma once

#include "kernels/lib/case_matrix.h"
#include "kernels/lib/checks.h"

/* The repeats take turns with the vectors x of the two probes before them. */
enum { SPMV_VECTORS = PROBE_REPEATS };

struct expected_row {
    double value, bound;
};

struct spmv_problem {
    struct case_matrix input;
    struct expected_row *expected[SPMV_VECTORS]; /* for each of this rank's rows */
    int64_t overflow_row, underflow_row;         /* the first of each, or INT64_MAX */
    uint64_t fingerprints[2];                    /* of the matrix in each space, as it was made */
};

struct spmv_state {
    struct case_spmv spmv;
    struct rb_dist_spmv_plan *tuned;
    void *x, *y;
    enum probe vector; /* that x holds */
};

extern const struct probes spmv_probes;

int spmv_make_problem(struct trial *trial);
void spmv_judge(struct trial *trial, struct outcome *outcome);

/* Every variant's `run`. */
void spmv_run_case(struct trial *trial);
