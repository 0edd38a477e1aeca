/*
 * After the Eisel-Lemire method. The leading 19 digits times a 64-bit power of five give a product
 * that is a little too low, by a known margin. Unless a midpoint between two doubles lies within
 * that margin, the product rounds as the exact number does. The rare rest goes to strtod.
 */
#include "kernels/matrices/files/decimal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FAST_DIGITS = 19,
    DECIDING_DIGITS = 768, /* no midpoint between doubles has more */
    /* Between these powers of ten, any 19 digits make a normal double. */
    MIN_POWER = -307,
    MAX_POWER = 289,
    MAX_EXPONENT = 100000000,
    /* In units of the product's upper word: what the power lacks, and what dropped digits add. */
    POWER_MARGIN = 3,
    DROPPED_MARGIN = 22,
};

/* 10^q is a little more than mantissa * 2^exponent, or equal. */
static struct power {
    uint64_t mantissa;
    int exponent;
} powers[MAX_POWER - MIN_POWER + 1];

static void tabulate(int last, int step)
{
    enum { TOP_BIT = 123 }; /* so that five times as much fits */
    unsigned __int128 wide = (unsigned __int128)1 << TOP_BIT;
    for (int q = 0, exponent = -63; q != last + step; q += step) {
        powers[q - MIN_POWER] = (struct power){(uint64_t)(wide >> (TOP_BIT - 63)), exponent + q};
        wide = step > 0 ? wide * 5 : wide * 8 / 5;
        exponent -= step > 0 ? 0 : 3;
        for (; wide >> (TOP_BIT + 1); wide >>= 1)
            exponent++;
    }
}

__attribute__((constructor)) static void tabulate_powers(void)
{
    tabulate(MAX_POWER, 1);
    tabulate(MIN_POWER, -1);
}

/* digits * 10^q, or false where the margin leaves the rounding open. */
static inline bool round_product(uint64_t digits, int64_t q, uint64_t margin, double *value)
{
    if (digits == 0) {
        *value = 0;
        return true;
    }
    if (q < MIN_POWER || q > MAX_POWER)
        return false;
    const struct power power = powers[q - MIN_POWER];
    const int zeros = __builtin_clzll(digits);
    const uint64_t high = (uint64_t)((unsigned __int128)(digits << zeros) * power.mantissa >> 64);
    const int spare = 10 + (int)(high >> 63); /* bits below the 53 that stay */
    const uint64_t half = (uint64_t)1 << (spare - 1), rest = high & (2 * half - 1);
    if (half - rest <= margin)
        return false;
    /* The mantissa's leading bit, and a carry from rounding, add to the exponent field. */
    const int field = power.exponent + 64 - zeros + spare + 1074;
    const uint64_t bits = ((uint64_t)field << 52) + (high >> spare) + (rest > half);
    memcpy(value, &bits, sizeof bits);
    return true;
}

/* The number whose digits lie between `first` and `end`, times 10^q. A point is passed over. */
__attribute__((cold, noinline)) static double round_slow_path(const char *first, const char *end,
                                                              int64_t q)
{
    char plain[DECIDING_DIGITS + 32]; /* without a point, which is all that locales differ in */
    int count = 0;
    bool more = false;
    for (const char *at = first; at < end; at++) {
        if (*at == '.' || (*at == '0' && count == 0))
            continue;
        if (count < DECIDING_DIGITS) {
            plain[count++] = *at;
        } else {
            more |= *at != '0';
            q++;
        }
    }
    const int kept = count < FAST_DIGITS ? count : FAST_DIGITS;
    uint64_t leading = 0;
    for (int i = 0; i < kept; i++)
        leading = leading * 10 + (uint64_t)(plain[i] - '0');
    double value;
    if (round_product(leading, q + count - kept, DROPPED_MARGIN, &value))
        return value;
    snprintf(plain + count, sizeof plain - (size_t)count, "%de%lld", more, (long long)q - 1);
    return strtod(plain, NULL);
}

/* Fortran's E and D formats leave out the letter to make room for a third digit: 0.25-101. */
static inline bool is_bare_exponent(const char *text)
{
    return (*text == '-' || *text == '+') && decimal_is_digit(text[1]) &&
           decimal_is_digit(text[2]) && decimal_is_digit(text[3]) && !decimal_is_digit(text[4]);
}

static inline const char *add_exponent(const char *text, bool after_point, int64_t *q)
{
    const bool has_letter = *text == 'e' || *text == 'E' || *text == 'd' || *text == 'D';
    if (!has_letter && !(after_point && is_bare_exponent(text)))
        return text;
    const char *sign = text + has_letter, *at = sign + (*sign == '-' || *sign == '+');
    if (!decimal_is_digit(*at))
        return text;
    int64_t exponent = 0;
    for (; decimal_is_digit(*at); at++)
        exponent = min_i64(exponent * 10 + (*at - '0'), MAX_EXPONENT);
    *q += *sign == '-' ? -exponent : exponent;
    return at;
}

const char *decimal_read(const char *text, double *value)
{
    const char *first = text + ((*text == '-') | (*text == '+'));
    uint64_t digits = 0;
    const char *end = first;
    if (decimal_is_digit(*end)) /* often the only one before the point */
        digits = (uint64_t)(*end++ - '0');
    if (__builtin_expect(*end != '.', false))
        end = decimal_append_digits(end, &digits);
    int64_t count = end - first, q = 0;
    const bool has_point = *end == '.';
    if (has_point) {
        const char *fraction = end + 1;
        end = decimal_append_digits(fraction, &digits);
        q = fraction - end;
        count -= q;
    }
    if (count == 0)
        return NULL;
    const char *after = add_exponent(end, has_point, &q);
    double magnitude;
    if (count > FAST_DIGITS || !round_product(digits, q, POWER_MARGIN, &magnitude))
        magnitude = round_slow_path(first, end, q);
    *value = magnitude * (1 - 2 * (*text == '-'));
    return after;
}
