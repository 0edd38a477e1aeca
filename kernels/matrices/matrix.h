/*
 * A matrix from a file or a generator, its rows split among ranks by non-zeros. files/ and
 * generators/ make rows, and use nothing of each other or of distribution/, which gives the rows to
 * ranks and plans their halo exchange.
 */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/team.h"
#include "kernels/matrices/local_rows.h"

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
