/* The time left of a run, from made-up estimates and times. */
#include <setjmp.h>
#include <stdarg.h>

#include "bench/run/progress.h"

#include <cmocka.h>

static void assert_left(struct forecast forecast, int low_seconds, int high_seconds)
{
    assert_in_range((int)forecast_seconds_left(&forecast), low_seconds, high_seconds);
}

static void the_plan_decides_until_a_case_has_ended(void **state)
{
    (void)state;
    assert_left((struct forecast){.cases_left = 3, .estimated_left = 90}, 90, 90);
    assert_left((struct forecast){.estimated_done = 90, .spent = 20}, 0, 0);
}

static void finished_cases_correct_the_plan_both_ways(void **state)
{
    (void)state;
    assert_left((struct forecast){100, 1000, .estimated_done = 1000, .spent = 3000}, 2950, 3000);
    assert_left((struct forecast){100, 1000, .estimated_done = 1000, .spent = 250}, 250, 260);
}

static void a_short_case_hardly_corrects_a_long_one(void **state)
{
    (void)state;
    assert_left((struct forecast){1, 600, .estimated_done = 0.5, .spent = 0.01}, 595, 600);
    assert_left((struct forecast){1, 600, .estimated_done = 0.5, .spent = 5}, 600, 605);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plan_decides_until_a_case_has_ended),
        cmocka_unit_test(finished_cases_correct_the_plan_both_ways),
        cmocka_unit_test(a_short_case_hardly_corrects_a_long_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
