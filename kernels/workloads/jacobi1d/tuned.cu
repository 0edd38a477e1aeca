/*
 * tuned: temporal blocking by overlapped tiling in registers, with up to 16 sweeps for each trip to
 * memory. A warp holds a tile of 512 points, 16 consecutive ones in each lane, so a sweep takes two
 * shuffles for 16 points. Each sweep invalidates one more point at both ends of the tile, so the
 * outer lanes are its halo, and tiles overlap by them. A warp prefetches its next tile while
 * it sweeps. Convergence is checked on the GPU.
 */
#include <cuda_pipeline_primitives.h>

#include "kernels/core/launch.cuh"
#include "kernels/lib/solver/residual_buffer.cuh"
#include "kernels/lib/stencil/neighbours.cuh"
#include "kernels/workloads/jacobi1d/kernels.h"

/* A warp's tile in shared memory. Global memory sees adjacent lanes take adjacent packs, while each
 * lane works on `Packs` consecutive ones. */

template <class T, int Packs>
struct TransposedTile {
    Pack<T> packs[WARP * Packs];

    /* Free of bank conflicts in both orders. */
    __device__ Pack<T> &at(unsigned pack)
    {
        return packs[pack ^ (pack / 8 % Packs)];
    }

    __device__ void start_loading(const T *tile)
    {
#pragma unroll
        for (unsigned i = 0; i < Packs; i++) {
            const unsigned pack = i * WARP + threadIdx.x % WARP;
            __pipeline_memcpy_async(&at(pack), reinterpret_cast<const Pack<T> *>(tile) + pack,
                                    sizeof(Pack<T>));
        }
        __pipeline_commit();
    }

    __device__ void finish_loading(Pack<T> (&of_lane)[Packs])
    {
        __pipeline_wait_prior(0);
        __syncwarp();
#pragma unroll
        for (unsigned i = 0; i < Packs; i++)
            of_lane[i] = at(threadIdx.x % WARP * Packs + i);
        __syncwarp();
    }

    /* All but the outer lanes' packs. */
    __device__ void store_inner(T *tile, const Pack<T> (&of_lane)[Packs])
    {
#pragma unroll
        for (unsigned i = 0; i < Packs; i++)
            at(threadIdx.x % WARP * Packs + i) = of_lane[i];
        __syncwarp();
#pragma unroll
        for (unsigned i = 0; i < Packs; i++)
            if (const unsigned pack = i * WARP + threadIdx.x % WARP;
                pack >= Packs && pack < (WARP - 1) * Packs)
                reinterpret_cast<Pack<T> *>(tile)[pack] = at(pack);
        __syncwarp();
    }
};

constexpr int BLOCK_WARPS = 4, LANE_POINTS = JACOBI1D_DEPTH;
constexpr int USEFUL_POINTS = (WARP - 2) * LANE_POINTS;

/* The mesh without its ends, in the slab's indices. */
__device__ inline span inner_points(const mesh &mesh)
{
    return {1 - mesh.rows.first, mesh.total_rows - 2};
}

/* With a sum for each lane, the outer lanes can leave `add` out. */
using Norms = SweepNorms<BLOCK_WARPS, 1>;

template <class T>
union LanePoints {
    static constexpr int PACKS = LANE_POINTS / Pack<T>::SIZE;
    Pack<T> packs[PACKS];
    T at[LANE_POINTS];
};

__device__ inline bool is_inner_lane()
{
    return threadIdx.x % WARP > 0 && threadIdx.x % WARP < WARP - 1;
}

/* `owned` and `fixed` have a bit for each point: whether its change counts, and whether it stays.
 */
template <int Unroll, class T>
__device__ inline void sweep_points(LanePoints<T> &points, int sweeps, unsigned owned,
                                    unsigned fixed, const Norms &norms)
{
#pragma unroll Unroll
    for (int sweep = 0; sweep < sweeps; sweep++) {
        T left = __shfl_up_sync(ALL_LANES, points.at[LANE_POINTS - 1], 1);
        const T from_next_lane = __shfl_down_sync(ALL_LANES, points.at[0], 1);
        T squares = 0;
#pragma unroll
        for (int i = 0; i < LANE_POINTS; i++) {
            const T old = points.at[i],
                    right = i + 1 < LANE_POINTS ? points.at[i + 1] : from_next_lane;
            points.at[i] = fixed >> i & 1 ? old : (left + right) * T(0.5);
            const T change = owned >> i & 1 ? points.at[i] - old : 0;
            squares += change * change;
            left = old;
        }
        if (is_inner_lane())
            norms.add(sweep, squares);
    }
}

/* For a tile at the end of the mesh or of the rows to be written. */
template <class T>
__device__ inline void sweep_partial_tile(const stencil_launch &launch, span part, int64_t tile,
                                          const Norms &norms)
{
    const Fields<T> fields(launch);
    const int64_t first = tile + threadIdx.x % WARP * LANE_POINTS;
    const int stored = int(min_i64(launch.mesh.rows.count + HALO_ROWS - first, LANE_POINTS));
    LanePoints<T> points;
#pragma unroll
    for (int i = 0; i < LANE_POINTS; i++)
        points.at[i] = i < stored ? fields.in[first + i] : 0;
    const unsigned owned = is_inner_lane() ? bits_within(part, first, LANE_POINTS) : 0;
    sweep_points<1>(points, launch.temporal_block.range.sweeps, owned,
                    ~bits_within(inner_points(launch.mesh), first, LANE_POINTS), norms);
#pragma unroll
    for (int i = 0; i < LANE_POINTS; i++)
        if (owned >> i & 1)
            fields.out[first + i] = points.at[i];
}

template <class T, bool Puts>
__global__ void __launch_bounds__(BLOCK_WARPS *WARP, Puts ? 1 : 24 / sizeof(T))
    sweep_tiles_1d(const __grid_constant__ stencil_launch launch)
{
    __shared__ TransposedTile<T, LanePoints<T>::PACKS> buffers[BLOCK_WARPS][2];
    auto &[incoming, outgoing] = buffers[threadIdx.x / WARP];
    if (!lagged_check_run(launch.temporal_block.check))
        return;
    const Fields<T> fields(launch);
    const span part = launch.parts[blockIdx.y].rows, inside = inner_points(launch.mesh);
    /* A tile is known by its first point. Those from `lowest` to `highest` are whole. */
    const int64_t lowest = max_i64(part.first - LANE_POINTS, inside.first);
    const int64_t highest =
        min_i64(span_end(part) + LANE_POINTS, span_end(inside)) - WARP * LANE_POINTS;
    const auto is_whole = [=](int64_t tile) { return tile >= lowest && tile <= highest; };
    const int64_t stride = thread_count() / WARP * USEFUL_POINTS;
    int64_t tile =
        (part.first / LANE_POINTS - 1) * LANE_POINTS + thread_index() / WARP * USEFUL_POINTS;

    if (is_whole(tile))
        incoming.start_loading(fields.in + tile);
    const Norms norms;
    for (; tile + LANE_POINTS < span_end(part); tile += stride) {
        LanePoints<T> points;
        if (is_whole(tile))
            incoming.finish_loading(points.packs);
        if (is_whole(tile + stride))
            incoming.start_loading(fields.in + tile + stride);
        if (is_whole(tile)) {
            sweep_points<4>(points, launch.temporal_block.range.sweeps, ~0U, 0, norms);
            outgoing.store_inner(fields.out + tile, points.packs);
        } else {
            sweep_partial_tile<T>(launch, part, tile, norms);
        }
        if constexpr (Puts)
            put_rows(launch, fields.out, span_overlap({tile + LANE_POINTS, USEFUL_POINTS}, part));
    }
    norms.add_to_residual_buffer(launch.temporal_block);
}

template <class T, bool Puts>
static void launch_tiles(const stencil_launch &args)
{
    /* Blocks that end now and then give their place to the kernel of an exchange. */
    constexpr int WAVES_BESIDE_EXCHANGE = 8;
    constexpr auto kernel = sweep_tiles_1d<T, Puts>;
    const int resident = facts_of(args.gpu, kernel, BLOCK_WARPS * WARP).resident_blocks;
    Grid grid = grid_within(divide_up(args.parts[0].rows.count, BLOCK_WARPS * USEFUL_POINTS),
                            resident * (args.overlaps_exchange ? WAVES_BESIDE_EXCHANGE : 1),
                            BLOCK_WARPS * WARP);
    grid.blocks.y = args.parts[1].rows.count ? 2 : 1;
    launch(args.gpu, kernel, grid, args);
}

void jacobi1d_tuned(const stencil_launch *launch)
{
    if (launch->parts[0].rows.count == 0)
        return;
    with_real(launch->mesh.dtype, [&](auto real) {
        using T = decltype(real);
        (launch->neighbours.count ? launch_tiles<T, true> : launch_tiles<T, false>)(*launch);
    });
}
