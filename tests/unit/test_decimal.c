/* The number reader gives strtod's bits. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/matrices/files/decimal.h"
#include "tests/unit/seeded.h"

enum { TEXT_SIZE = 2048, ROUNDS = 200000 };

static void expect(const char *number, double right, size_t length)
{
    char text[TEXT_SIZE + DECIMAL_PADDING] = "";
    snprintf(text, TEXT_SIZE, "%s", number);
    double value = NAN;
    const char *end = decimal_read(text, &value);
    if (end != text + length || value != right || !signbit(value) != !signbit(right))
        fail_msg("%s was read as %a, not %a", number, value, right);
}

static void expect_strtod(const char *number)
{
    expect(number, strtod(number, NULL), strlen(number));
}

static double draw_double(void)
{
    const uint64_t bits = draw_bits();
    double value;
    memcpy(&value, &bits, sizeof value);
    return isfinite(value) ? value : 1;
}

static void reads_spellings(void **state)
{
    (void)state;
    expect(".45", 0.45, 3);
    expect("+1.", 1, 3);
    expect("1.5D-03", 1.5e-3, 7);
    expect("-2.d+2", -200, 6);
    expect("0.25000000-101", 2.5e-102, 14);
    expect("-.5+300", -5e299, 7);
    expect("1.5-10", 1.5, 3);
    expect("1.5-1000", 1.5, 3);
    expect("15-100", 15, 2);
    expect("-0", -0.0, 2);
    expect("1e", 1, 1);
    expect("1e+", 1, 1);
    expect("1.2.3", 1.2, 3);
    expect("0x10", 0, 1);
    const char *const none[] = {"", "-", ".", "+.e1", "e5", "--1", "inf", "nan"};
    for (size_t i = 0; i < COUNT_OF(none); i++) {
        char text[16] = "";
        snprintf(text, sizeof text, "%s", none[i]);
        assert_null(decimal_read(text, &(double){0}));
    }
}

static void rounds_at_the_edges(void **state)
{
    (void)state;
    const char *const edges[] = {
        "9007199254740993",
        "9007199254740995",
        "9007199254740993.0000000000000000000001",
        "1e23",
        "8.5e-308",
        "2.2250738585072011e-308",
        "4.9e-324",
        "2.4703282292062327e-324",
        "2.4703282292062328e-324",
        "1.7976931348623158e308",
        "1.7976931348623159e308",
        "1e-99999999999999999999",
        "1e99999999999999999999",
        "0e99999999999999999999",
        "18446744073709551616",
        "9999999999999999999e289",
        "0.99999999999999999999",
        "0.000000000000000000000000000000000000000000001e45",
    };
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        expect_strtod(edges[i]);
}

static void rounds_any_digits(void **state)
{
    (void)state;
    char text[TEXT_SIZE];
    for (int round = 0; round < ROUNDS; round++) {
        const int digits = 1 + (int)draw_below(26), point = (int)draw_below(digits + 1);
        for (int i = 0; i <= digits; i++)
            text[i] = (char)(i == point ? '.' : '0' + draw_below(10));
        snprintf(text + digits + 1, 16, "e%d", (int)draw_below(680) - 350);
        expect_strtod(text);
        snprintf(text, sizeof text, "%.17g", draw_double());
        expect_strtod(text);
    }
}

static void rounds_beside_midpoints(void **state)
{
    (void)state;
    char text[TEXT_SIZE];
    for (int round = 0; round < ROUNDS / 10; round++) {
        const double low = draw_double();
        const long double midpoint = ((long double)low + nextafter(low, 0)) / 2;
        const bool exact = round % 10 == 0;
        snprintf(text, sizeof text, "%.*Le", exact ? 900 : 16 + (int)draw_below(8), midpoint);
        expect_strtod(text);
        strchr(text, 'e')[-1] = '1';
        expect_strtod(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_spellings),
        cmocka_unit_test(rounds_at_the_edges),
        cmocka_unit_test(rounds_any_digits),
        cmocka_unit_test(rounds_beside_midpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
