/* Exact sums on the GPU against a superaccumulator on the host, to the last bit of every term. */
#include <rankbench/cg.h>

#include "kernels/primitives/reduce/superaccumulator.h"
#include "tests/library/gpu_arrays.h"

static const struct {
    int block_size, blocks;
} SHAPES[] = {{0, 0}, {32, 1}, {96, 3}, {1024, 1}, {256, 5000}};

static const enum dtype REALS[] = {DTYPE_F32, DTYPE_F64, DTYPE_F16, DTYPE_BF16};

static void add_on_host(int64_t *words, enum rb_op op, const struct array *x, const struct array *y)
{
    for (int64_t i = 0; i < x->count; i++) {
        const double factor = op == RB_OP_SUM ? 1 : get(op == RB_OP_DOT ? y : x, i);
        const struct term_digits digits =
            superaccumulator_split(dtype_round(dtype_of_terms(x->dtype), get(x, i) * factor));
        for (int k = 0; k < TERM_DIGITS; k++)
            if (digits.digit[k])
                words[digits.first + k] += digits.digit[k];
    }
}

static void expect_result(const struct array *result, double expected)
{
    download(result);
    assert_true(isnan(expected) ? isnan(get(result, 0)) : get(result, 0) == expected);
}

/* A rounded sum hides its small terms. So the GPU also adds the terms to the negative of the host's
 * sum, which must give 0. */
static void expect_exact(enum rb_op op, const struct array *x, const struct array *y)
{
    static void *memory; /* one for all, so that a call sees what others have left */
    static struct rb_workspace workspace;
    if (!memory)
        workspace = workspace_new(&memory);
    const struct array result =
        array_new(dtype_has_16_bits(x->dtype) ? DTYPE_F32 : DTYPE_F64, 1, 0);
    const struct array difference = array_new(DTYPE_F64, 1, 0);
    const struct array negative = array_new(DTYPE_I64, RB_SUPERACCUMULATOR_WORDS, 0);
    int64_t *words = negative.host;
    add_on_host(words, op, x, y);
    const double expected =
        superaccumulator_round(words, 0, LIMBS - 1, type_of_dtype(result.dtype));
    for (int i = 0; i < LIMBS; i++)
        words[i] = -words[i];
    const bool is_finite =
        !(words[WORD_OF_NAN] | words[WORD_OF_PLUS_INFINITY] | words[WORD_OF_MINUS_INFINITY]);
    words[WORD_OF_NAN] = words[WORD_OF_PLUS_INFINITY] = words[WORD_OF_MINUS_INFINITY] = 0;

    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        struct rb_reduction reduction = reduction_of(op, x, y, &result);
        reduction.block_size = SHAPES[i].block_size;
        reduction.blocks = SHAPES[i].blocks;
        OK(rb_reduce_exact(&reduction, &workspace, NULL));
        expect_result(&result, expected);
        upload(&negative);
        OK(rb_superaccumulator_add(negative.gpu, &reduction, NULL));
        OK(rb_superaccumulator_round(negative.gpu, 1, RB_F64, difference.gpu, NULL));
        expect_result(&difference, is_finite ? 0 : expected);
    }
    array_free(&result);
    array_free(&difference);
    array_free(&negative);
}

static int max_exponent(enum dtype dtype)
{
    return ilogb(element_max(dtype));
}

/* Mixed signs, and exponents from `top` down by up to `spread`. Some underflow, and some are 0. */
static void fill_with_spread(const struct array *array, int top, int spread, uint64_t seed)
{
    for (int64_t i = 0; i < array->count; i++) {
        const uint64_t bits = random_bits(seed, i);
        const double mantissa = bits % 19 ? pattern_all_bits(array->dtype, bits, 0.5) : 0;
        set(array, i, ldexp(mantissa, top - (int)(random_mix(bits) % (spread + 1))));
    }
    upload(array);
}

static void no_bit_is_lost_at_any_spread(void **state)
{
    (void)state;
    need_gpu();
    const int spreads[] = {0, 12, 25, 26, 38, 41, 44, 80, 300, 2100};
    for (size_t real = 0; real < COUNT_OF(REALS); real++)
        for (enum rb_op op = RB_OP_SUM; op <= RB_OP_DOT; op++)
            for (size_t i = 0; i < COUNT_OF(spreads); i++) {
                const enum dtype dtype = REALS[real];
                const struct array x = array_new(dtype, 70003, (int)i % 2);
                const struct array y = array_new(dtype, x.count, 0);
                const int largest = max_exponent(dtype) / (op == RB_OP_SUM ? 1 : 2);
                for (int top = largest; top >= -largest; top -= largest) {
                    fill_with_spread(&x, top, spreads[i], 1);
                    fill_with_spread(&y, top, spreads[i], 2);
                    expect_exact(op, &x, &y);
                }
                array_free(&x);
                array_free(&y);
            }
}

/* Equal terms whose bits are all set fill a block's counters fastest. In f32 every eighth term is
 * tiny, so that a thread cannot add its terms in a double first. */
static void many_equal_terms_overflow_nothing(void **state)
{
    (void)state;
    need_gpu();
    for (enum dtype dtype = DTYPE_F32; dtype <= DTYPE_F64; dtype++) {
        const struct array x = array_new(dtype, 300007, 0);
        for (int exponent = 0; exponent < LIMB_BITS; exponent++) {
            const double term = ldexp(1 - dtype_roundoff(dtype), exponent);
            for (int64_t i = 0; i < x.count; i++)
                set(&x, i,
                    dtype == DTYPE_F32 && i % 8 == 0 ? 0x1p-90
                    : exponent % 3                   ? term
                                                     : -term);
            upload(&x);
            expect_exact(RB_OP_SUM, &x, NULL);
        }
        array_free(&x);
    }
}

/* A thread adds floats in a double if that holds their sum. Terms whose bits are all set, with one
 * small one among them, need the most bits. The gap passes the limit of each type. */
static void a_small_term_among_large_ones_is_kept(void **state)
{
    (void)state;
    need_gpu();
    for (size_t real = 0; real < COUNT_OF(REALS); real++) {
        const struct array x = array_new(REALS[real], 8192, 0);
        const double all_bits = 2 - ldexp(2, -element_digits(x.dtype));
        for (int gap = 20; gap < 48; gap++) {
            for (int64_t i = 0; i < x.count; i++)
                set(&x, i, ldexp(all_bits, i % 17 ? 15 : 15 - gap));
            upload(&x);
            expect_exact(RB_OP_SUM, &x, NULL);
        }
        array_free(&x);
    }
}

/* The second one is in the same batch as the first, in another block, or after the last pack. */
static void terms_that_are_not_finite_decide_the_sum(void **state)
{
    (void)state;
    need_gpu();
    enum { COUNT = 40001 };
    const double pairs[][2] = {{INFINITY, 1},         {-1, -INFINITY}, {INFINITY, INFINITY},
                               {INFINITY, -INFINITY}, {NAN, INFINITY}, {1, NAN}};
    const int places[] = {1, COUNT / 2, COUNT - 1};
    for (size_t real = 0; real < COUNT_OF(REALS); real++) {
        const enum dtype dtype = REALS[real];
        const struct array x = array_new(dtype, COUNT, 0), y = array_new(dtype, COUNT, 0);
        fill(&y, PATTERN_SMALL, 2);
        for (size_t i = 0; i < COUNT_OF(pairs); i++)
            for (size_t k = 0; k < COUNT_OF(places); k++) {
                fill_with_spread(&x, max_exponent(dtype) - 2, 3, 1);
                set(&x, 0, pairs[i][0]);
                set(&x, places[k], pairs[i][1]);
                upload(&x);
                for (enum rb_op op = RB_OP_SUM; op <= RB_OP_DOT; op++) /* squares may overflow */
                    expect_exact(op, &x, &y);
            }
        array_free(&x);
        array_free(&y);
    }
}

/* A is diagonal, with 1 and -1, and b has pairs of equal numbers. So all terms of (b, A b) cancel
 * but the middle one, which is the smallest. The first step gives x = b (b, b) / (b, A b). */
static void expect_exact_step(int rows, int top, int spread)
{
    const struct array indices = array_new(DTYPE_I32, rows + 1, 0);
    const struct array values = array_new(DTYPE_F64, rows, 0);
    const struct array b = array_new(DTYPE_F64, rows, 0), x = array_new(DTYPE_F64, rows, 0);
    const int middle = rows / 2;
    fill_with_spread(&b, top, spread, 1);
    set(&b, middle, ldexp(1, top - spread));
    for (int i = 0; i < rows; i++) {
        set(&indices, i + 1, i + 1);
        set(&values, i, i <= middle ? 1 : -1);
        set(&b, i, get(&b, i <= middle ? i : rows - 1 - i));
    }
    upload(&indices);
    upload(&values);
    upload(&b);

    const struct rb_csr matrix = {RB_F64, rows, rows, rows, indices.gpu, indices.gpu, values.gpu};
    struct rb_cg_plan *plan = NULL;
    struct rb_cg_result result;
    OK(rb_cg_plan_create(&plan, &matrix, &(struct rb_cg_options){.reproducible = true}, NULL));
    OK(rb_cg_solve(plan, &(struct rb_cg_system){b.gpu, x.gpu, .max_iterations = 1}, &result, NULL));
    rb_cg_plan_destroy(plan);
    download(&x);

    int64_t words[RB_SUPERACCUMULATOR_WORDS] = {0};
    add_on_host(words, RB_OP_SUMSQ, &b, NULL);
    const double smallest = get(&b, middle);
    const double step = superaccumulator_round(words, 0, LIMBS - 1, RB_F64) / (smallest * smallest);
    assert_true(get(&x, middle) == step * smallest);
    array_free(&indices);
    array_free(&values);
    array_free(&b);
    array_free(&x);
}

/* CG adds its terms in expansions. The cases have terms that fit there, terms that do not,
 * subnormal terms and huge ones. */
static void the_dot_products_of_cg_lose_no_bit(void **state)
{
    (void)state;
    need_gpu();
    const int tops_and_spreads[][2] = {{0, 0}, {0, 30}, {0, 150}, {-400, 125}, {467, 4}};
    for (int rows = 5001; rows < 1000000; rows *= 151)
        for (size_t i = 0; i < COUNT_OF(tops_and_spreads); i++)
            expect_exact_step(rows, tops_and_spreads[i][0], tops_and_spreads[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_bit_is_lost_at_any_spread),
        cmocka_unit_test(many_equal_terms_overflow_nothing),
        cmocka_unit_test(a_small_term_among_large_ones_is_kept),
        cmocka_unit_test(terms_that_are_not_finite_decide_the_sum),
        cmocka_unit_test(the_dot_products_of_cg_lose_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
