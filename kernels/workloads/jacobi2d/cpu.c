#include "kernels/workloads/jacobi2d/kernels.h"

#define TYPED_FILE "kernels/workloads/jacobi2d/cpu_typed.h"
#include "kernels/core/each_real.h"

void jacobi2d_cpu(const struct stencil_launch *launch)
{
    const struct mesh *mesh = &launch->mesh;
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (mesh->rows.count * mesh->width > CPU_PARALLEL_POINTS)
    for (int64_t row = 0; row < mesh->rows.count; row++)
        for (int64_t column = 0; column < mesh->width; column += MAX_SQUARES_IN_DATA_TYPE) {
            const struct span run = {row * mesh->pitch + column,
                                     min_i64(MAX_SQUARES_IN_DATA_TYPE, mesh->width - column)};
            squares += BY_DTYPE(mesh->dtype, sweep_run)(mesh, launch->temporal_block.from, run);
        }
    if (launch->temporal_block.norms)
        *(double *)launch->temporal_block.norms = squares;
}
