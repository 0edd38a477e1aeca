/* rankbench/reduce.h gives the right values. */
#include <float.h>
#include <math.h>

#include "tests/library/gpu_arrays.h"

typedef rb_status (*reduce_call)(const struct rb_reduction *, const struct rb_workspace *,
                                 rb_stream);
static const reduce_call CALLS[] = {rb_reduce, rb_reduce_exact};

/* Around a pack, and in each launch shape: one block, one trip, and a loop. */
static const int64_t COUNTS[] = {1, 3, 5, 127, 2049, 2053, 70001, 1000003, 9000001};

static double reduce(reduce_call call, enum rb_op op, const struct array *x, const struct array *y,
                     enum dtype result_type)
{
    static void *memory; /* one for all, so that a call sees what others have left */
    static struct rb_workspace workspace;
    if (!memory)
        workspace = workspace_new(&memory);
    const struct array result = array_new(x->dtype == DTYPE_I32 ? DTYPE_I64 : result_type, 1, 1);
    OK(cudaMemset(result.gpu, 0xfe, bytes_of(&result)));
    const struct rb_reduction reduction = reduction_of(op, x, y, &result);
    OK(call(&reduction, &workspace, NULL));
    download(&result);
    const double value = get(&result, 0);
    array_free(&result);
    return value;
}

static void expect_every_op(const struct array *x, const struct array *y)
{
    double expected[] = {[RB_OP_MIN] = INFINITY, [RB_OP_MAX] = -INFINITY, [RB_OP_MAXABS] = 0};
    for (int64_t i = 0; i < x->count; i++) {
        const double a = get(x, i);
        expected[RB_OP_SUM] += a;
        expected[RB_OP_SUMSQ] += a * a;
        expected[RB_OP_DOT] += a * get(y, i);
        expected[RB_OP_MIN] = fmin(expected[RB_OP_MIN], a);
        expected[RB_OP_MAX] = fmax(expected[RB_OP_MAX], a);
        expected[RB_OP_MAXABS] = fmax(expected[RB_OP_MAXABS], fabs(a));
    }
    for (enum rb_op op = RB_OP_SUM; op <= RB_OP_MAXABS; op++) {
        const enum dtype terms = dtype_of_terms(x->dtype);
        if (op == RB_OP_SUMSQ && dtype_has_16_bits(x->dtype) && expected[op] > 0x1p24)
            continue; /* it would round */
        const enum dtype result_type =
            op == RB_OP_SUMSQ && x->dtype == DTYPE_F32 ? DTYPE_F64 : terms;
        for (size_t call = 0; call < COUNT_OF(CALLS); call++)
            assert_true(reduce(CALLS[call], op, x, y, result_type) == expected[op]);
    }
}

static void every_op_counts_every_element_at_any_alignment(void **state)
{
    (void)state;
    need_gpu();
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_BF16; dtype++)
        for (size_t i = 0; i < COUNT_OF(COUNTS) && dtype != DTYPE_I64; i++)
            for (int shifts = 0; shifts < 3; shifts++) { /* neither, y alone, both */
                const struct array x = array_new(dtype, COUNTS[i], shifts == 2 ? 3 : 0);
                const struct array y = array_new(dtype, COUNTS[i], shifts > 0);
                fill(&x, PATTERN_SMALL, 1);
                fill(&y, PATTERN_SMALL, 2);
                set(&x, 0, -9);
                set(&x, x.count - 1, 8);
                upload(&x);
                expect_every_op(&x, &y);
                array_free(&x);
                array_free(&y);
            }
}

static void the_fast_sum_has_the_same_bits_on_every_run_and_alignment(void **state)
{
    (void)state;
    need_gpu();
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_F64; dtype++)
        for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
            const struct array x[] = {array_new(dtype, COUNTS[i], 0),
                                      array_new(dtype, COUNTS[i], 1)};
            fill(&x[0], PATTERN_WIDE, 1);
            fill(&x[1], PATTERN_WIDE, 1);
            for (enum rb_op op = RB_OP_SUM; op <= RB_OP_DOT; op++) {
                const double first = reduce(rb_reduce, op, x, x, dtype);
                for (int run = 0; run < 6; run++)
                    assert_true(reduce(rb_reduce, op, &x[run % 2], x, dtype) == first);
            }
            array_free(&x[0]);
            array_free(&x[1]);
        }
}

static void the_exact_sum_survives_cancellation_and_rounds_once(void **state)
{
    (void)state;
    need_gpu();
    enum { PAIRS = 100000 };
    const struct array x = array_new(DTYPE_F32, 2 * PAIRS + 3, 1);
    fill(&x, PATTERN_WIDE, 1);
    for (int i = 0; i < PAIRS; i++)
        set(&x, x.count - 1 - i, -get(&x, i));
    set(&x, PAIRS, 1);
    set(&x, PAIRS + 1, 0x1p-24);
    set(&x, PAIRS + 2, 0x1p-100);
    upload(&x);
    assert_true(reduce(rb_reduce_exact, RB_OP_SUM, &x, NULL, DTYPE_F32) == 1 + FLT_EPSILON);
    assert_true(reduce(rb_reduce_exact, RB_OP_SUM, &x, NULL, DTYPE_F64) == 1 + 0x1p-24);
    array_free(&x);
}

/* Pairs that cancel hide one term, at every exponent. Neighbours are at most `spread` bits apart.
 */
static void expect_term_survives(enum dtype dtype, int count, int exponent, int spread)
{
    const struct array x = array_new(dtype, 2 * count + 1, 0);
    for (int i = 0; i <= count; i++) {
        const double mantissa = 1 + random_unit(dtype, random_bits(exponent, i)) / 2;
        set(&x, i, ldexp(mantissa, exponent - (int)(random_bits(2, i) % (spread + 1))));
        if (i < count)
            set(&x, x.count - 1 - i, -get(&x, i));
    }
    upload(&x);
    assert_true(reduce(rb_reduce_exact, RB_OP_SUM, &x, NULL, DTYPE_F64) == get(&x, count));
    array_free(&x);
}

static void the_exact_sum_holds_every_exponent_and_spread(void **state)
{
    (void)state;
    need_gpu();
    const int spreads[] = {0, 24, 25, 26, 30, 200, 2000};
    for (size_t i = 0; i < COUNT_OF(spreads); i++)
        for (int count = 500; count < 20000; count *= 30) {
            for (int exponent = FLT_MAX_EXP - 1; exponent > -160; exponent -= 65)
                expect_term_survives(DTYPE_F32, count, exponent, spreads[i]);
            for (int exponent = DBL_MAX_EXP - 1; exponent > -1080; exponent -= 409)
                expect_term_survives(DTYPE_F64, count, exponent, spreads[i]);
        }
}

static void a_superaccumulator_adds_parts_to_the_sum_of_the_whole(void **state)
{
    (void)state;
    need_gpu();
    const struct array x = array_new(DTYPE_F64, 100003, 0), sum = array_new(DTYPE_F64, 1, 0);
    const struct array words = array_new(DTYPE_I64, RB_SUPERACCUMULATOR_WORDS, 1);
    fill(&x, PATTERN_WIDE, 1);
    upload(&words);
    for (int parts = 1; parts <= 7; parts += 3) { /* rounding clears the words for the next */
        for (int i = 0; i < parts; i++) {
            const struct span part = span_part(x.count, parts, i);
            const struct rb_reduction terms = {
                RB_OP_SUM,  RB_F64, part.count, (double *)x.gpu + part.first, .block_size = 100 * i,
                .blocks = i};
            OK(rb_superaccumulator_add(words.gpu, &terms, NULL));
        }
        OK(rb_superaccumulator_round(words.gpu, 1, RB_F64, sum.gpu, NULL));
        download(&sum);
        assert_true(get(&sum, 0) == reduce(rb_reduce_exact, RB_OP_SUM, &x, NULL, DTYPE_F64));
    }
    array_free(&x);
    array_free(&sum);
    array_free(&words);
}

static void no_elements_give_the_identity(void **state)
{
    (void)state;
    need_gpu();
    const struct array reals = {DTYPE_F64}, integers = {DTYPE_I32};
    for (size_t call = 0; call < COUNT_OF(CALLS); call++) {
        assert_true(reduce(CALLS[call], RB_OP_DOT, &reals, NULL, DTYPE_F64) == 0);
        assert_true(reduce(CALLS[call], RB_OP_MAXABS, &reals, NULL, DTYPE_F64) == 0);
        assert_true(reduce(CALLS[call], RB_OP_MIN, &reals, NULL, DTYPE_F64) == INFINITY);
        assert_true(reduce(CALLS[call], RB_OP_MAX, &integers, NULL, DTYPE_I64) == INT32_MIN);
    }
}

static void the_lowest_integer_and_nan_are_kept(void **state)
{
    (void)state;
    need_gpu();
    const struct array lowest = array_new(DTYPE_I32, 5, 0), x = array_new(DTYPE_F32, 70001, 0);
    for (int i = 0; i < lowest.count; i++)
        set(&lowest, i, INT32_MIN);
    upload(&lowest);
    assert_true(reduce(rb_reduce, RB_OP_MAX, &lowest, NULL, DTYPE_I64) == INT32_MIN);
    assert_true(reduce(rb_reduce, RB_OP_MAXABS, &lowest, NULL, DTYPE_I64) == 0x1p31);
    set(&x, 12345, NAN);
    upload(&x);
    for (enum rb_op op = RB_OP_SUM; op <= RB_OP_MAXABS; op++)
        for (size_t call = 0; call < COUNT_OF(CALLS); call++)
            assert_true(isnan(reduce(CALLS[call], op, &x, &x, DTYPE_F32)));
    array_free(&lowest);
    array_free(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_counts_every_element_at_any_alignment),
        cmocka_unit_test(the_fast_sum_has_the_same_bits_on_every_run_and_alignment),
        cmocka_unit_test(the_exact_sum_survives_cancellation_and_rounds_once),
        cmocka_unit_test(the_exact_sum_holds_every_exponent_and_spread),
        cmocka_unit_test(a_superaccumulator_adds_parts_to_the_sum_of_the_whole),
        cmocka_unit_test(no_elements_give_the_identity),
        cmocka_unit_test(the_lowest_integer_and_nan_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
