/* thread, warp and block: that many threads go through each segment. And cub's kernels. */
#include <cub/device/device_segmented_reduce.cuh>

#include "kernels/lib/reduction/cub.cuh"
#include "kernels/primitives/reduce/segment_arrays.cuh"
#include "kernels/workloads/segments/kernels.h"

template <class Terms, int Group>
__global__ static void __launch_bounds__(DEFAULT_THREADS) reduce_by_groups(const rb_segments task)
{
    using Op = typename Terms::Op;
    const int64_t segment = thread_index() / Group;
    if (segment >= task.segments)
        return;
    const int64_t start = offset_of(task, segment), length = offset_of(task, segment + 1) - start;
    const Terms terms = {static_cast<const typename Terms::Data *>(task.x) + start};
    auto value = placed<Terms>(Terms::of(Terms::neutral()), int64_t(length ? 0 : NO_INDEX));
#pragma unroll 4
    for (int64_t i = threadIdx.x % Group; i < length; i += Group)
        value = in_order<Op>(value, placed<Terms>(terms(i), i));
    if constexpr (Group > WARP)
        value = block_reduce<Op>(value);
    else
        value = warp_reduce<Op, Group>(value);
    if (threadIdx.x % Group == 0)
        store_result(task, segment, value);
}

void segments_by_groups(const rb_segments *task, segment_group group)
{
    const cudaError_t error = with_terms(*task, [&](auto terms) {
        using Terms = decltype(terms);
        const auto kernel = group == GROUP_THREAD ? reduce_by_groups<Terms, GROUP_THREAD>
                            : group == GROUP_WARP ? reduce_by_groups<Terms, GROUP_WARP>
                                                  : reduce_by_groups<Terms, GROUP_BLOCK>;
        return launch_on(gpu_current()->streams[STREAM_COMPUTE], kernel,
                         grid_over(task->segments * group), *task);
    });
    gpu_note(gpu_current(), error, "a kernel launch");
}

/*
 * CUB's own ArgMax writes pairs, and divides each element's index by the length. Here an element
 * has the low 32 bits of its index in x, and the segment's start is subtracted once, at the end.
 */
template <class Terms>
struct WithLowIndex {
    Terms terms;

    __host__ __device__ Placed<Terms, unsigned> operator()(int64_t i) const
    {
        return placed<Terms>(terms(i), unsigned(i));
    }
};

template <class Terms, class Op = typename Terms::Op, class T = Placed<Terms, unsigned>>
struct FirstExtreme {
    __device__ T operator()(T a, T b) const
    {
        const bool is_better = std::is_same_v<Op, Min> ? b.value < a.value : b.value > a.value;
        return is_better || (b.value == a.value && int(b.index - a.index) < 0) ? b : a;
    }
};

template <class Terms>
struct IndexedOutput {
    rb_segments task;
    int64_t segment;

    __host__ __device__ IndexedOutput operator()(int64_t i) const
    {
        return {task, i};
    }

    /* A result that equals the initial value may have kept its index too. All elements are equal
     * then, so the first one wins. */
    __device__ void operator=(Placed<Terms, unsigned> result) const
    {
        const int64_t start = offset_of(task, segment);
        const int64_t index = result.value != Terms::of(Terms::neutral())
                                  ? int64_t(result.index - unsigned(start))
                              : offset_of(task, segment + 1) > start ? 0
                                                                     : NO_INDEX;
        store_result(task, segment, placed<Terms>(result.value, index));
    }
};

using Counting = thrust::counting_iterator<int64_t>;

template <class Terms>
using IndexedOutputs = thrust::transform_iterator<IndexedOutput<Terms>, Counting,
                                                  IndexedOutput<Terms>, Placed<Terms, unsigned>>;

struct OffsetOf {
    const int64_t *offsets;
    int64_t length;

    __host__ __device__ int64_t operator()(int64_t segment) const
    {
        return offsets ? offsets[segment] : segment * length;
    }
};

bool cub_form_suits(cub_way form, const rb_segments *task, int64_t longest)
{
    if ((CUB_VERSION >= 300000 ? longest : task->count) > INT32_MAX)
        return false;
    if (form == CUB_FIXED_SIZE)
        return CUB_VERSION >= 300100 && !task->offsets;
    /* With a hint, one thread or one warp has the longest segment. That must not take seconds. */
    const int64_t most = form == CUB_HINT_SHORT ? 1 << 16 : 1 << 21;
    return form == CUB_NO_HINT || (CUB_VERSION >= 300500 && longest <= most);
}

template <class Input, class Output, class Op, class Initial>
static cudaError_t call_cub(const rb_segments &task, [[maybe_unused]] cub_way form, void *scratch,
                            size_t &bytes, Input input, Output output, Op op, Initial initial)
{
    const cudaStream_t stream = gpu_current()->streams[STREAM_COMPUTE];
    const auto starts =
        thrust::make_transform_iterator(Counting(0), OffsetOf{task.offsets, task.length});
#if CUB_VERSION >= 300100
    if (form == CUB_FIXED_SIZE)
        return cub::DeviceSegmentedReduce::Reduce(scratch, bytes, input, output, task.segments,
                                                  int(task.length), op, initial, stream);
#endif
#if CUB_VERSION >= 300500
    /* Only the dispatch takes the longest length. It picks a thread, a warp or a block by that, and
     * each of them can take a longer segment too. */
    const size_t hint = form == CUB_HINT_SHORT ? 1 : form == CUB_HINT_MEDIUM ? 4 * WARP : 0;
    return cub::detail::segmented_reduce::dispatch(scratch, bytes, input, output, task.segments,
                                                   starts, starts + 1, op, initial, hint, stream);
#else
    return cub::DeviceSegmentedReduce::Reduce(scratch, bytes, input, output, task.segments, starts,
                                              starts + 1, op, initial, stream);
#endif
}

void segments_by_cub(const rb_segments *task, cub_way form, void *scratch, size_t *bytes)
{
    const cudaError_t error = with_terms(*task, [&](auto terms) {
        using Terms = decltype(terms);
        const auto initial = placed<Terms>(Terms::of(Terms::neutral()), 0U);
        if constexpr (Terms::HAS_INDEX)
            return call_cub(*task, form, scratch, *bytes, terms_of(WithLowIndex<Terms>{terms}),
                            IndexedOutputs<Terms>(Counting(0), {*task}), FirstExtreme<Terms>(),
                            initial);
        else
            return call_cub(*task, form, scratch, *bytes, cub_input(terms),
                            static_cast<typename Terms::Term *>(task->results), CubOp<Terms>(),
                            initial);
    });
    gpu_note(gpu_current(), error, "cub::DeviceSegmentedReduce");
}
