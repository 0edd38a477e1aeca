/*
 * Generated matrices: any row on its own, as a function of the seed and the row's global index.
 *
 *   the Laplacians   -1 for each neighbour, and 4, 6 or 26 on the diagonal
 *   random           16 uniform columns in a row
 *   powerlaw         floor(min(3 u^(-1/1.2), 200000, size)) uniform columns, for a uniform u
 *   ragged           3 fewer than that, within 4096 columns of the diagonal, and one row in 4096 is
 *                    very long. The matrix has 5 more columns than rows
 *
 * A column that is drawn twice becomes one entry, with the sum of the values.
 */
#pragma once

#include "kernels/matrices/spec.h"

struct stencil_point {
    int x, y, z;
    int64_t offset; /* from the row to the column */
};

struct generator_plan {
    struct matrix_spec spec;
    int64_t rows, columns, max_row_length;
    int64_t bandwidth; /* no column lies further from its row */
    /* Of a Laplacian: */
    int64_t side, layers;
    int point_count;
    struct stencil_point points[27];
};

struct generator_plan generator_make_plan(const struct matrix_spec *spec);

static inline bool generator_is_laplacian(enum generator generator)
{
    return generator <= GENERATOR_LAPLACE3D27;
}

/* The length of a row of a large `powerlaw` matrix, from random bits. */
int64_t generator_powerlaw_length(uint64_t bits);

/* About as many entries as the matrix has. */
int64_t generator_estimate(const struct generator_plan *plan);

/* The words of scratch memory that generator_row needs. */
static inline int64_t generator_scratch_words(const struct generator_plan *plan)
{
    return 2 * plan->max_row_length;
}

/* Returns the row's length. With `column` and `value` NULL it only counts. */
int64_t generator_row(const struct generator_plan *plan, int64_t row, uint64_t *scratch,
                      int64_t *column, double *value);
