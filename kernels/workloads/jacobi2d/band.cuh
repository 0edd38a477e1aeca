/* A lane's part of a tuned tile: four columns of a band of rows, in registers. */
#pragma once

#include "kernels/core/launch.cuh"

constexpr int LANE_COLUMNS = 4;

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
