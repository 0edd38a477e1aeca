/* A case's arrays, on the host or the GPU: filling them, reading them back, and hashing them. */
#pragma once

#include "kernels/core/element.h"
#include "kernels/core/error.h"
#include "kernels/core/gpu.h"
#include "kernels/core/random.h"

BEGIN_C

/* The contents of input vectors, as functions of the global index. */
enum pattern_kind {
    PATTERN_UNIFORM,  /* [0, 1); for i32, 0 to 1023 */
    PATTERN_WIDE,     /* mixed signs and magnitudes */
    PATTERN_SMALL,    /* ±1, ±2, ±3: sums are exact in any order, and every element counts */
    PATTERN_INTEGERS, /* `min` to `max`, times `scale` */
    PATTERN_ALL_BITS, /* ±[1, 2] with every bit of the dtype in use, times `scale` */
    PATTERN_SPIKES,   /* `max` at every `scale`-th index, and 1 elsewhere */
    PATTERN_RAMP,     /* 1 + (index mod 7) / 8 */
    PATTERN_CONSTANT, /* `scale` */
};

enum { PATTERN_SMALL_MAX = 3 };

struct pattern {
    enum pattern_kind kind;
    enum dtype dtype;
    uint64_t seed;
    double scale, min, max;
};

HOST_DEVICE double pattern_uniform(enum dtype dtype, uint64_t bits)
{
    if (dtype_has_16_bits(dtype))
        return dtype == DTYPE_F16 ? (int)(bits >> 53) * 0x1p-11 : (int)(bits >> 56) * 0x1p-8;
    return dtype == DTYPE_I32 ? (int)(bits >> 54) : random_unit(dtype, bits);
}

HOST_DEVICE unsigned pattern_wide_exponent(enum dtype dtype)
{
    return dtype == DTYPE_F64 ? 40 : dtype == DTYPE_F16 ? 10 : 20;
}

/* ±[1, 2] × 2^e, with e within ±pattern_wide_exponent, or 0 to 14 for i32. */
HOST_DEVICE double pattern_wide(enum dtype dtype, uint64_t bits)
{
    const double mantissa = (bits & 1 ? -1 : 1) * (1 + random_unit(dtype, bits));
    const unsigned draw = (unsigned)(random_mix(bits) >> 32);
    if (dtype == DTYPE_I32)
        return (int32_t)(mantissa * (1 << draw % 15));
    const unsigned max_exponent = pattern_wide_exponent(dtype);
    const unsigned shift =
        draw % (2 * max_exponent + 1); /* applied in two halves, to fit 64 bits */
    const double scale =
        (double)((int64_t)1 << shift / 2) * (double)((int64_t)1 << (shift + 1) / 2);
    return element_round(dtype, mantissa * scale / (double)((int64_t)1 << max_exponent));
}

HOST_DEVICE double pattern_all_bits(enum dtype dtype, uint64_t bits, double scale)
{
    const double value = (bits & 1 ? -1 : 1) * (1 + random_unit(DTYPE_F64, bits)) * scale;
    return dtype == DTYPE_I32 ? (int32_t)value : element_round(dtype, value);
}

HOST_DEVICE double pattern_value(const struct pattern *pattern, int64_t index)
{
    const uint64_t bits = random_bits(pattern->seed, index);
    const int sign = 1 - 2 * (int)(bits & 1);
    switch (pattern->kind) {
    case PATTERN_UNIFORM:
        return pattern_uniform(pattern->dtype, bits);
    case PATTERN_WIDE:
        return pattern_wide(pattern->dtype, bits);
    case PATTERN_SMALL:
        return sign * (1 + (int)((bits >> 32) * PATTERN_SMALL_MAX >> 32));
    case PATTERN_INTEGERS:
        return pattern->scale *
               (pattern->min + (double)(int64_t)(random_unit(DTYPE_F64, bits) *
                                                 (pattern->max - pattern->min + 1)));
    case PATTERN_ALL_BITS:
        return pattern_all_bits(pattern->dtype, bits, pattern->scale);
    case PATTERN_SPIKES:
        return index % (int64_t)pattern->scale ? 1 : pattern->max;
    case PATTERN_RAMP:
        return 1 + (double)(index % 7) / 8;
    default:
        return element_round(pattern->dtype, pattern->scale);
    }
}

/* Writes the elements at the global indices `part` to the start of `array`. */
void pattern_fill(const struct pattern *pattern, struct gpu *gpu, void *array, struct span part);
GPU_CODE void pattern_fill_gpu(struct pattern pattern, void *array, struct span part);

END_C

/* Reads an array back to the host a piece at a time, so that checking needs no whole copy of it. */

struct readback {
    struct gpu *gpu;
    const void *array;
    int64_t count;
    size_t element_size;
    struct error *error;

    /* After readback_next: */
    struct span piece;
    const void *data; /* the piece's first element */
    void *staging;
};

/* Call it until it returns false. */
bool readback_next(struct readback *readback);

/* The whole of an array of `dtype`, as doubles. */
void readback_doubles(struct readback readback, enum dtype dtype, double *values);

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
