/*
 * rb_reduce: a single-pass grid reduction (single_pass.cuh) with vectorised loads and no atomics.
 * Short sums are bound by latency, and long ones by memory.
 *
 *   tiny    one block
 *   short   every thread takes one batch of loads
 *   long    many waves of blocks, so that fast SMs take more
 */
#include "kernels/primitives/reduce/launchers.h"
#include "kernels/primitives/reduce/single_pass.cuh"
#include "kernels/primitives/reduce/terms.cuh"

template <class Terms, class Acc, bool OneTrip>
__global__ static void __launch_bounds__(MAX_THREADS)
    reduce_in_one_pass(Terms terms, int64_t count, block_results *results, Acc *result)
{
    using Op = typename Terms::Op;
    using Term = typename Terms::Term;
    const Term leftover = leftover_term(terms, count);
    Term value = Op::template identity<Term>();
    /* In a long sum the last block only collects, and so keeps up with the others. */
    const unsigned workers = gridDim.x - 1;
    for_each_batch<OneTrip>(terms, OneTrip || blockIdx.x < workers ? count : 0, workers,
                            [&](auto &batch) { value = Op()(value, reduce_pairwise<Op>(batch)); });
    single_pass_reduce<Op>(results, Acc(Op()(value, leftover)), result);
}

cudaError_t launch_fast_reduction(const rb_reduction *reduction, reduce_shape shape,
                                  block_results *results, cudaStream_t stream)
{
    return with_terms(*reduction, [&](auto terms, auto *result) {
        using Terms = decltype(terms);
        using Acc = std::remove_pointer_t<decltype(result)>;
        const auto kernel = shape.one_trip ? reduce_in_one_pass<Terms, Acc, true>
                                           : reduce_in_one_pass<Terms, Acc, false>;
        return launch_on(stream, kernel, {unsigned(shape.blocks), unsigned(shape.threads)}, terms,
                         reduction->count, results, result);
    });
}
