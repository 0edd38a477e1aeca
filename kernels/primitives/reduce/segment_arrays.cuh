/* Reading the offsets of a struct rb_segments and writing its results, for all its kernels. */
#pragma once

#include "kernels/primitives/reduce/terms.cuh"

__device__ inline int64_t offset_of(const rb_segments &task, int64_t segment)
{
    return task.offsets ? __ldg(task.offsets + segment) : segment * task.length;
}

template <class Result>
__device__ inline void store_result(const rb_segments &task, int64_t segment, Result result)
{
    if constexpr (IS_INDEXED<Result>) {
        store_result(task, segment, result.value);
        task.indices[segment] = result.index;
    } else {
        static_cast<Result *>(task.results)[segment] = result;
    }
}

/* Returns use(terms), called with the types of the segments' elements and op. */
template <class Use>
cudaError_t with_terms(const rb_segments &task, Use use)
{
    const rb_reduction whole = {task.op, task.type, task.count, task.x};
    return with_terms<RB_OP_ARGMAX>(whole, [&](auto terms, auto *) {
        if constexpr (decltype(terms)::HAS_Y)
            return cudaErrorInvalidValue;
        else
            return use(terms);
    });
}
