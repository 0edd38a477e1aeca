/* A workload's matrix, and the part of its product that depends on other ranks. */
#pragma once

#include "kernels/lib/sparse/indexed.h"
#include "kernels/lib/sparse/product/product.h"
#include "kernels/lib/sparse/split.h"
#include "kernels/lib/trial.h"

/* clang-format off */
#define MATRIX_PARAMS(default_size)                                                                \
    {"matrix", "a generator, or a Matrix Market file", PARAM_SOURCE, ROLE_PROBLEM, "laplace2d",    \
     GENERATOR_WORDS},                                                                             \
    SIZE_PARAM(default_size, "rows of a generated matrix, rounded to its grid"),                   \
    DTYPE_PARAM("f32", "f64"),                                                                     \
    {"matrix_values", "a generator's own values, or random ones", PARAM_WORD, ROLE_PROBLEM,        \
     "native", WORDS("native", "random")},                                                         \
    {"storage", "how `tuned` stores the matrix", PARAM_WORD, ROLE_METHOD, "auto", STORAGE_WORDS,   \
     .needs = TRAIT_TUNED}
/* clang-format on */

/* A workload's `resolve`: a file has its own size and values. */
int operand_resolve(struct settings *settings, struct error *error);
struct matrix_spec operand_spec(const struct settings *settings);

/* For the matrix and `vectors` vectors, of which `host_vectors` more serve the check. */
struct footprint operand_footprint(const struct settings *settings, int vectors, int host_vectors);

/* Part of a problem. The matrix is split for a space when the first variant there needs it. */
struct operand {
    struct matrix matrix;
    struct split_matrix splits[2];
    bool is_split[2];
};

/* Part of a case's state. */
struct sparse_state {
    const struct split_matrix *split;
    enum space space;
    struct product local, remote;
    struct exchange *exchange;
    void *packed, *ghosts;
    void *remote_sums; /* for each boundary row */
};

int operand_open(struct operand *operand, struct trial *trial);

/* Fills in the size of the matrix and the chosen storage. */
void operand_describe(const struct operand *operand, const struct sparse_state *state,
                      struct outcome *outcome);

int sparse_setup(struct sparse_state *state, struct operand *operand, struct trial *trial,
                 bool diagonal_apart);

/* Prepares both products by the method in `local`. x and y stand for later vectors. */
int sparse_prepare(struct sparse_state *state, struct trial *trial, struct product local,
                   const void *x, void *y);

/* Work queued between the two overlaps the exchange. After the end, `remote_sums` are there. */
void sparse_begin_remote(const struct sparse_state *state, const void *x);
void sparse_end_remote(const struct sparse_state *state);

/* On the boundary rows: target = source + remote_sums, or minus. */
void sparse_apply_remote(const struct sparse_state *state, enum indexed_move move,
                         const void *source, void *target);

void sparse_poison(const struct sparse_state *state);
