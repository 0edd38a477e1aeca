/* The systems of definite.h on the GPU, for the tests of CG. */
#pragma once

#include <rankbench/cg.h>

#include "tests/library/matrices.h"
#include "tests/unit/definite.h"

/* Some rows of a system. `columns` has their global columns, in 32 or in 64 bits. */
struct test_system {
    enum definite_kind kind;
    int rows, entries;
    struct array offsets, columns, values, b, x;

    /* M^-1 as a diagonal matrix, for a preconditioner of the caller's: */
    struct array counting, inverse_diagonal;
    struct rb_spmv_plan *inverse;
    int calls_before_failure; /* or -1 */
};

static inline void for_each_array(const struct test_system *s, void (*use)(const struct array *))
{
    const struct array *const all[] = {&s->offsets, &s->columns,  &s->values,          &s->b,
                                       &s->x,       &s->counting, &s->inverse_diagonal};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        use(all[i]);
}

/* `list` may be NULL for all rows. */
static inline struct test_system system_new(enum definite_kind kind, enum dtype dtype, int total,
                                            const int64_t *list, int rows, int base)
{
    struct test_system s = {
        kind,
        rows,
        0,
        array_new(DTYPE_I32, rows + 1, 1),
        array_new(list ? DTYPE_I64 : DTYPE_I32, (int64_t)rows * MAX_ROW_LENGTH, 1),
        array_new(dtype, (int64_t)rows * MAX_ROW_LENGTH, 1),
        array_new(dtype, rows, 1),
        array_new(dtype, rows, 3),
        array_new(DTYPE_I32, rows + 1, 0),
        array_new(dtype, rows, 0),
        .calls_before_failure = -1};
    set(&s.offsets, 0, base);
    for (int i = 0; i < rows; i++) {
        const int64_t row = list ? list[i] : i;
        int64_t columns[MAX_ROW_LENGTH];
        double values[MAX_ROW_LENGTH];
        const int length = definite_row(kind, total, row, columns, values);
        for (int k = 0; k < length; k++, s.entries++) {
            set(&s.columns, s.entries, (double)(columns[k] + base));
            set(&s.values, s.entries, values[k]);
        }
        set(&s.offsets, i + 1, s.entries + base);
        set(&s.b, i, definite_b(row));
        set(&s.x, i, NAN);
        set(&s.counting, i + 1, i + 1);
        set(&s.inverse_diagonal, i, 1 / definite_diagonal(kind, total, row));
    }
    for_each_array(&s, upload);
    const struct rb_csr inverse = {
        type_of_dtype(dtype),  rows, rows, rows, s.counting.gpu, s.counting.gpu,
        s.inverse_diagonal.gpu};
    OK(rb_spmv_plan_create(&s.inverse, &inverse, NULL, NULL));
    return s;
}

static inline void system_free(const struct test_system *s)
{
    rb_spmv_plan_destroy(s->inverse);
    for_each_array(s, array_free);
}

static inline struct rb_csr system_csr(const struct test_system *s)
{
    return (struct rb_csr){type_of_dtype(s->b.dtype),
                           s->rows,
                           s->rows,
                           s->entries,
                           s->offsets.gpu,
                           s->columns.gpu,
                           s->values.gpu};
}

static inline int divide_by_diagonal(void *data, const void *r, void *u, rb_stream stream)
{
    struct test_system *s = data;
    return s->calls_before_failure-- == 0 ? 1 : rb_spmv(s->inverse, 1, r, 0, u, stream);
}

static inline struct rb_cg_options options_for(struct test_system *s, int algorithm,
                                               int preconditioner, bool reproducible)
{
    const bool is_custom = preconditioner == RB_CG_CUSTOM;
    return (struct rb_cg_options){algorithm,
                                  preconditioner,
                                  .reproducible = reproducible,
                                  .recompute_every = 7,
                                  .precondition = is_custom ? divide_by_diagonal : NULL,
                                  s};
}

/* Of a system that has all rows. */
static inline double true_residual(const struct test_system *s)
{
    double *x = calloc((size_t)s->rows, sizeof *x);
    download(&s->x);
    for (int row = 0; row < s->rows; row++)
        x[row] = get(&s->x, row);
    const double residual = definite_residual(s->kind, s->rows, x);
    free(x);
    return residual;
}
