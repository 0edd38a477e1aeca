/* The library has no global state: it works in a replayed graph, on two streams and two threads. */
#include <pthread.h>

#include "tests/library/matrices.h"

enum { ROUNDS = 50, SUMS = 3 };

/* New values, y = A x, and three sums of y: fast, exact, and fast over a few elements. */
struct pipeline {
    struct test_matrix matrix;
    struct array x, y, sums;
    struct rb_spmv_plan *plan;
    struct rb_workspace workspace;
    void *workspace_memory;
    cudaStream_t stream;
    rb_status status;
};

static struct pipeline pipeline_new(enum rb_spmv_format format, int rows, int rounds)
{
    struct pipeline pipeline = {matrix_new(format == RB_SPMV_DIA      ? BANDED
                                           : format == RB_SPMV_JAGGED ? NODES
                                                                      : SKEWED,
                                           DTYPE_F64, rows, rows),
                                array_new(DTYPE_F64, rows, 1), array_new(DTYPE_F64, rows, 0),
                                array_new(DTYPE_F64, (int64_t)SUMS * rounds, 0)};
    fill(&pipeline.x, PATTERN_SMALL, (uint64_t)rows);
    pipeline.workspace = workspace_new(&pipeline.workspace_memory);
    OK(cudaStreamCreateWithFlags(&pipeline.stream, cudaStreamNonBlocking));
    OK(rb_spmv_plan_create(&pipeline.plan, &pipeline.matrix.csr, &(struct rb_spmv_options){format},
                           pipeline.stream));
    return pipeline;
}

static void pipeline_free(const struct pipeline *pipeline)
{
    rb_spmv_plan_destroy(pipeline->plan);
    OK(cudaStreamDestroy(pipeline->stream));
    OK(cudaFree(pipeline->workspace_memory));
    matrix_free(&pipeline->matrix);
    array_free(&pipeline->x);
    array_free(&pipeline->y);
    array_free(&pipeline->sums);
}

static int64_t count_of_sum(const struct pipeline *pipeline, int sum)
{
    return sum == SUMS - 1 ? 10 : pipeline->y.count;
}

/* With an alpha of round + 1. It asserts nothing, because threads call it. */
static void queue_round(struct pipeline *pipeline, int round)
{
    pipeline->status |= rb_spmv_update_values(pipeline->plan, pipeline->stream);
    pipeline->status |=
        rb_spmv(pipeline->plan, round + 1, pipeline->x.gpu, 0, pipeline->y.gpu, pipeline->stream);
    for (int sum = 0; sum < SUMS; sum++) {
        const struct rb_reduction reduction = {
            RB_OP_SUM, RB_F64, count_of_sum(pipeline, sum), pipeline->y.gpu,
            .result = (double *)pipeline->sums.gpu + (ptrdiff_t)SUMS * round + sum};
        pipeline->status |= (sum == 1 ? rb_reduce_exact : rb_reduce)(
            &reduction, &pipeline->workspace, pipeline->stream);
    }
}

static void expect_sums(const struct pipeline *pipeline)
{
    OK(pipeline->status);
    download(&pipeline->sums);
    for (int sum = 0; sum < SUMS; sum++) {
        double expected = 0;
        for (int row = 0; row < count_of_sum(pipeline, sum); row++)
            expected += row_dot(&pipeline->matrix, row, &pipeline->x);
        for (int64_t round = 0; round < pipeline->sums.count / SUMS; round++)
            assert_true(get(&pipeline->sums, SUMS * round + sum) == (double)(round + 1) * expected);
    }
}

/* A call that allocates or waits would end a capture in the global mode. */
static void a_replayed_graph_sees_each_new_input(void **state)
{
    (void)state;
    need_gpu();
    for (size_t named = 1; named < COUNT_OF(FORMATS); named++) {
        const enum rb_spmv_format format = FORMATS[named];
        struct pipeline pipeline = pipeline_new(format, 6001, 1);
        cudaGraph_t graph = NULL;
        cudaGraphExec_t executable = NULL;
        OK(cudaStreamBeginCapture(pipeline.stream, cudaStreamCaptureModeGlobal));
        queue_round(&pipeline, 0);
        OK(cudaStreamEndCapture(pipeline.stream, &graph));
        OK(cudaGraphInstantiate(&executable, graph, 0));
        const bool has_state = format == RB_SPMV_MERGE_PATH || format == RB_SPMV_COMPRESSED;
        const uint64_t replays = has_state ? 1000 : 50;
        for (uint64_t replay = 0; replay < replays; replay++) {
            fill(replay % 10 ? &pipeline.x : &pipeline.matrix.values, PATTERN_SMALL, replay);
            OK(cudaGraphLaunch(executable, pipeline.stream));
            expect_sums(&pipeline);
        }
        OK(cudaGraphExecDestroy(executable));
        OK(cudaGraphDestroy(graph));
        pipeline_free(&pipeline);
    }
}

/* A short sum starts while the kernel before it runs. Here each takes that one's result. */
static void a_chain_of_short_sums_misses_no_result(void **state)
{
    (void)state;
    need_gpu();
    enum { LINKS = 300, LENGTH = 4001 };
    const struct array x = array_new(DTYPE_F64, LINKS * LENGTH + 1, 0);
    void *memory = NULL;
    const struct rb_workspace workspace = workspace_new(&memory);
    cudaStream_t stream = NULL;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (double *link = x.gpu; link < (double *)x.gpu + x.count - 1; link += LENGTH)
        OK(rb_reduce(
            &(struct rb_reduction){RB_OP_SUM, RB_F64, LENGTH, link, .result = link + LENGTH},
            &workspace, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    fill(&x, PATTERN_SMALL, 1);
    double expected = get(&x, 0);
    for (int64_t i = 0; i < x.count; i++)
        expected += i % LENGTH ? get(&x, i) : 0;
    OK(cudaGraphLaunch(executable, stream));
    download(&x);
    assert_true(get(&x, x.count - 1) == expected);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
    OK(cudaFree(memory));
    array_free(&x);
}

static void *queue_rounds(void *pipeline)
{
    for (int round = 0; round < ROUNDS; round++)
        queue_round(pipeline, round);
    return NULL;
}

static void queue_in_turn(struct pipeline *both)
{
    for (int i = 0; i < 2 * ROUNDS; i++)
        queue_round(&both[i % 2], i / 2);
}

static void queue_from_two_threads(struct pipeline *both)
{
    pthread_t other;
    OK(pthread_create(&other, NULL, queue_rounds, &both[1]));
    queue_rounds(&both[0]);
    OK(pthread_join(other, NULL));
}

static void expect_no_interference(void (*queue)(struct pipeline *both))
{
    need_gpu();
    for (size_t named = 1; named < COUNT_OF(FORMATS); named++) {
        const enum rb_spmv_format format = FORMATS[named];
        struct pipeline both[] = {pipeline_new(format, 50001, ROUNDS),
                                  pipeline_new(format, 30001, ROUNDS)};
        queue(both);
        for (size_t i = 0; i < COUNT_OF(both); i++) {
            expect_sums(&both[i]);
            pipeline_free(&both[i]);
        }
    }
}

static void two_streams_run_at_once(void **state)
{
    (void)state;
    expect_no_interference(queue_in_turn);
}

static void two_threads_call_at_once(void **state)
{
    (void)state;
    expect_no_interference(queue_from_two_threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replayed_graph_sees_each_new_input),
        cmocka_unit_test(a_chain_of_short_sums_misses_no_result),
        cmocka_unit_test(two_streams_run_at_once),
        cmocka_unit_test(two_threads_call_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
