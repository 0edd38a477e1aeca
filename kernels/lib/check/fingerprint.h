/* A hash of memory that is a sum over its words, so that threads can take them in any order. */
#pragma once

#include "kernels/core/random.h"

BEGIN_C

struct words {
    const void *memory;
    int64_t count;
    size_t size; /* of one: 8, 4 or 1 */
};

/* The widest words that fit the memory exactly. */
static inline struct words words_of(const void *memory, size_t bytes)
{
    const size_t both = (uintptr_t)memory | bytes, size = both % 8 == 0 ? 8 : both % 4 == 0 ? 4 : 1;
    const struct words words = {memory, (int64_t)(bytes / size), size};
    return words;
}

/* The address is part of it, so that two buffers which swap their contents do not hash alike. */
HOST_DEVICE uint64_t fingerprint_term(struct words words, int64_t index)
{
    const uint64_t word = words.size == 8   ? ((const uint64_t *)words.memory)[index]
                          : words.size == 4 ? ((const uint32_t *)words.memory)[index]
                                            : ((const uint8_t *)words.memory)[index];
    return random_mix(word ^ random_bits((uintptr_t)words.memory, index));
}

/* Adds all terms to `sum`, which is in GPU memory. */
GPU_CODE void fingerprint_on_gpu(struct words words, uint64_t *sum);

END_C
