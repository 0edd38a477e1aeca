#include "kernels/workloads/jacobi1d/kernels.h"

#define TYPED_FILE "kernels/workloads/jacobi1d/cpu_typed.h"
#include "kernels/core/each_real.h"

void jacobi1d_cpu(const struct stencil_launch *launch)
{
    const struct mesh *mesh = &launch->mesh;
    const void *in = mesh->field[launch->temporal_block.from];
    void *out = mesh->field[!launch->temporal_block.from];
    if (mesh->rows.count > 0) { /* for the mesh's ends, where this slab has them */
        dtype_store(mesh->dtype, out, 0, dtype_load(mesh->dtype, in, 0));
        dtype_store(mesh->dtype, out, mesh->rows.count - 1,
                    dtype_load(mesh->dtype, in, mesh->rows.count - 1));
    }
    const struct span inner =
        span_overlap((struct span){1 - mesh->rows.first, mesh->total_rows - 2},
                     (struct span){0, mesh->rows.count});
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (inner.count > CPU_PARALLEL_POINTS)
    for (int64_t first = inner.first; first < span_end(inner); first += MAX_SQUARES_IN_DATA_TYPE)
        squares += BY_DTYPE(mesh->dtype, sweep_run)(
            in, out, span_overlap((struct span){first, MAX_SQUARES_IN_DATA_TYPE}, inner));
    if (launch->temporal_block.norms)
        *(double *)launch->temporal_block.norms = squares;
}
