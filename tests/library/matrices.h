/* Matrices of small integers, whose SpMV is exact in any order. */
#pragma once

#include "tests/library/gpu_arrays.h"

static const enum rb_spmv_format FORMATS[] = {RB_SPMV_AUTO,       RB_SPMV_DIA,
                                              RB_SPMV_MERGE_PATH, RB_SPMV_SORTED,
                                              RB_SPMV_COMPRESSED, RB_SPMV_JAGGED};

enum structure {
    BANDED,    /* five diagonals */
    UNORDERED, /* random columns, in any order and with repeats; some rows are empty */
    SKEWED,    /* the same, with a few rows of thousands */
    NODES,     /* up to five rows have the same columns; a few rows have a thousand */
    NO_ENTRIES,
    LONG_ROWS /* random columns, and every row has a thousand or more */
};

struct test_matrix {
    struct array offsets, columns, values;
    struct rb_csr csr;
};

/* Rows of one node have the same number here. */
static inline int64_t node_of(int row)
{
    return row / 5 * 2 + (row % 5 < (int)(random_bits(3, row / 5) % 5));
}

static inline int row_length(enum structure structure, int row)
{
    if (structure == BANDED || structure == NO_ENTRIES)
        return structure == BANDED ? 5 : 0;
    if (structure == NODES)
        return node_of(row) % 200 == 2 ? 1023 : (int)(random_bits(1, node_of(row)) % 40);
    if (structure == LONG_ROWS)
        return 1000 + (int)(random_bits(1, row) % 500);
    return structure == SKEWED && row % 1000 == 7 ? 5000 : (int)(random_bits(1, row) % 7);
}

static inline uint64_t column_of(enum structure structure, int row, int index, int entry)
{
    if (structure == NODES)
        return 2 * node_of(row) + random_bits(node_of(row), index) % 300;
    return structure == BANDED ? (uint64_t)row + index : random_bits(2, entry);
}

/* Its arrays are aligned to their elements only. */
static inline struct test_matrix matrix_new(enum structure structure, enum dtype dtype, int rows,
                                            int columns)
{
    struct test_matrix matrix = {array_new(DTYPE_I32, rows + 1, 1)};
    int entries = 0;
    for (int row = 0; row < rows; row++)
        set(&matrix.offsets, row + 1, entries += row_length(structure, row));
    matrix.columns = array_new(DTYPE_I32, entries, 3);
    matrix.values = array_new(dtype, entries, 1);
    for (int row = 0, entry = 0; row < rows; row++)
        for (int i = 0; i < row_length(structure, row); i++, entry++)
            set(&matrix.columns, entry, (int)(column_of(structure, row, i, entry) % columns));
    upload(&matrix.offsets);
    upload(&matrix.columns);
    fill(&matrix.values, PATTERN_SMALL, 3);
    matrix.csr = (struct rb_csr){
        type_of_dtype(dtype), rows, columns, entries, matrix.offsets.gpu, matrix.columns.gpu,
        matrix.values.gpu};
    return matrix;
}

static inline void matrix_free(const struct test_matrix *matrix)
{
    array_free(&matrix->offsets);
    array_free(&matrix->columns);
    array_free(&matrix->values);
}

static inline double row_dot(const struct test_matrix *matrix, int row, const struct array *x)
{
    double sum = 0;
    for (int i = (int)get(&matrix->offsets, row); i < get(&matrix->offsets, row + 1); i++)
        sum += get(&matrix->values, i) * get(x, (int64_t)get(&matrix->columns, i));
    return sum;
}

static inline void expect_axpby(struct rb_spmv_plan *plan, const struct test_matrix *matrix,
                                double alpha, double beta)
{
    const enum dtype dtype = matrix->values.dtype;
    const struct array x = array_new(dtype, matrix->csr.columns, 1);
    const struct array y = array_new(dtype, matrix->csr.rows, 3);
    const struct pattern old = {PATTERN_SMALL, dtype, 5};
    fill(&x, PATTERN_SMALL, 4);
    fill(&y, old.kind, old.seed);
    if (beta == 0)
        OK(cudaMemset(y.gpu, 0xff, bytes_of(&y))); /* NaN, which must not be read */
    OK(rb_spmv(plan, alpha, x.gpu, beta, y.gpu, NULL));
    download(&y);
    for (int row = 0; row < y.count; row++)
        assert_true(get(&y, row) ==
                    alpha * row_dot(matrix, row, &x) + beta * pattern_value(&old, row));
    array_free(&x);
    array_free(&y);
}

/* Returns what the plan says of itself. */
static inline struct rb_spmv_info expect_plan_works(const struct test_matrix *matrix,
                                                    struct rb_spmv_options options)
{
    struct rb_spmv_plan *plan = NULL;
    struct rb_spmv_info info;
    fill(&matrix->values, PATTERN_SMALL, 6);
    OK(rb_spmv_plan_create(&plan, &matrix->csr, &options, NULL));
    expect_axpby(plan, matrix, 1, 0);
    expect_axpby(plan, matrix, -0.5, 2);
    fill(&matrix->values, PATTERN_SMALL, 7);
    OK(rb_spmv_update_values(plan, NULL));
    expect_axpby(plan, matrix, 3, 0);
    OK(rb_spmv_plan_info(plan, &info));
    rb_spmv_plan_destroy(plan);
    return info;
}
