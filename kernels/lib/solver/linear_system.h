/* A x = b as its solvers see it: the parameters, and the vectors in and out. */
#pragma once

#include "kernels/lib/case_matrix.h"

/* clang-format off */
#define INITIAL_PARAM                                                                              \
    {"initial", "a Matrix Market vector to start from", PARAM_SOURCE, ROLE_PROBLEM, "none",        \
     WORDS("none")}
#define SOLUTION_PARAM                                                                             \
    {"solution", "a file to save x in, as Matrix Market", PARAM_TARGET, ROLE_SAMPLING, "none",     \
     WORDS("none")}
/* clang-format on */

/* The first member of a problem. Vectors of doubles are this rank's part, on the host. */
struct linear_system {
    struct case_matrix input;
    double *b, *start; /* already rounded to the dtype */
    double *given_b;   /* not rounded; the same vector as `b` where that changes nothing */
};

static inline const struct matrix *system_matrix(const struct trial *trial)
{
    return &((const struct linear_system *)trial->problem)->input.matrix;
}

static inline size_t system_vector_bytes(const struct trial *trial)
{
    return (size_t)system_matrix(trial)->rows.count * dtype_size(trial->dtype);
}

/* A workload's `resolve`. */
int system_resolve(struct settings *settings, struct error *error);

/* For a workload's `check`, after that of the matrix: the files of `rhs`, `initial` and
 * `partition`. */
int system_check_vectors(const struct settings *settings, struct error *error);

/* A vector in the variant's space, with these values if they are given. */
void *system_place(struct trial *trial, const double *values);

/* Overwrites such a vector with these values times `sign`. */
void system_write(struct trial *trial, void *vector, const double *values, double sign);

/* All below are collective. */

/*
 * Reads b and the start from their files, or else fills them with these values. Skips the case if
 * an element overflows the dtype or if all of a vector underflow, or if any of b does where
 * `each_of_b_matters`.
 */
int system_read_vectors(struct trial *trial, double default_b, double default_start,
                        bool each_of_b_matters);

/* This rank's part of a vector file. */
int system_read_file(struct trial *trial, const char *path, double *vector, struct error *error);

/* This rank's part of a vector in the variant's space. NULL on every rank after an error. */
double *system_fetch(struct trial *trial, const void *vector, struct scope *scope);

/* The largest magnitude of an element, or NaN. */
double system_largest(const struct trial *trial, const double *vector);

double system_sum(const struct trial *trial, const double *vector);

/* The 2-norm, with each element times its weight unless `weights` is NULL. */
double system_norm(const struct trial *trial, const double *vector, const double *weights);

/* Of A and b as the user gave them: the same for any ranks, dtype and workload. */
uint64_t system_checksum(struct trial *trial);

/* Gives the solution as the user is to see it, or NULL after an error. */
typedef double *(*solution_fetcher)(struct trial *trial, struct scope *scope);

/* Fills in the sum of the solution, and what case_spmv_describe does. */
void system_report(struct trial *trial, struct outcome *outcome, const struct case_spmv *spmv,
                   solution_fetcher fetch);

/* Products with a system's matrix on the host, in doubles, and the true residual. Collective. */

struct host_product {
    double *value;     /* A v */
    double *magnitude; /* |A| |v| */
};

/* With the matrix rounded to `dtype`. In f64 it is the one that the user gave. */
int system_multiply_as(struct trial *trial, enum dtype dtype, const double *v,
                       struct host_product product);

/* With the matrix as the variants hold it. */
static inline int system_multiply(struct trial *trial, const double *v, struct host_product product)
{
    return system_multiply_as(trial, trial->dtype, v, product);
}

/* This rank's rows in the variant's space, with global columns. The rows are renumbered so that
 * each rank's are consecutive, and this rank's start at `first_row`. Skips a system past 32 bits.
 */
int system_export_rows(struct trial *trial, struct rb_csr *rows, int32_t *first_row);

/* A weighted residual this many times the plain one shows that large rows hide the others. */
enum { HIDDEN_ROWS_RATIO = 100 };

/* Of the system that the user gave, before its rounding to the dtype. Norms are 2-norms. */
struct true_residual {
    double *r;      /* b - A x */
    double *weight; /* of a row: 1 over the sum of its entries' magnitudes, or 0 for no entries */
    double size;    /* the norm of r */
    double norm;    /* the same, relative to b */
    /* The same with every row times its weight, so that large rows cannot hide the others. */
    double weighted_norm;
    double weighted_size;  /* the norm of r times the weights, which is on the scale of x */
    bool rows_sum_to_zero; /* all of them, so A times a constant vector is zero */
};

/* Its vectors belong to `scope`. */
int system_true_residual(struct trial *trial, const double *x, struct scope *scope,
                         struct true_residual *residual);

/* The residual over that of the start, or over that of x = 0 if that is larger. */
double system_residual_growth(struct trial *trial, const struct true_residual *residual);

/* The file that `solution` names. */

/* Collective, after solver_verify. If the case has such a file, saves the solver's `solution` in
 * it, or else tells the user that it does not. */
int solution_file_save(struct trial *trial, struct outcome *outcome);
