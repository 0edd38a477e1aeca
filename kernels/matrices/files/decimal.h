/* Decimal numbers, correctly rounded, in any locale, several times as fast as strtod. */
#pragma once

#include <endian.h>
#include <string.h>

#include "kernels/core/base.h"

/* This many bytes must be readable after the character that ends a number. */
enum { DECIMAL_PADDING = 8 };

static inline bool decimal_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Appends a run of digits to `sum`, which wraps around after 19, and returns the run's end. Takes
 * up to eight in one step, so that a run's length seldom costs a mispredicted branch. */
static inline const char *decimal_append_digits(const char *at, uint64_t *sum)
{
    static const uint32_t SCALE[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t each_byte = 0x0101010101010101;
    while (decimal_is_digit(*at)) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word) ^ '0' * each_byte;
        const uint64_t others = (word | (word + (0x80 - 10) * each_byte)) & 0x80 * each_byte;
        const unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
        word <<= 8 * (8 - count);
        word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
        word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
        *sum = *sum * SCALE[count] + (word * (1 + (UINT64_C(10000) << 32)) >> 32);
        at += count;
    }
    return at;
}

/* Reads the longest number at `text`, such as 12, -.45, +1., 1.5D-03 or 0.25-101, and returns its
 * end; NULL if there is none. One that is too large becomes infinite. */
const char *decimal_read(const char *text, double *value);
