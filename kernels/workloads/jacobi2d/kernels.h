#pragma once

#include "kernels/lib/stencil/mesh.h"

BEGIN_C

/* Sweeps in a temporal block. Doubles take twice the registers, which leaves a smaller tile. */
enum { JACOBI2D_DEPTH_F32 = 12, JACOBI2D_DEPTH_F64 = 8 };

/* `sines` holds h sin(pi x) for each column, in the mesh's space. Element `i` of mesh_elements. */
HOST_DEVICE void jacobi2d_fill_source_one(const struct mesh *mesh, const double *sines, int64_t i)
{
    const struct mesh_point point = mesh_point_of(mesh, i);
    dtype_store(mesh->dtype, mesh->source, i - HALO_ROWS * mesh->pitch,
                mesh_holds(mesh, point.row, point.column) ? sines[point.row] * sines[point.column]
                                                          : 0);
}
GPU_CODE void jacobi2d_fill_source_gpu(struct mesh mesh, const double *sines);

GPU_CODE void jacobi2d_strategy(const struct stencil_launch *launch);
GPU_CODE void jacobi2d_textbook(const struct stencil_launch *launch);
GPU_CODE void jacobi2d_tuned(const struct stencil_launch *launch);

END_C
