/*
 * A pass as one kernel, with its scalars on the GPU. An `Accumulator<Updates>` has, on the GPU:
 *
 *   a constructor                  from the task
 *   add<T>(scalars, i, element)    updates element i, and takes its terms
 *   finish()                       every thread, last
 */
#pragma once

#include "kernels/workloads/cg/control.cuh"

constexpr int CLASSIC_VECTORS = 4;

template <class T, unsigned Updates, template <unsigned> class Accumulator>
__global__ static void __launch_bounds__(DEFAULT_THREADS)
    run_pass(const cg_task task, bool is_backward)
{
    const int64_t count = task.vectors.count,
                  stride = is_backward ? -thread_count() : thread_count();
    int64_t i = thread_index();
    if (is_backward)
        i += (count - 1 - i) / stride * stride;
    Element<T> element = {};
    if (i < count)
        element = load_element<T>(Updates, task.vectors, i);
    const auto [goes_on, scalars] = start_pass<Updates>(task);
    if (!goes_on)
        return;
    if (Updates & CG_STEP && thread_index() == 0)
        task.control->scalars[cg_set_after(Updates, task.set)] = scalars;
    Accumulator<Updates> accumulator(task);
    for (bool has_element = i < count; has_element;) {
        accumulator.template add<T>(scalars, i, element);
        i += stride;
        has_element = i >= 0 && i < count;
        if (has_element)
            element = load_element<T>(Updates, task.vectors, i);
    }
    accumulator.finish();
}

/* Calls body(dot) for each dot product that a pass makes, with constants once it is inlined. */
template <unsigned Updates, class Body>
__device__ __forceinline__ void for_each_dot(const cg_task &task, Body body)
{
#pragma unroll
    for (int dot = 0; dot < CG_DOTS; dot++)
        if (cg_makes_dot(Updates, task.vectors.inverse_diagonal, dot))
            body(dot);
}

template <class T, unsigned Updates, template <unsigned> class Accumulator>
void launch_pass_of(const cg_task &task)
{
    constexpr auto KERNEL = run_pass<T, Updates, Accumulator>;
    const int64_t blocks = divide_up(task.vectors.count, DEFAULT_THREADS);
    /* Kernels take turns in their direction, so that each begins with what the last left in L2. The
     * SpMV goes forward. */
    const bool fits_l2 =
        CLASSIC_VECTORS * task.vectors.count * int64_t(sizeof(T)) <= gpu_current()->l2_bytes;
    launch(KERNEL, grid_resident<KERNEL>(min_i64(blocks, SINGLE_PASS_MAX_BLOCKS), DEFAULT_THREADS),
           task, !fits_l2 && Updates != PASS_STEP);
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
