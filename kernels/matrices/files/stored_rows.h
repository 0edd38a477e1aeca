/* CSR on the host with 64-bit row starts. Columns ascend within a row, and are distinct. */
#pragma once

#include "kernels/matrices/files/text.h"
#include "kernels/matrices/spec.h"

struct stored_rows {
    struct matrix_shape shape;
    int64_t *row_start; /* shape.rows + 1 of them */
    int32_t *column;
    double *value;
    struct open_end open_end; /* of the file that they were read from */
};

/* The value at a place, or NULL where none is stored. */
const double *stored_rows_find(const struct stored_rows *matrix, int64_t row, int64_t column);

/* Whether a square matrix is symmetric, apart from the rounding of the program that saved it, for a
 * solve in `dtype`. If not, it gives ERROR_SKIPPED, with the first entry that differs from its
 * mirror image, and a remedy. */
int symmetry_require(const struct stored_rows *matrix, enum dtype dtype, struct error *error);
