/* rankbench/cg.h on one GPU. */
#include "tests/library/systems.h"

enum { ROWS = 5000, LARGE_ROWS = 300000 };

static struct rb_cg_plan *plan_for(const struct test_system *s, struct rb_cg_options options)
{
    const struct rb_csr csr = system_csr(s);
    struct rb_cg_plan *plan = NULL;
    OK(rb_cg_plan_create(&plan, &csr, &options, NULL));
    return plan;
}

static struct rb_cg_result solve(struct rb_cg_plan *plan, const struct test_system *s,
                                 struct rb_cg_system system)
{
    struct rb_cg_result result;
    system.b = s->b.gpu;
    system.x = s->x.gpu;
    OK(rb_cg_solve(plan, &system, &result, NULL));
    return result;
}

static int64_t iterations_to_solve(const struct test_system *s, struct rb_cg_options options)
{
    const double tolerance = s->b.dtype == DTYPE_F32 ? 1e-3 : 1e-10;
    struct rb_cg_plan *plan = plan_for(s, options);
    OK(cudaMemset(s->x.gpu, 0xff, bytes_of(&s->x)));
    const struct rb_cg_result result =
        solve(plan, s, (struct rb_cg_system){.tolerance = tolerance, 1000});
    rb_cg_plan_destroy(plan);
    assert_int_equal(result.stop, RB_CG_CONVERGED);
    assert_true(result.residual <= tolerance);
    assert_true(fabs(true_residual(s) - result.residual) < tolerance);
    return result.iterations;
}

static void every_method_solves(void **state)
{
    (void)state;
    need_gpu();
    for (int round = 0; round < 6; round++) {
        const int rows = round < 4 ? ROWS : LARGE_ROWS;
        struct test_system s =
            system_new(round % 2, round / 2 == 1 ? DTYPE_F32 : DTYPE_F64, rows, NULL, rows, 0);
        for (int method = 0; method < 6; method++) {
            int64_t iterations[3];
            for (int preconditioner = RB_CG_NONE; preconditioner <= RB_CG_CUSTOM; preconditioner++)
                iterations[preconditioner] = iterations_to_solve(
                    &s, options_for(&s, method % 3, preconditioner, method / 3));
            assert_true(iterations[RB_CG_JACOBI] < iterations[RB_CG_NONE]);
            assert_in_range(iterations[RB_CG_CUSTOM], iterations[RB_CG_JACOBI] - 2,
                            iterations[RB_CG_JACOBI] + 2);
        }
        system_free(&s);
    }
}

static void a_plan_serves_many_solves(void **state)
{
    (void)state;
    need_gpu();
    struct test_system s = system_new(DEFINITE_BAND, DTYPE_F64, ROWS, NULL, ROWS, 0);
    struct rb_cg_plan *plan = plan_for(&s, (struct rb_cg_options){0});
    const struct array history = array_new(DTYPE_F64, 1000, 1);
    const struct rb_cg_result whole =
        solve(plan, &s, (struct rb_cg_system){.tolerance = 1e-10, 1000, .history = history.gpu});
    const double residual = true_residual(&s);
    download(&history);
    assert_true(get(&history, whole.iterations - 1) == whole.residual);
    assert_true(get(&history, whole.iterations - 2) > 1e-10);

    const struct rb_cg_result cut = solve(plan, &s, (struct rb_cg_system){.tolerance = 1e-10, 61});
    assert_int_equal(cut.stop, RB_CG_MAX_ITERATIONS);
    assert_int_equal(cut.iterations, 61);
    assert_true(cut.residual == get(&history, 60));
    const struct rb_cg_result rest =
        solve(plan, &s, (struct rb_cg_system){.tolerance = 1e-10, 1000, s.x.gpu});
    assert_true(rest.stop == RB_CG_CONVERGED && rest.iterations < whole.iterations - 30);

    const struct rb_cg_result unchecked =
        solve(plan, &s, (struct rb_cg_system){.tolerance = 1, 20, .check_every = RB_CG_NEVER});
    assert_true(unchecked.iterations == 20 && unchecked.residual == get(&history, 19));
    const struct rb_cg_result seldom =
        solve(plan, &s, (struct rb_cg_system){.tolerance = 1e-10, 1000, .check_every = 25});
    assert_true(seldom.iterations % 25 == 0 && seldom.iterations >= whole.iterations &&
                seldom.residual <= 1e-10);

    assert_int_equal(solve(plan, &s, (struct rb_cg_system){.tolerance = 1e-10, 1000}).iterations,
                     whole.iterations);
    assert_true(true_residual(&s) == residual);
    struct rb_spmv_info info;
    OK(rb_cg_plan_info(plan, &info));
    assert_true(info.format == RB_SPMV_DIA && info.deterministic &&
                info.bytes > 4 * bytes_of(&s.x));
    rb_cg_plan_destroy(plan);
    array_free(&history);
    system_free(&s);
}

static void fill_b(const struct test_system *s, double value)
{
    for (int row = 0; row < s->rows; row++)
        set(&s->b, row, value);
    upload(&s->b);
}

static void it_says_why_it_stopped(void **state)
{
    (void)state;
    need_gpu();
    const struct rb_cg_system limits = {.tolerance = 1e-8, 100000};
    for (int method = 0; method < 6; method++) {
        struct test_system s = system_new(DEFINITE_SCATTERED, DTYPE_F64, ROWS, NULL, ROWS, 0);
        const struct rb_cg_options options = options_for(&s, method % 3, RB_CG_NONE, method / 3);
        struct rb_cg_plan *plan = plan_for(&s, options);
        const double unusable[] = {NAN, INFINITY, 1e200, 1e-200};
        for (size_t i = 0; i < COUNT_OF(unusable); i++) {
            fill_b(&s, unusable[i]);
            assert_int_equal(solve(plan, &s, limits).stop, RB_CG_NOT_FINITE);
        }
        fill_b(&s, 0);
        fill(&s.x, PATTERN_SMALL, 1);
        const struct rb_cg_result zero =
            solve(plan, &s, (struct rb_cg_system){.tolerance = 1e-8, 100, s.x.gpu});
        assert_true(zero.stop == RB_CG_CONVERGED && zero.iterations == 0 && zero.residual == 0);
        download(&s.x);
        for (int row = 0; row < ROWS; row++)
            assert_true(get(&s.x, row) == 0);
        fill_b(&s, 1);
        assert_int_equal(solve(plan, &s, limits).stop, RB_CG_CONVERGED);
        rb_cg_plan_destroy(plan);

        for (int entry = 0; entry < s.entries; entry++)
            set(&s.values, entry, -get(&s.values, entry));
        upload(&s.values);
        plan = plan_for(&s, options);
        const struct rb_cg_result negative = solve(plan, &s, limits);
        assert_true(negative.stop == RB_CG_BREAKDOWN && negative.residual == 1);
        assert_int_equal(solve(plan, &s, (struct rb_cg_system){.max_iterations = 9}).stop,
                         RB_CG_BREAKDOWN);
        rb_cg_plan_destroy(plan);
        const struct rb_csr csr = system_csr(&s);
        assert_int_equal(
            rb_cg_plan_create(&plan, &csr, &(struct rb_cg_options){0, RB_CG_JACOBI}, NULL),
            RB_ERROR_DIAGONAL);
        assert_null(plan);
        system_free(&s);
    }
}

static void a_failing_preconditioner_ends_the_solve(void **state)
{
    (void)state;
    need_gpu();
    struct test_system s = system_new(DEFINITE_BAND, DTYPE_F64, ROWS, NULL, ROWS, 0);
    for (int algorithm = RB_CG_CLASSIC; algorithm <= RB_CG_PIPELINED; algorithm++) {
        struct rb_cg_plan *plan = plan_for(&s, options_for(&s, algorithm, RB_CG_CUSTOM, false));
        const struct rb_cg_system system = {s.b.gpu, s.x.gpu, 1e-10, INT64_C(1) << 40};
        struct rb_cg_result result;
        s.calls_before_failure = 5;
        assert_int_equal(rb_cg_solve(plan, &system, &result, NULL), RB_ERROR_PRECONDITIONER);
        OK(rb_cg_solve(plan, &system, &result, NULL));
        assert_int_equal(result.stop, RB_CG_CONVERGED);
        rb_cg_plan_destroy(plan);
    }
    system_free(&s);
}

static void a_solve_can_be_captured(void **state)
{
    (void)state;
    need_gpu();
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int method = 0; method < 18; method++) {
        struct test_system s = system_new(method / 9, DTYPE_F64, ROWS, NULL, ROWS, 0);
        struct rb_cg_plan *plan = plan_for(&s, options_for(&s, method % 3, method / 3 % 3, false));
        const struct rb_cg_system system = {s.b.gpu, s.x.gpu, 1e-4, 150};
        struct rb_cg_result direct, replayed;
        OK(rb_cg_solve(plan, &system, &direct, stream));
        const double residual = true_residual(&s);

        cudaGraph_t graph;
        cudaGraphExec_t runnable;
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        assert_int_equal(rb_cg_solve(plan, &system, &replayed, stream), RB_ERROR_CAPTURING);
        OK(rb_cg_solve(plan, &system, NULL, stream));
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
        solve(plan, &s, (struct rb_cg_system){.max_iterations = 3});
        OK(cudaGraphLaunch(runnable, stream));
        OK(rb_cg_wait(plan, &replayed, stream));
        assert_true(replayed.stop == RB_CG_CONVERGED && replayed.iterations == direct.iterations);
        assert_true(true_residual(&s) == residual);
        OK(cudaGraphExecDestroy(runnable));
        OK(cudaGraphDestroy(graph));
        rb_cg_plan_destroy(plan);
        system_free(&s);
    }
    OK(cudaStreamDestroy(stream));
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    need_gpu();
    struct test_system s = system_new(DEFINITE_BAND, DTYPE_F64, 100, NULL, 100, 0);
    struct rb_csr csr = system_csr(&s);
    struct rb_cg_plan *plan = NULL;
    const struct {
        struct rb_cg_options options;
        rb_status status;
    } plans[] = {
        {{3}, RB_ERROR_OPTION},
        {{.preconditioner = 3}, RB_ERROR_OPTION},
        {{.preconditioner = RB_CG_CUSTOM}, RB_ERROR_NULL_POINTER},
        {{.precondition = divide_by_diagonal}, RB_ERROR_OPTION},
        {{.recompute_every = -2}, RB_ERROR_OPTION},
        {{.format = 2}, RB_ERROR_FORMAT},
        {{.format = RB_SPMV_SORTED, true}, RB_ERROR_FORMAT},
        {{.reserved = {1}}, RB_ERROR_RESERVED},
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        assert_int_equal(rb_cg_plan_create(&plan, &csr, &plans[i].options, NULL), plans[i].status);
    assert_int_equal(rb_cg_plan_create(NULL, &csr, NULL, NULL), RB_ERROR_NULL_POINTER);
    assert_int_equal(rb_cg_plan_create(&plan, NULL, NULL, NULL), RB_ERROR_NULL_POINTER);
    csr.columns--;
    assert_int_equal(rb_cg_plan_create(&plan, &csr, NULL, NULL), RB_ERROR_NOT_SQUARE);
    csr.rows--;
    assert_int_equal(rb_cg_plan_create(&plan, &csr, NULL, NULL), RB_ERROR_ROW_OFFSETS);

    plan = plan_for(&s, (struct rb_cg_options){0});
    char *b = s.b.gpu, *x = s.x.gpu;
    const struct {
        struct rb_cg_system system;
        rb_status status;
    } solves[] = {
        {{NULL, x, 1e-8, 10}, RB_ERROR_NULL_POINTER},
        {{b, x + 4, 1e-8, 10}, RB_ERROR_MISALIGNED},
        {{b, b + 8, 1e-8, 10}, RB_ERROR_OVERLAP},
        {{b, x, -1, 10}, RB_ERROR_OPTION},
        {{b, x, NAN, 10}, RB_ERROR_OPTION},
        {{b, x, 1e-8, 0}, RB_ERROR_OPTION},
        {{b, x, 0, 1, NULL, -2}, RB_ERROR_OPTION},
        {{b, x, 0, 1, .reserved = {1}}, RB_ERROR_RESERVED},
        {{b, x, 0, 1}, RB_SUCCESS},
    };
    struct rb_cg_result result;
    for (size_t i = 0; i < COUNT_OF(solves); i++)
        assert_int_equal(rb_cg_solve(plan, &solves[i].system, &result, NULL), solves[i].status);
    rb_cg_plan_destroy(plan);

    OK(rb_cg_plan_create(&plan, &(struct rb_csr){RB_F64}, &(struct rb_cg_options){0, RB_CG_JACOBI},
                         NULL));
    OK(rb_cg_solve(plan, &(struct rb_cg_system){.tolerance = 1e-8, 10}, &result, NULL));
    assert_int_equal(result.stop, RB_CG_CONVERGED);
    rb_cg_plan_destroy(plan);
    system_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_solves),
        cmocka_unit_test(a_plan_serves_many_solves),
        cmocka_unit_test(it_says_why_it_stopped),
        cmocka_unit_test(a_failing_preconditioner_ends_the_solve),
        cmocka_unit_test(a_solve_can_be_captured),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
