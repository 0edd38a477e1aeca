/* cub-atomic and cub-reproducible: the sums of cub::DeviceReduce with another determinism level. */
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/primitives/reduce/terms.cuh"
#include "kernels/workloads/reduce/kernels.h"

#if CUB_VERSION >= 300200

#include <cuda/memory_resource>

/* Hands out the strategy's scratch memory, so that CUB allocates nothing while it is timed. */
struct ScratchResource {
    void *memory;
    size_t capacity;

    void *allocate_sync(size_t bytes, size_t) const
    {
        if (bytes > capacity)
            throw std::bad_alloc();
        return memory;
    }
    void *allocate(cuda::stream_ref, size_t bytes, size_t alignment = 0) const
    {
        return allocate_sync(bytes, alignment);
    }
    void deallocate_sync(void *, size_t, size_t) const noexcept
    {
    }
    void deallocate(cuda::stream_ref, void *, size_t, size_t = 0) const noexcept
    {
    }
    bool operator==(const ScratchResource &other) const
    {
        return memory == other.memory;
    }
    bool operator!=(const ScratchResource &other) const
    {
        return memory != other.memory;
    }
};

/* Returns use(count). CUB takes its index type from the count, and 32 bits are faster. */
template <class Use>
static cudaError_t with_narrowest_count(int64_t count, Use use)
{
    return count <= INT32_MAX ? use(int(count)) : use(count);
}

template <class Iterator, class Acc>
static void cub_sum(const strategy &plan, Iterator terms, int64_t count, Acc *result)
{
    namespace execution = cuda::std::execution;
    const auto sum_with = [&](auto determinism) {
        const execution::env environment{
            cuda::stream_ref(gpu_current()->streams[STREAM_COMPUTE]),
            cuda::execution::require(determinism),
            execution::prop{cuda::mr::get_memory_resource,
                            ScratchResource{plan.scratch, plan.scratch_bytes}}};
        return with_narrowest_count(count, [&](auto items) {
            return cub::DeviceReduce::Sum(terms, result, items, environment);
        });
    };
    gpu_note(gpu_current(),
             plan.kind == STRATEGY_CUB_ATOMIC
                 ? sum_with(cuda::execution::determinism::not_guaranteed)
                 : sum_with(cuda::execution::determinism::gpu_to_gpu),
             "cub::DeviceReduce::Sum");
}

void reduce_cub_with_determinism(const reduce_task *task, const strategy *strategy)
{
    with_terms<RB_OP_ARGMAX>(reduction_public(task), [&](auto terms, auto *result) {
        using Chosen = decltype(terms);
        if constexpr (!Chosen::ROUNDS)
            reduce_cub(task, strategy);          /* the same in any order */
        else if constexpr (sizeof *terms.x == 2) /* these sums take no operator that widens */
            cub_sum(*strategy, terms_of(terms), task->count, result);
        else
            cub_sum(*strategy, cub_input(terms), task->count, result);
    });
}

const char *cub_determinism_why_absent(void)
{
    return nullptr;
}

#else

void reduce_cub_with_determinism(const reduce_task *, const strategy *)
{
    gpu_fail(gpu_current(), "cub::DeviceReduce::Sum", cub_determinism_why_absent());
}

const char *cub_determinism_why_absent(void)
{
    return "it needs CUB 3.2, and this build has an older one; `make setup CCCL=fetch` gets it";
}

#endif
