/*
 * rb_reduce: a single-pass grid reduction (single_pass.cuh) with vectorised loads and no atomics.
 * Short sums are bound by latency, and long ones by memory.
 *
 *   tiny    one block, which in a graph starts while the kernel before it ends
 *   short   every thread takes one batch of loads
 *   long    many waves of blocks, so that fast SMs take more
 */
#include "kernels/core/status.h"
#include "kernels/primitives/reduce/launchers.h"
#include "kernels/primitives/reduce/single_pass.cuh"
#include "kernels/primitives/reduce/terms.cuh"

template <class Terms, int Size, class IndexOf>
__device__ static Placed<Terms> extreme_of(const typename Terms::Term (&batch)[Size],
                                           IndexOf index_of)
{
    Placed<Terms, int> terms[Size];
#pragma unroll
    for (int i = 0; i < Size; i++)
        terms[i] = {batch[i], i};
    const auto [value, place] = reduce_pairwise<typename Terms::Op>(terms);
    return {value, index_of(place)};
}

template <class Terms, class Acc, bool OneTrip, class Output>
__global__ static void __launch_bounds__(MAX_THREADS)
    reduce_in_one_pass(Terms terms, int64_t count, block_results *results, Output result)
{
    using Op = typename Terms::Op;
    if (OneTrip)
        wait_for_last_kernel(gridDim.x == 1);
    const Placed<Terms> leftover = leftover_term(terms, count);
    Placed<Terms> value = Op::template identity<Placed<Terms>>();
    /* In a long sum the last block only collects, and so keeps up with the others. */
    const unsigned workers = gridDim.x - 1;
    for_each_batch<OneTrip>(terms, OneTrip || blockIdx.x < workers ? count : 0, workers,
                            [&](auto &batch, auto... index_of) {
                                if constexpr (Terms::HAS_INDEX)
                                    value = Op()(value, extreme_of<Terms>(batch, index_of...));
                                else
                                    value = Op()(value, reduce_pairwise<Op>(batch));
                            });
    value = Op()(value, leftover);
    if constexpr (Terms::HAS_INDEX)
        value.index = count > 0 ? value.index : -1;
    single_pass_reduce<Op>(results, Acc(value), result);
}

template <class Acc, class Terms, class Output>
static cudaError_t launch_pass(Terms terms, int64_t count, reduce_shape shape,
                               block_results *results, Output result, cudaStream_t stream)
{
    const auto kernel = shape.one_trip ? reduce_in_one_pass<Terms, Acc, true, Output>
                                       : reduce_in_one_pass<Terms, Acc, false, Output>;
    /* More blocks could take the room of a rank that shares the GPU, while the kernel before them
     * waits for that rank. Outside a graph, a launch takes the host longer than such a sum. */
    const bool starts_early = shape.blocks == 1 &&
                              check_not_capturing(stream) == RB_ERROR_CAPTURING &&
                              kernel_can_start_early(reinterpret_cast<const void *>(kernel));
    /* Indices take half of the slots. A shape with more blocks loops, so fewer do as well. */
    const int most = SINGLE_PASS_MAX_BLOCKS / (Terms::HAS_INDEX ? 2 : 1);
    return launch_after(stream, starts_early, kernel,
                        {unsigned(min(shape.blocks, most)), unsigned(shape.threads)}, terms, count,
                        results, result);
}

cudaError_t launch_fast_reduction(const rb_reduction *reduction, reduce_shape shape,
                                  block_results *results, cudaStream_t stream)
{
    return with_terms<RB_OP_ARGMAX>(*reduction, [&](auto terms, auto *result) {
        using Acc = std::remove_pointer_t<decltype(result)>;
        if constexpr (decltype(terms)::HAS_INDEX)
            return launch_pass<Indexed<Acc>>(terms, reduction->count, shape, results,
                                             ValueAndIndex<Acc>{result, reduction->index}, stream);
        else
            return launch_pass<Acc>(terms, reduction->count, shape, results, result, stream);
    });
}
