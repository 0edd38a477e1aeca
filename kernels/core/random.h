/* Inputs as a function of (seed, global index): the same on any rank, on the CPU and the GPU. */
#pragma once

#include "kernels/core/base.h"

/* The finaliser of SplitMix64. */
HOST_DEVICE uint64_t random_mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* Also derives the seed of an independent sequence: random_bits(seed, sequence). */
HOST_DEVICE uint64_t random_bits(uint64_t seed, int64_t index)
{
    return random_mix(random_mix(seed) + ((uint64_t)index + 1) * 0x9e3779b97f4a7c15U);
}

/* In [0, 1), with as many bits as the floating-point `dtype` holds. */
HOST_DEVICE double random_unit(enum dtype dtype, uint64_t bits)
{
    return dtype == DTYPE_F32 ? (double)(int32_t)(bits >> 40) * 0x1p-24
                              : (double)(int64_t)(bits >> 11) * 0x1p-53;
}
