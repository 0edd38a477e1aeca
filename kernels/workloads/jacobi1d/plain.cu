/* The sweep that the reduction strategies share. */
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/lib/stencil/neighbours.cuh"
#include "kernels/workloads/jacobi1d/kernels.h"
#include "kernels/workloads/jacobi1d/textbook.cuh"

void jacobi1d_textbook(const stencil_launch *launch)
{
    launch_textbook(*launch);
}

template <class T>
struct PointUpdate {
    using Term = T;
    Fields<T> fields;
    int64_t first_end, last_end; /* as indices of this slab, in which they may not lie */

    __device__ T operator()(int64_t i) const
    {
        const T old = __ldg(fields.in + i);
        const T mean = (__ldg(fields.in + i - 1) + __ldg(fields.in + i + 1)) * T(0.5);
        const T next = i == first_end || i == last_end ? old : mean;
        fields.out[i] = next;
        return (next - old) * (next - old);
    }
};

template <class T>
struct PointChange {
    Fields<T> fields;

    __host__ __device__ T operator()(int64_t i) const
    {
        return fields.squared_change(i);
    }
};

void jacobi1d_strategy(const stencil_launch *launch)
{
    const mesh &mesh = launch->mesh;
    with_real(mesh.dtype, [&](auto real) {
        using T = decltype(real);
        const Fields<T> fields(*launch);
        strategy_sweep<Sum>(
            *launch->strategy,
            PointUpdate<T>{fields, -mesh.rows.first, mesh.total_rows - 1 - mesh.rows.first},
            PointChange<T>{fields}, mesh.rows.count, launch->temporal_block.norms);
    });
}
