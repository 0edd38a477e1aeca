/* atomic, shared, shuffle and cub-block: see lib/reduction/strategies.cuh. */
#include "kernels/lib/reduction/strategies.cuh"
#include "kernels/primitives/reduce/terms.cuh"
#include "kernels/workloads/reduce/kernels.h"

template <class Terms>
struct WithIndex {
    Terms terms;

    __device__ Placed<Terms> operator()(int64_t i) const
    {
        return placed<Terms>(terms(i), i);
    }
};

/* Stands for a pointer to one value with its index, where the two lie apart. */
template <class T>
struct ValueAndIndex {
    T *value;
    int64_t *index;

    __device__ const ValueAndIndex &operator[](unsigned) const
    {
        return *this;
    }

    __device__ void operator=(Indexed<T> result) const
    {
        *value = result.value;
        *index = result.index;
    }
};

void reduce_fused(const reduce_task *task, const strategy *strategy)
{
    with_terms<RB_OP_ARGMAX>(reduction_public(task), [&](auto terms, auto *result) {
        using Terms = decltype(terms);
        if constexpr (Terms::HAS_INDEX)
            reduce_in_trees<typename Terms::Op, Placed<Terms>>(
                *strategy, WithIndex<Terms>{terms}, task->count,
                ValueAndIndex<typename Terms::Term>{result, task->index});
        else
            fused_reduce<typename Terms::Op>(*strategy, terms, task->count, result);
    });
}
