/*
 * A single-pass grid reduction in a fixed order, with one trip to L2 where "last block to finish"
 * takes three (a fence, a counter, the loads). Each block publishes its result in a slot, and the
 * last block of the grid collects them. No other block waits, so the grid need not fit
 * on the GPU at once.
 */
#pragma once

#include "kernels/primitives/reduce/block.cuh"
#include "kernels/primitives/reduce/shape.h"

/*
 * Hands one value from a block to another with no fence: the value travels in 64-bit words that
 * also carry a ready flag. The reader polls them, and clears them for the next launch, so a
 * replayed graph finds no stale value.
 */

constexpr uint64_t RESULT_READY = uint64_t(1) << 32;

/* A word for each 32 bits of T. Each is written and read whole, so two may travel as a vector. */
template <class T>
struct ResultSlot {
    static constexpr int WORDS = sizeof(T) / 4;
    uint64_t *words;

    __device__ ResultSlot(uint64_t *slots, unsigned block) : words(slots + block * WORDS)
    {
    }

    __device__ void store(uint64_t low, uint64_t high) const
    {
        if constexpr (sizeof(T) == 4)
            asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(words), "l"(low));
        else
            asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(words), "l"(low),
                         "l"(high));
    }

    __device__ void publish(T value) const
    {
        const uint64_t bits = same_bits<std::make_unsigned_t<SignedBits<T>>>(value);
        store(RESULT_READY | uint32_t(bits), RESULT_READY | bits >> 32);
    }

    __device__ T consume() const
    {
        uint64_t low, high = RESULT_READY;
        do {
            if constexpr (sizeof(T) == 4)
                asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(low) : "l"(words));
            else
                asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                             : "=l"(low), "=l"(high)
                             : "l"(words));
        } while (!(low & high & RESULT_READY));
        store(0, 0);
        return same_bits<T>(SignedBits<T>(high << 32 | uint32_t(low)));
    }
};

/* The values have the first half of the words, and their indices the second. */
template <class T>
struct ResultSlot<Indexed<T>> {
    ResultSlot<T> value;
    ResultSlot<int64_t> index;

    __device__ ResultSlot(uint64_t *slots, unsigned block)
        : value(slots, block), index(slots + SINGLE_PASS_MAX_BLOCKS, block)
    {
    }

    __device__ void publish(Indexed<T> result) const
    {
        value.publish(result.value);
        index.publish(result.index);
    }

    __device__ Indexed<T> consume() const
    {
        return {value.consume(), index.consume()};
    }
};

/* Every thread of the grid calls it, last of all. */
template <class Op, class T, class Output>
__device__ inline void single_pass_reduce(block_results *results, T value, Output result)
{
    const bool collects = blockIdx.x == gridDim.x - 1;
    if (collects) {
#pragma unroll 1
        for (unsigned block = threadIdx.x; block < gridDim.x - 1; block += blockDim.x)
            value = Op()(value, ResultSlot<T>(results->words, block).consume());
    }
    value = block_reduce<Op>(value);
    if (threadIdx.x == 0 && collects)
        result[0] = value;
    else if (threadIdx.x == 0)
        ResultSlot<T>(results->words, blockIdx.x).publish(value);
}
