#include "kernels/jacobi2d/tuned.cuh"
#include "kernels/lib/gpu/knob.h"

void jacobi2d_tuned(const stencil_launch *launch)
{
    with_real(launch->grid.dtype, [&](auto real) {
        using T = decltype(real);
        const dim3 small = SmallTile<T>::blocks_for(*launch);
        const int shape = KNOB("K_TILE", 0);
        if (launch->parts[0].count <= SmallTile<T>::USEFUL_HEIGHT ||
            int64_t(small.x) * small.y <= KNOB("K_SMALL", 2) * gpu_current()->multiprocessors)
            launch_tiles<SmallTile<T>, Halos>(*launch);
        else if (shape == 1)
            launch_tiles<Tile<float, 4, 24, 2>, Halos>(*launch);
        else if (shape == 2)
            launch_tiles<Tile<float, 8, 20, 1>, Halos>(*launch);
        else if (shape == 3)
            launch_tiles<Tile<float, 4, 20, 2>, Halos>(*launch);
        else if (shape == 4)
            launch_tiles<Tile<float, 8, 10, 2>, Halos>(*launch);
        else if (shape == 5)
            launch_tiles<Tile<float, 6, 14, 2>, Halos>(*launch);
        else if (shape == 6)
            launch_tiles<Tile<float, 4, 14, 3>, Halos>(*launch);
        else
            launch_tiles<LargeTile<T>, Halos>(*launch);
    });
}
