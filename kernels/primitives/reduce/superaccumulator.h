/*
 * A superaccumulator, as in ExBLAS: a fixed-point number wide enough for every double. Adding to it
 * is integer addition, so the sum is exact, and the same in any order and on any number of GPUs.
 */
#pragma once

#include <assert.h>
#include <math.h>
#include <rankbench/reduce.h>
#include <string.h>

#include "kernels/core/base.h"

enum {
    /* Limb i counts units of 2^(28 i - 1074), and has room for 2^35 additions without a carry. */
    LIMB_BITS = 28,
    LIMBS = 77,
    /* Behind the limbs, terms that are not finite are counted. */
    WORD_OF_NAN = LIMBS,
    WORD_OF_PLUS_INFINITY,
    WORD_OF_MINUS_INFINITY,
    TERM_DIGITS = 3,  /* that one double spans */
    CARRY_DIGITS = 2, /* that the carry of a limb spans */
};

static_assert(WORD_OF_MINUS_INFINITY + 1 == RB_SUPERACCUMULATOR_WORDS, "the public size");

#define LIMB_MASK (((int64_t)1 << LIMB_BITS) - 1)

/* What a term adds to the words from `first` on; a digit of 0 may lie past the last word. */
struct term_digits {
    int first;
    int64_t digit[TERM_DIGITS];
};

HOST_DEVICE struct term_digits superaccumulator_split(double term)
{
    int64_t bits;
    memcpy(&bits, &term, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff);
    const int64_t fraction = bits & (((int64_t)1 << 52) - 1);
    struct term_digits digits = {0, {1, 0, 0}};
    if (exponent == 0x7ff) {
        digits.first = fraction   ? WORD_OF_NAN
                       : bits < 0 ? WORD_OF_MINUS_INFINITY
                                  : WORD_OF_PLUS_INFINITY;
        return digits;
    }
    const int position = exponent ? exponent - 1 : 0;
    unsigned __int128 mantissa = (uint64_t)(exponent ? fraction | (int64_t)1 << 52 : fraction);
    mantissa <<= position % LIMB_BITS;
    digits.first = position / LIMB_BITS;
    for (int i = 0; i < TERM_DIGITS; i++, mantissa >>= LIMB_BITS)
        digits.digit[i] = (bits < 0 ? -1 : 1) * ((int64_t)mantissa & LIMB_MASK);
    return digits;
}

/* Multiplies by `sign` and passes the carries up to limb `top`. True if the result is negative. */
HOST_DEVICE bool superaccumulator_carry(int64_t *limbs, int first, int top, int sign)
{
    int64_t carry = 0;
    NO_UNROLL
    for (int i = first; i < top; i++) {
        carry += sign * limbs[i];
        limbs[i] = carry & LIMB_MASK;
        carry >>= LIMB_BITS;
    }
    limbs[top] = sign * limbs[top] + carry;
    return limbs[top] < 0;
}

/* Rounded once, to the precision of RB_F32 or RB_F64. All limbs outside `first` to `last` are 0.
 * It overwrites the words. */
HOST_DEVICE double superaccumulator_round(int64_t *words, int first, int last, enum rb_type type)
{
    if (words[WORD_OF_NAN] || (words[WORD_OF_PLUS_INFINITY] && words[WORD_OF_MINUS_INFINITY]))
        return NAN;
    if (words[WORD_OF_PLUS_INFINITY] || words[WORD_OF_MINUS_INFINITY])
        return words[WORD_OF_PLUS_INFINITY] ? INFINITY : -INFINITY;
    const int top = (int)min_i64(last + CARRY_DIGITS, LIMBS - 1);
    const bool negative = superaccumulator_carry(words, first, top, 1);
    if (negative)
        superaccumulator_carry(words, first, top, -1);

    int lowest = 0; /* of the leading digits, which hold more bits than a double */
    NO_UNROLL
    for (int i = (int)max_i64(first, TERM_DIGITS); i <= top; i++)
        lowest = words[i] ? i - (TERM_DIGITS - 1) : lowest;
    unsigned __int128 leading = 0;
    for (int i = TERM_DIGITS - 1; i >= 0; i--)
        leading = leading << LIMB_BITS | (uint64_t)words[lowest + i];
    NO_UNROLL
    for (int i = first; i < lowest; i++)
        leading |= words[i] != 0; /* breaks a false tie */
    int exponent = lowest * LIMB_BITS - 1074;
    NO_UNROLL
    for (; type == RB_F32 && leading >> 53; exponent += 8) /* so that a double holds it exactly */
        leading = leading >> 8 | ((leading & 0xff) != 0);
    const double nearest = ldexp((double)leading, exponent);
    const double magnitude = type == RB_F32 ? (float)nearest : nearest;
    return negative ? -magnitude : magnitude;
}
