/*
 * The kernel that finishes a distributed SpMV. It follows the SpMV of the rank's own columns,
 * during which the halo has travelled, and it is the only one that waits for the ghosts.
 */
#pragma once

#include "kernels/distributed/device.cuh"
#include "kernels/distributed/spmv.h"

/* For at least `items` threads, in a kernel whose launch bounds are MAX_THREADS. */
inline Grid boundary_grid(const rb_comm *comm, const boundary &boundary, int64_t items = 0)
{
    constexpr int MAX_BLOCKS = 256;
    const int most =
        boundary.flagged.inbox ? min(comm->direct.max_waiting_blocks, MAX_BLOCKS) : MAX_BLOCKS;
    items = max_i64(items, int64_t(boundary.remote.rows) * boundary.lanes);
    const int threads = items <= most * DEFAULT_THREADS ? DEFAULT_THREADS : MAX_THREADS;
    return grid_within(divide_up(items, threads), most, threads);
}

/* Over each group of `lanes` lanes, which is a power of two. */
template <class T>
__device__ inline T sum_over_lanes(T sum, int lanes)
{
#pragma unroll 1
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        sum += shuffle_xor(sum, distance);
    return sum;
}

/* Every thread of the grid calls it. It calls body(row, sum) once for each boundary row, with the
 * sum of the row's entries in other ranks' columns. */
template <class T, class Body>
__device__ inline void for_each_boundary_row(const boundary &boundary, Body body)
{
    const csr &remote = boundary.remote;
    const T *values = static_cast<const T *>(remote.value);
    const Ghosts<T> ghosts = await_halo<T>(boundary.flagged);
    const int lanes = boundary.lanes, lane = threadIdx.x & (lanes - 1), shift = __ffs(lanes) - 1;
    for (int64_t item = thread_index(); (item & -WARP) >> shift < remote.rows;
         item += thread_count()) {
        const int64_t i = item >> shift;
        const bool has_row = i < remote.rows;
        const int row = has_row ? boundary.rows[i] : 0;
        T sum = 0;
        if (has_row && boundary.sums) {
            sum = static_cast<const T *>(boundary.sums)[i];
        } else if (has_row && boundary.flagged.inbox) {
            await_each<T>(
                remote.row_start[i] + lane, remote.row_start[i + 1], lanes, boundary.flagged.limit,
                [&](int entry) { return ghosts.expect(__ldg(remote.column + entry)); },
                [&](int entry, T ghost) { sum = fma(__ldg(values + entry), ghost, sum); });
        } else if (has_row) {
#pragma unroll 4
            for (int entry = remote.row_start[i] + lane; entry < remote.row_start[i + 1];
                 entry += lanes)
                sum = fma(values[entry],
                          static_cast<const T *>(boundary.ghosts)[remote.column[entry]], sum);
        }
        sum = sum_over_lanes(sum, lanes);
        if (has_row && lane == 0)
            body(row, sum);
    }
    ghosts.close();
}
