/*
 * How a stencil kernel reaches other ranks. With HostInitiated it does not: the transport moves the
 * halos between kernels. neighbours_nvshmem.cuh has KernelInitiated.
 */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/lib/stencil/mesh.h"

struct HostInitiated {
    static constexpr bool IS_KERNEL_INITIATED = false;

    /* The point just before or after the slab. */
    template <class T>
    __device__ static T get_halo(const stencil_launch &, const T *field, int64_t index)
    {
        return field[index];
    }

    /* Called by a whole warp, which has just written these elements of the field. */
    template <class T>
    __device__ static void put_halo(const stencil_launch &, T *, span)
    {
    }
};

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
