/*
 * A symmetric matrix whose entries lie on a few whole diagonals, such as a stencil. Only the main
 * diagonal and those above it are stored. A row reads its entries below the diagonal from earlier
 * rows, which have left them in the cache, so about half the bytes come from memory.
 *
 * A thread sums a row in the order of its columns. Where the matrix has no entry it adds a zero,
 * so the sum has the bits of Csr::row_dot, but for the sign of a zero.
 */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/krylov/kernels.h"

constexpr int BAND_DIAGONALS_IN_FLIGHT = 5;

/* Adds the products on `Count` diagonals. All their loads are in flight together. */
template <int Count, bool IsStreamed, class T, class Vector>
__device__ __forceinline__ T add_diagonals(T sum, const band &matrix, int first, unsigned row,
                                           const Vector &x)
{
    T value[Count], factor[Count];
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const band_diagonal &diagonal = matrix.diagonal[first + i];
        const T *at = static_cast<const T *>(diagonal.value) + row;
        value[i] = IsStreamed ? __ldcs(at) : __ldg(at);
        factor[i] = x[min(row + diagonal.offset, matrix.rows - 1U)];
    }
#pragma unroll
    for (int i = 0; i < Count; i++)
        sum = fma(value[i], factor[i], sum);
    return sum;
}

/* The same for the rest of a row, which has at most `Most` diagonals. */
template <int Most, bool IsStreamed, class T, class Vector>
__device__ __forceinline__ T add_last_diagonals(T sum, const band &matrix, int first, unsigned row,
                                                const Vector &x)
{
    if constexpr (Most > 1)
        if (matrix.count - first < Most)
            return add_last_diagonals<Most - 1, IsStreamed>(sum, matrix, first, row, x);
    return add_diagonals<Most, IsStreamed>(sum, matrix, first, row, x);
}

/* `x` and the epilogue are as for sliced DIA. A matrix that `IsStreamed` leaves the cache first.
 * That keeps vectors that fit there, but a larger matrix would be gone before its second use. */
template <bool IsStreamed, class Vector, class Epilogue>
__device__ __forceinline__ void multiply_band(const band &matrix, Vector x, Epilogue &epilogue)
{
    constexpr int LOADS = BAND_DIAGONALS_IN_FLIGHT;
    if (!epilogue.begin())
        return;
    for (unsigned row = unsigned(thread_index()); row < unsigned(matrix.rows);
         row += unsigned(thread_count())) {
        std::decay_t<decltype(x[0])> sum = 0;
        int first = 0;
#pragma unroll 1
        for (; matrix.count - first > LOADS; first += LOADS)
            sum = add_diagonals<LOADS, IsStreamed>(sum, matrix, first, row, x);
        epilogue.row(int(row), add_last_diagonals<LOADS, IsStreamed>(sum, matrix, first, row, x));
    }
    epilogue.end();
}
