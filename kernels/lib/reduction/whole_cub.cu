/* cub::DeviceReduce at its best, for any reduction of a whole array. */
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/lib/reduction/task.h"

constexpr bool WRITES_INDEX_APART = CUB_VERSION >= 200800;

const char *reduce_cub_why_not(rb_op op)
{
    return op_has_index(op) && !WRITES_INDEX_APART
               ? "argmin and argmax need CUB 2.8; `make setup CCCL=fetch` gets a newer one"
               : nullptr;
}

template <class Terms, class Acc>
static void find_extreme(const reduce_task &task, const strategy &plan, Terms terms, Acc *result)
{
    size_t bytes = plan.scratch_bytes;
    const cudaStream_t stream = gpu_current()->streams[STREAM_COMPUTE];
    cudaError_t error = cudaErrorNotSupported;
    if constexpr (WRITES_INDEX_APART && std::is_same_v<typename Terms::Op, Min>)
        error = cub::DeviceReduce::ArgMin(plan.scratch, bytes, terms.x, result, task.index,
                                          task.count, stream);
    else if constexpr (WRITES_INDEX_APART)
        error = cub::DeviceReduce::ArgMax(plan.scratch, bytes, terms.x, result, task.index,
                                          task.count, stream);
    gpu_note(gpu_current(), error, "cub::DeviceReduce");
}

void reduce_cub(const reduce_task *task, const strategy *strategy)
{
    rb_reduction reduction = reduction_public(task);
    /* For no elements, ArgMin gives the largest finite number. That would beat another rank's. */
    if (task->count == 0 && op_has_index(task->op))
        reduction.op = op_is_minimum(task->op) ? RB_OP_MIN : RB_OP_MAX;
    with_terms<RB_OP_ARGMAX>(reduction, [&](auto terms, auto *result) {
        using Terms = decltype(terms);
        if constexpr (Terms::HAS_INDEX)
            find_extreme(*task, *strategy, terms, result);
        else
            cub_reduce<typename Terms::Op>(*strategy, cub_input(terms), task->count, result,
                                           CubOp<Terms>());
    });
}
