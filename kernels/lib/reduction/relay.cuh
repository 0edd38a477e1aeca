/*
 * A reduction across blocks in one trip to L2, where "last block to finish" takes three (a fence, a
 * counter, the loads). Each block stores its result in 64-bit words that also carry the launch's
 * number, so a word is its own "ready" flag. The last block of the grid polls them and reduces them
 * in a fixed order. No other block waits, so the grid need not fit on the GPU at once.
 */
#pragma once

#include "kernels/lib/reduction/block.cuh"
#include "kernels/lib/reduction/relay.h"

/* The relay as the next launch takes it. */
inline relay relay_advance(relay *relay)
{
    relay->round++;
    return *relay;
}

template <class T>
__device__ inline uint64_t *relay_words(relay relay, unsigned block)
{
    return relay.words + block * (sizeof(T) / 4);
}

/* Each word is written and read whole, so two of them may travel as a vector. */
template <class T>
__device__ inline void relay_post(relay relay, T value)
{
    const uint64_t tag = uint64_t(relay.round) << 32;
    const uint64_t bits = same_bits<std::make_unsigned_t<SignedBits<T>>>(value);
    const uint64_t *words = relay_words<T>(relay, blockIdx.x);
    if constexpr (sizeof(T) == 4)
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(words), "l"(tag | bits));
    else
        asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(words),
                     "l"(tag | uint32_t(bits)), "l"(tag | bits >> 32));
}

template <class T>
__device__ inline T relay_await(relay relay, unsigned block)
{
    const uint64_t *words = relay_words<T>(relay, block);
    uint64_t low, high = uint64_t(relay.round) << 32;
    do {
        if constexpr (sizeof(T) == 4)
            asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(low) : "l"(words));
        else
            asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                         : "=l"(low), "=l"(high)
                         : "l"(words));
    } while (low >> 32 != relay.round || high >> 32 != relay.round);
    return same_bits<T>(SignedBits<T>(high << 32 | uint32_t(low)));
}

/* Every thread of the grid calls it, last of all. */
template <class Op, class T>
__device__ inline void relay_reduce(relay relay, T value, T *result)
{
    if (blockIdx.x == gridDim.x - 1)
        for (unsigned block = threadIdx.x; block < gridDim.x - 1; block += blockDim.x)
            value = Op()(value, relay_await<T>(relay, block));
    value = block_reduce<Op>(value);
    if (threadIdx.x == 0 && blockIdx.x == gridDim.x - 1)
        *result = value;
    else if (threadIdx.x == 0)
        relay_post(relay, value);
}
