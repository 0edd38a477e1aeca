/* A stencil kernel's fields, and how it reaches those of other ranks by direct access. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/lib/stencil/mesh.h"

/* The point just before or after the slab. */
template <class T>
__device__ inline T get_halo(const stencil_launch &launch, const T *field, int64_t index)
{
    const mapped_neighbours &neighbours = launch.neighbours;
    if (neighbours.count == 0)
        return field[index];
    return *static_cast<const T *>(
        neighbours.at[index < 0 ? 0 : neighbours.count - 1].edge[launch.temporal_block.from]);
}

/* Called by a whole warp, which has just written these elements of the field. The signal follows
 * the kernel: see exchange_begin_by_kernel. */
template <class T>
__device__ inline void put_rows(const stencil_launch &launch, const T *field, span written)
{
    __syncwarp();
    for (int i = 0; i < launch.neighbours.count; i++) {
        const mapped_neighbour &neighbour = launch.neighbours.at[i];
        T *halo = static_cast<T *>(neighbour.halo[!launch.temporal_block.from]);
        const span common = span_overlap(neighbour.sent, written);
        for (int64_t at = common.first + threadIdx.x % WARP; at < span_end(common); at += WARP)
            halo[at - neighbour.sent.first] = field[at];
    }
}

/* The field that a temporal block reads, and the one that it writes. */
template <class T>
struct Fields {
    const T *in;
    T *out;

    __host__ __device__ explicit Fields(const stencil_launch &launch)
        : in(static_cast<const T *>(launch.temporal_block.from ? launch.mesh.field[1]
                                                               : launch.mesh.field[0])),
          out(static_cast<T *>(launch.temporal_block.from ? launch.mesh.field[0]
                                                          : launch.mesh.field[1]))
    {
    }

    __host__ __device__ T squared_change(int64_t at) const
    {
        const T change = out[at] - in[at];
        return change * change;
    }
};

/* Bit i tells whether the span holds `first + i`, for `count` bits below 32. */
__device__ inline unsigned bits_within(span span, int64_t first, int count)
{
    const auto held = span_overlap(span, {first, count});
    return held.count ? ((1U << held.count) - 1) << (held.first - first) : 0;
}
