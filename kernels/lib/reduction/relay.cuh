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

/* At the kernel's start: brings the block's words into L2, so that polling does not wait for
 * memory. */
template <class T>
__device__ inline void relay_warm(relay relay)
{
    if (threadIdx.x == 0)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(relay.words + blockIdx.x * (sizeof(T) / 4)));
}

template <class T>
struct Halves {
    static constexpr int COUNT = sizeof(T) / 4;
    uint32_t at[COUNT];
};

template <class T>
__device__ inline void relay_post(relay relay, T value)
{
    const auto halves = same_bits<Halves<T>>(value);
    uint64_t *words = relay.words + blockIdx.x * halves.COUNT;
    for (int i = 0; i < halves.COUNT; i++)
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(words + i),
                     "l"(uint64_t(relay.round) << 32 | halves.at[i]));
}

template <class T>
__device__ inline T relay_await(relay relay, unsigned block)
{
    Halves<T> halves;
    const uint64_t *words = relay.words + block * halves.COUNT;
    for (bool ready = false; !ready;) {
        ready = true;
        for (int i = 0; i < halves.COUNT; i++) {
            uint64_t word;
            asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(words + i));
            halves.at[i] = uint32_t(word);
            ready &= word >> 32 == relay.round;
        }
    }
    return same_bits<T>(halves);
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
