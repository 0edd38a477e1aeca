#include "kernels/jacobi2d/tuned.cuh"

void jacobi2d_tuned(const stencil_launch *launch)
{
    launch_tuned_plate<Halos>(*launch);
}
