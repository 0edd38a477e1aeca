#include "kernels/lib/stencil/grid.h"

#include "kernels/lib/gpu/launch.cuh"

void grid_fill_gpu(grid grid, start start, void *field)
{
    for_each(grid_elements(&grid),
             [=] __device__(int64_t i) { grid_fill_one(&grid, start, field, i); });
}
