/* f16 and bf16, over all their values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/core/element.h"

static const struct {
    enum dtype dtype;
    uint16_t one, infinity;
    double smallest;
} FORMATS[] = {{DTYPE_F16, 0x3c00, 0x7c00, 0x1p-24}, {DTYPE_BF16, 0x3f80, 0x7f80, 0x1p-133}};

static void the_ends_of_the_range(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const enum dtype dtype = FORMATS[i].dtype;
        const unsigned infinity = FORMATS[i].infinity;
        assert_true(half_widen(dtype, FORMATS[i].one) == 1);
        assert_true(half_widen(dtype, 1) == FORMATS[i].smallest);
        assert_true(half_widen(dtype, 1ULL << (element_digits(dtype) - 1)) == element_min(dtype));
        assert_true(half_widen(dtype, infinity - 1) == element_max(dtype));
        assert_true(half_widen(dtype, 0x8000 | infinity) == -INFINITY);
        assert_true(isnan(half_widen(dtype, infinity + 1)));
        assert_true(isnan(half_widen(dtype, half_narrow(dtype, NAN))));
        assert_int_equal(half_narrow(dtype, 1.004 * element_max(dtype)), infinity);
        assert_int_equal(half_narrow(dtype, -DBL_MAX), 0x8000 | infinity);
    }
}

static void every_value_rounds_to_the_nearest_even(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        for (unsigned bits = 0; bits + 1 < FORMATS[i].infinity; bits++) {
            const enum dtype dtype = FORMATS[i].dtype;
            const double value = half_widen(dtype, bits);
            const double middle = (value + half_widen(dtype, bits + 1)) / 2;
            assert_int_equal(half_narrow(dtype, value), bits);
            assert_int_equal(half_narrow(dtype, -value), 0x8000 | bits);
            assert_int_equal(half_narrow(dtype, nextafter(middle, 0)), bits);
            assert_int_equal(half_narrow(dtype, middle), bits + bits % 2);
            assert_int_equal(half_narrow(dtype, nextafter(middle, INFINITY)), bits + 1);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ends_of_the_range),
        cmocka_unit_test(every_value_rounds_to_the_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
