/* The rules of the transports that need no second rank. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#include "kernels/distributed/connection.h"
#include "kernels/distributed/keys.h"
#include "tests/unit/seeded.h"

static double reduced(enum comm_op op, double a, double b)
{
    double values[] = {a, b}, result = 0;
    const struct reduction reduction = {values, &result, 2, DTYPE_F64, op};
    key_decode(&reduction, 0, max_i64(key_encode(&reduction, 0), key_encode(&reduction, 1)));
    return result;
}

static void keys_order_like_their_values_and_keep_a_nan(void **state)
{
    (void)state;
    const double rising[] = {-INFINITY, -1e300, -2, -1e-310, 0, 1e-310, 3, INFINITY};
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        for (size_t j = i; j < COUNT_OF(rising); j++) {
            assert_true(reduced(COMM_MAX, rising[i], rising[j]) == rising[j]);
            assert_true(reduced(COMM_MIN, rising[j], rising[i]) == rising[i]);
        }
        assert_true(isnan(reduced(COMM_MAX, rising[i], -NAN)));
        assert_true(isnan(reduced(COMM_MIN, NAN, rising[i])));
    }
}

/* A stand-in for MPICH 3.4. Its generated MPIX_Query_cuda_support calls MPIX_GPU_query_support
 * with type 0, and then asserts `mpi_errno`, which is 0 on success. */
static int mpich_has_cuda;

int MPIX_GPU_query_support(int gpu_type, int *is_supported)
{
    *is_supported = gpu_type == 0 && mpich_has_cuda;
    return MPI_SUCCESS;
}

int MPIX_Query_cuda_support(void)
{
    fail_msg("this call would abort");
    return 0;
}

static void mpich_is_asked_through_its_own_call(void **state)
{
    (void)state;
    unsetenv("MV2_USE_CUDA");
    for (mpich_has_cuda = 0; mpich_has_cuda < 2; mpich_has_cuda++)
        assert_int_equal(mpi_sends_gpu_memory(), mpich_has_cuda);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_order_like_their_values_and_keep_a_nan),
        cmocka_unit_test(mpich_is_asked_through_its_own_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
