/* Whether a square matrix is symmetric, apart from the rounding of the program that saved it. */
#pragma once

#include "kernels/core/error.h"
#include "kernels/matrices/files/stored_rows.h"

/* For a solve in `dtype`. Gives ERROR_SKIPPED, with the first entry that differs from its mirror
 * image, and a remedy. */
int symmetry_require(const struct stored_rows *matrix, enum dtype dtype, struct error *error);
