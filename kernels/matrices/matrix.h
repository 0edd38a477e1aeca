/* A matrix from a file or a generator, with its rows split among ranks. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/split.h"
#include "kernels/distributed/team.h"
#include "kernels/matrices/estimate.h"
#include "kernels/matrices/partition.h"

/* What lies before a part's first row. */
struct row_bound {
    int64_t rows, entries;
};

struct matrix {
    struct matrix_shape shape; /* of the whole */
    struct partition partition;
    struct layout rows, columns; /* of y and of x; the same in a square matrix */
    int64_t entries;             /* in its rows */
    struct span column_range;    /* holds every column of those entries */

    struct matrix_source *source;
    const struct row_bound *bounds; /* of all parts, if they are consecutive */

    bool is_negated; /* a visit gives each of the source's values times -1 */
};

/* The global index of one of this rank's rows. */
static inline int64_t matrix_row(const struct matrix *matrix, int64_t local)
{
    return layout_global(&matrix->rows, local);
}

/* Passes this rank's rows to `visit` in order, in chunks of bounded size whose columns ascend: a
 * generated matrix never lies whole on the host. Not collective. */
int matrix_visit(const struct matrix *matrix, chunk_visitor *visit, void *visitor,
                 struct error *error);

/* Collective: this rank's rows as a split matrix. */
int matrix_split(const struct matrix *matrix, struct split_matrix *split, struct scope *scope,
                 const struct team *team, const struct split_options *options);

/* Finds all that is wrong with the input. `for_solving` also asks for a square matrix with no zero
 * on its diagonal. A sound matrix that cannot be used gives ERROR_SKIPPED. Needs no MPI. */
int matrix_check(const struct matrix_spec *spec, bool for_solving, struct error *error);

/* The same, and asks for a square matrix that is symmetric but for the rounding of `dtype`. */
int matrix_check_symmetric(const struct matrix_spec *spec, enum dtype dtype, struct error *error);

/* Collective; ranks agree on a failure, which goes to the scope's error. */
int matrix_open(struct matrix *matrix, struct scope *scope, const struct team *team,
                const struct matrix_spec *spec);

/* What stands behind a `struct matrix`: rows that are stored or generated, block by block. */

enum { BLOCK_ROWS = 256 };

/* Where a block's rows go: `row_start` at its first row, the others at the chunk's first entry. */
struct block_target {
    int64_t *row_start, *column;
    double *value;
    int64_t first_entry; /* of the block, within the chunk */
};

struct matrix_source {
    const int64_t *block_start; /* this rank's entries before each block, and after the last */
    /* For some of the rank's rows. Several OpenMP threads call it at once. Does not write the end
     * of the last row. */
    void (*fill)(const struct matrix *matrix, struct span rows, struct block_target target);
    const void *state;
    int threads; /* at most */
};

static inline struct span source_block_rows(int64_t rows, int64_t block)
{
    const int64_t before = block * BLOCK_ROWS;
    return (struct span){before, min_i64(BLOCK_ROWS, rows - before)};
}

/* What differs between the two kinds of source. */
struct source_kind {
    /* Also finds the first row with a zero or no diagonal, or -1, unless that pointer is NULL. */
    int (*check)(const struct matrix_spec *spec, int64_t *zero_diagonal, struct error *error);
    /* Of a square matrix that has passed `check`. */
    int (*require_symmetric)(const struct matrix_spec *spec, enum dtype dtype, struct error *error);
    /* Collective, and ranks agree on a failure. Fills all of the matrix but `columns`, and but the
     * partition and the layout of rows that are not consecutive. */
    int (*open)(struct matrix *matrix, struct scope *scope, const struct team *team,
                const struct matrix_spec *spec);
};

extern const struct source_kind file_source, generated_source;

/* Splits rows by non-zeros: a rank's rows are those that start within its even share of entries. */

/* Of the rows that this rank has counted, those that start before this entry of the whole matrix.
 */
typedef struct row_bound rows_before_function(const void *counted, int64_t entry);

/* Collective. Every row is counted by one rank. From the matrix's shape, it fills in its `bounds`,
 * `rows` and `entries`. Ranks agree on a failure. */
int partition_rows(struct matrix *matrix, struct scope *scope, const struct team *team,
                   rows_before_function *rows_before, const void *counted);

static inline struct span partition_part(const struct matrix *matrix, int part)
{
    const struct row_bound *bound = &matrix->bounds[part];
    return (struct span){bound->rows, bound[1].rows - bound->rows};
}
