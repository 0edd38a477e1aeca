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
