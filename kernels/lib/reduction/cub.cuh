/* The `cub` variant: cub::DeviceReduce, and a solver's choice between it and the fused four. */
#pragma once

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "kernels/lib/process_gpu.h"
#include "kernels/lib/reduction/strategies.cuh"
#include "kernels/primitives/reduce/terms.cuh"

template <class Element>
auto terms_of(Element element)
{
    return thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), element);
}

/* A bare pointer where the op allows one, since CUB then loads vectors. */
template <class Terms>
auto cub_input(Terms terms)
{
    if constexpr (Terms::IS_PLAIN)
        return terms.x;
    else
        return terms_of(terms);
}

/* As CUB's own operators, without a test for NaN. It also widens f16 and bf16. */
template <class Terms>
struct CubOp {
    template <class A, class B, class T = std::common_type_t<Widened<A>, Widened<B>>>
    __device__ T operator()(A first, B second) const
    {
        const T a = T(first), b = T(second);
        if constexpr (std::is_same_v<typename Terms::Op, Sum>)
            return a + b;
        else
            return (std::is_same_v<typename Terms::Op, Min> ? b < a : a < b) ? b : a;
    }
};

/*
 * `op` is the operator in the form that CUB has tuned itself for, where it has one.
 *
 * CUB takes its index type from the count, and 32 bits are faster. So a longer array goes in
 * pieces, whose results stand at the end of the scratch memory.
 */
template <class Op, class Acc, class Iterator, class Tuned = Op>
void cub_reduce(const strategy &plan, Iterator terms, int64_t count, Acc *result, Tuned op = {})
{
    constexpr int64_t PIECE = INT32_MAX / 4096 * 4096;
    const int64_t pieces = max_i64(1, divide_up(count, PIECE));
    size_t bytes = plan.scratch_bytes - pieces * sizeof(Acc);
    Acc *const of_piece =
        pieces > 1 ? static_cast<Acc *>(plan.scratch) + bytes / sizeof(Acc) : result;
    const cudaStream_t stream = gpu_current()->streams[STREAM_COMPUTE];
    const auto reduce = [&](Iterator own, int items, Acc *out) {
        if constexpr (std::is_same_v<Op, Sum> && sizeof own[0] > 2)
            return cub::DeviceReduce::Sum(plan.scratch, bytes, own, out, items, stream);
        else
            return cub::DeviceReduce::Reduce(plan.scratch, bytes, own, out, items, op,
                                             Op::template identity<Acc>(), stream);
    };
    for (int64_t i = 0; i < pieces; i++)
        gpu_note(gpu_current(),
                 reduce(terms + i * PIECE, int(min_i64(count - i * PIECE, PIECE)), of_piece + i),
                 "cub::DeviceReduce");
    if (pieces > 1)
        reduce_partials<Op>(of_piece, pieces, WARP, result);
}

/* For an element that only computes its term: CUB's pass is then the only one. */
template <class Op, class Acc, class Element>
void strategy_reduce(const strategy &plan, Element element, int64_t count, Acc *result)
{
    if (plan.kind == STRATEGY_CUB)
        cub_reduce<Op>(plan, terms_of(element), count, result);
    else
        fused_reduce<Op>(plan, element, count, result);
}

/*
 * A solver's sweep and its norm. `update(i)` writes a point and returns its term; `change(i)` gives
 * the same term afterwards, for CUB's separate pass. A null `norm` leaves the reduction out.
 */
template <class Op, class Update, class Change>
void strategy_sweep(const strategy &plan, Update update, Change change, int64_t count, void *norm)
{
    if (!norm || plan.kind == STRATEGY_CUB)
        launch(gpu_current(), for_each_kernel<Update>,
               {unsigned(plan.blocks), unsigned(plan.block_size)}, count, update);
    if (norm)
        with_accumulator<typename Update::Term>(plan.accumulator, norm, [&](auto *result) {
            if (plan.kind == STRATEGY_CUB)
                cub_reduce<Op>(plan, terms_of(change), count, result);
            else
                fused_reduce<Op>(plan, update, count, result);
        });
}
