/* Speed-ups and leads from made-up times, on plans that have the GPU variants. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/run/leads.h"
#include "bench/run/speedup.h"

#include <cmocka.h>

struct results {
    struct plan *plan;
    struct case_list cases;
};

static struct results results_of(const char *benchmark)
{
    char path[] = "/tmp/rankbench-speedup-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    fprintf(file, "benchmarks: [{%s}]\n", benchmark);
    fclose(file);
    struct error error = {0};
    struct results results = {
        plan_load(&(struct plan_options){path, .job_ranks = 2, .has_gpu = true}, &error)};
    unlink(path);
    assert_string_equal(error.text, "");
    case_list_init(&results.cases, results.plan);
    return results;
}

static void results_free(struct results *results)
{
    case_list_free(&results->cases);
    plan_free(results->plan);
}

/* Makes the case of a variant with one setting ok, with this time, and returns its index. */
static size_t finish(struct results *results, const char *variant, const char *key,
                     const char *value, double median_us)
{
    for (size_t i = 0; i < results->plan->count; i++) {
        struct plan_case planned;
        char text[SETTING_TEXT_SIZE];
        plan_get(results->plan, i, &planned);
        if (strcmp(planned.settings.variant->name, variant) == 0 &&
            strcmp(setting_format(setting_find(&planned.settings, key), text), value) == 0) {
            results->cases.states[i] = (struct case_state){
                .finished = true, .median_us = median_us, .us_per_iteration = NAN};
            return i;
        }
    }
    fail_msg("no case of %s with %s %s", variant, key, value);
    return 0;
}

static void assert_speedup(const struct results *results, size_t index, const char *against,
                           double speedup)
{
    struct error error = {0};
    struct scope pool = {.error = &error};
    const struct timing *found = &speedups_of_run(&pool, results->plan, &results->cases)[index];
    assert_string_equal(found->against ? found->against->variant : "nothing", against);
    assert_true(found->speedup == speedup);
    scope_close(&pool);
}

static void only_like_is_compared_with_like(void **state)
{
    (void)state;
    const char *const axes[][3] = {
        {"size", "10", "20"},    {"ranks", "1", "2"},         {"cache", "cold", "hot"},
        {"comm", "mpi", "nccl"}, {"timer", "events", "wall"},
    };
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        const char *key = axes[i][0], *one = axes[i][1], *other = axes[i][2];
        char benchmark[256];
        snprintf(benchmark, sizeof benchmark,
                 "workload: reduce, variant: [tuned, cub], %s: [%s, %s]%s", key, one, other,
                 strcmp(key, "timer") == 0 ? ", ranks: 1" : "");
        struct results results = results_of(benchmark);
        const size_t first = finish(&results, "tuned", key, one, 2);
        const size_t second = finish(&results, "tuned", key, other, 2);
        finish(&results, "cub", key, one, 6);
        assert_speedup(&results, second, "nothing", 0);
        finish(&results, "cub", key, other, 10);
        assert_speedup(&results, first, "cub", 3);
        assert_speedup(&results, second, "cub", 5);
        results_free(&results);
    }
}

static void cpu_stands_in_for_a_baseline_that_is_not_ok(void **state)
{
    (void)state;
    struct results results = results_of(
        "workload: reduce, variant: [cpu, cub, tuned], size: 9, comm: nccl, timer: wall");
    const size_t tuned = finish(&results, "tuned", "size", "9", 2);
    const size_t cub = finish(&results, "cub", "size", "9", 4);
    finish(&results, "cpu", "size", "9", 80);
    assert_speedup(&results, tuned, "cub", 2);
    results.cases.states[cub].status = STATUS_WRONG;
    assert_speedup(&results, tuned, "cpu", 40);
    results_free(&results);
}

static void solvers_are_compared_by_one_sweep(void **state)
{
    (void)state;
    struct results results = results_of("workload: jacobi1d, variant: [textbook, tuned], size: 9");
    const size_t tuned = finish(&results, "tuned", "size", "9", 100);
    const size_t textbook = finish(&results, "textbook", "size", "9", 100);
    results.cases.states[tuned].us_per_iteration = 1;
    results.cases.states[textbook].us_per_iteration = 4;
    assert_speedup(&results, tuned, "textbook", 4);
    results_free(&results);
}

static void a_compute_bound_case_takes_the_rate_at_the_nearest_size(void **state)
{
    (void)state;
    struct results results = results_of(
        "workload: pi-mc, variant: [cpu, textbook, tuned], size: [10, 100, 800], timer: wall");
    const size_t tuned = finish(&results, "tuned", "size", "800", 2);
    finish(&results, "cpu", "size", "800", 50);
    assert_speedup(&results, tuned, "cpu", 25);
    finish(&results, "textbook", "size", "10", 1);
    finish(&results, "textbook", "size", "100", 3);
    assert_speedup(&results, tuned, "textbook", 12);
    results_free(&results);
}

static void a_slower_tuning_of_the_baseline_has_no_speedup(void **state)
{
    (void)state;
    struct results results =
        results_of("workload: reduce, variant: cub, size: 9, dtype: f32, accumulator: [same, f64]");
    finish(&results, "cub", "accumulator", "same", 2);
    assert_speedup(&results, finish(&results, "cub", "accumulator", "f64", 4), "nothing", 0);
    results_free(&results);
}

static void a_baseline_has_the_same_allreduce(void **state)
{
    (void)state;
    struct results results =
        results_of("workload: reduce, variant: [cub, tuned], allreduce: [one-shot, two-shot]");
    finish(&results, "cub", "allreduce", "one-shot", 2);
    finish(&results, "cub", "allreduce", "two-shot", 8);
    assert_speedup(&results, finish(&results, "tuned", "allreduce", "two-shot", 4), "cub", 2);
    results_free(&results);
}

static void a_run_says_where_the_lead_changes(void **state)
{
    (void)state;
    struct results results = results_of("workload: collective, op: [allreduce, halo], "
                                        "bytes: [64K, 1M], comm: [ipc, nccl], allreduce: two-shot");
    bool varies[MAX_SETTINGS] = {0};
    for (size_t i = 0; i < results.plan->count; i++) {
        struct plan_case planned;
        const struct settings *settings = &planned.settings;
        plan_get(results.plan, i, &planned);
        varies[setting_find(settings, "op") - settings->values] = true;
        const bool is_small = setting_count(settings, "size") == 8192;
        const double time_us = setting_is(settings, "comm", "nccl")   ? 20
                               : !setting_is(settings, "comm", "ipc") ? 1 /* from host memory */
                               : is_small || setting_is(settings, "op", "halo") ? 10
                                                                                : 40;
        results.cases.states[i] = (struct case_state){.finished = true,
                                                      .median_us = time_us,
                                                      .ci95_low_us = time_us,
                                                      .ci95_high_us = time_us};
    }
    struct scope pool = {.error = &(struct error){0}};
    const struct span all = {0, (int64_t)results.plan->count};
    assert_string_equal(leads_of_run(&pool, results.plan, &results.cases, all, varies),
                        "op=allreduce: ipc two-shot leads up to 64 KiB, then nccl two-shot. The "
                        "leader has 1.00 to 2.00 times the speed of the best nccl case.\n"
                        "op=halo: ipc leads at every size. The leader has 2.00 times the speed of "
                        "the best nccl case.\n");
    scope_close(&pool);
    results_free(&results);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_like_is_compared_with_like),
        cmocka_unit_test(cpu_stands_in_for_a_baseline_that_is_not_ok),
        cmocka_unit_test(solvers_are_compared_by_one_sweep),
        cmocka_unit_test(a_compute_bound_case_takes_the_rate_at_the_nearest_size),
        cmocka_unit_test(a_slower_tuning_of_the_baseline_has_no_speedup),
        cmocka_unit_test(a_baseline_has_the_same_allreduce),
        cmocka_unit_test(a_run_says_where_the_lead_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
