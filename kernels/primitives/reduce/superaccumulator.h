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
    /* Behind the limbs, a word is above 0 if a term was not finite. The limbs then mean nothing. */
    WORD_OF_NAN = LIMBS,
    WORD_OF_PLUS_INFINITY,
    WORD_OF_MINUS_INFINITY,
    TERM_DIGITS = 3, /* that one double spans */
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

/* For the exponent of a normal double. */
HOST_DEVICE double power_of_two(int exponent)
{
    const int64_t bits = (int64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* Rounds `units` times 2^exponent once, for fewer than 2^100 units. */
HOST_DEVICE double round_scaled(__int128 units, int exponent, enum rb_type type)
{
    const int64_t split = (int64_t)1 << 52;
    const double high = (double)(int64_t)(units >> 52) * (double)split;
    const double low = (double)((int64_t)units & (split - 1));
    double sum = high + low;
    const double lost = low - (sum - high);
    if (type == RB_F32 && lost != 0) {
        /* Of the two doubles around the exact value, the odd one is never a tie between floats. */
        int64_t bits;
        memcpy(&bits, &sum, sizeof bits);
        bits = (bits - ((lost < 0) != (sum < 0))) | 1;
        memcpy(&sum, &bits, sizeof sum);
    }
    const double scaled = sum * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
    return type == RB_F32 ? (float)scaled : scaled;
}

/* Rounded once, to the precision of RB_F32 or RB_F64. All limbs outside `first` to `last` are 0. */
HOST_DEVICE double superaccumulator_round(const int64_t *words, int first, int last,
                                          enum rb_type type)
{
    const int64_t nan = words[WORD_OF_NAN], plus = words[WORD_OF_PLUS_INFINITY],
                  minus = words[WORD_OF_MINUS_INFINITY];
    if (nan | plus | minus)
        return nan || (plus && minus) ? (double)NAN : plus ? HUGE_VAL : -HUGE_VAL;

    /* Limbs are added from the top, until their sum has more bits than a double. */
    __int128 leading = 0;
    int lowest = last + 1;
    NO_UNROLL
    while (lowest > first && leading == (int64_t)leading)
        leading = (__int128)(int64_t)leading * (LIMB_MASK + 1) + words[--lowest];

    /* The limbs below give a carry, and a rest that can only break a tie. */
    int64_t carry = 0, rest = 0;
    NO_UNROLL
    for (int i = first; i < lowest; i++) {
        carry += words[i];
        rest |= carry & LIMB_MASK;
        carry >>= LIMB_BITS;
    }
    return round_scaled((leading + carry) | (rest != 0), lowest * LIMB_BITS - 1074, type);
}
