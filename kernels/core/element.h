/*
 * The elements of input arrays, which may be f16 or bf16. Those two types are only stored, and
 * arithmetic widens them to f32. So the dtype_ functions of base.h, which timed kernels call, leave
 * them out.
 */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/core/base.h"

/* The type in which elements are reduced. */
HOST_DEVICE enum dtype dtype_of_terms(enum dtype dtype)
{
    return dtype == DTYPE_I32 ? DTYPE_I64 : dtype_has_16_bits(dtype) ? DTYPE_F32 : dtype;
}

/* Of a floating-point type: the bits of its significand, with the leading one. */
HOST_DEVICE int element_digits(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? 24 : dtype == DTYPE_F16 ? 11 : dtype == DTYPE_BF16 ? 8 : 53;
}

HOST_DEVICE double element_max(enum dtype dtype)
{
    return dtype == DTYPE_F16 ? 0x1.ffcp15 : dtype == DTYPE_BF16 ? 0x1.fep127 : dtype_max(dtype);
}

/* The smallest normal number. */
HOST_DEVICE double element_min(enum dtype dtype)
{
    return dtype == DTYPE_F16 ? 0x1p-14 : dtype == DTYPE_BF16 ? FLT_MIN : dtype_min(dtype);
}

HOST_DEVICE float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HOST_DEVICE uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* bf16 is the upper half of an f32. */
HOST_DEVICE float bf16_widen(uint16_t bits)
{
    return float_of_bits((uint32_t)bits << 16);
}

/* The product corrects the exponent's bias, and also normalises a subnormal number. */
HOST_DEVICE float f16_widen(uint16_t bits)
{
    const uint32_t magnitude = (uint32_t)(bits & 0x7fff) << 13, sign = (uint32_t)(bits >> 15) << 31;
    const uint32_t not_finite = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return float_of_bits(bits_of_float(float_of_bits(magnitude) * 0x1p112F) | not_finite | sign);
}

/* `value` as an array of a floating-point `dtype` would hold it. */
HOST_DEVICE double element_round(enum dtype dtype, double value)
{
    if (!dtype_has_16_bits(dtype))
        return dtype_round(dtype, value);
    if (!(fabs(value) < 0x1p128))
        return value * INFINITY;
    /* The last bit of `shift` is that of the result, so adding it rounds to the nearest even. */
    double shift = fabs(value) < element_min(dtype) ? element_min(dtype) : value;
    uint64_t bits;
    memcpy(&bits, &shift, sizeof bits);
    bits = ((bits >> 52 & 0x7ff) + 53 - (uint64_t)element_digits(dtype)) << 52;
    memcpy(&shift, &bits, sizeof shift);
    const double magnitude = (fabs(value) + shift) - shift;
    return copysign(magnitude > element_max(dtype) ? INFINITY : magnitude, value);
}

HOST_DEVICE float half_widen(enum dtype dtype, uint16_t bits)
{
    return dtype == DTYPE_F16 ? f16_widen(bits) : bf16_widen(bits);
}

HOST_DEVICE uint16_t half_narrow(enum dtype dtype, double value)
{
    const float rounded = (float)element_round(dtype, value);
    const uint32_t upper = bits_of_float(rounded) >> 16;
    if (dtype == DTYPE_BF16)
        return (uint16_t)upper;
    /* The mask leaves all ones as the exponent of infinity and NaN. */
    return (uint16_t)((upper & 0x8000) | (bits_of_float(rounded * 0x1p-112F) >> 13 & 0x7fff));
}

HOST_DEVICE uint16_t half_add(enum dtype dtype, uint16_t a, uint16_t b)
{
    return half_narrow(dtype, (double)half_widen(dtype, a) + half_widen(dtype, b));
}

HOST_DEVICE double element_load(enum dtype dtype, const void *array, int64_t index)
{
    return dtype_has_16_bits(dtype) ? half_widen(dtype, ((const uint16_t *)array)[index])
                                    : dtype_load(dtype, array, index);
}

HOST_DEVICE void element_store(enum dtype dtype, void *array, int64_t index, double value)
{
    if (dtype_has_16_bits(dtype))
        ((uint16_t *)array)[index] = half_narrow(dtype, value);
    else
        dtype_store(dtype, array, index, value);
}
