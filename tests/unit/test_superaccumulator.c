/* The superaccumulator behind rb_reduce_exact. */
#include <float.h>

#include "kernels/lib/arrays.h"
#include "kernels/primitives/reduce/superaccumulator.h"
#include "tests/unit/seeded.h"

static void add(int64_t *words, double term)
{
    const struct term_digits digits = superaccumulator_split(term);
    for (int i = 0; i < TERM_DIGITS; i++)
        if (digits.digit[i])
            words[digits.first + i] += digits.digit[i];
}

/* Over all limbs, which must give the same as over those in use. */
static double rounded(int64_t *words, enum rb_type type)
{
    int64_t copy[RB_SUPERACCUMULATOR_WORDS];
    memcpy(copy, words, sizeof copy);
    int first = 0, last = LIMBS - 1;
    while (first < last && !words[first])
        first++;
    while (last > first && !words[last])
        last--;
    const double of_some = superaccumulator_round(copy, first, last, type);
    const double of_all = superaccumulator_round(words, 0, LIMBS - 1, type);
    assert_memory_equal(&of_some, &of_all, sizeof of_all);
    return of_all;
}

static double sum_of(enum rb_type type, const double *terms, size_t count)
{
    int64_t words[RB_SUPERACCUMULATOR_WORDS] = {0};
    for (size_t i = 0; i < count; i++)
        add(words, terms[i]);
    return rounded(words, type);
}
#define SUM_AS(type, ...) sum_of(type, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))
#define SUM(...) SUM_AS(RB_F64, __VA_ARGS__)

static void any_double_survives(void **state)
{
    (void)state;
    for (int64_t i = 0; i < 100000; i++) {
        const uint64_t bits = random_bits(1, i);
        double term = 0;
        memcpy(&term, &bits, sizeof term);
        assert_true(isnan(term) || SUM(term) == term);
    }
    assert_true(SUM(DBL_TRUE_MIN) == DBL_TRUE_MIN);
    assert_true(SUM(-DBL_MAX) == -DBL_MAX);
}

/* The processor rounds the sum of two correctly. */
static void pairs_round_as_the_processor_does(void **state)
{
    (void)state;
    for (int64_t i = 0; i < 100000; i++) {
        const double a = pattern_wide(DTYPE_F64, random_bits(2, i));
        const double b = pattern_wide(DTYPE_F64, random_bits(3, i));
        assert_true(SUM(a, b) == a + b);
    }
}

static void nothing_is_lost_to_cancellation_or_ties(void **state)
{
    (void)state;
    assert_true(SUM(1e300, 1e-300, -1e300) == 1e-300);
    assert_true(SUM(DBL_MAX, DBL_MAX, -DBL_MAX) == DBL_MAX);
    assert_true(SUM(1, 0x1p-53) == 1);
    assert_true(SUM(1, 0x1p-53, 0x1p-900) == 1 + DBL_EPSILON);
    assert_true(SUM(-1, -0x1p-53, -0x1p-900) == -1 - DBL_EPSILON);
    assert_true(SUM(3, -3) == 0);
}

/* The nearest double is a tie between two floats, which a second rounding would break wrongly. */
static void a_float_is_rounded_once(void **state)
{
    (void)state;
    assert_true(SUM_AS(RB_F32, 1, 0x1p-24) == 1);
    assert_true(SUM_AS(RB_F32, 1, 0x1p-24, 0x1p-100) == 1 + FLT_EPSILON);
    assert_true(SUM_AS(RB_F32, 1 + FLT_EPSILON, 0x1p-24, -0x1p-100) == 1 + FLT_EPSILON);
    assert_true(SUM_AS(RB_F32, 0x1p-150, 0x1p-200) == FLT_TRUE_MIN);
    assert_true(SUM_AS(RB_F32, FLT_MIN, -FLT_TRUE_MIN) == FLT_MIN - FLT_TRUE_MIN);
}

static void terms_that_are_not_finite_carry_over(void **state)
{
    (void)state;
    assert_true(isnan(SUM(1, NAN)));
    assert_true(isnan(SUM(INFINITY, -INFINITY)));
    assert_true(SUM(-INFINITY, 5) == -INFINITY);
    assert_true(SUM(DBL_MAX, DBL_MAX) == INFINITY);
}

static void order_and_grouping_change_no_bit(void **state)
{
    (void)state;
    enum { TERMS = 10007, RANKS = 7 };
    int64_t whole[RB_SUPERACCUMULATOR_WORDS] = {0}, parts[RANKS][RB_SUPERACCUMULATOR_WORDS] = {0};
    double forwards = 0, backwards = 0;
    for (int64_t i = 0; i < TERMS; i++) {
        const double early = pattern_wide(DTYPE_F64, random_bits(4, i));
        const double late = pattern_wide(DTYPE_F64, random_bits(4, TERMS - 1 - i));
        add(whole, early);
        add(parts[i % RANKS], late);
        forwards += early;
        backwards += late;
    }
    for (int rank = 1; rank < RANKS; rank++)
        for (int i = 0; i < RB_SUPERACCUMULATOR_WORDS; i++)
            parts[0][i] += parts[rank][i];
    assert_true(forwards != backwards);
    assert_true(rounded(whole, RB_F64) == rounded(parts[0], RB_F64));
}

static void a_full_limb_carries_into_two_more(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        int64_t words[RB_SUPERACCUMULATOR_WORDS] = {[40] = sign * (((int64_t)1 << 61) + 1024)};
        assert_true(rounded(words, RB_F64) == ldexp(sign * (0x1p61 + 1024), 40 * LIMB_BITS - 1074));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_double_survives),
        cmocka_unit_test(a_full_limb_carries_into_two_more),
        cmocka_unit_test(pairs_round_as_the_processor_does),
        cmocka_unit_test(nothing_is_lost_to_cancellation_or_ties),
        cmocka_unit_test(a_float_is_rounded_once),
        cmocka_unit_test(terms_that_are_not_finite_carry_over),
        cmocka_unit_test(order_and_grouping_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
