/*
 * A large tile fills an SM's registers, so no other block can work while it waits for memory. Where
 * the GPU can prefetch a second tile, a block takes many tiles in turn.
 */
#include <cuda.h>

#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/jacobi2d/tile.cuh"
#include "kernels/workloads/jacobi2d/tuned.cuh"

/*
 * A block's next tile, on its way into shared memory while the block sweeps the one before.
 * Hopper's tensor memory accelerator (TMA) copies it: unlike a thread's own asynchronous copies,
 * that holds up no warp. Points outside the mesh arrive as 0.
 */

#define TOOLKIT_HAS_TMA (CUDART_VERSION >= 12050)

#if TOOLKIT_HAS_TMA

/* The field and the source. A map starts at this row and column of the box. */
struct TensorMaps {
    CUtensorMap array[2];
    int64_t first_row, first_column;
};

/* For tiles of `tile` points, of an array of `size` points whose rows are `pitch` apart. */
template <class T>
CUtensorMap tensor_map(const T *array, dim3 size, int64_t pitch, dim3 tile)
{
    static void *encode = nullptr;
    if (!encode)
        GPU_TRY(gpu_current(), cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode,
                                                                12000, cudaEnableDefault));
    const cuuint64_t extents[] = {size.x, size.y}, row_bytes = pitch * sizeof(T);
    const cuuint32_t box[] = {tile.x, tile.y}, steps[] = {1, 1};
    CUtensorMap map = {};
    if (!encode ||
        reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
            &map,
            sizeof(T) == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 2,
            const_cast<T *>(array), extents, &row_bytes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
            CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS)
        gpu_fail(gpu_current(), "cuTensorMapEncodeTiled", "the driver cannot describe the mesh");
    return map;
}

/* This lane's. Half of the lanes load the halves of their doubles in reverse, so that no two meet
 * in a bank. */
template <class T>
__device__ inline Quad<T> load_quad(const Quad<T> (&row)[WARP])
{
    const Quad<T> &quad = row[threadIdx.x % WARP];
    if constexpr (sizeof quad == sizeof(Pack<T>)) {
        return quad;
    } else {
        const bool reversed = threadIdx.x / 4 % 2;
        const Pack<T> *halves = reinterpret_cast<const Pack<T> *>(&quad);
        const Pack<T> first = halves[reversed], second = halves[!reversed];
        return {reversed ? second.at[0] : first.at[0], reversed ? second.at[1] : first.at[1],
                reversed ? first.at[0] : second.at[0], reversed ? first.at[1] : second.at[1]};
    }
}

template <class T, int Height>
struct alignas(128) PrefetchedTile {
    Quad<T> array[2][Height][WARP];
    uint64_t barrier;

#if __CUDA_ARCH__ >= 900
    __device__ static unsigned address(const void *shared)
    {
        return unsigned(__cvta_generic_to_shared(shared));
    }

    /* By one thread, and before a barrier. */
    __device__ void prepare()
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(address(&barrier)) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }

    /* By one thread, when all have taken the tile before. */
    __device__ void start(const TensorMaps &maps, int64_t top, int64_t left)
    {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address(&barrier)),
            "r"(unsigned(sizeof array))
            : "memory");
        for (int i = 0; i < 2; i++)
            asm volatile(
                "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                " [%0], [%1, {%2, %3}], [%4];" ::"r"(address(array[i])),
                "l"(&maps.array[i]), "r"(int(left - maps.first_column)),
                "r"(int(top - maps.first_row)), "r"(address(&barrier))
                : "memory");
    }

    /* For the block's tile number `turn`. */
    __device__ void wait(unsigned turn) const
    {
        for (unsigned is_there = 0; !is_there;)
            asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                         " selp.u32 %0, 1, 0, p;}"
                         : "=r"(is_there)
                         : "r"(address(&barrier)), "r"(turn % 2)
                         : "memory");
    }
#endif

    template <int Rows>
    __device__ void take(Band<T, Rows> &band) const
    {
#pragma unroll
        for (int row = 0; row < Rows; row++) {
            const int tile_row = threadIdx.x / WARP * Rows + row;
            band.field[row] = load_quad(array[0][tile_row]);
            band.quarter_source[row] = load_quad(array[1][tile_row]);
        }
    }
};

#endif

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
    /* A block stays to the end and fills its SM, so it would shut out the kernel of an exchange. */
    constexpr int SMS_FOR_EXCHANGE = 4;
    const unsigned sm_count =
        max(1, gpu_current()->info.sm_count - args.overlaps_exchange * SMS_FOR_EXCHANGE);
    if (can_prefetch && tiles.z == 1 && tiles.x * tiles.y > sm_count) {
        const mesh &mesh = args.mesh;
        const span rows = stored_rows(mesh), columns = stored_columns(mesh);
        const auto map_of = [&](const void *array) {
            return tensor_map(
                static_cast<const T *>(array) + rows.first * mesh.pitch + columns.first,
                dim3(columns.count, rows.count), mesh.pitch, dim3(Shape::WIDTH, Shape::HEIGHT));
        };
        return launch(gpu_current(), sweep_prefetched_tiles<Shape>,
                      {sm_count, Shape::WARPS * WARP, sizeof(Prefetched<Shape>)}, args,
                      TensorMaps{{map_of(Fields<T>(args).in), map_of(mesh.source)},
                                 rows.first,
                                 columns.first},
                      tiles);
    }
#endif
    launch_tiles<Shape, false>(args);
}

void jacobi2d_tuned(const stencil_launch *launch)
{
    with_real(launch->mesh.dtype, [&](auto real) {
        using T = decltype(real);
        const dim3 small = SmallTile<T>::count_for(*launch);
        if (launch->neighbours.count)
            launch_tiles<SmallTile<T>, true>(*launch);
        /* With more than one wave of them, their overlap costs more than it saves. */
        else if (small.y <= 1 || int64_t(small.x) * small.y <=
                                     SmallTile<T>::BLOCKS_PER_SM * gpu_current()->info.sm_count)
            launch_tiles<SmallTile<T>, false>(*launch);
        else
            launch_large_tiles<LargeTile<T>>(*launch);
    });
}
