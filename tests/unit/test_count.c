/* The count grammar: known texts, and seeded counts and ranges in every spelling. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bench/config/count.h"
#include "tests/unit/seeded.h"

enum { TEXT_SIZE = 160, ROUNDS = 20000 };

static void expect_count(const char *text, int64_t right)
{
    int64_t count = -1;
    struct error error = {0};
    if (count_parse(text, &count, &error) || count != right)
        fail_msg("'%s' gave %" PRId64 ", not %" PRId64 ": %s", text, count, right, error.text);
}

static void expect_refusal(const char *text, const char *cause)
{
    struct count_range range;
    struct error error = {0};
    if (count_parse_range(text, &range, &error) == 0 || !strstr(error.text, cause))
        fail_msg("'%s' should be refused with '%s', not '%s'", text, cause, error.text);
}

static void known_counts(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t count;
    } known[] = {
        {"0", 0},
        {"1_048_576", 1 << 20},
        {"2^20", 1 << 20},
        {"2 ** 20", 1 << 20},
        {"1Mi", 1 << 20},
        {"4 mi", 4 << 20},
        {"0.5Ki", 512},
        {"1M", 1000000},
        {"1.0E+06", 1000000},
        {"1.500k", 1500},
        {"1024.0", 1024},
        {"2500e-2", 25},
        {"3T", 3000000000000},
        {"7^0", 1},
        {"1^99999999999999999999", 1},
        {"0e99999999999999999999", 0},
        {"9007199254740993", 9007199254740993}, /* no double holds it */
        {"9.223372036854775807e18", INT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        expect_count(known[i].text, known[i].count);
}

static void known_refusals(void **state)
{
    (void)state;
    static const char *const known[][2] = {
        {"", "not a count"},
        {"1__0", "not a count"},
        {"1 000", "not a count"},
        {"0x10", "not a count"},
        {"2^", "not a count"},
        {"2^3^2", "not a count"},
        {"1e", "not a count"},
        {"1..", "not a count"},
        {"1..8 x2 x2", "not a count"},
        {"1,000", "comma"},
        {"1.000", "ambiguous"},
        {"010", "zero"},
        {"-1", "negative"},
        {"1.5", "whole"},
        {"1e-999", "whole"},
        {"4MiB", "bytes"},
        {"2^63", "too large"},
        {"9223372036854775808", "too large"},
        {"1e999999", "too large"},
        {"2^18446744073709551617", "too large"},
        {"8388608Ti", "too large"},
        {"8..1 x2", "backwards"},
        {"1..8", "factor or a step"},
        {"1..8 x1", "never grows"},
        {"0..8 x2", "never grows"},
        {"1..8 +0", "never grows"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        expect_refusal(known[i][0], known[i][1]);
}

/* Of every magnitude, and often round enough for a suffix. */
static int64_t draw_count(void)
{
    const int64_t count = (int64_t)(draw_bits() >> (1 + draw_below(63)));
    const int64_t grains[] = {1, 1000, 1024, 1000000, 1 << 20};
    return count - count % grains[draw_below(COUNT_OF(grains))];
}

static const char *spell(int64_t count, char text[TEXT_SIZE])
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    const int64_t form = draw_below(6);
    if (form == 0 && count % (1 << 20) == 0)
        snprintf(text, TEXT_SIZE, "%" PRId64 "Mi", count >> 20);
    else if (form == 1 && count % 1024 == 0)
        snprintf(text, TEXT_SIZE, "%" PRId64 " ki", count >> 10);
    else if (form == 2)
        snprintf(text, TEXT_SIZE, "%" PRId64 ".%06" PRId64 "M", count / 1000000, count % 1000000);
    else if (form == 3)
        snprintf(text, TEXT_SIZE, "%c.%s0e+%d", digits[0], digits + 1, length - 1);
    else if (form == 4 && length > 3)
        snprintf(text, TEXT_SIZE, "%.*s_%s", length - 3, digits, digits + length - 3);
    else
        snprintf(text, TEXT_SIZE, "%s", digits);
    return text;
}

static void every_spelling_gives_its_count(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        char text[TEXT_SIZE];
        const int64_t count = draw_count();
        expect_count(spell(count, text), count);
    }
}

static void no_count_is_half_read(void **state)
{
    (void)state;
    static const char junk[] = "acdx,;:.^_-+/ee";
    for (int round = 0; round < ROUNDS; round++) {
        char count[TEXT_SIZE], text[2 * TEXT_SIZE];
        snprintf(text, sizeof text, "%s%c", spell(draw_count(), count),
                 junk[draw_below(sizeof junk - 1)]);
        expect_refusal(text, text);
    }
}

static void powers_are_exact_or_refused(void **state)
{
    (void)state;
    for (int base = 2; base < 100; base++) {
        int64_t power = 1;
        bool fits = true;
        for (int exponent = 0; exponent < 140; exponent++) {
            char text[TEXT_SIZE];
            snprintf(text, sizeof text, "%d^%d", base, exponent);
            if (fits)
                expect_count(text, power);
            else
                expect_refusal(text, "too large");
            fits = fits && !__builtin_mul_overflow(power, base, &power);
        }
    }
}

static void ranges_hold_what_a_loop_gives(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t a = max_i64(1, draw_count()), b = max_i64(1, draw_count());
        const int64_t first = min_i64(a, b), end = max_i64(a, b);
        const bool multiplies = draw_below(2);
        const int64_t by =
            multiplies ? 2 + draw_below(9) : 1 + (end - first) / (2 + draw_below(50));
        const char *gap = draw_below(2) ? " " : "";
        char parts[3][TEXT_SIZE], text[4 * TEXT_SIZE];
        snprintf(text, sizeof text, "%s%s..%s%s%s%c%s%s", spell(first, parts[0]), gap, gap,
                 spell(end, parts[1]), gap, multiplies ? 'x' : '+', gap, spell(by, parts[2]));
        struct count_range range;
        struct error error = {0};
        if (count_parse_range(text, &range, &error))
            fail_msg("%s", error.text);
        uint64_t length = 0;
        int64_t value = range.first;
        for (__int128 right = first; right <= end; right = multiplies ? right * by : right + by) {
            value = length++ ? count_range_next(&range, value) : value;
            assert_int_equal(value, (int64_t)right);
        }
        assert_int_equal(range.last, value);
        assert_int_equal(range.length, length);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_counts),
        cmocka_unit_test(known_refusals),
        cmocka_unit_test(every_spelling_gives_its_count),
        cmocka_unit_test(no_count_is_half_read),
        cmocka_unit_test(powers_are_exact_or_refused),
        cmocka_unit_test(ranges_hold_what_a_loop_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
