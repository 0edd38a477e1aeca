/*
 * How a dot product gets from one kernel to the next. For an allreduce, the first kernel finishes
 * it by a single-pass grid reduction. A single rank saves that trip between blocks: each block only
 * leaves its partial sum, and every block of the next kernel adds them all, in the same order.
 */
#pragma once

#include "kernels/primitives/reduce/single_pass.cuh"
#include "kernels/workloads/cg/update.cuh"

/* Every thread of the grid calls it, with its own sum. Two calls need a barrier between them. */
__device__ inline void leave_dot(const cg_task &task, int set, int dot, double sum)
{
    if (!task.partial_sums)
        return single_pass_reduce<Sum>(task.workspace->block_results + dot, sum, task.sums + dot);
    double *of_block = task.partial_sums->of_block[set][dot];
    for (int64_t i = gridDim.x + thread_index(); i < CG_MAX_BLOCKS; i += thread_count())
        of_block[i] = 0; /* a larger grid may have been here */
    sum = block_reduce<Sum>(sum);
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = sum;
}

/* The total of a dot product since the last step. Every lane of a warp calls it. */
__device__ inline double load_dot(const cg_task &task, int dot)
{
    if (!task.partial_sums)
        return task.totals[dot];
    const auto *pairs =
        reinterpret_cast<const double2 *>(task.partial_sums->of_block[task.set][dot]);
    double2 sums = {};
#pragma unroll
    for (int i = 0; i < CG_MAX_BLOCKS / 2; i += WARP) {
        const double2 pair = pairs[i + threadIdx.x % WARP];
        sums = {sums.x + pair.x, sums.y + pair.y};
    }
    return warp_reduce<Sum>(sums.x + sums.y);
}
