/* A sweep's update and its largest change, as the epilogue of the tuned SpMV. */
#pragma once

#include "kernels/distributed/epilogue.cuh"
#include "kernels/lib/solver/residual_buffer.cuh"
#include "kernels/workloads/jor/update.cuh"

template <class T>
struct UpdateEpilogue {
    Relaxation<T> relaxation;
    const uint32_t *boundary_mask;
    lagged_check check;
    double *norm;
    T largest = 0;

    __device__ bool begin() const
    {
        return lagged_check_run(check);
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
