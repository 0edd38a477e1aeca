/* A bad argument gives its status and a message. Most are refused before any use of the GPU. */
#include "tests/library/matrices.h"

static void expect(rb_status found, rb_status expected, const char *words)
{
    assert_int_equal(found, expected);
    assert_non_null(strstr(rb_status_message(found), words));
}
#define EXPECT_NULL(call) expect(call, RB_ERROR_NULL_POINTER, "null")

static double host[8];

static void bad_workspaces_are_refused(void **state)
{
    (void)state;
    const size_t bytes = rb_workspace_bytes();
    const struct rb_reduction good = {RB_OP_SUM, RB_F64, 4, host, .result = host};
    struct rb_workspace workspace = {host};
    EXPECT_NULL(rb_workspace_init(NULL, host, bytes, NULL));
    expect(rb_workspace_init(&workspace, host, bytes - 1, NULL), RB_ERROR_SHORT_WORKSPACE, "short");
    EXPECT_NULL(rb_reduce(&good, &workspace, NULL));
    EXPECT_NULL(rb_workspace_init(&workspace, NULL, bytes, NULL));
    EXPECT_NULL(rb_reduce_exact(&good, NULL, NULL));
}

static void bad_reductions_are_refused(void **state)
{
    (void)state;
    const struct rb_workspace workspace = {host};
    char *odd = (char *)host + 4;
    const struct {
        struct rb_reduction reduction;
        rb_status status;
        const char *words;
    } cases[] = {
        {{RB_OP_SUM, RB_F64, 4, NULL, NULL, host}, RB_ERROR_NULL_POINTER, "null"},
        {{RB_OP_DOT, RB_F64, 4, host, NULL, host}, RB_ERROR_NULL_POINTER, "null"},
        {{RB_OP_SUM, RB_F64, 0, host, NULL, NULL}, RB_ERROR_NULL_POINTER, "null"},
        {{RB_OP_SUM, RB_F64, -1, host, NULL, host}, RB_ERROR_SIZE, "negative"},
        {{RB_OP_SUM, RB_F64, INT64_MAX, host, NULL, host}, RB_ERROR_SIZE, "limit"},
        {{RB_OP_SUM, RB_F64, 4, odd, NULL, host}, RB_ERROR_MISALIGNED, "aligned"},
        {{RB_OP_SUM, RB_I32, 4, host, NULL, odd}, RB_ERROR_MISALIGNED, "aligned"},
        {{RB_OP_SUM, RB_F64, 4, host, NULL, host, .reserved[2] = 1}, RB_ERROR_RESERVED, "zero"},
        {{RB_OP_ARGMAX, RB_F64, 4, host, NULL, host}, RB_ERROR_NULL_POINTER, "null"},
        {{RB_OP_SUM, RB_F16, 4, host, NULL, host, RB_F16}, RB_ERROR_TYPE, "type"},
        {{RB_OP_ARGMAX + 1, RB_F64, 4, host, NULL, host}, RB_ERROR_OP, "op"},
        {{RB_OP_SUM, 0, 4, host, NULL, host}, RB_ERROR_TYPE, "type"},
        {{RB_OP_SUM, RB_I64, 4, host, NULL, host}, RB_ERROR_TYPE, "type"},
        {{RB_OP_SUM, RB_F64, 4, host, NULL, host, RB_F32}, RB_ERROR_TYPE, "type"},
        {{RB_OP_MAX, RB_F32, 4, host, NULL, host, RB_F64}, RB_ERROR_TYPE, "type"},
        {{RB_OP_SUM, RB_F64, 4, host, NULL, host, 0, 1025}, RB_ERROR_LAUNCH_SHAPE, "block_size"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct rb_reduction *reduction = &cases[i].reduction;
        expect(rb_reduce(reduction, &workspace, NULL), cases[i].status, cases[i].words);
        expect(rb_reduce_exact(reduction, &workspace, NULL), cases[i].status, cases[i].words);
    }
    int64_t words[RB_SUPERACCUMULATOR_WORDS];
    EXPECT_NULL(rb_reduce(NULL, &workspace, NULL));
    EXPECT_NULL(rb_superaccumulator_add(NULL, &(struct rb_reduction){RB_OP_SUM, RB_F64}, NULL));
    expect(rb_superaccumulator_add(words, &(struct rb_reduction){RB_OP_MAX, RB_F64}, NULL),
           RB_ERROR_OP, "op");
    expect(rb_superaccumulator_round(words, 1, RB_I64, host, NULL), RB_ERROR_TYPE, "type");
    EXPECT_NULL(rb_superaccumulator_round(words, 1, RB_F64, NULL, NULL));
}

static void bad_segments_are_refused(void **state)
{
    (void)state;
    const struct rb_workspace workspace = {host};
    const int64_t *offsets = (const int64_t *)host;
    const struct {
        struct rb_segments task;
        rb_status status;
    } cases[] = {
        {{RB_OP_DOT, RB_F32, 6, host, 2, 3, NULL, host}, RB_ERROR_OP},
        {{RB_OP_SUM, RB_I64, 6, host, 2, 3, NULL, host}, RB_ERROR_TYPE},
        {{RB_OP_SUM, RB_F32, 5, host, 2, 3, NULL, host}, RB_ERROR_SIZE},
        {{RB_OP_SUM, RB_F32, 6, host, 2, -1, NULL, host}, RB_ERROR_SIZE},
        {{RB_OP_SUM, RB_F32, 6, host, -2, 3, NULL, host}, RB_ERROR_SIZE},
        {{RB_OP_SUM, RB_F32, 6, host, 2, 3, offsets, host}, RB_ERROR_SIZE},
        {{RB_OP_SUM, RB_F32, RB_SEGMENTS_MAX, host, 2, 3, NULL, host}, RB_ERROR_SIZE},
        {{RB_OP_SUM, RB_F32, 6, host, 2, 0, NULL, host}, RB_ERROR_NULL_POINTER},
        {{RB_OP_SUM, RB_F32, 6, host, 2, 3, NULL, NULL}, RB_ERROR_NULL_POINTER},
        {{RB_OP_ARGMIN, RB_F32, 6, host, 2, 3, NULL, host}, RB_ERROR_NULL_POINTER},
        {{RB_OP_SUM, RB_F16, 6, (char *)host + 1, 2, 3, NULL, host}, RB_ERROR_MISALIGNED},
        {{RB_OP_SUM, RB_F32, 6, host, 2, 3, NULL, host, .reserved = {1}}, RB_ERROR_RESERVED},
        {{RB_OP_SUM, RB_F32}, RB_SUCCESS}, /* no segments, and so no work */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(rb_reduce_segments(&cases[i].task, &workspace, NULL), cases[i].status);
    EXPECT_NULL(rb_reduce_segments(NULL, &workspace, NULL));
    EXPECT_NULL(rb_reduce_segments(&(struct rb_segments){RB_OP_SUM, RB_F32}, NULL, NULL));
}

static rb_status refusal_of(struct rb_csr csr, struct rb_spmv_options options, rb_stream stream)
{
    struct rb_spmv_plan *plan = (void *)host;
    const rb_status status = rb_spmv_plan_create(&plan, &csr, &options, stream);
    assert_null(plan);
    return status;
}
#define REFUSAL_OF(...) refusal_of((struct rb_csr){__VA_ARGS__}, (struct rb_spmv_options){0}, NULL)

static void bad_plans_are_refused(void **state)
{
    (void)state;
    const int32_t *index = (const void *)host;
    const struct rb_csr csr = {RB_F64, 1, 1, 1, index, index, host};
    struct rb_spmv_plan *plan = NULL;
    EXPECT_NULL(rb_spmv_plan_create(NULL, &csr, NULL, NULL));
    EXPECT_NULL(rb_spmv_plan_create(&plan, NULL, NULL, NULL));
    EXPECT_NULL(REFUSAL_OF(RB_F64, 1, 1, 1, NULL, index, host));
    EXPECT_NULL(REFUSAL_OF(RB_F64, 1, 1, 1, index, NULL, host));
    EXPECT_NULL(REFUSAL_OF(RB_F64, 1, 1, 1, index, index, NULL));
    expect(REFUSAL_OF(RB_F64, 1, 1, 1, index, index, index + 1), RB_ERROR_MISALIGNED, "aligned");
    expect(REFUSAL_OF(RB_I32, 1, 1, 1, index, index, host), RB_ERROR_TYPE, "type");
    expect(REFUSAL_OF(RB_F64, 1, -1, 1, index, index, host), RB_ERROR_SIZE, "negative");
    expect(REFUSAL_OF(RB_F64, INT32_MAX, 1, 1, index, index, host), RB_ERROR_SIZE, "limit");
    expect(REFUSAL_OF(RB_F64, 0, 1, 1, index, index, host), RB_ERROR_ROW_OFFSETS, "offsets");
    expect(refusal_of(csr, (struct rb_spmv_options){2}, NULL), RB_ERROR_FORMAT, "unknown");
    expect(refusal_of(csr, (struct rb_spmv_options){5}, NULL), RB_ERROR_FORMAT, "unknown");
    expect(refusal_of(csr, (struct rb_spmv_options){99}, NULL), RB_ERROR_FORMAT, "unknown");
    expect(refusal_of(csr, (struct rb_spmv_options){RB_SPMV_SORTED, true}, NULL), RB_ERROR_FORMAT,
           "options");
    expect(refusal_of(csr, (struct rb_spmv_options){.reserved[7] = 1}, NULL), RB_ERROR_RESERVED,
           "zero");
    EXPECT_NULL(rb_spmv(NULL, 1, host, 0, host + 1, NULL));
    EXPECT_NULL(rb_spmv_update_values(NULL, NULL));
    EXPECT_NULL(rb_spmv_update_pattern(NULL, NULL));
    EXPECT_NULL(rb_spmv_plan_info(NULL, &(struct rb_spmv_info){0}));
    rb_spmv_plan_destroy(NULL);
}

static void every_status_has_a_message_of_its_own(void **state)
{
    (void)state;
    for (rb_status status = RB_SUCCESS; status <= RB_ERROR_RESERVED; status++)
        for (rb_status other = -1; other < status; other++)
            assert_string_not_equal(rb_status_message(status), rb_status_message(other));
    assert_string_equal(rb_status_message(RB_ERROR_CUDA + cudaErrorNoDevice),
                        cudaGetErrorString(cudaErrorNoDevice));
}

static rb_status refusal_with(const struct test_matrix *matrix, const struct array *array,
                              int64_t index, double value)
{
    const double right = get(array, index);
    set(array, index, value);
    upload(array);
    set(array, index, right);
    const rb_status status = refusal_of(matrix->csr, (struct rb_spmv_options){0}, NULL);
    upload(array);
    return status;
}

static void a_malformed_matrix_is_refused(void **state)
{
    (void)state;
    need_gpu();
    enum { ROWS = 1000, ENTRIES = 5 * ROWS };
    const struct test_matrix matrix = matrix_new(BANDED, DTYPE_F64, ROWS, 700);
    const int offsets[][2] = {
        {0, 1}, {500, 7}, {500, -1}, {500, INT32_MAX}, {ROWS, ENTRIES - 1}, {ROWS, ENTRIES + 1}};
    const int columns[][2] = {{0, -1}, {ENTRIES - 1, 700}, {2500, INT32_MIN}};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        expect(refusal_with(&matrix, &matrix.offsets, offsets[i][0], offsets[i][1]),
               RB_ERROR_ROW_OFFSETS, "row offsets");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        expect(refusal_with(&matrix, &matrix.columns, columns[i][0], columns[i][1]),
               RB_ERROR_COLUMN_INDEX, "column index");
    matrix_free(&matrix);
}

static void bad_vectors_host_memory_and_a_capture_are_refused(void **state)
{
    (void)state;
    need_gpu();
    const struct test_matrix matrix = matrix_new(BANDED, DTYPE_F64, 8, 8);
    double *vector = matrix.values.gpu;
    struct rb_spmv_plan *plan = NULL;
    OK(rb_spmv_plan_create(&plan, &matrix.csr, NULL, NULL));
    EXPECT_NULL(rb_spmv(plan, 1, NULL, 0, vector, NULL));
    EXPECT_NULL(rb_spmv(plan, 1, vector, 0, NULL, NULL));
    expect(rb_spmv(plan, 1, vector, 0, vector + 7, NULL), RB_ERROR_OVERLAP, "overlap");
    rb_spmv_plan_destroy(plan);

    int reaches_host = 0;
    OK(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, 0));
    struct rb_csr on_host = matrix.csr;
    on_host.values = matrix.values.host;
    if (!reaches_host)
        expect(refusal_of(on_host, (struct rb_spmv_options){0}, NULL), RB_ERROR_HOST_POINTER,
               "host memory");

    cudaStream_t stream = NULL;
    cudaGraph_t graph = NULL;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    expect(refusal_of(matrix.csr, (struct rb_spmv_options){0}, stream), RB_ERROR_CAPTURING,
           "graph");
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
    matrix_free(&matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_workspaces_are_refused),
        cmocka_unit_test(bad_reductions_are_refused),
        cmocka_unit_test(bad_segments_are_refused),
        cmocka_unit_test(bad_plans_are_refused),
        cmocka_unit_test(every_status_has_a_message_of_its_own),
        cmocka_unit_test(a_malformed_matrix_is_refused),
        cmocka_unit_test(bad_vectors_host_memory_and_a_capture_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
