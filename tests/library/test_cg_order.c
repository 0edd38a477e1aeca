/* A plan of CG may put a mesh into its own order, and the caller sees nothing of it. */
#include <math.h>
#include <rankbench/cg.h>

#include "tests/library/gpu_arrays.h"

enum { NEIGHBOURS = 5, ITERATIONS = 9 };

/* A square grid of nodes. */
struct mesh {
    int side, unknowns;
    int *number; /* of each node */
    struct array offsets, columns, values, b, start, inverse_diagonal, x;
    struct rb_csr csr;
};

/* Of an unknown, as they count along the grid. */
static int row_of(const struct mesh *mesh, int unknown)
{
    return mesh->number[unknown / mesh->unknowns] * mesh->unknowns + unknown % mesh->unknowns;
}

/* A few entries differ from their mirror images, so a plan must not take one for the other. */
static double value_of(const struct mesh *mesh, int unknown, int other)
{
    if (unknown == other)
        return NEIGHBOURS * mesh->unknowns + unknown % 3;
    return -(double)(random_bits(1, unknown + other) % 16) / 16 - (unknown % 97 == 0) / 64.0;
}

/* The grid wraps around, so all rows have the same length. */
static void write_row(const struct mesh *mesh, int unknown)
{
    const int nodes = mesh->side * mesh->side, row = row_of(mesh, unknown);
    const int steps[NEIGHBOURS] = {nodes - mesh->side, nodes - 1, 0, 1, mesh->side};
    const int length = NEIGHBOURS * mesh->unknowns;
    for (int i = 0; i < length; i++) {
        const int node = (unknown / mesh->unknowns + steps[i / mesh->unknowns]) % nodes;
        const int other = node * mesh->unknowns + i % mesh->unknowns;
        set(&mesh->columns, row * length + i, row_of(mesh, other));
        set(&mesh->values, row * length + i, value_of(mesh, unknown, other));
    }
    set(&mesh->offsets, row + 1, (row + 1) * length);
    set(&mesh->b, row, (double)(random_bits(2, unknown) % 7) - 3);
    set(&mesh->start, row, (double)(random_bits(3, unknown) % 5));
    set(&mesh->inverse_diagonal, row, 1 / value_of(mesh, unknown, unknown));
}

static void for_each_array(const struct mesh *mesh, void (*use)(const struct array *))
{
    const struct array *const all[] = {&mesh->offsets, &mesh->columns, &mesh->values,
                                       &mesh->b,       &mesh->start,   &mesh->inverse_diagonal,
                                       &mesh->x};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        use(all[i]);
}

static struct mesh mesh_new(enum dtype dtype, int entries_per_sm, int unknowns, bool is_shuffled)
{
    int sm_count = 0;
    OK(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
    const int side = (int)sqrt((double)entries_per_sm * sm_count / NEIGHBOURS) / unknowns;
    const int rows = side * side * unknowns, entries = rows * NEIGHBOURS * unknowns;
    struct mesh mesh = {side,
                        unknowns,
                        calloc((size_t)side * side, sizeof(int)),
                        array_new(DTYPE_I32, rows + 1, 1),
                        array_new(DTYPE_I32, entries, 1),
                        array_new(dtype, entries, 1),
                        array_new(dtype, rows, 1),
                        array_new(dtype, rows, 0),
                        array_new(dtype, rows, 3),
                        array_new(dtype, rows, 1)};
    for (int node = 0; node < side * side; node++) {
        const int other = is_shuffled ? (int)(random_bits(4, node) % (node + 1)) : node;
        mesh.number[node] = mesh.number[other];
        mesh.number[other] = node;
    }
    for (int unknown = 0; unknown < rows; unknown++)
        write_row(&mesh, unknown);
    for_each_array(&mesh, upload);
    mesh.csr =
        (struct rb_csr){type_of_dtype(dtype), rows,           rows, entries, mesh.offsets.gpu,
                        mesh.columns.gpu,     mesh.values.gpu};
    return mesh;
}

static void mesh_free(const struct mesh *mesh)
{
    for_each_array(mesh, array_free);
    free(mesh->number);
}

/* Returns the memory of the plan. The second solve starts from x itself, with other factors. */
static size_t solve_twice(const struct mesh *mesh, struct rb_cg_options options)
{
    struct rb_cg_plan *plan = NULL;
    struct rb_cg_result result;
    struct rb_spmv_info info;
    struct rb_cg_system system = {mesh->b.gpu, mesh->x.gpu, 0, ITERATIONS, mesh->start.gpu};
    options.inverse_diagonal = options.preconditioner ? mesh->inverse_diagonal.gpu : NULL;
    OK(rb_cg_plan_create(&plan, &mesh->csr, &options, NULL));
    OK(rb_cg_solve(plan, &system, &result, NULL));
    for (int unknown = 0; unknown < mesh->csr.rows; unknown++)
        set(&mesh->inverse_diagonal, row_of(mesh, unknown), 1 + unknown % 2);
    upload(&mesh->inverse_diagonal);
    system.start = mesh->x.gpu;
    system.max_iterations = 2;
    OK(rb_cg_solve(plan, &system, &result, NULL));
    download(&mesh->x);
    OK(rb_cg_plan_info(plan, &info));
    rb_cg_plan_destroy(plan);
    return info.bytes;
}

static void expect_one_solution(enum dtype dtype, int entries_per_sm, int unknowns,
                                struct rb_cg_options options, double tolerance)
{
    const struct mesh plain = mesh_new(dtype, entries_per_sm, unknowns, false);
    const struct mesh shuffled = mesh_new(dtype, entries_per_sm, unknowns, true);
    /* It then holds the CSR arrays in its own order, beside the storage that it multiplies by. */
    assert_true(solve_twice(&shuffled, options) > 2 * bytes_of(&shuffled.values));
    options.format = options.reproducible ? RB_SPMV_AUTO : RB_SPMV_MERGE_PATH;
    solve_twice(&plain, options);
    for (int unknown = 0; unknown < plain.csr.rows; unknown++)
        assert_true(fabs(get(&shuffled.x, row_of(&shuffled, unknown)) - get(&plain.x, unknown)) <=
                    tolerance);
    mesh_free(&plain);
    mesh_free(&shuffled);
}

static void reproducible_gives_the_same_bits_in_any_order(void **state)
{
    (void)state;
    need_gpu();
    for (int i = 0; i < 3; i++)
        expect_one_solution(
            i == 1 ? DTYPE_F32 : DTYPE_F64, 5000, 1 + i,
            (struct rb_cg_options){i, i % 2 ? RB_CG_NONE : RB_CG_JACOBI, .reproducible = true}, 0);
}

static void a_large_system_has_the_same_solution_in_any_order(void **state)
{
    (void)state;
    need_gpu();
    expect_one_solution(DTYPE_F64, 45000, 3, (struct rb_cg_options){.preconditioner = RB_CG_JACOBI},
                        1e-12);
    expect_one_solution(DTYPE_F32, 45000, 2, (struct rb_cg_options){RB_CG_SINGLE_REDUCTION}, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reproducible_gives_the_same_bits_in_any_order),
        cmocka_unit_test(a_large_system_has_the_same_solution_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
