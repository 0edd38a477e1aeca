/* The wait for the slowest rank, from made-up times of a share's stretches. */
#include <string.h>

#include "bench/measure/lockstep.h"
#include "tests/unit/seeded.h"

enum { RUNS = 16, WORKERS = 4 };
static const double EXACT = 1e-6;

static double stretches_us[RUNS][MAX_STRETCHES];

/* Each run has 16 stretches of 10 µs, and a different one takes `delay_us` longer in each. */
static struct lockstep_runs delayed_in_turn(double delay_us)
{
    memset(stretches_us, 0, sizeof stretches_us);
    for (int run = 0; run < RUNS; run++)
        for (int stretch = 0; stretch < RUNS; stretch++)
            stretches_us[run][stretch] = 10 + (stretch == run ? delay_us : 0);
    return (struct lockstep_runs){stretches_us, RUNS, WORKERS, 160 + delay_us};
}

static void delays_in_different_stretches_add_up(void **unused)
{
    (void)unused;
    const struct lockstep_runs runs = delayed_in_turn(40);
    assert_float_equal(lockstep_waiting(&runs, WORKERS).fraction, 0, EXACT);
    const struct waiting waiting = lockstep_waiting(&runs, 4 * WORKERS);
    assert_int_equal(waiting.ranks, 4 * WORKERS);
    assert_float_equal(waiting.fraction, 3 * 40 / 200.0, EXACT);
    assert_float_equal(waiting.per_doubling, waiting.fraction / 2, EXACT);
}

static void few_runs_stand_for_few_ranks_and_one_disturbed_run_for_nothing(void **unused)
{
    (void)unused;
    const struct lockstep_runs runs = delayed_in_turn(0);
    stretches_us[3][5] = 1e6;
    const struct waiting waiting = lockstep_waiting(&runs, 1024);
    assert_int_equal(waiting.ranks, 7 * WORKERS);
    assert_float_equal(waiting.fraction, 0, EXACT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(delays_in_different_stretches_add_up),
        cmocka_unit_test(few_runs_stand_for_few_ranks_and_one_disturbed_run_for_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
