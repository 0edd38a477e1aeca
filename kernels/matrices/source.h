/* What stands behind a `struct matrix`: rows that are stored or generated, block by block. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/team.h"
#include "kernels/matrices/matrix.h"
#include "kernels/matrices/spec.h"

struct matrix;

enum { BLOCK_ROWS = 256 };

/* Where a block's rows go: `row_start` at its first row, the others at the chunk's first entry. */
struct block_target {
    int64_t *row_start, *column;
    double *value;
    int64_t first_entry; /* of the block, within the chunk */
};

struct matrix_source {
    const int64_t *block_start; /* this rank's entries before each block, and after the last */
    /* Called by several OpenMP threads at once. Does not write the end of the last row. */
    void (*fill)(const struct matrix *matrix, struct span rows, struct block_target target);
    const void *state;
    int threads; /* at most */
};

static inline struct span source_block_rows(struct span rows, int64_t block)
{
    const int64_t before = block * BLOCK_ROWS;
    return (struct span){rows.first + before, min_i64(BLOCK_ROWS, rows.count - before)};
}

/* What differs between the two kinds of source. */
struct source_kind {
    /* Also finds the first row with a zero or no diagonal, or -1, unless that pointer is NULL. */
    int (*check)(const struct matrix_spec *spec, int64_t *zero_diagonal, struct error *error);
    /* Of a square matrix that has passed `check`. */
    int (*require_symmetric)(const struct matrix_spec *spec, enum dtype dtype, struct error *error);
    struct matrix_shape (*estimate)(const struct matrix_spec *spec);
    /* Collective, and ranks agree on a failure. Fills all of the matrix but `columns`. */
    int (*open)(struct matrix *matrix, struct scope *scope, const struct team *team,
                const struct matrix_spec *spec);
};

extern const struct source_kind file_source, generated_source;

/* Splits rows by non-zeros: a rank's rows are those that start within its even share of entries. */

/* Of the rows that this rank has counted, those that start before this entry of the whole matrix.
 */
typedef struct row_bound rows_before_function(const void *counted, int64_t entry);

/* Collective. Every row is counted by one rank. From the matrix's shape, it fills in its part,
 * rows and entries, and `bounds`, which it keeps: one for each part, and one for the end. */
void partition_rows(struct matrix *matrix, struct row_bound *bounds, const struct team *team,
                    rows_before_function *rows_before, const void *counted);

static inline struct span partition_part(const struct matrix *matrix, int part)
{
    const struct row_bound *bound = &matrix->bounds[part];
    return (struct span){bound->rows, bound[1].rows - bound->rows};
}
