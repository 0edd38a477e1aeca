/* A matrix from a file or a generator, with its rows split among ranks by their entries. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/split.h"
#include "kernels/distributed/team.h"
#include "kernels/matrices/spec.h"

/* What lies before a part's first row. */
struct row_bound {
    int64_t rows, entries;
};

struct matrix {
    struct matrix_shape shape; /* of the whole */
    struct span rows;          /* this rank's rows, and its part of y */
    struct span columns;       /* its part of x; the same as `rows` in a square matrix */
    int64_t entries;           /* in its rows */
    struct span column_range;  /* holds every column of those entries */
    struct layout row_layout, column_layout;
    struct matrix_source *source;
    const struct row_bound *bounds; /* of all parts */
    int part;                       /* this rank's */
    bool is_negated;                /* a visit gives each of the source's values times -1 */
};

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

/* Quick, and close enough to estimate memory. For a spec that passed matrix_check. */
struct matrix_shape matrix_estimate(const struct matrix_spec *spec);

/* Collective; ranks agree on a failure, which goes to the scope's error. */
int matrix_open(struct matrix *matrix, struct scope *scope, const struct team *team,
                const struct matrix_spec *spec);
