/*
 * A fixed-point accumulator wide enough for every double. Adding to it is integer addition, so the
 * sum is exact, and the same in any order, on any number of ranks and over any transport.
 */
#pragma once

#include <math.h>
#include <string.h>

#include "kernels/lib/base.h"

enum {
    /* Limb i counts units of 2^(28 i - 1074), and has room for 2^35 additions without a carry. */
    EXACT_LIMB_BITS = 28,
    EXACT_LIMBS = 77,
    /* Behind the limbs, terms that are not finite are counted. */
    EXACT_NAN = EXACT_LIMBS,
    EXACT_PLUS_INFINITY,
    EXACT_MINUS_INFINITY,
    EXACT_WORDS,
    EXACT_DIGITS = 3, /* that one double spans */
};

#define EXACT_LIMB_MASK (((int64_t)1 << EXACT_LIMB_BITS) - 1)

/* What a term adds to the words from `first` on; a digit of 0 may lie past the last word. */
struct exact_digits {
    int first;
    int64_t digit[EXACT_DIGITS];
};

HOST_DEVICE struct exact_digits exact_split(double term)
{
    int64_t bits;
    memcpy(&bits, &term, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff);
    const int64_t fraction = bits & (((int64_t)1 << 52) - 1);
    struct exact_digits digits = {0, {1, 0, 0}};
    if (exponent == 0x7ff) {
        digits.first = fraction ? EXACT_NAN : bits < 0 ? EXACT_MINUS_INFINITY : EXACT_PLUS_INFINITY;
        return digits;
    }
    const int position = exponent ? exponent - 1 : 0;
    unsigned __int128 mantissa = (uint64_t)(exponent ? fraction | (int64_t)1 << 52 : fraction);
    mantissa <<= position % EXACT_LIMB_BITS;
    digits.first = position / EXACT_LIMB_BITS;
    for (int i = 0; i < EXACT_DIGITS; i++, mantissa >>= EXACT_LIMB_BITS)
        digits.digit[i] = (bits < 0 ? -1 : 1) * ((int64_t)mantissa & EXACT_LIMB_MASK);
    return digits;
}

/* Multiplies by `sign` and passes the carries up. True if the result is negative. */
HOST_DEVICE bool exact_carry(int64_t *limbs, int sign)
{
    int64_t carry = 0;
    for (int i = 0; i < EXACT_LIMBS - 1; i++) {
        carry += sign * limbs[i];
        limbs[i] = carry & EXACT_LIMB_MASK;
        carry >>= EXACT_LIMB_BITS;
    }
    limbs[EXACT_LIMBS - 1] = sign * limbs[EXACT_LIMBS - 1] + carry;
    return limbs[EXACT_LIMBS - 1] < 0;
}

/* The nearest double. It overwrites the words. */
HOST_DEVICE double exact_round(int64_t *words)
{
    if (words[EXACT_NAN] || (words[EXACT_PLUS_INFINITY] && words[EXACT_MINUS_INFINITY]))
        return NAN;
    if (words[EXACT_PLUS_INFINITY] || words[EXACT_MINUS_INFINITY])
        return words[EXACT_PLUS_INFINITY] ? INFINITY : -INFINITY;
    const bool negative = exact_carry(words, 1);
    if (negative)
        exact_carry(words, -1);

    int lowest = 0; /* of the leading digits, which hold more bits than a double */
    for (int i = EXACT_DIGITS; i < EXACT_LIMBS; i++)
        lowest = words[i] ? i - (EXACT_DIGITS - 1) : lowest;
    unsigned __int128 leading = 0;
    for (int i = EXACT_DIGITS - 1; i >= 0; i--)
        leading = leading << EXACT_LIMB_BITS | (uint64_t)words[lowest + i];
    for (int i = 0; i < lowest; i++)
        leading |= words[i] != 0; /* breaks a false tie */
    const double magnitude = ldexp((double)leading, lowest * EXACT_LIMB_BITS - 1074);
    return negative ? -magnitude : magnitude;
}
