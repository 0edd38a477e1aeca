/*
 * tuned: several sweeps for each trip to memory. A block holds a tile of the field and the source
 * in registers: a warp a band of rows, a lane four columns of it. Sideways neighbours come by
 * shuffle, and only the rows between bands go through shared memory. Each sweep spoils one more
 * ring of the tile, so tiles overlap by the depth of a pass.
 */
#pragma once

#include "kernels/jacobi2d/kernels.h"
#include "kernels/lib/solver/ledger.cuh"
#include "kernels/lib/stencil/neighbours.cuh"

#ifndef K_ROWS
#define K_ROWS 8
#endif
#ifndef K_WARPS
#define K_WARPS 12
#endif
#ifndef K_BLOCKS
#define K_BLOCKS 2
#endif

/* The largest tile of which a multiprocessor holds two, so that one loads while the other sweeps.
 */
template <class T>
struct Tile {
    static constexpr bool IS_F32 = std::is_same_v<T, float>;
    static constexpr int DEPTH = IS_F32 ? JACOBI2D_DEPTH_F32 : JACOBI2D_DEPTH_F64;
    static constexpr int WARPS = IS_F32 ? K_WARPS : 8, BAND_ROWS = IS_F32 ? K_ROWS : 6,
                         LANE_COLUMNS = 4;
    static constexpr int HEIGHT = WARPS * BAND_ROWS, WIDTH = WARP * LANE_COLUMNS;
    static constexpr int USEFUL_HEIGHT = HEIGHT - 2 * DEPTH, USEFUL_WIDTH = WIDTH - 2 * DEPTH;
    static_assert(DEPTH % LANE_COLUMNS == 0, "a lane's columns are all useful, or none");

    struct alignas(16) Quad {
        T at[LANE_COLUMNS];
    };
};

/* A lane's part of a tile. */
template <class T>
struct Band {
    using Quad = typename Tile<T>::Quad;
    static constexpr int ROWS = Tile<T>::BAND_ROWS, COLUMNS = Tile<T>::LANE_COLUMNS;

    Quad field[ROWS], source[ROWS];
    unsigned inside;      /* a bit for each point that lies in the grid */
    unsigned useful_rows; /* a bit for each row that this tile writes */

    /* Returns the squared changes of the useful rows. `Ragged` is for a tile on the boundary. */
    template <bool Ragged>
    __device__ T sweep(Quad above, const Quad &below_band)
    {
        T squares = 0;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const Quad old = field[row], below = row + 1 < ROWS ? field[row + 1] : below_band;
            const T left = __shfl_up_sync(ALL_LANES, old.at[COLUMNS - 1], 1);
            const T right = __shfl_down_sync(ALL_LANES, old.at[0], 1);
            T row_squares = squares;
#pragma unroll
            for (int i = 0; i < COLUMNS; i++) {
                const T next =
                    (source[row].at[i] + above.at[i] + below.at[i] +
                     (i > 0 ? old.at[i - 1] : left) + (i + 1 < COLUMNS ? old.at[i + 1] : right)) *
                    T(0.25);
                field[row].at[i] = !Ragged || inside >> (row * COLUMNS + i) & 1 ? next : 0;
                const T change = field[row].at[i] - old.at[i];
                row_squares += change * change;
            }
            squares = useful_rows >> row & 1 ? row_squares : squares;
            above = old;
        }
        return squares;
    }
};

template <class T, bool Ragged>
__device__ inline void sweep_tile(Band<T> &band, const pass &pass, bool has_useful_columns,
                                  typename Tile<T>::Quad (*rims)[2][Tile<T>::WARPS][WARP],
                                  SweepNorms<Tile<T>::WARPS> &norms)
{
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const int above = max(warp - 1, 0), below = min(warp + 1, Tile<T>::WARPS - 1);
#pragma unroll 1
    for (int sweep = 0; sweep < pass.stretch.sweeps; sweep++) {
        auto &rim = rims[sweep % 2]; /* two take turns, which saves a barrier */
        rim[0][warp][lane] = band.field[0];
        rim[1][warp][lane] = band.field[band.ROWS - 1];
        __syncthreads();
        const T squares = band.template sweep<Ragged>(rim[1][above][lane], rim[0][below][lane]);
        if (pass.norms && band.useful_rows)
            norms.add(sweep, has_useful_columns ? squares : 0);
    }
}

template <class T, class Neighbours>
__global__ void __launch_bounds__(Tile<T>::WARPS *WARP, Neighbours::REACHES_OUT ? 1 : K_BLOCKS)
    sweep_plate(const __grid_constant__ stencil_launch launch)
{
    using Shape = Tile<T>;
    using Quad = typename Shape::Quad;
    const grid &grid = launch.grid;
    const Fields<T> fields(launch);
    const span part = launch.parts[blockIdx.z];
    const span rows =
        span_overlap({part.first + blockIdx.y * Shape::USEFUL_HEIGHT, Shape::USEFUL_HEIGHT}, part);
    const span columns =
        span_overlap({blockIdx.x * Shape::USEFUL_WIDTH, Shape::USEFUL_WIDTH}, {0, grid.width});
    const int64_t top = rows.first - Shape::DEPTH + threadIdx.x / WARP * Shape::BAND_ROWS;
    const int64_t column = columns.first - Shape::DEPTH + threadIdx.x % WARP * Shape::LANE_COLUMNS;
    const span all_rows = {-grid.rows.first, grid.total_rows};
    const int inside_columns =
        int(span_overlap({column, Shape::LANE_COLUMNS}, {0, grid.width}).count);

    Band<T> band = {};
#pragma unroll
    for (int i = 0; i < band.ROWS; i++) {
        const int64_t row = top + i, at = row * grid.pitch + column;
        if (inside_columns && row < grid.rows.count + HALO_ROWS) {
            band.field[i] = *reinterpret_cast<const Quad *>(fields.in + at);
            band.source[i] =
                *reinterpret_cast<const Quad *>(static_cast<const T *>(grid.source) + at);
        }
        band.inside |=
            span_holds(all_rows, row) ? ((1U << inside_columns) - 1) << i * band.COLUMNS : 0;
        band.useful_rows |= unsigned(span_holds(rows, row)) << i;
    }
    if (!ledger_begin(launch.pass.turn))
        return;

    __shared__ Quad rims[2][2][Shape::WARPS][WARP];
    SweepNorms<Shape::WARPS> norms;
    const bool has_useful_columns = span_holds(columns, column);
    if (span_overlap({rows.first - Shape::DEPTH, Shape::HEIGHT}, all_rows).count == Shape::HEIGHT &&
        span_overlap({columns.first - Shape::DEPTH, Shape::WIDTH}, {0, grid.width}).count ==
            Shape::WIDTH)
        sweep_tile<T, false>(band, launch.pass, has_useful_columns, rims, norms);
    else
        sweep_tile<T, true>(band, launch.pass, has_useful_columns, rims, norms);

#pragma unroll
    for (int i = 0; i < band.ROWS; i++)
        if (band.useful_rows >> i & 1 && has_useful_columns)
            *reinterpret_cast<Quad *>(fields.out + (top + i) * grid.pitch + column) = band.field[i];
    for (int i = 0; Neighbours::REACHES_OUT && i < band.ROWS; i++)
        if (band.useful_rows >> i & 1)
            Neighbours::publish(launch, fields.out,
                                {(top + i) * grid.pitch + columns.first, columns.count});
    norms.hand_in(launch.pass);
}

template <class Neighbours>
void launch_tuned_plate(const stencil_launch &pass)
{
    with_real(pass.grid.dtype, [&](auto real) {
        using Shape = Tile<decltype(real)>;
        const dim3 blocks(divide_up(pass.grid.width, Shape::USEFUL_WIDTH),
                          divide_up(pass.parts[0].count, Shape::USEFUL_HEIGHT),
                          pass.parts[1].count ? 2 : 1);
        launch(sweep_plate<decltype(real), Neighbours>, {blocks, Shape::WARPS * WARP}, pass);
    });
}
