/* The steps of builder.h that need a type or a kernel. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/primitives/spmv/plan.h"

template <class T>
T *kept_array(builder *builder, int64_t count)
{
    return static_cast<T *>(builder_alloc(builder, &builder->kept, count * sizeof(T)));
}

template <class T>
T *scratch_array(builder *builder, int64_t count)
{
    return static_cast<T *>(builder_alloc(builder, &builder->scratch, count * sizeof(T)));
}

/* One zeroed value, for a kernel to report in. */
template <class T>
T *scratch_value(builder *builder)
{
    T *value = scratch_array<T>(builder, 1);
    builder_clear(builder, value, sizeof(T));
    return value;
}

/* Zeros after a failure. */
template <class T>
T read_value(builder *builder, const T *source)
{
    T value{};
    builder_read(builder, &value, source, sizeof value);
    return value;
}

template <class Kernel, class... Arguments>
void launch(builder *builder, Kernel kernel, Grid grid, Arguments... arguments)
{
    if (builder->status == RB_SUCCESS)
        builder_note(builder, launch_on(builder->stream, kernel, grid, arguments...));
}

/* Calls body(i) on the GPU for every i below `count`. */
template <class Body>
void for_each(builder *builder, int64_t count, Body body)
{
    constexpr int BLOCKS_PER_SM = 32;
    launch(builder, for_each_kernel<Body>,
           grid_within(divide_up(count, DEFAULT_THREADS), BLOCKS_PER_SM * builder->sm_count,
                       DEFAULT_THREADS),
           count, body);
}

/* The last index from 1 to `last` for which `holds`, true up to some point, is true; or 0. */
template <class Predicate>
__device__ inline int last_where(int last, Predicate holds)
{
    int index = 0;
    for (int step = last ? 1 << (31 - __clz(last)) : 0; step > 0; step /= 2)
        if (step <= last - index && holds(index + step))
            index += step;
    return index;
}
