/* textbook: a thread for each point, cub::BlockReduce, and an atomic from each block. */
#pragma once

#include <cub/block/block_reduce.cuh>

#include "kernels/lib/stencil/neighbours.cuh"

template <class T>
__global__ void sweep_points_1d(const __grid_constant__ stencil_launch launch)
{
    const Fields<T> fields(launch);
    const int64_t i = thread_index(), count = launch.mesh.rows.count;
    T change = 0;
    if (i < count) {
        T next = fields.in[i];
        if (!mesh_is_end(&launch.mesh, launch.mesh.rows.first + i)) {
            const T left = i > 0 ? fields.in[i - 1] : get_halo(launch, fields.in, -1);
            const T right = i + 1 < count ? fields.in[i + 1] : get_halo(launch, fields.in, count);
            next = (left + right) * T(0.5);
        }
        change = next - fields.in[i];
        fields.out[i] = next;
    }
    if (!launch.temporal_block.norms)
        return;
    using BlockReduce = cub::BlockReduce<T, TEXTBOOK_THREADS>;
    __shared__ typename BlockReduce::TempStorage storage;
    const T squares = BlockReduce(storage).Sum(change * change);
    if (threadIdx.x == 0)
        atomicAdd(static_cast<double *>(launch.temporal_block.norms), double(squares));
}

inline void launch_textbook(const stencil_launch &args)
{
    if (args.temporal_block.norms)
        gpu_set(args.gpu, args.temporal_block.norms, 0, sizeof(double));
    with_real(args.mesh.dtype, [&](auto real) {
        launch(args.gpu, sweep_points_1d<decltype(real)>,
               grid_over(args.mesh.rows.count, TEXTBOOK_THREADS), args);
    });
}
