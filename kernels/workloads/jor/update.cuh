#pragma once

#include "kernels/distributed/boundary.cuh"
#include "kernels/distributed/epilogue.cuh"
#include "kernels/lib/solver/residual_buffer.cuh"
#include "kernels/primitives/spmv/csr.cuh"
#include "kernels/workloads/jor/kernels.h"

template <class T>
struct Relaxation {
    using Term = T;
    jor_task task;

    __host__ __device__ T change(T old, T next) const
    {
        if constexpr (std::is_same_v<T, float>)
            return jor_change_f32(&task, old, next);
        else
            return jor_change_f64(&task, old, next);
    }

    __device__ T relax(T old, T remainder, T diagonal) const
    {
        if constexpr (std::is_same_v<T, float>)
            return jor_relax_f32(&task, old, remainder, diagonal);
        else
            return jor_relax_f64(&task, old, remainder, diagonal);
    }

    __host__ __device__ const T *x() const
    {
        return static_cast<const T *>(task.x);
    }

    __host__ __device__ T *next() const
    {
        return static_cast<T *>(task.next);
    }

    __device__ T b(int64_t row) const
    {
        return __ldg(static_cast<const T *>(task.b) + row);
    }

    __device__ T diagonal(int64_t row) const
    {
        return __ldg(static_cast<const T *>(task.diagonal) + row);
    }

    /* Writes the row's next value, and returns its change. */
    __device__ T update(int64_t row, T remainder) const
    {
        return update(row, remainder, x()[row], diagonal(row));
    }

    __device__ T update(int64_t row, T remainder, T old, T diagonal) const
    {
        const T value = relax(old, remainder, diagonal);
        next()[row] = value;
        return change(old, value);
    }
};

/* A sweep's update and its largest change, as the epilogue of the tuned SpMV. */

template <class T>
struct UpdateEpilogue {
    Relaxation<T> relaxation;
    const uint32_t *boundary_mask;
    lagged_check check;
    double *norm;
    flagged_halo halo; /* to put */
    T largest = 0;

    __device__ bool begin() const
    {
        if (!lagged_check_run(check))
            return false;
        put_halo(halo, relaxation.x());
        return true;
    }

    __device__ void row(int row, T sum)
    {
        if (boundary_mask && boundary_mask[row / WARP] >> row % WARP & 1)
            relaxation.next()[row] = sum;
        else
            largest = Max()(largest, relaxation.update(row, relaxation.b(row) - sum));
    }

    __device__ void end() const
    {
        if (!norm)
            return;
        const T of_block = block_reduce<Max>(largest);
        if (threadIdx.x == 0)
            Max::atomic(norm, double(of_block));
    }
};
