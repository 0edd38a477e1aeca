#include "kernels/lib/stencil/mesh.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"

void mesh_fill_gpu(mesh mesh, start start, void *field)
{
    for_each(gpu_current(), mesh_elements(&mesh),
             [=] __device__(int64_t i) { mesh_fill_one(&mesh, start, field, i); });
}
