/*
 * How a dot product gets from one kernel to the next. As a rule the first kernel finishes it, by a
 * single-pass grid reduction. On a small system that trip between blocks takes as long as the rest
 * of the kernel. So there, on one rank, each block only leaves its partial sum, and every block of
 * the next kernel adds them all, in the same order.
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
    for (int64_t i = gridDim.x + thread_index(); i < CG_MAX_PARTIAL_SUMS; i += thread_count())
        of_block[i] = 0; /* a larger grid may have been here */
    sum = block_reduce<Sum>(sum);
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = sum;
}

/* Whether the scalars of a pass depend on a dot product. */
__device__ inline bool needs_dot(const cg_task &task, unsigned updates, int dot)
{
    if (dot == DOT_DELTA)
        return updates & CG_STEP;
    return updates & (CG_DIRECTION | CG_STEP) && (dot == DOT_RR || task.vectors.inverse_diagonal);
}

/* The totals that a pass needs, or this thread's share of their partial sums. */
template <unsigned Updates>
__device__ __forceinline__ Dots load_dots(const cg_task &task)
{
    static_assert(CG_MAX_PARTIAL_SUMS == 2 * DEFAULT_THREADS);
    Dots first = 0, second = 0;
#pragma unroll
    for (int dot = 0; dot < CG_DOTS; dot++) {
        if (!needs_dot(task, Updates, dot))
            continue;
        if (task.partial_sums) {
            const double *of_block = task.partial_sums->of_block[task.set][dot];
            first.at[dot] = of_block[threadIdx.x];
            second.at[dot] = of_block[threadIdx.x + DEFAULT_THREADS];
        } else {
            first.at[dot] = task.totals[dot];
        }
    }
    return first + second;
}

/* The totals, from what load_dots returned. It is a barrier for the block. */
template <unsigned Updates>
__device__ __forceinline__ Dots total_dots(const cg_task &task, Dots dots)
{
    constexpr int WARPS = DEFAULT_THREADS / WARP;
    __shared__ Dots of_warp[WARPS];
    const bool adds = task.partial_sums && needs_dot(task, Updates, DOT_RR);
    if (adds) {
        dots = warp_reduce<Sum>(dots);
        if (threadIdx.x % WARP == 0)
            of_warp[threadIdx.x / WARP] = dots;
    }
    __syncthreads();
    return adds ? warp_reduce<Sum, WARPS>(of_warp[threadIdx.x % WARPS]) : dots;
}
