/* Symmetric positive definite matrices that any rank can make any row of. */
#pragma once

#include <math.h>

#include "kernels/core/random.h"

enum definite_kind {
    DEFINITE_BAND,      /* ascending columns on five diagonals */
    DEFINITE_SCATTERED, /* columns all over, in no order */
};

enum { MAX_ROW_LENGTH = 8 };

/* Rows differ in scale, so that the Jacobi preconditioner helps. Values are multiples of 1/16, so a
 * product with small integers is exact. Returns the row's length. */
static inline int definite_row(enum definite_kind kind, int64_t rows, int64_t row,
                               int64_t columns[MAX_ROW_LENGTH], double values[MAX_ROW_LENGTH])
{
    const int64_t band[] = {row - 37, row - 1, row, row + 1, row + 37, -1, -1, -1};
    const int64_t scattered[] = {row ^ 1365,  row ^ 1, row,       row ^ 90,
                                 row ^ 14563, row ^ 7, row ^ 682, row ^ 40000};
    int length = 0, diagonal = 0;
    double sum = 0;
    for (int i = 0; i < MAX_ROW_LENGTH; i++) {
        const int64_t column = kind == DEFINITE_BAND ? band[i] : scattered[i];
        if (column < 0 || column >= rows)
            continue;
        diagonal = column == row ? length : diagonal;
        columns[length] = column;
        values[length] = column == row ? 0 : -(double)(1 + random_bits(1, row + column) % 15) / 16;
        sum -= values[length++];
    }
    values[diagonal] = sum + (row % 50 ? 1 : 400) / 16.0;
    return length;
}

static inline double definite_b(int64_t row)
{
    return (double)(random_bits(2, row) % 7) - 3;
}

/* Element `row` of A x, for a whole vector x. */
static inline double definite_product(enum definite_kind kind, int64_t rows, int64_t row,
                                      const double *x)
{
    int64_t columns[MAX_ROW_LENGTH];
    double values[MAX_ROW_LENGTH], sum = 0;
    const int length = definite_row(kind, rows, row, columns, values);
    for (int i = 0; i < length; i++)
        sum += values[i] * x[columns[i]];
    return sum;
}

static inline double definite_diagonal(enum definite_kind kind, int64_t rows, int64_t row)
{
    int64_t columns[MAX_ROW_LENGTH];
    double values[MAX_ROW_LENGTH], diagonal = 0;
    const int length = definite_row(kind, rows, row, columns, values);
    for (int i = 0; i < length; i++)
        diagonal = fmax(diagonal, values[i]);
    return diagonal;
}

/* |b - A x| / |b| */
static inline double definite_residual(enum definite_kind kind, int64_t rows, const double *x)
{
    double rr = 0, bb = 0;
    for (int64_t row = 0; row < rows; row++) {
        rr += pow(definite_b(row) - definite_product(kind, rows, row, x), 2);
        bb += pow(definite_b(row), 2);
    }
    return sqrt(rr / bb);
}

/* Fills `list` with a rank's rows, and returns their number. Under a seed of 0 they are
 * consecutive. Otherwise they are dealt at random, and listed backward. Of three ranks or more,
 * rank 1 has none. */
static inline int definite_rows_of(uint64_t seed, int64_t rows, int ranks, int rank, int64_t *list)
{
    int count = 0;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = seed ? rows - 1 - i : i;
        const int owner =
            (int)(seed ? random_bits(seed, row / 3) % ranks : (uint64_t)(row * ranks / rows));
        if ((owner == 1 && ranks > 2 ? 0 : owner) == rank)
            list[count++] = row;
    }
    return count;
}
