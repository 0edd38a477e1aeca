/* Plans for large matrices, and when memory runs out. Too slow for compute-sanitizer. */
#include "tests/library/matrices.h"

enum { MIB = 1 << 20 };

static enum rb_spmv_format format_chosen(const struct test_matrix *matrix)
{
    struct rb_spmv_plan *plan = NULL;
    struct rb_spmv_info info;
    OK(rb_spmv_plan_create(&plan, &matrix->csr, NULL, NULL));
    OK(rb_spmv_plan_info(plan, &info));
    rb_spmv_plan_destroy(plan);
    return info.format;
}

static size_t free_bytes(void)
{
    size_t available = 0, total = 0;
    OK(cudaMemGetInfo(&available, &total));
    return available;
}

static void an_old_error_of_the_caller_fails_no_plan(void **state)
{
    (void)state;
    need_gpu();
    const struct test_matrix matrix = matrix_new(BANDED, DTYPE_F64, 1000, 1000);
    void *too_much = NULL;
    assert_int_equal(cudaMalloc(&too_much, (size_t)1 << 60), cudaErrorMemoryAllocation);
    assert_int_equal(format_chosen(&matrix), RB_SPMV_DIA);
    matrix_free(&matrix);
}

static void without_room_for_a_copy_the_plan_uses_the_callers_matrix(void **state)
{
    (void)state;
    need_gpu();
    const struct test_matrix matrix = matrix_new(BANDED, DTYPE_F64, 8 * MIB, 8 * MIB);
    assert_int_equal(format_chosen(&matrix), RB_SPMV_DIA);
    void *the_rest = NULL;
    OK(cudaMalloc(&the_rest, free_bytes() - bytes_of(&matrix.values) / 2));

    struct rb_spmv_plan *plan = NULL;
    assert_int_equal(
        rb_spmv_plan_create(&plan, &matrix.csr, &(struct rb_spmv_options){RB_SPMV_DIA}, NULL),
        RB_ERROR_OUT_OF_MEMORY);
    assert_int_equal(format_chosen(&matrix), RB_SPMV_MERGE_PATH);
    OK(cudaFree(the_rest));
    matrix_free(&matrix);
}

static void a_deterministic_plan_avoids_the_format_with_atomics(void **state)
{
    (void)state;
    need_gpu();
    const struct test_matrix matrix = matrix_new(UNORDERED, DTYPE_F32, 1500000, 1500000);
    const struct rb_spmv_info fastest = expect_plan_works(&matrix, (struct rb_spmv_options){0});
    assert_int_equal(fastest.format, RB_SPMV_SORTED);
    assert_false(fastest.deterministic);
    assert_true(fastest.bytes > bytes_of(&matrix.values));
    const struct rb_spmv_info fixed =
        expect_plan_works(&matrix, (struct rb_spmv_options){.deterministic = true});
    assert_int_not_equal(fixed.format, RB_SPMV_SORTED);
    assert_true(fixed.deterministic);
    matrix_free(&matrix);
}

/* The limit of shared memory belongs to a kernel, which all plans share. */
static void a_small_plan_leaves_a_large_one_working(void **state)
{
    (void)state;
    need_gpu();
    const struct rb_spmv_options both[] = {{RB_SPMV_SORTED}, {RB_SPMV_JAGGED}};
    const struct test_matrix large = matrix_new(UNORDERED, DTYPE_F64, 1200000, 100000);
    const struct test_matrix small = matrix_new(UNORDERED, DTYPE_F64, 100, 100);
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        struct rb_spmv_plan *plan = NULL;
        OK(rb_spmv_plan_create(&plan, &large.csr, &both[i], NULL));
        expect_plan_works(&small, both[i]);
        expect_axpby(plan, &large, 1, 0);
        rb_spmv_plan_destroy(plan);
    }
    matrix_free(&large);
    matrix_free(&small);
}

/* A ring of nodes, in which neighbours are far apart. Every seventh node lacks an unknown. */
static struct test_matrix shuffled_ring(enum dtype dtype, int nodes, int unknowns)
{
    enum { REACH = 16 };
    /* Random pairs of nodes swap their places on the ring. */
    int *partner = calloc((size_t)nodes, sizeof *partner);
    for (int node = 0; node < nodes; node++)
        partner[node] = node;
    for (int node = 0; node < nodes; node++) {
        const int other = (int)(random_bits(4, node) % nodes);
        if (partner[node] == node && partner[other] == other)
            partner[node] = other, partner[other] = node;
    }
    int *first_row = calloc((size_t)nodes + 1, sizeof *first_row);
    for (int node = 0; node < nodes; node++)
        first_row[node + 1] = first_row[node] + unknowns - (node % 7 == 0);
    const int rows = first_row[nodes], most = rows * (2 * REACH + 1) * unknowns;
    struct test_matrix matrix = {array_new(DTYPE_I32, rows + 1, 1), array_new(DTYPE_I32, most, 1),
                                 array_new(dtype, most, 1)};
    int entries = 0;
    for (int row = 0, node = 0; row < rows; row++) {
        while (row >= first_row[node + 1])
            node++;
        for (int64_t steps = nodes - REACH; steps <= nodes + REACH; steps++) {
            const int64_t other = partner[(partner[node] + steps) % nodes];
            for (int column = first_row[other]; column < first_row[other + 1]; column++)
                set(&matrix.columns, entries++, column);
        }
        set(&matrix.offsets, row + 1, entries);
    }
    free(first_row);
    free(partner);
    upload(&matrix.offsets);
    upload(&matrix.columns);
    matrix.csr = (struct rb_csr){
        type_of_dtype(dtype), rows, rows, entries, matrix.offsets.gpu, matrix.columns.gpu,
        matrix.values.gpu};
    return matrix;
}

/* In its own order, the matrix with one unknown would get the format with atomics. */
static void a_shuffled_mesh_is_compressed_in_a_better_order(void **state)
{
    (void)state;
    need_gpu();
    for (int unknowns = 1; unknowns <= 2; unknowns++) {
        const struct test_matrix matrix = shuffled_ring(unknowns == 2 ? DTYPE_F32 : DTYPE_F64,
                                                        150000 / unknowns / unknowns, unknowns);
        const struct rb_spmv_info info = expect_plan_works(&matrix, (struct rb_spmv_options){0});
        assert_int_equal(info.format, RB_SPMV_COMPRESSED);
        matrix_free(&matrix);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_error_of_the_caller_fails_no_plan),
        cmocka_unit_test(without_room_for_a_copy_the_plan_uses_the_callers_matrix),
        cmocka_unit_test(a_deterministic_plan_avoids_the_format_with_atomics),
        cmocka_unit_test(a_small_plan_leaves_a_large_one_working),
        cmocka_unit_test(a_shuffled_mesh_is_compressed_in_a_better_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
