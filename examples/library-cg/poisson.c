/* Poisson's equation on a square, by CG on any number of ranks: mpirun -n 3 ./poisson */
#include <math.h>
#include <rankbench/distributed.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 300, ROWS = SIDE * SIDE };

static int rank, ranks;

/* All ranks get the same status, so all can end here. */
static void check(rb_status status)
{
    if (status == RB_SUCCESS)
        return;
    if (rank == 0)
        fprintf(stderr, "poisson: %s\n", rb_status_message(status));
    MPI_Finalize();
    exit(1);
}

#ifdef RB_WITH_CUDA
#include <cuda_runtime_api.h>

/* The ranks of a node take its GPUs in turn. Without one, rb_comm_create names the cause. */
static void choose_gpu(void)
{
    MPI_Comm node;
    int rank_on_node = 0, gpus = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank_on_node);
    MPI_Comm_free(&node);
    if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0)
        cudaSetDevice(rank_on_node % gpus);
}

/* Managed memory keeps the example short. cudaMalloc is faster. */
static double *new_vector(int rows)
{
    void *vector = NULL;
    if (cudaMallocManaged(&vector, sizeof(double) * (rows + 1), cudaMemAttachGlobal))
        MPI_Abort(MPI_COMM_WORLD, 1);
    return vector;
}
#else /* the library's first call then says that it has no CUDA */
#define choose_gpu()
#define new_vector(rows) calloc((size_t)(rows) + 1, sizeof(double))
#define cudaFree free
#endif

static double exact(int64_t row)
{
    return sin(0.01 * (double)row);
}

/* Makes this rank's rows of the five-point Laplacian, and b = A exact. The library copies the rows,
 * so they may lie on the host. */
static struct rb_dist_matrix *assemble(struct rb_comm *comm, int64_t first, int rows, double *b)
{
    int32_t *offsets = malloc(sizeof *offsets * (rows + 1)), entries = 0;
    int64_t *columns = malloc(sizeof *columns * 5 * (rows + 1));
    double *values = malloc(sizeof *values * 5 * (rows + 1));
    for (int i = 0; i < rows; i++) {
        const int64_t row = first + i;
        const int64_t stencil[] = {row - SIDE, row % SIDE ? row - 1 : -1, row,
                                   (row + 1) % SIDE ? row + 1 : -1, row + SIDE};
        offsets[i] = entries;
        b[i] = 0;
        for (int k = 0; k < 5; k++) {
            if (stencil[k] < 0 || stencil[k] >= ROWS)
                continue;
            columns[entries] = stencil[k];
            values[entries] = stencil[k] == row ? 4 : -1;
            b[i] += values[entries++] * exact(stencil[k]);
        }
    }
    offsets[rows] = entries;

    const struct rb_dist_csr csr = {.type = RB_F64,
                                    .rows = rows,
                                    .entries = entries,
                                    .row_offsets = offsets,
                                    .column_indices = columns,
                                    .values = values};
    struct rb_dist_matrix *matrix = NULL;
    check(rb_dist_matrix_create(&matrix, comm, &csr, NULL));
    free(offsets);
    free(columns);
    free(values);
    return matrix;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    choose_gpu();

    struct rb_comm *comm = NULL;
    const struct rb_comm_options transports = {.halo = RB_TRANSPORT_MPI,
                                               .allreduce = RB_TRANSPORT_MPI};
    check(rb_comm_create(&comm, MPI_COMM_WORLD, &transports));

    const int64_t first = (int64_t)ROWS * rank / ranks;
    const int rows = (int)((int64_t)ROWS * (rank + 1) / ranks - first);
    double *b = new_vector(rows), *x = new_vector(rows);
    struct rb_dist_matrix *matrix = assemble(comm, first, rows, b);

    /* With `reproducible`, the program prints the same on any number of ranks. */
    const struct rb_cg_options options = {.preconditioner = RB_CG_JACOBI, .reproducible = true};
    struct rb_cg_plan *plan = NULL;
    check(rb_dist_cg_plan_create(&plan, matrix, &options, NULL));

    /* A plan serves many solves. The second goes on from the first. */
    const struct rb_cg_system systems[] = {
        {.b = b, .x = x, .tolerance = 1e-4, .max_iterations = 10000},
        {.b = b, .x = x, .tolerance = 1e-12, .max_iterations = 10000, .start = x},
    };
    struct rb_cg_result result;
    double error = 0;
    for (int solve = 0; solve < 2; solve++) {
        check(rb_cg_solve(plan, &systems[solve], &result, NULL));
        error = 0;
        for (int i = 0; i < rows; i++)
            error = fmax(error, fabs(x[i] - exact(first + i)));
        MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        if (rank == 0)
            printf("%lld iterations, residual %.17g, error %.17g\n", (long long)result.iterations,
                   result.residual, error);
    }

    rb_cg_plan_destroy(plan);
    rb_dist_matrix_destroy(matrix);
    rb_comm_destroy(comm);
    cudaFree(b);
    cudaFree(x);
    MPI_Finalize();
    return result.stop == RB_CG_CONVERGED && error < 1e-8 ? 0 : 1;
}
