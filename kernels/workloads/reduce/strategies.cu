/* cub: cub::DeviceReduce at its best, on a bare pointer where the operator allows one. */
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/lib/reduction/strategies.cuh"
#include "kernels/primitives/reduce/terms.cuh"
#include "kernels/workloads/reduce/kernels.h"

/* atomic, shared, shuffle and cub-block: see lib/reduction/strategies.cuh. */

void reduce_fused(const reduce_task *task, const strategy *strategy)
{
    with_terms(reduction_public(task), [&](auto terms, auto *result) {
        fused_reduce<typename decltype(terms)::Op>(*strategy, terms, task->count, result);
    });
}

/* As DeviceReduce::Min and Max compare: without a test for NaN. */
template <class Op>
struct Compare {
    template <class A, class B>
    __device__ std::common_type_t<A, B> operator()(A a, B b) const
    {
        return (std::is_same_v<Op, Min> ? b < a : a < b) ? b : a;
    }
};

void reduce_cub(const reduce_task *task, const strategy *strategy)
{
    with_terms(reduction_public(task), [&](auto terms, auto *result) {
        using Op = typename decltype(terms)::Op;
        if constexpr (decltype(terms)::IS_PLAIN)
            cub_reduce<Op>(*strategy, terms.x, task->count, result, Compare<Op>());
        else
            cub_reduce<Op>(*strategy, terms_of(terms), task->count, result, Compare<Op>());
    });
}
