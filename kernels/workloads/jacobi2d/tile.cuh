/* The shapes of the tuned kernel's tiles, and their places in the mesh. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/lib/solver/residual_buffer.cuh"
#include "kernels/lib/stencil/neighbours.cuh"
#include "kernels/workloads/jacobi2d/kernels.h"

/* A lane's part of a tuned tile: four columns of a band of rows, in registers. */

constexpr int LANE_COLUMNS = COLUMN_UNIT;

template <class T>
struct alignas(16) Quad {
    T at[LANE_COLUMNS];
};

/* Hides where a value came from. The compiler would otherwise keep a mask and an address for each
 * row in registers, all through the sweeps. */
__device__ inline unsigned opaque(unsigned value)
{
    asm volatile("" : "+r"(value));
    return value;
}

template <class T, int Rows>
struct Band {
    Quad<T> field[Rows], quarter_source[Rows];
    Quad<T> weight;       /* a quarter, or 0 for a column outside the mesh */
    unsigned inside_rows; /* a bit for each row that lies in the mesh */
    unsigned useful_rows; /* a bit for each that this tile writes */

    /*
     * Returns the squared changes of the useful rows.
     *
     * One point's "below plus right" is the "above plus left" of the next along the diagonal, so
     * that sum is made once. The result has the same bits as the plain variants'.
     *
     * A new value takes the register that the point before gave up. A `Mirrored` sweep starts at
     * the last point, and so moves all values back without a copy.
     */
    template <bool Mirrored>
    __device__ T sweep(const Quad<T> &above_band, const Quad<T> &below_band)
    {
        constexpr int LAST = LANE_COLUMNS - 1;
        const auto row_of = [](int row) { return Mirrored ? Rows - 1 - row : row; };
        const auto at = [](auto &quad, int i) -> auto &
        {
            return quad.at[Mirrored ? LAST - i : i];
        };
        const auto left_of = [&](const Quad<T> &quad) {
            return from_lane<!Mirrored>(at(quad, LAST));
        };
        const Quad<T> &above = Mirrored ? below_band : above_band;
        const Quad<T> &past_last = Mirrored ? above_band : below_band;

        const unsigned useful_steps =
            opaque(Mirrored ? __brev(opaque(useful_rows)) >> (WARP - Rows) : useful_rows);
        T squares = 0, above_left[LANE_COLUMNS];
#pragma unroll
        for (int i = 0; i < LANE_COLUMNS; i++)
            above_left[i] =
                at(above, i) + (i ? at(field[row_of(0)], i - 1) : left_of(field[row_of(0)]));
#pragma unroll
        for (int step = 0; step < Rows; step++) {
            const int row = row_of(step);
            const Quad<T> old = field[row],
                          below = step + 1 < Rows ? field[row_of(step + 1)] : past_last;
            const T right = from_lane<Mirrored>(at(old, 0));
            T next_above_left = step + 1 < Rows ? at(old, 0) + left_of(below) : 0, row_squares = 0;
#pragma unroll
            for (int i = 0; i < LANE_COLUMNS; i++) {
                const T below_right = at(below, i) + (i < LAST ? at(old, i + 1) : right);
                at(field[row], i) =
                    fma(above_left[i] + below_right, at(weight, i), at(quarter_source[row], i));
                const T change = at(field[row], i) - at(old, i);
                row_squares += change * change;
                above_left[i] = next_above_left;
                next_above_left = below_right;
            }
            if (useful_steps >> step & 1)
                squares += row_squares;
        }
        if (inside_rows != (1U << Rows) - 1)
            clear_outside_rows();
        return squares;
    }

    /* From the band's first row on; `pitch` counts quads. */
    __device__ static void load(Quad<T> (&to)[Rows], const T *from, unsigned rows, unsigned pitch)
    {
#pragma unroll
        for (int row = 0; row < Rows; row++)
            to[row] =
                rows >> row & 1 ? reinterpret_cast<const Quad<T> *>(from)[row * pitch] : Quad<T>{};
    }

    __device__ void store(T *to, unsigned rows, unsigned pitch) const
    {
#pragma unroll
        for (int row = 0; row < Rows; row++)
            if (rows >> row & 1)
                reinterpret_cast<Quad<T> *>(to)[row * pitch] = field[row];
    }

    __device__ void clear_outside_rows()
    {
        inside_rows = opaque(inside_rows);
#pragma unroll
        for (int row = 0; row < Rows; row++)
            if (!(inside_rows >> row & 1))
                field[row] = {};
    }

    template <bool Lower>
    __device__ static T from_lane(T value)
    {
        return Lower ? __shfl_up_sync(ALL_LANES, value, 1) : __shfl_down_sync(ALL_LANES, value, 1);
    }
};

/* `NormGroup` lanes share a sum of squared changes: few where shared memory has room. */
template <class Type, int Warps, int BandRows, int NormGroup, int BlocksPerSm = 1>
struct Tile {
    using T = Type;
    static constexpr int WARPS = Warps, BAND_ROWS = BandRows, BLOCKS_PER_SM = BlocksPerSm;
    static constexpr int DEPTH = sizeof(T) == 4 ? JACOBI2D_DEPTH_F32 : JACOBI2D_DEPTH_F64;
    static constexpr int HEIGHT = WARPS * BAND_ROWS, WIDTH = WARP * LANE_COLUMNS;
    static constexpr int USEFUL_HEIGHT = HEIGHT - 2 * DEPTH, USEFUL_WIDTH = WIDTH - 2 * DEPTH;
    static_assert(DEPTH % LANE_COLUMNS == 0, "a lane's columns are all useful, or none");

    using Norms = SweepNorms<WARPS, NormGroup>;

    static dim3 count_for(const stencil_launch &args)
    {
        return dim3(divide_up(args.parts[0].columns.count, USEFUL_WIDTH),
                    divide_up(args.parts[0].rows.count, USEFUL_HEIGHT),
                    args.parts[1].rows.count ? 2 : 1);
    }
};

/* The largest tile that an SM's registers hold without spilling. */
template <class T>
using LargeTile = Tile<T, 8, sizeof(T) == 4 ? 20 : 9, sizeof(T) == 4 ? 1 : 2>;

/* For a small mesh or a box's edges: more of it is overlap, but the kernel ends sooner. */
template <class T>
using SmallTile = std::conditional_t<sizeof(T) == 4, Tile<T, 12, 4, WARP, 2>, Tile<T, 8, 4, WARP>>;

/* The rows of the mesh that the box and its halos hold. */
__host__ __device__ inline span stored_rows(const mesh &mesh)
{
    return span_overlap({-mesh.rows.first, mesh.total_rows},
                        {-HALO_ROWS, mesh.rows.count + 2 * HALO_ROWS});
}

__host__ __device__ inline span stored_columns(const mesh &mesh)
{
    return span_overlap({-mesh.columns.first, mesh.total_columns},
                        {-HALO_COLUMNS, mesh.columns.count + 2 * HALO_COLUMNS});
}

/* Where a tile lies, and a lane's part of it. */
template <class Shape>
struct TilePlace {
    span rows, columns;  /* that the tile writes */
    int64_t top, column; /* of the lane's first point */
    int64_t corner;      /* its index */
    unsigned inside_rows, inside_columns;

    __device__ TilePlace(const stencil_launch &launch, uint3 tile)
    {
        const mesh &mesh = launch.mesh;
        const patch part = launch.parts[tile.z];
        rows = span_overlap({part.rows.first + tile.y * Shape::USEFUL_HEIGHT, Shape::USEFUL_HEIGHT},
                            part.rows);
        columns = span_overlap(
            {part.columns.first + tile.x * Shape::USEFUL_WIDTH, Shape::USEFUL_WIDTH}, part.columns);
        top = rows.first - Shape::DEPTH + threadIdx.x / WARP * Shape::BAND_ROWS;
        column = columns.first - Shape::DEPTH + threadIdx.x % WARP * LANE_COLUMNS;
        corner = top * mesh.pitch + column;
        inside_rows = bits_within(stored_rows(mesh), top, Shape::BAND_ROWS);
        inside_columns = bits_within(stored_columns(mesh), column, LANE_COLUMNS);
    }
};
