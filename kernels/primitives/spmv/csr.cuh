/* A CSR matrix as kernels take it. */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/primitives/reduce/block.cuh"
#include "kernels/primitives/spmv/plan.h"

struct CsrPattern {
    int rows, columns, entries;
    const int *row_start, *column;

    explicit CsrPattern(const rb_csr &matrix)
        : rows(matrix.rows), columns(matrix.columns), entries(matrix.entries),
          row_start(matrix.row_offsets), column(matrix.column_indices)
    {
    }

    /* Empty for a row past the last. */
    __device__ int2 extent(int64_t row) const
    {
        return row < rows ? int2{row_start[row], row_start[row + 1]} : int2{};
    }
};

template <class T>
struct Csr : CsrPattern {
    const T *value;

    explicit Csr(const rb_csr &matrix)
        : CsrPattern(matrix), value(static_cast<const T *>(matrix.values))
    {
    }

    /* Over every `stride`th entry of a row, from its `first`. */
    __device__ T row_dot(const T *x, int64_t row, int first = 0, int stride = 1) const
    {
        const int2 entries = extent(row);
        return add_products(0, x, entries.x + first, entries.y, stride);
    }

    /* In order, with one rounding each. */
    __device__ T add_products(T sum, const T *x, int first, int end, int stride = 1) const
    {
        for (int i = first; i < end; i += stride)
            sum = fma(value[i], x[column[i]], sum);
        return sum;
    }
};

/* The products of every `stride`th entry from `first`, and 0 from `end` on. All entries are loaded
 * before any of x, and all of x before any use, so that the loads overlap. */
template <class T, int Count>
__device__ inline void load_products(T (&products)[Count], const int *columns, const T *values,
                                     const T *x, int first, int stride, int end)
{
    int column[Count];
#pragma unroll
    for (int i = 0; i < Count; i++) {
        const int entry = first + i * stride;
        column[i] = entry < end ? __ldcs(columns + entry) : -1;
        products[i] = entry < end ? __ldcs(values + entry) : 0;
    }
#pragma unroll
    for (int i = 0; i < Count; i++)
        products[i] *= column[i] < 0 ? 0 : x[column[i]];
}

/* The vector whose element an epilogue reads for each row, or NULL. An epilogue may overload this,
 * so that a kernel can fetch the elements early. */
template <class Epilogue>
__device__ inline const void *vector_read_by(const Epilogue &)
{
    return nullptr;
}

/* The steps of a builder that need a type or a kernel. */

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

/* How many of these lanes come before this one. */
__device__ inline int lanes_before(unsigned lanes)
{
    return __popc(lanes & ((1U << threadIdx.x % WARP) - 1));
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
