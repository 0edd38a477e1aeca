/* rankbench/spmv.h gives the right values. */
#include <math.h>

#include "tests/library/matrices.h"

static void expect_formats_work(enum structure structure, enum dtype dtype, int rows, int columns)
{
    const struct test_matrix matrix = matrix_new(structure, dtype, rows, columns);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const enum rb_spmv_format format = FORMATS[i];
        const struct rb_spmv_options options = {format};
        struct rb_spmv_plan *plan = NULL;
        const bool is_too_long = format == RB_SPMV_DIA
                                     ? structure == SKEWED || structure == NODES
                                     : format == RB_SPMV_JAGGED && structure == SKEWED;
        if (is_too_long && rows > 9) {
            assert_int_equal(rb_spmv_plan_create(&plan, &matrix.csr, &options, NULL),
                             RB_ERROR_FORMAT);
            continue;
        }
        const struct rb_spmv_info info = expect_plan_works(&matrix, options);
        assert_true(format == RB_SPMV_AUTO || info.format == format);
        assert_true(rows == 0 || info.format != RB_SPMV_AUTO);
    }
    matrix_free(&matrix);
}

static void every_format_computes_axpby_and_takes_new_values(void **state)
{
    (void)state;
    need_gpu();
    const int shapes[][2] = {{0, 3}, {1, 1}, {33, 100003}, {3001, 2500}};
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_F64; dtype++)
        for (enum structure structure = BANDED; structure <= NO_ENTRIES; structure++)
            for (size_t i = 0; i < COUNT_OF(shapes); i++)
                expect_formats_work(structure, dtype, shapes[i][0], shapes[i][1]);
}

/* Its rows are cut into panels of columns, although they are not sorted. */
static void a_wide_matrix_with_long_rows_is_compressed(void **state)
{
    (void)state;
    need_gpu();
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_F64; dtype++) {
        const struct test_matrix matrix = matrix_new(LONG_ROWS, dtype, 67, 300007);
        expect_plan_works(&matrix, (struct rb_spmv_options){RB_SPMV_COMPRESSED});
        matrix_free(&matrix);
    }
}

/* Padding that multiplied x by 0 would turn other rows into NaN. */
static void expect_infinity_stays_in_its_rows(const struct test_matrix *matrix,
                                              enum rb_spmv_format format)
{
    const struct array x = array_new(DTYPE_F64, matrix->csr.columns, 0);
    const struct array y = array_new(DTYPE_F64, matrix->csr.rows, 0);
    struct rb_spmv_plan *plan = NULL;
    fill(&x, PATTERN_SMALL, 4);
    for (int column = 0; column < x.count; column += 7)
        set(&x, column, INFINITY);
    upload(&x);
    OK(rb_spmv_plan_create(&plan, &matrix->csr, &(struct rb_spmv_options){format}, NULL));
    OK(rb_spmv(plan, 1, x.gpu, 0, y.gpu, NULL));
    download(&y);
    for (int row = 0; row < y.count; row++) {
        const double expected = row_dot(matrix, row, &x);
        assert_true(isnan(expected) ? isnan(get(&y, row)) : get(&y, row) == expected);
    }
    rb_spmv_plan_destroy(plan);
    array_free(&x);
    array_free(&y);
}

static void an_infinity_in_x_reaches_only_the_rows_that_use_it(void **state)
{
    (void)state;
    need_gpu();
    for (enum structure structure = BANDED; structure <= UNORDERED; structure++) {
        const struct test_matrix matrix = matrix_new(structure, DTYPE_F64, 3001, 2500);
        for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
            expect_infinity_stays_in_its_rows(&matrix, FORMATS[i]);
        matrix_free(&matrix);
    }
}

static void expect_scaling_alone(const struct test_matrix *matrix, enum rb_spmv_format format,
                                 double beta)
{
    const enum dtype dtype = matrix->values.dtype;
    const struct array x = array_new(dtype, matrix->csr.columns, 0);
    const struct array y = array_new(dtype, matrix->csr.rows, 0);
    const struct pattern old = {PATTERN_SMALL, dtype, 5};
    struct rb_spmv_plan *plan = NULL;
    fill(&y, old.kind, old.seed);
    OK(cudaMemset(x.gpu, 0xff, bytes_of(&x)));
    OK(rb_spmv_plan_create(&plan, &matrix->csr, &(struct rb_spmv_options){format}, NULL));
    OK(rb_spmv(plan, 0, x.gpu, beta, y.gpu, NULL));
    download(&y);
    for (int row = 0; row < y.count; row++)
        assert_true(get(&y, row) == beta * pattern_value(&old, row));
    rb_spmv_plan_destroy(plan);
    array_free(&x);
    array_free(&y);
}

static void an_alpha_of_0_keeps_a_nan_in_x_out_of_y(void **state)
{
    (void)state;
    need_gpu();
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_F64; dtype++) {
        const struct test_matrix matrix = matrix_new(BANDED, dtype, 3001, 2500);
        for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
            expect_scaling_alone(&matrix, FORMATS[i], 0);
            expect_scaling_alone(&matrix, FORMATS[i], -2);
        }
        matrix_free(&matrix);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_computes_axpby_and_takes_new_values),
        cmocka_unit_test(an_infinity_in_x_reaches_only_the_rows_that_use_it),
        cmocka_unit_test(an_alpha_of_0_keeps_a_nan_in_x_out_of_y),
        cmocka_unit_test(a_wide_matrix_with_long_rows_is_compressed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
