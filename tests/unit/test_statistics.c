#include "bench/measure/statistics.h"
#include "tests/unit/seeded.h"

/* Of the times count, count - 1, ..., 1. */
static struct summary summary_of(int count)
{
    double times[100];
    for (int i = 0; i < count; i++)
        times[i] = count - i;
    return summarise(times, count);
}

static void the_middle_and_the_least(void **state)
{
    (void)state;
    assert_true(summary_of(1).median_us == 1);
    assert_true(summary_of(9).median_us == 5);
    assert_true(summary_of(10).median_us == 5.5);
    assert_true(summary_of(10).mean_us == 5.5);
    assert_true(summary_of(10).min_us == 1);
}

/* The ranks that tables of the sign test give. */
static void the_interval_has_the_binomial_ranks(void **state)
{
    (void)state;
    const int ranks[][3] = {{1, 1, 1}, {8, 1, 8}, {10, 2, 9}, {20, 6, 15}, {100, 40, 61}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        assert_int_equal(summary_of(ranks[i][0]).ci95_low_us, ranks[i][1]);
        assert_int_equal(summary_of(ranks[i][0]).ci95_high_us, ranks[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_middle_and_the_least),
        cmocka_unit_test(the_interval_has_the_binomial_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
