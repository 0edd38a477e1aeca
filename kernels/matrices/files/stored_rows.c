#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/matrices/files/stored_rows.h"

static int compare_columns(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

const double *stored_rows_find(const struct stored_rows *matrix, int64_t row, int64_t column)
{
    const int64_t first = matrix->row_start[row], count = matrix->row_start[row + 1] - first;
    const int32_t wanted = (int32_t)column;
    const int32_t *found =
        bsearch(&wanted, matrix->column + first, (size_t)count, sizeof wanted, compare_columns);
    return found ? &matrix->value[found - matrix->column] : NULL;
}

/* An assembly adds the terms of two mirrored entries in different orders, and a file may keep only
 * 15 digits. A matrix that is solved in f32 may have been assembled in f32. Terms can cancel, so
 * this is relative to the diagonal too. */
static double max_relative_difference(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? 2e-6 : 1e-13;
}

static double value_at(const struct stored_rows *matrix, int64_t row, int64_t column)
{
    const double *value = stored_rows_find(matrix, row, column);
    return value ? *value : 0;
}

/* Whether entry `i`, which lies in this row, differs from its mirror image. */
static bool is_unmirrored(const struct stored_rows *matrix, int64_t row, int64_t i, double allowed)
{
    const int64_t column = matrix->column[i];
    const double difference = fabs(matrix->value[i] - value_at(matrix, column, row));
    if (difference == 0)
        return false;
    const double diagonal =
        sqrt(fabs(value_at(matrix, row, row))) * sqrt(fabs(value_at(matrix, column, column)));
    return difference > allowed * fmax(diagonal, fabs(matrix->value[i]));
}

/* The column of the row's first such entry, or -1. */
static int64_t first_unmirrored(const struct stored_rows *matrix, int64_t row, double allowed)
{
    for (int64_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
        if (is_unmirrored(matrix, row, i, allowed))
            return matrix->column[i];
    return -1;
}

static bool has_only_diagonal(const struct stored_rows *matrix, int64_t row)
{
    for (int64_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
        if (matrix->column[i] != row && matrix->value[i] != 0)
            return false;
    return true;
}

/* For the usual ways in which a symmetric problem gets into an unsymmetric file. */
static const char *remedy_for(const struct stored_rows *matrix, double allowed)
{
    const double max_rounding = 1e-4; /* of a file with five digits */
    bool has_lower = false, has_upper = false, is_rounded = true, is_held = true;
    for (int64_t row = 0; row < matrix->shape.rows; row++)
        for (int64_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++) {
            const int64_t column = matrix->column[i];
            if (matrix->value[i] == 0)
                continue;
            has_lower |= column < row;
            has_upper |= column > row;
            is_rounded = is_rounded && !is_unmirrored(matrix, row, i, max_rounding);
            is_held = is_held && (!is_unmirrored(matrix, row, i, allowed) ||
                                  has_only_diagonal(matrix, column));
        }
    if (!has_lower || !has_upper)
        return "the file holds one triangle: if that stands for both, write 'symmetric' in its "
               "banner in place of 'general'";
    if (is_held)
        return "rows with only a diagonal entry hold their unknowns at fixed values: move the "
               "other entries of those columns, times these values, to b; or use jor";
    if (is_rounded)
        return "if rounding is the cause, save (A + A')/2";
    return "use jor, which needs no symmetry";
}

int symmetry_require(const struct stored_rows *matrix, enum dtype dtype, struct error *error)
{
    const double allowed = max_relative_difference(dtype);
    int64_t first = INT64_MAX;
#pragma omp parallel for schedule(dynamic, 1024) reduction(min : first)
    for (int64_t row = 0; row < matrix->shape.rows; row++)
        if (row < first && first_unmirrored(matrix, row, allowed) >= 0)
            first = row;
    if (first == INT64_MAX)
        return 0;
    const int64_t column = first_unmirrored(matrix, first, allowed);
    return error_skip(error,
                      "the matrix is not symmetric: entry (%" PRId64 ", %" PRId64
                      ") is %.15g, but (%" PRId64 ", %" PRId64 ") is %.15g; %s",
                      first + 1, column + 1, value_at(matrix, first, column), column + 1, first + 1,
                      value_at(matrix, column, first), remedy_for(matrix, allowed));
}
