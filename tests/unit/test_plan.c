/* How configs become cases, on two workloads that stand in the registry's place. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/config/plan.h"
#include "tests/unit/seeded.h"

static int checks;

static int resolve(struct settings *settings, struct error *error)
{
    setting_edit(settings, "size")->unused = setting_is(settings, "shape", "fixed");
    if (setting_is(settings, "shape", "fixed") && setting_is(settings, "scaling", "weak"))
        return error_set(error, "a fixed shape cannot grow");
    return 0;
}

static int check(const struct settings *settings, struct error *error)
{
    checks++;
    return setting_count(settings, "size") == 13 ? error_set(error, "unlucky") : 0;
}

static const struct workload sum = {
    "sum",
    .traits = TRAIT_COMMUNICATES,
    .params = (const struct param[]){SIZE_PARAM("100", ""),
                                     {"blocks", "", PARAM_COUNT, ROLE_METHOD, "auto", WORDS("auto"),
                                      1, 999, .needs = TRAIT_LAUNCH_SHAPE},
                                     {"shape", "", PARAM_WORD, ROLE_PROBLEM, "free",
                                      WORDS("free", "fixed")},
                                     {NULL}},
    .variants = (const struct variant[]){{"shaped", "", TRAIT_GPU | TRAIT_LAUNCH_SHAPE},
                                         {"waiting", "", TRAIT_GPU | TRAIT_WAITS_FOR_HOST},
                                         {"cpu"},
                                         {NULL}},
    .resolve = resolve,
    .check_inputs = check,
};

static const struct workload local = {
    "local",
    .params = (const struct param[]){SIZE_PARAM("100", ""), {NULL}},
    .variants = (const struct variant[]){{"gpu", "", TRAIT_GPU}, {"cpu"}, {NULL}},
};

const struct workload *const *workloads = (const struct workload *const[]){&sum, &local, NULL};

static struct plan *load(const char *benchmarks, struct plan_options options, struct error *error)
{
    char path[] = "/tmp/rankbench-config-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    fprintf(file, "benchmarks: [%s]\n", benchmarks);
    fclose(file);
    options.config_path = path;
    struct plan *plan = plan_load(&options, error);
    unlink(path);
    return plan;
}

#define JOB(ranks, ...) ((struct plan_options){.job_ranks = (ranks), .has_gpu = true, __VA_ARGS__})

/* Compares the cases' cells under `keys`, joined as "a/b a/b". */
static void expect(const char *benchmarks, struct plan_options options, const char *const *keys,
                   const char *right)
{
    struct error error = {0};
    struct plan *plan = load(benchmarks, options, &error);
    assert_string_equal(error.text, "");
    char cells[4096] = "", text[SETTING_TEXT_SIZE];
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        for (const char *const *key = keys; *key; key++) {
            const struct setting *setting = setting_find(&planned.settings, *key);
            const char *cell = strcmp(*key, "case") == 0 ? planned.id
                               : setting                 ? setting_format(setting, text)
                                                         : planned.settings.variant->name;
            const size_t used = strlen(cells);
            snprintf(cells + used, sizeof cells - used, "%s%s",
                     key > keys ? "/"
                     : i        ? " "
                                : "",
                     cell);
        }
    }
    assert_string_equal(cells, right);
    plan_free(plan);
}

static void expect_refusal(const char *benchmarks, const char *cause)
{
    struct error error = {0};
    struct plan *plan = load(benchmarks, JOB(1), &error);
    assert_true(!plan || plan_check_inputs(plan, &error));
    if (!strstr(error.text, cause))
        fail_msg("'%s' lacks '%s'", error.text, cause);
    plan_free(plan);
}

static void methods_are_innermost_and_collapse_where_unused(void **state)
{
    (void)state;
    expect("{workload: sum, blocks: [1, 2], variant: [shaped, cpu], size: [7, 8]}", JOB(1),
           WORDS("size", "variant", "blocks"),
           "7/shaped/1 7/shaped/2 7/cpu/ 8/shaped/1 8/shaped/2 8/cpu/");
    expect("{workload: [sum, local], variant: [waiting, gpu, cpu], comm: [nccl, nvshmem]}", JOB(1),
           WORDS("variant", "comm"), "waiting/nccl waiting/nvshmem cpu/mpi gpu/mpi cpu/mpi");
}

static void the_workload_may_collapse_or_refuse(void **state)
{
    (void)state;
    expect("{workload: sum, variant: cpu, size: [7, 8, 7], shape: [fixed, free]}", JOB(1),
           WORDS("size", "shape"), "/fixed 7/free 8/free");
    expect_refusal("{workload: sum, shape: fixed, scaling: weak}", ":1: a fixed shape cannot grow");
}

static void all_is_what_can_run(void **state)
{
    (void)state;
    const struct plan_options without_gpu = {.job_ranks = 1};
    expect("{workload: sum}", JOB(1), WORDS("variant"), "shaped waiting cpu");
    expect("{workload: sum}", without_gpu, WORDS("variant"), "cpu");
    expect("{workload: sum, variant: [all, shaped]}", without_gpu, WORDS("variant"), "cpu shaped");
}

static void events_are_for_one_rank_that_never_waits(void **state)
{
    (void)state;
    const char *const *timer = WORDS("timer");
    expect("{workload: sum}", JOB(1), timer, "events wall wall");
    expect("{workload: sum, ranks: 1}", JOB(2), timer, "events wall wall");
    expect("{workload: sum, timer: [auto, events, wall]}", JOB(1), timer, "events wall wall wall");
    expect("{workload: local, variant: gpu, ranks: [1, all]}", JOB(2), timer, "wall wall");
    expect("{workload: local, variant: gpu, ranks: [1, 2], timer: events}", JOB(2), timer,
           "events wall");
    expect("{workload: local, variant: gpu}", JOB(1, .study = {{1, 2}, 2}), timer, "wall");
    expect("{workload: local, variant: gpu, ranks: 1}, {workload: local, variant: gpu, ranks: 2}, "
           "{name: other, workload: local, variant: gpu, ranks: 1}",
           JOB(2), timer, "wall wall events");
}

static void a_rank_count_goes_to_the_smallest_job_that_holds_it(void **state)
{
    (void)state;
    const char *benchmark = "{workload: local, variant: cpu, ranks: [1, 2, 3, 7, 9, all]}";
    const char *const ranks[] = {[2] = "1 2", [4] = "3 4", [8] = "7 9 8"};
    for (int job = 2; job <= 8; job *= 2)
        expect(benchmark, JOB(job, .study = {{8, 2, 4}, 3}), WORDS("ranks"), ranks[job]);
}

/* Result folders of every release hold such ids. */
static void an_id_depends_on_what_is_measured_and_never_changes(void **state)
{
    (void)state;
    const char *const alike[] = {
        "{workload: sum, variant: cpu}",
        "{name: sum, workload: sum, variant: cpu, size: 1e2, seed: 1, ranks: 2, timer: wall}",
        "{workload: sum, variant: cpu, min_samples: 3, case_timeout: 1, blocks: 5, comm: nccl}",
        "{workload: sum, variant: cpu}, {workload: sum, variant: cpu, ranks: 2}",
    };
    for (size_t i = 0; i < COUNT_OF(alike); i++)
        expect(alike[i], JOB(2), WORDS("case"), "a0cdbba459d95158");
    expect("{workload: sum, variant: cpu, seed: [1, 2], cache: [cold, hot]}", JOB(1),
           WORDS("seed", "cache"), "1/cold 1/hot 2/cold 2/hot");
    expect_refusal("{workload: sum}, {workload: sum, min_samples: 3}", "another min_samples");
}

static void each_problem_is_checked_once(void **state)
{
    (void)state;
    struct error error = {0};
    struct plan *plan = load("{workload: sum, size: [1, 2], ranks: [1, 2]}", JOB(2), &error);
    checks = 0;
    assert_int_equal(plan_check_inputs(plan, &error), 0);
    assert_int_equal(checks, 2);
    plan_free(plan);
    expect_refusal("{workload: sum, size: [12, 13]}", ":1: unlucky");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods_are_innermost_and_collapse_where_unused),
        cmocka_unit_test(the_workload_may_collapse_or_refuse),
        cmocka_unit_test(all_is_what_can_run),
        cmocka_unit_test(events_are_for_one_rank_that_never_waits),
        cmocka_unit_test(a_rank_count_goes_to_the_smallest_job_that_holds_it),
        cmocka_unit_test(an_id_depends_on_what_is_measured_and_never_changes),
        cmocka_unit_test(each_problem_is_checked_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
