#include "kernels/matrices/files/stored_rows.h"

#include <stdlib.h>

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
