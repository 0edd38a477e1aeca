/* The parts that METIS gives. A run records only the largest halo, not the mean. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/matrices/partition.h"
#include "tests/unit/seeded.h"

static void expect_parts(const struct stored_rows *mesh, int parts, double reference_bytes,
                         struct scope *scope)
{
    const struct matrix_shape shape = mesh->shape;
    int32_t *owners = scope_alloc(scope, HOST, shape.rows, sizeof *owners);
    int *last_user = scope_alloc_zeroed(scope, HOST, shape.rows, sizeof *last_user);
    assert_int_equal(metis_partition(mesh, parts, 1, owners, scope->error), 0);
    int64_t *starts = NULL, ghosts = 0;
    const int32_t *rows = partition_list_rows(owners, shape.rows, parts, &starts, scope);
    for (int part = 0; part < parts; part++) {
        int64_t entries = 0;
        for (const int32_t *row = rows + starts[part]; row < rows + starts[part + 1]; row++)
            for (int64_t i = mesh->row_start[*row]; i < mesh->row_start[*row + 1]; i++, entries++) {
                const int32_t column = mesh->column[i];
                ghosts += owners[column] != part && last_user[column] != part + 1;
                last_user[column] = part + 1;
            }
        assert_in_range(entries, 1, shape.entries * 11 / 10 / parts);
    }
    const int64_t mean_bytes = ghosts * (int64_t)sizeof(double) / parts;
    print_message("%d parts: a mean halo of %d bytes\n", parts, (int)mean_bytes);
    assert_in_range(mean_bytes, reference_bytes / 1.2, reference_bytes * 1.2);
}

static void a_mesh_gets_even_parts_with_small_halos(void **state)
{
    (void)state;
    const char *data = getenv("RANKBENCH_TEST_DATA");
    if (!data || !*data || !metis_is_built())
        skip();
    char path[4096];
    snprintf(path, sizeof path, "%s/meshes/drilled-block.mtx.gz", data);
    struct scope scope = {.error = &(struct error){ERROR_NONE}};
    struct stored_rows mesh;
    assert_int_equal(market_read(&mesh, &scope, path, false), 0);
    expect_parts(&mesh, 8, 16000, &scope);
    expect_parts(&mesh, 64, 6700, &scope);
    expect_parts(&mesh, 512, 2200, &scope);
    scope_close(&scope);
}

/* A ring of nodes, with all first unknowns before all second ones. Single rows would balance the
 * parts better. */
static void the_unknowns_of_a_node_stay_together(void **state)
{
    (void)state;
    enum { NODES = 41, UNKNOWNS = 3, ROWS = NODES * UNKNOWNS };
    if (!metis_is_built())
        skip();
    int64_t row_start[ROWS + 1] = {0};
    int32_t columns[ROWS * 3 * UNKNOWNS], owners[ROWS];
    for (int row = 0, at = 0; row < ROWS; row_start[++row] = at)
        for (int column = 0; column < ROWS; column++)
            if ((ROWS + column - row + 1) % NODES <= 2)
                columns[at++] = column;
    const struct stored_rows ring = {{ROWS, ROWS, row_start[ROWS]}, row_start, columns};
    for (int parts = 2; parts < 2 * NODES; parts++) {
        assert_int_equal(metis_partition(&ring, parts, 1, owners, &(struct error){ERROR_NONE}), 0);
        for (int row = 0; row < ROWS; row++) {
            assert_in_range(owners[row], 0, parts - 1);
            assert_int_equal(owners[row], owners[row % NODES]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mesh_gets_even_parts_with_small_halos),
        cmocka_unit_test(the_unknowns_of_a_node_stay_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
