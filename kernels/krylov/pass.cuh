/*
 * A pass as one kernel, with its scalars on the GPU. An `Accumulator<Updates>` has, on the GPU:
 *
 *   HAS_PARTIAL_SUMS               whether its tasks can have them
 *   a constructor                  from the task
 *   add<T>(scalars, i, element)    updates element i, and takes its terms
 *   finish()                       every thread, last
 */
#pragma once

#include "kernels/krylov/control.cuh"

constexpr int CLASSIC_VECTORS = 4;

/* Of a thread: about eight loads. */
__host__ __device__ constexpr int elements_in_flight(unsigned updates)
{
    return updates & CG_RECUR_S ? 1 : updates & CG_STEP ? 2 : 4;
}

/* A thread loads its one element beside the scalars. */
template <class T, unsigned Updates, template <unsigned> class Accumulator>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    run_small_pass(const cg_task task)
{
    wait_for_last_kernel(true);
    const int i = blockIdx.x * DEFAULT_THREADS + threadIdx.x;
    const bool has_element = i < int(task.vectors.count);
    const Element<T> element = load_element<T>(Updates, task.vectors, has_element ? i : 0);
    const auto [goes_on, scalars] = start_pass<Updates>(task);
    if (!goes_on)
        return;
    Accumulator<Updates> accumulator(task);
    if (has_element)
        accumulator.template add<T>(scalars, i, element);
    accumulator.finish();
}

template <class T, unsigned Updates, template <unsigned> class Accumulator>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    run_pass(const cg_task task, bool is_backward)
{
    constexpr int BATCH = elements_in_flight(Updates);
    wait_for_last_kernel(false);
    const auto [goes_on, scalars] = start_pass<Updates>(task);
    if (!goes_on)
        return;
    Accumulator<Updates> accumulator(task);
    const int64_t count = task.vectors.count, tiles = divide_up(count, BATCH * DEFAULT_THREADS);
    for (int64_t turn = blockIdx.x; turn < tiles; turn += gridDim.x) {
        const int64_t tile = is_backward ? tiles - 1 - turn : turn;
        const int64_t first = tile * BATCH * DEFAULT_THREADS + threadIdx.x;
        Element<T> elements[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const int64_t i = first + k * DEFAULT_THREADS; i < count)
                elements[k] = load_element<T>(Updates, task.vectors, i);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const int64_t i = first + k * DEFAULT_THREADS; i < count)
                accumulator.template add<T>(scalars, i, elements[k]);
    }
    accumulator.finish();
}

/* Calls body(dot) for each dot product that a pass makes, with constants once it is inlined. */
template <unsigned Updates, class Body>
__device__ __forceinline__ void for_each_dot(const cg_task &task, Body body)
{
#pragma unroll
    for (int dot = 0; dot < CG_DOTS; dot++)
        if (cg_makes_dot(Updates, task.vectors.preconditioner, dot))
            body(dot);
}

template <class T, unsigned Updates, template <unsigned> class Accumulator>
void launch_pass_of(const cg_task &task)
{
    constexpr bool FOLLOWS_KERNEL = Updates != PASS_DOT_B;
    if constexpr (Accumulator<Updates>::HAS_PARTIAL_SUMS)
        if (is_small(task))
            return launch_dependent<run_small_pass<T, Updates, Accumulator>>(
                FOLLOWS_KERNEL, grid_over(task.vectors.count), task);
    const int64_t blocks =
        divide_up(task.vectors.count, elements_in_flight(Updates) * DEFAULT_THREADS);
    /* A kernel that goes against the last begins with what that left in L2. An SpMV goes forward,
     * and so does the step that follows a dot product. */
    const bool fits_l2 =
        CLASSIC_VECTORS * task.vectors.count * int64_t(sizeof(T)) <= task.gpu->info.l2_bytes;
    constexpr auto kernel = run_pass<T, Updates, Accumulator>;
    launch_dependent<kernel>(FOLLOWS_KERNEL, grid_in_solve<kernel>(task, blocks), task,
                             !fits_l2 && Updates != PASS_STEP);
}

template <template <unsigned> class Accumulator>
void launch_pass(const cg_task &task, cg_pass pass)
{
#define AS_CASE(pass, updates)                                                                     \
    case pass:                                                                                     \
        return task.dtype == DTYPE_F32 ? launch_pass_of<float, pass, Accumulator>(task)            \
                                       : launch_pass_of<double, pass, Accumulator>(task);
    switch (pass) {
        EACH_CG_PASS(AS_CASE)
    }
#undef AS_CASE
}
