/* What every kernel and launcher needs: the launch itself, grid sizes, and wide loads. */
#pragma once

#include <rankbench/common.h>
#include <type_traits>

#include "kernels/core/gpu.h"

constexpr unsigned ALL_LANES = 0xffffffffU;

struct Grid {
    dim3 blocks, threads;
    size_t shared_bytes = 0;
};

/* An empty grid is no error. */
template <class Kernel, class... Arguments>
cudaError_t launch_on(cudaStream_t stream, Kernel kernel, Grid grid, Arguments... arguments)
{
    if (grid.blocks.x == 0 || grid.blocks.y == 0)
        return cudaSuccess;
    const cudaLaunchConfig_t config = {grid.blocks, grid.threads, grid.shared_bytes, stream};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* A thread for each item. */
inline Grid grid_over(int64_t items, int threads = DEFAULT_THREADS)
{
    return {unsigned(divide_up(items, threads)), unsigned(threads)};
}

/* For a kernel that strides over `blocks` blocks' worth of work: one full wave at most. */
inline Grid grid_within(int64_t blocks, int resident_blocks, int threads)
{
    return {unsigned(max_i64(1, min_i64(blocks, resident_blocks))), unsigned(threads)};
}

/* The blocks of a kernel that the GPU holds at once. */
template <class Kernel>
cudaError_t count_resident_blocks(int *blocks, Kernel kernel, int threads, int sm_count)
{
    const cudaError_t error =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, 0);
    *blocks *= sm_count;
    return error;
}

__device__ inline int64_t thread_index()
{
    return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline int64_t thread_count()
{
    return int64_t(gridDim.x) * blockDim.x;
}

__device__ inline uint64_t now_ns()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

template <class Body>
__global__ void __launch_bounds__(MAX_THREADS) for_each_kernel(int64_t count, Body body)
{
    for (int64_t i = thread_index(); i < count; i += thread_count())
        body(i);
}

/* On the compute stream, with a failure kept. */
template <class Kernel, class... Arguments>
void launch(gpu *gpu, Kernel kernel, Grid grid, Arguments... arguments)
{
    gpu_note(gpu, launch_on(gpu->streams[STREAM_COMPUTE], kernel, grid, arguments...),
             "a kernel launch");
}

template <class Kernel>
kernel_facts facts_of(gpu *gpu, Kernel kernel, int threads)
{
    return gpu_kernel_facts(gpu, reinterpret_cast<const void *>(kernel), threads);
}

/*
 * Programmatic dependent launch: a kernel starts while the one before still runs, and waits for it
 * here, first of all. That hides a part of its launch. In a short kernel, `starts_next` lets the
 * next one start at once too. It needs code for sm_90, and is a plain launch otherwise.
 */
__device__ inline void wait_for_last_kernel([[maybe_unused]] bool starts_next)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (starts_next)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* For a kernel that calls wait_for_last_kernel, and a grid that is not empty. */
template <class Kernel, class... Arguments>
cudaError_t launch_after(cudaStream_t stream, bool starts_early, Kernel kernel, Grid grid,
                         Arguments... arguments)
{
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {grid.blocks, grid.threads, grid.shared_bytes,
                                       stream,      &early,       starts_early};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* The same, where the GPU's facts say whether it can start early. */
template <class Kernel, class... Arguments>
void launch_dependent_on(gpu *gpu, stream_id stream, bool may_start_early, Kernel kernel, Grid grid,
                         Arguments... arguments)
{
    const bool starts_early =
        may_start_early && facts_of(gpu, kernel, int(grid.threads.x)).can_start_early;
    gpu_note(gpu, launch_after(gpu->streams[stream], starts_early, kernel, grid, arguments...),
             "a kernel launch");
}

/* grid_within, for a kernel whose resident blocks are not known yet. */
template <auto Kernel>
Grid grid_resident(gpu *gpu, int64_t blocks, int threads = DEFAULT_THREADS)
{
    return grid_within(blocks, facts_of(gpu, Kernel, threads).resident_blocks, threads);
}

/* Calls body(i) on the GPU for every i below `count`. */
template <class Body>
void for_each(gpu *gpu, int64_t count, Body body)
{
    if (count > 0)
        launch(gpu, for_each_kernel<Body>,
               grid_resident<for_each_kernel<Body>>(gpu, divide_up(count, DEFAULT_THREADS)), count,
               body);
}

/* Calls `use` with a value of the floating-point type. */
template <class Use>
auto with_real(rb_type type, Use use)
{
    return type == RB_F32 ? use(float()) : use(double());
}

template <class Use>
auto with_real(dtype type, Use use)
{
    return with_real(type_of_dtype(type), use);
}

/* Sixteen bytes, the widest load of a thread. */
template <class T, int Size = 16 / sizeof(T)>
struct alignas(Size * sizeof(T)) Pack {
    static constexpr int SIZE = Size;
    T at[SIZE];
};

__device__ inline void prefetch_to_l2(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* For data that is read once: it should not push other data out of the caches. */
template <class T, int Size>
__device__ inline Pack<T, Size> load_once(const Pack<T, Size> *pack)
{
    using Bits = std::conditional_t<sizeof *pack == sizeof(int4), int4, int2>;
    static_assert(sizeof(Bits) == sizeof *pack);
    const Bits bits = __ldcs(reinterpret_cast<const Bits *>(pack));
    Pack<T, Size> value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
