/* What a solver's inputs are refused for, before anything runs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/matrices/files/market.h"
#include "kernels/matrices/files/vector_file.h"
#include "kernels/matrices/matrix.h"
#include "tests/unit/seeded.h"

static struct file_cache cache;
static char path[] = "/tmp/rankbench-check-XXXXXX";

static void write_matrix(const char *sizes_and_entries)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%%%%MatrixMarket matrix coordinate real general\n%s", sizes_and_entries);
    fclose(file);
}

static void expect_unsolvable(const char *sizes_and_entries, const char *cause)
{
    write_matrix(sizes_and_entries);
    struct error error = {ERROR_NONE};
    assert_int_equal(matrix_check(&(struct matrix_spec){path, .cache = &cache}, false, &error), 0);
    assert_int_equal(matrix_check(&(struct matrix_spec){path, .cache = &cache}, true, &error), -1);
    assert_non_null(strstr(error.text, cause));
}

static void refuses_files_that_cannot_be_solved(void **state)
{
    (void)state;
    expect_unsolvable("2 3 0\n", "a square matrix, not 2 x 3");
    expect_unsolvable("2 2 2\n1 1 1\n2 1 1\n", "row 2 has a zero on the diagonal");
    expect_unsolvable("2 2 3\n1 1 1\n2 2 1\n1 1 -1\n", "row 1 has a zero on the diagonal");
}

static void refuses_generators_that_cannot_be_solved(void **state)
{
    (void)state;
    struct error error = {ERROR_NONE};
    struct matrix_spec spec = {NULL, GENERATOR_LAPLACE3D, INT64_C(1) << 48, .transpose = true};
    assert_int_equal(matrix_check(&spec, true, &error), 0);
    assert_int_equal(matrix_check(&(struct matrix_spec){NULL, GENERATOR_RANDOM, 1}, true, &error),
                     0);
    spec.generator = GENERATOR_POWERLAW;
    assert_int_equal(matrix_check(&spec, false, &error), -1);
    assert_non_null(strstr(error.text, "powerlaw cannot be transposed"));
    spec.transpose = false;
    error.kind = ERROR_NONE;
    assert_int_equal(matrix_check(&spec, true, &error), -1);
    assert_non_null(strstr(error.text, "powerlaw: row 1 has a zero on the diagonal"));
}

static void refuses_what_is_no_vector(void **state)
{
    (void)state;
    struct error error = {ERROR_NONE};
    write_matrix("20 30 0\n");
    assert_int_equal(vector_file_check(&cache, path, 600, &error), -1);
    assert_non_null(strstr(error.text, "one row or one column, not 20 x 30"));
    error.kind = ERROR_NONE;
    assert_int_equal(vector_file_check(&cache, "/", 1, &error), -1);
    assert_string_equal(error.text, "/: this is a folder, not a file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_files_that_cannot_be_solved),
        cmocka_unit_test(refuses_generators_that_cannot_be_solved),
        cmocka_unit_test(refuses_what_is_no_vector),
    };
    if (close(mkstemp(path)))
        return EXIT_FAILURE;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
