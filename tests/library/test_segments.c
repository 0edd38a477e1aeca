/* rb_reduce_segments stays inside its arrays, and reports bad offsets. compute-sanitizer runs this
 * too. tests/test_python_segments.py holds many more shapes against NumPy. */
#include "tests/library/gpu_arrays.h"

struct problem {
    struct array x, offsets, results, indices, error;
    struct rb_segments task;
    struct rb_workspace workspace;
    void *memory;
};

/* Its lengths are random, and `count` over `segments` in the mean. */
static struct problem problem_new(enum dtype dtype, int64_t count, int64_t segments, int shift)
{
    struct problem p = {array_new(dtype, count, shift), array_new(DTYPE_I64, segments + 1, 0),
                        array_new(dtype_of_terms(dtype), segments, 0),
                        array_new(DTYPE_I64, segments, 0), array_new(DTYPE_I32, 1, 0)};
    fill(&p.x, PATTERN_SMALL, (uint64_t)count);
    for (int64_t i = 1; i < segments; i++) {
        const double place = (double)i + random_unit(DTYPE_F64, random_bits(1, i));
        set(&p.offsets, i, floor(place * (double)count / (double)segments));
    }
    set(&p.offsets, segments, (double)count);
    upload(&p.offsets);
    upload(&p.error);
    p.task = (struct rb_segments){
        RB_OP_SUM, type_of_dtype(dtype), count,         p.x.gpu,       segments,
        0,         p.offsets.gpu,        p.results.gpu, p.indices.gpu, p.error.gpu};
    p.workspace = workspace_new(&p.memory);
    return p;
}

static void problem_free(const struct problem *p)
{
    const struct array *arrays[] = {&p->x, &p->offsets, &p->results, &p->indices, &p->error};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        array_free(arrays[i]);
    OK(cudaFree(p->memory));
}

static rb_status error_of(const struct problem *p)
{
    download(&p->error);
    return (rb_status)get(&p->error, 0);
}

static void expect_results(const struct problem *p)
{
    download(&p->results);
    download(&p->indices);
    for (int64_t segment = 0; segment < p->task.segments; segment++) {
        const int64_t start = (int64_t)get(&p->offsets, segment);
        double sum = 0, largest = -INFINITY;
        int64_t index = -1;
        for (int64_t i = start; i < (int64_t)get(&p->offsets, segment + 1); i++) {
            sum += get(&p->x, i);
            index = get(&p->x, i) > largest ? i - start : index;
            largest = fmax(largest, get(&p->x, i));
        }
        assert_true(get(&p->results, segment) == (p->task.op == RB_OP_SUM ? sum : largest));
        assert_true(p->task.op == RB_OP_SUM || get(&p->indices, segment) == (double)index);
    }
}

static void any_shape_is_right_at_any_alignment(void **state)
{
    (void)state;
    need_gpu();
    const int64_t shapes[][2] = {{0, 3},        {1, 1},     {5, 9},      {301, 7},
                                 {9001, 20000}, {50021, 3}, {50021, 611}};
    const enum dtype dtypes[] = {DTYPE_F16, DTYPE_F32, DTYPE_F64};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(dtypes); i++) {
        const int64_t *shape = shapes[i / COUNT_OF(dtypes)];
        struct problem p =
            problem_new(dtypes[i % COUNT_OF(dtypes)], shape[0], shape[1], (int)i % 5);
        OK(rb_reduce_segments(&p.task, &p.workspace, NULL));
        expect_results(&p);
        p.task.op = RB_OP_ARGMAX;
        OK(rb_reduce_segments(&p.task, &p.workspace, NULL));
        expect_results(&p);
        OK(error_of(&p));
        problem_free(&p);
    }
}

static void a_graph_follows_new_offsets(void **state)
{
    (void)state;
    need_gpu();
    const struct problem p = problem_new(DTYPE_BF16, 70001, 40, 1);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(rb_reduce_segments(&p.task, &p.workspace, stream));
    OK(rb_reduce_segments(&p.task, &p.workspace, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    for (int round = 0; round < 3; round++) {
        OK(cudaGraphLaunch(replay, stream));
        expect_results(&p);
        for (int64_t i = 1; i < p.task.segments; i++)
            set(&p.offsets, i, floor(get(&p.offsets, i) / 3));
        upload(&p.offsets);
    }
    OK(cudaGraphExecDestroy(replay));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
    problem_free(&p);
}

/* With one offset changed, and then with the right ones again. */
static void expect_error(const struct problem *p, int64_t place, int64_t wrong)
{
    int64_t *offset = (int64_t *)p->offsets.host + place;
    const int64_t right = *offset;
    *offset = wrong;
    upload(&p->offsets);
    OK(cudaMemset(p->error.gpu, 0, sizeof(rb_status)));
    OK(rb_reduce_segments(&p->task, &p->workspace, NULL));
    if (error_of(p) != RB_ERROR_SEGMENT_OFFSETS)
        fail_msg("offset %ld of %ld may be %ld", place, p->task.segments, wrong);
    *offset = right;
    upload(&p->offsets);
    OK(rb_reduce_segments(&p->task, &p->workspace, NULL));
    expect_results(p);
    assert_int_equal(error_of(p), RB_ERROR_SEGMENT_OFFSETS);
}

static void offsets_that_fall_or_leave_the_array_are_reported(void **state)
{
    (void)state;
    need_gpu();
    for (int64_t segments = 1; segments < 10000; segments *= 20) {
        struct problem p = problem_new(DTYPE_F32, 30011, segments, 1);
        p.task.op = RB_OP_ARGMAX;
        const int64_t places[] = {0, segments / 2, segments};
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            const int64_t before = places[i] ? (int64_t)get(&p.offsets, places[i] - 1) : 0;
            const int64_t wrong[] = {before - 1, p.task.count + 1, INT64_MIN, INT64_MAX};
            for (size_t j = 0; j < COUNT_OF(wrong); j++)
                expect_error(&p, places[i], wrong[j]);
        }
        for (int64_t i = 0; i <= segments; i++)
            set(&p.offsets, i, (double)(random_bits(2, i) % 30000));
        set(&p.offsets, 0, 30001);
        upload(&p.offsets);
        OK(cudaMemset(p.error.gpu, 0, sizeof(rb_status)));
        OK(rb_reduce_segments(&p.task, &p.workspace, NULL));
        assert_int_equal(error_of(&p), RB_ERROR_SEGMENT_OFFSETS);
        problem_free(&p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_shape_is_right_at_any_alignment),
        cmocka_unit_test(a_graph_follows_new_offsets),
        cmocka_unit_test(offsets_that_fall_or_leave_the_array_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
