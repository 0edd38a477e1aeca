/* Decimal numbers, correctly rounded, in any locale, several times as fast as strtod. */
#pragma once

#include "kernels/lib/base.h"

/* This many bytes must be readable after the character that ends a number. */
enum { DECIMAL_PADDING = 8 };

static inline bool decimal_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Reads the longest number at `text`, such as 12, -.45, +1. or 1.5D-03, and returns its end; NULL
 * if there is none. One that is too large becomes infinite. */
const char *decimal_read(const char *text, double *value);
