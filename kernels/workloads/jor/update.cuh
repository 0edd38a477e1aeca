#pragma once

#include "kernels/core/launch.cuh"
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
        T value;
        if constexpr (std::is_same_v<T, float>)
            value = jor_relax_f32(&task, old, remainder, diagonal);
        else
            value = jor_relax_f64(&task, old, remainder, diagonal);
        next()[row] = value;
        return change(old, value);
    }
};
