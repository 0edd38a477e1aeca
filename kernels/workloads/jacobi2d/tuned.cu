/*
 * A large tile fills an SM's registers, so no other block can work while it waits for memory. Where
 * the GPU can prefetch a second tile, a block takes many tiles in turn.
 */
#include "kernels/workloads/jacobi2d/tuned.cuh"

#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/jacobi2d/prefetch.cuh"

#if TOOLKIT_HAS_TMA

template <class Shape>
using Prefetched = PrefetchedTile<typename Shape::T, Shape::HEIGHT>;

template <class Shape>
__global__ static void __launch_bounds__(Shape::WARPS *WARP, 1)
    sweep_prefetched_tiles(const __grid_constant__ stencil_launch launch,
                           const __grid_constant__ TensorMaps maps, dim3 tiles)
{
#if __CUDA_ARCH__ >= 900
    extern __shared__ __align__(128) char prefetch_storage[];
    auto &prefetched = *reinterpret_cast<Prefetched<Shape> *>(prefetch_storage);
    if (!lagged_check_run(launch.temporal_block.check))
        return;
    const auto place_of = [&](unsigned tile) {
        return TilePlace<Shape>(launch, {tile % tiles.x, tile / tiles.x, 0});
    };
    const auto prefetch = [&](unsigned tile) {
        if (threadIdx.x == 0 && tile < tiles.x * tiles.y)
            prefetched.start(maps, place_of(tile).top, place_of(tile).column);
    };
    if (threadIdx.x == 0)
        prefetched.prepare();
    prefetch(blockIdx.x);
    const typename Shape::Norms norms;
    __syncthreads();
    for (unsigned turn = 0, tile; (tile = turn * gridDim.x + blockIdx.x) < tiles.x * tiles.y;
         turn++) {
        const TilePlace<Shape> place = place_of(tile);
        Band<typename Shape::T, Shape::BAND_ROWS> band;
        prefetched.wait(turn);
        prefetched.take(band);
        __syncthreads();
        prefetch(tile + gridDim.x);
        sweep_tile(launch, place, band, norms);
    }
    norms.add_to_residual_buffer(launch.temporal_block);
#endif
}

/* False for code of an older architecture, and where shared memory is too small. */
template <class Shape>
static bool enable_prefetching()
{
    constexpr auto kernel = sweep_prefetched_tiles<Shape>;
    constexpr int BYTES = sizeof(Prefetched<Shape>);
    cudaFuncAttributes attributes = {};
    GPU_TRY(gpu_current(), cudaFuncGetAttributes(&attributes, kernel));
    if (attributes.ptxVersion < 90 ||
        int(attributes.sharedSizeBytes) + BYTES > gpu_current()->info.max_shared_bytes)
        return false;
    GPU_TRY(gpu_current(),
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES));
    return true;
}

#endif

template <class Shape, class T = typename Shape::T>
static void launch_large_tiles(const stencil_launch &args)
{
#if TOOLKIT_HAS_TMA
    static const bool can_prefetch = !getenv("RANKBENCH_NO_TMA") && enable_prefetching<Shape>();
    const dim3 tiles = Shape::count_for(args);
    const unsigned sm_count = gpu_current()->info.sm_count;
    if (can_prefetch && tiles.z == 1 && tiles.x * tiles.y > sm_count) {
        const mesh &mesh = args.mesh;
        const span rows = stored_rows(mesh);
        const auto map_of = [&](const void *array) {
            return tensor_map(static_cast<const T *>(array) + rows.first * mesh.pitch,
                              dim3(mesh.width, rows.count), mesh.pitch,
                              dim3(Shape::WIDTH, Shape::HEIGHT));
        };
        return launch(gpu_current(), sweep_prefetched_tiles<Shape>,
                      {sm_count, Shape::WARPS * WARP, sizeof(Prefetched<Shape>)}, args,
                      TensorMaps{{map_of(Fields<T>(args).in), map_of(mesh.source)}, rows.first},
                      tiles);
    }
#endif
    launch_tiles<Shape, HostInitiated>(args);
}

void jacobi2d_tuned(const stencil_launch *launch)
{
    with_real(launch->mesh.dtype, [&](auto real) {
        using T = decltype(real);
        const dim3 small = SmallTile<T>::count_for(*launch);
        /* With more than one wave of them, their overlap costs more than it saves. */
        if (small.y <= 1 || int64_t(small.x) * small.y <=
                                SmallTile<T>::BLOCKS_PER_SM * gpu_current()->info.sm_count)
            launch_tiles<SmallTile<T>, HostInitiated>(*launch);
        else
            launch_large_tiles<LargeTile<T>>(*launch);
    });
}
