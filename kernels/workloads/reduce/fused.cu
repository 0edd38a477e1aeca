/* atomic, shared, shuffle and cub-block: see lib/reduction/strategies.cuh. */
#include "kernels/lib/reduction/strategies.cuh"
#include "kernels/primitives/reduce/terms.cuh"
#include "kernels/workloads/reduce/kernels.h"

void reduce_fused(const reduce_task *task, const strategy *strategy)
{
    with_terms(reduction_public(task), [&](auto terms, auto *result) {
        fused_reduce<typename decltype(terms)::Op>(*strategy, terms, task->count, result);
    });
}
