/*
 * The four strategies that a workload fuses into its own kernel.
 *
 *   atomic      an atomic from each thread
 *   shared      a tree in shared memory, then a second kernel over the blocks' results
 *   shuffle     warp shuffles; the last block to finish reduces the blocks' results
 *   cub-block   cub::BlockReduce, then an atomic from each block
 *
 * `element(i)` does the workload's work for index i, and returns the term to reduce.
 */
#pragma once

#include <cub/block/block_reduce.cuh>

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/reduction/strategy.h"
#include "kernels/primitives/reduce/block.cuh"

template <class Op, class Element>
__device__ inline auto thread_reduce(Element element, int64_t first, int64_t count, int64_t stride)
{
    auto value = Op::template identity<decltype(element(0))>();
#pragma unroll 4
    for (int64_t i = first; i < count; i += stride)
        value = Op()(value, element(i));
    return value;
}

template <class Op, class Element>
__device__ inline auto grid_stride_reduce(Element element, int64_t count)
{
    return thread_reduce<Op>(element, thread_index(), count, thread_count());
}

template <class T>
__device__ inline T load_volatile(const volatile T *value)
{
    if constexpr (IS_INDEXED<T>)
        return {value->value, value->index};
    else
        return *value;
}

template <class T>
struct Partials {
    const volatile T *values;
    __device__ T operator()(int64_t i) const
    {
        return load_volatile(values + i);
    }
};

template <class Op, class Acc>
__global__ void clear_kernel(Acc *result)
{
    *result = Op::template identity<Acc>();
}

template <class Op, class Acc, class Element>
__global__ void __launch_bounds__(MAX_THREADS)
    atomic_kernel(Element element, int64_t count, Acc *result)
{
    if (thread_index() < count)
        Op::atomic(result, Acc(grid_stride_reduce<Op>(element, count)));
}

template <class Op, class Acc, class Element, class Output>
__global__ void __launch_bounds__(MAX_THREADS)
    shared_kernel(Element element, int64_t count, Output of_block)
{
    const Acc value = tree_reduce<Op>(Acc(grid_stride_reduce<Op>(element, count)));
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = value;
}

template <class Op, class Acc, class Element, class Output>
__global__ void __launch_bounds__(MAX_THREADS)
    shuffle_kernel(Element element, int64_t count, Acc *of_block, unsigned *arrivals, Output result)
{
    Acc value = block_reduce<Op, true>(Acc(grid_stride_reduce<Op>(element, count)));
    bool is_last = false;
    if (threadIdx.x == 0) {
        of_block[blockIdx.x] = value;
        __threadfence();
        is_last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1; /* and wraps to 0 */
        __threadfence();
    }
    if (!__syncthreads_or(is_last))
        return;
    value = block_reduce<Op, true>(
        thread_reduce<Op>(Partials<Acc>{of_block}, threadIdx.x, gridDim.x, blockDim.x));
    if (threadIdx.x == 0)
        result[0] = value;
}

/* CUB wants the block size at compile time. */
template <class Op, int Threads = MAX_THREADS, class Acc>
__device__ inline Acc cub_block_reduce(Acc value)
{
    if constexpr (Threads > WARP)
        if (blockDim.x < Threads)
            return cub_block_reduce<Op, Threads / 2>(value);
    using BlockReduce = cub::BlockReduce<Acc, Threads>;
    __shared__ typename BlockReduce::TempStorage storage;
    if constexpr (std::is_same_v<Op, Sum>)
        return BlockReduce(storage).Sum(value);
    else
        return BlockReduce(storage).Reduce(value, Op());
}

template <class Op, class Acc, class Element>
__global__ void __launch_bounds__(MAX_THREADS)
    cub_block_kernel(Element element, int64_t count, Acc *result)
{
    const Acc value = cub_block_reduce<Op>(Acc(grid_stride_reduce<Op>(element, count)));
    if (threadIdx.x == 0)
        Op::atomic(result, value);
}

template <class Op, class Acc, class Output>
void reduce_partials(const Acc *partials, int64_t count, unsigned threads, Output result)
{
    launch(gpu_current(), shared_kernel<Op, Acc, Partials<Acc>, Output>,
           with_tree_bytes<Acc>({1, threads}), Partials<Acc>{partials}, count, result);
}

/* shared and shuffle, which need no atomic for their type. */
template <class Op, class Acc, class Element, class Output>
void reduce_in_trees(const strategy &plan, Element element, int64_t count, Output result)
{
    const Grid grid = {unsigned(plan.blocks), unsigned(plan.block_size)};
    Acc *of_block = static_cast<Acc *>(plan.scratch);
    if (plan.kind == STRATEGY_SHUFFLE)
        return launch(gpu_current(), shuffle_kernel<Op, Acc, Element, Output>, grid, element, count,
                      of_block, plan.arrivals, result);
    launch(gpu_current(), shared_kernel<Op, Acc, Element, Acc *>, with_tree_bytes<Acc>(grid),
           element, count, of_block);
    reduce_partials<Op>(of_block, plan.blocks, plan.block_size, result);
}

template <class Op, class Acc, class Element>
void fused_reduce(const strategy &plan, Element element, int64_t count, Acc *result)
{
    if (!strategy_has_atomics(plan.kind))
        return reduce_in_trees<Op, Acc>(plan, element, count, result);
    launch(gpu_current(), clear_kernel<Op, Acc>, {1, 1}, result);
    launch(gpu_current(),
           plan.kind == STRATEGY_ATOMIC ? atomic_kernel<Op, Acc, Element>
                                        : cub_block_kernel<Op, Acc, Element>,
           {unsigned(plan.blocks), unsigned(plan.block_size)}, element, count, result);
}

/* Calls `use` with `result` as a pointer to the accumulator for terms of type T. */
template <class T, class Use>
void with_accumulator(dtype accumulator, void *result, Use use)
{
    if constexpr (std::is_same_v<T, float>)
        if (accumulator == DTYPE_F64)
            return use(static_cast<double *>(result));
    use(static_cast<T *>(result));
}
