/*
 * tuned: temporal blocking by overlapped tiling in registers, with 8 or 12 sweeps for each trip to
 * memory. A thread block holds a tile of the field and the source: a warp a band of rows, a lane
 * four columns of it. Sideways neighbours come by shuffle, and only the edge rows of bands go
 * through shared memory. Each sweep invalidates one more ring of the tile, so tiles overlap by the
 * depth of the temporal block. Convergence is checked on the GPU.
 */
#pragma once

#include "kernels/workloads/jacobi2d/tile.cuh"

/* A row of a tile in shared memory. The lanes' parts of 16 bytes lie side by side, since whole
 * quads of doubles would meet in the same banks. */
template <class T>
struct EdgeRow {
    Pack<T> packs[LANE_COLUMNS / Pack<T>::SIZE][WARP];

    __device__ void put(const Quad<T> &quad)
    {
        for (int i = 0; i < LANE_COLUMNS; i++)
            element(i) = quad.at[i];
    }

    __device__ Quad<T> get()
    {
        return {element(0), element(1), element(2), element(3)};
    }

    __device__ T &element(int i)
    {
        return packs[i / Pack<T>::SIZE][threadIdx.x % WARP].at[i % Pack<T>::SIZE];
    }
};

/* The two kinds of sweep have their own buffers for the edge rows, which saves a barrier. It also
 * adds the norm of the sweep before: doubles after the barrier, where the sweep hides their
 * latency. */
template <class Shape, bool Mirrored, class T = typename Shape::T>
__device__ inline T sweep_once(Band<T, Shape::BAND_ROWS> &band, const typename Shape::Norms &norms,
                               int sweep, T squares_before)
{
    constexpr bool ADDS_LATE = sizeof(T) == 8;
    __shared__ EdgeRow<T> edge_rows[2][Shape::WARPS];
    const int warp = threadIdx.x / WARP;
    if constexpr (!ADDS_LATE)
        norms.add(max(sweep - 1, 0), squares_before);
    edge_rows[0][warp].put(band.field[0]);
    edge_rows[1][warp].put(band.field[Shape::BAND_ROWS - 1]);
    __syncthreads();
    const Quad<T> above = edge_rows[1][max(warp - 1, 0)].get();
    const Quad<T> below = edge_rows[0][min(warp + 1, Shape::WARPS - 1)].get();
    if constexpr (ADDS_LATE)
        norms.add(max(sweep - 1, 0), squares_before);
    return band.template sweep<Mirrored>(above, below);
}

/* Sweeps a band that holds the field and the source, and stores it. */
template <class Shape, class T = typename Shape::T>
__device__ inline void sweep_tile(const stencil_launch &launch, const TilePlace<Shape> &place,
                                  Band<T, Shape::BAND_ROWS> &band,
                                  const typename Shape::Norms &norms)
{
#pragma unroll
    for (Quad<T> &quad : band.quarter_source)
        for (T &source : quad.at)
            source *= T(0.25);
    for (int i = 0; i < LANE_COLUMNS; i++)
        band.weight.at[i] = place.inside_columns >> i & 1 ? T(0.25) : 0;
    band.inside_rows = place.inside_rows;
    band.useful_rows = span_holds(place.columns, place.column)
                           ? bits_within(place.rows, place.top, Shape::BAND_ROWS)
                           : 0;
    const int sweeps = launch.temporal_block.range.sweeps;
    T squares = 0;
#pragma unroll 1
    for (int sweep = 0; sweep + 1 < sweeps; sweep += 2) {
        squares = sweep_once<Shape, false>(band, norms, sweep, squares);
        squares = sweep_once<Shape, true>(band, norms, sweep + 1, squares);
    }
    if (sweeps % 2)
        squares = sweep_once<Shape, false>(band, norms, sweeps - 1, squares);
    norms.add(sweeps - 1, squares);
    band.store(Fields<T>(launch).out + place.corner, band.useful_rows,
               opaque(launch.mesh.pitch / LANE_COLUMNS));
}

template <class Shape, bool Puts>
__global__ void __launch_bounds__(Shape::WARPS *WARP, Shape::BLOCKS_PER_SM)
    sweep_tiles_2d(const __grid_constant__ stencil_launch launch)
{
    using T = typename Shape::T;
    const Fields<T> fields(launch);
    const mesh &mesh = launch.mesh;
    const TilePlace<Shape> place(launch, blockIdx);
    const unsigned pitch = mesh.pitch / LANE_COLUMNS,
                   rows = place.inside_columns ? place.inside_rows : 0;
    Band<T, Shape::BAND_ROWS> band;
    band.load(band.field, fields.in + place.corner, rows, pitch);
    band.load(band.quarter_source, static_cast<const T *>(mesh.source) + place.corner, rows, pitch);
    const typename Shape::Norms norms;
    if (!lagged_check_run(launch.temporal_block.check))
        return;
    sweep_tile(launch, place, band, norms);
    for (int i = 0; Puts && i < Shape::BAND_ROWS; i++)
        if (span_holds(place.rows, place.top + i))
            put_rows(launch, fields.out,
                     {(place.top + i) * mesh.pitch + place.columns.first, place.columns.count});
    norms.add_to_residual_buffer(launch.temporal_block);
}

template <class Shape, bool Puts>
void launch_tiles(const stencil_launch &args)
{
    launch(args.gpu, sweep_tiles_2d<Shape, Puts>, {Shape::count_for(args), Shape::WARPS * WARP},
           args);
}
