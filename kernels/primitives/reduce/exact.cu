/*
 * rb_reduce_exact, in one kernel. Each block sums into a table of digits (digit_table.cuh), and
 * adds that to a superaccumulator in shared memory. The blocks add theirs to one in global memory,
 * and the last block to finish rounds that.
 */
#include "kernels/primitives/reduce/digit_table.cuh"
#include "kernels/primitives/reduce/launchers.h"
#include "kernels/primitives/reduce/terms.cuh"

/*
 * Adds a batch of floats as one sum, if their exponents are so close that a double holds every
 * partial sum. That saves most of the table's work, which bounds the speed for short types.
 */
template <class Terms, int Size>
__device__ static bool add_as_one_sum(DigitTable<float> &table, const float (&batch)[Size])
{
    using Data = typename Terms::Data;
    constexpr int TERM_BITS = !Terms::IS_PLAIN || sizeof(Data) == sizeof(float) ? FLT_MANT_DIG
                              : std::is_same_v<Data, __half>                    ? 11
                                                                                : 8;
    constexpr int CARRY_BITS = 4;
    static_assert(Size <= 1 << CARRY_BITS);
    constexpr unsigned SPARE_BITS = DBL_MANT_DIG - TERM_BITS - CARRY_BITS, EXPONENT_STEP = 1U << 24;
    constexpr unsigned HUGE_EXPONENT = 254 - CARRY_BITS; /* below it, the sum is a finite float */
    unsigned largest = 0, smallest = UINT_MAX;
#pragma unroll
    for (const float term : batch) {
        const unsigned without_sign = __float_as_uint(term) << 1;
        largest = max(largest, without_sign);
        smallest = min(smallest, without_sign - 1); /* which leaves out zeros */
    }
    if (largest - smallest >= SPARE_BITS * EXPONENT_STEP ||
        largest >= HUGE_EXPONENT * EXPONENT_STEP)
        return false;

    double sum = batch[0];
#pragma unroll
    for (int i = 1; i < Size; i++)
        sum += batch[i];
#pragma unroll
    for (int bits = 0; bits < DBL_MANT_DIG; bits += FLT_MANT_DIG) {
        const float leading = float(sum);
        table.add(leading);
        sum -= leading;
    }
    return true;
}

template <class Terms>
__global__ static void __launch_bounds__(MAX_THREADS, 1)
    sum_exactly(Terms terms, int64_t count, exact_output output)
{
    using T = typename Terms::Term;
    __shared__ DigitTable<T> table;
    __shared__ int64_t words[WORDS];
    const bool is_alone = output.result && gridDim.x == 1;
    if (threadIdx.x < WARP)
        for_each_word([&](int i) {
            words[i] = 0;
            if (blockIdx.x == 0 && !is_alone)
                prefetch_to_l2(output.total + i);
        });
    if (thread_index() == 0 && output.result)
        prefetch_to_l2(output.arrivals);
    const T leftover = leftover_term(terms, count);

    /* This sum is scaled so that it cannot overflow. It shows the terms that are not finite. */
    T scaled_sum = 0;
    /* The tables are emptied after each part of the array, before a cell can overflow. */
    const int64_t part = gridDim.x * table.CAPACITY;
    for (;; terms.x += part, terms.y += Terms::HAS_Y ? part : 0, count -= part) {
        table.clear();
        __syncthreads();
        for_each_batch(terms, min_i64(count, part), gridDim.x, [&](const auto &batch) {
            if constexpr (std::is_same_v<T, float>)
                if (add_as_one_sum<Terms>(table, batch))
                    return;
#pragma unroll
            for (const T term : batch) {
                scaled_sum += term * T(0x1p-64);
                table.add(term);
            }
        });
        __syncthreads();
        table.add_to(words);
        if (count <= part)
            break;
        __syncthreads();
    }
    if (const T rest = isfinite(scaled_sum) ? leftover : leftover + scaled_sum; rest != 0)
        accumulate(words, rest);
    __syncthreads();
    if (threadIdx.x >= WARP)
        return;

    if (!is_alone) {
        add_words(output.total, words);
        if (!output.result || !is_last_to_finish(output.arrivals))
            return;
        move_words(words, output.total);
    }
    round_words(words, output.type, output.result);
}

/* A warp for each superaccumulator. */
__global__ static void round_and_clear(int64_t *superaccumulators, rb_type type, char *results,
                                       size_t result_size)
{
    __shared__ int64_t words[WORDS];
    move_words(words, superaccumulators + size_t(blockIdx.x) * WORDS);
    round_words(words, type, results + blockIdx.x * result_size);
}

template <class Terms>
static cudaError_t launch_sum(const rb_reduction &reduction, Terms terms, exact_output output,
                              int sm_count, cudaStream_t stream)
{
    const int threads = reduction.block_size;
    Grid grid = {unsigned(reduction.blocks), unsigned(threads)};
    if (reduction.blocks == 0) {
        const int64_t needed = divide_up(reduction.count, Pack<typename Terms::Data>::SIZE *
                                                              LOADS_IN_FLIGHT * threads);
        int resident = sm_count; /* a short sum saves the query */
        if (needed > sm_count)
            if (const cudaError_t error =
                    count_resident_blocks(&resident, sum_exactly<Terms>, threads, sm_count))
                return error;
        grid = grid_within(needed, resident, threads);
    }
    return launch_on(stream, sum_exactly<Terms>, grid, terms, reduction.count, output);
}

cudaError_t launch_exact_sum(const rb_reduction *reduction, exact_output output, int sm_count,
                             cudaStream_t stream)
{
    return with_terms(*reduction, [&](auto terms, auto *) {
        if constexpr (decltype(terms)::ROUNDS)
            return launch_sum(*reduction, terms, output, sm_count, stream);
        else
            return cudaErrorInvalidValue;
    });
}

cudaError_t launch_rounding(int64_t *superaccumulators, int count, rb_type type, void *results,
                            cudaStream_t stream)
{
    return launch_on(stream, round_and_clear, {unsigned(count), WARP}, superaccumulators, type,
                     static_cast<char *>(results), type == RB_F32 ? sizeof(float) : sizeof(double));
}
