/*
 * The grammar of counts, evaluated exactly in 64 bits.
 *
 *   range   count [ ".." count ( "x" count | "+" count ) ]
 *   count   digits "^" digits  |  digits [ "." digits ] [ "e" [sign] digits ] [ suffix ]
 *   suffix  k M G T (powers of 1000)  |  Ki Mi Gi Ti (powers of 1024), in any letter case
 *
 * Digits may be grouped by `_`, and spaces may stand between the parts of a range.
 */
#pragma once

#include "kernels/core/base.h"
#include "kernels/core/error.h"

/* `length` rising values from `first` to `last`; each is the one before * factor + step. */
struct count_range {
    int64_t first, last, factor, step;
    uint64_t length;
};

int count_parse(const char *text, int64_t *count, struct error *error);

/* Whether its point could group thousands, as in 3.500. */
bool count_is_ambiguous(const char *text);

/* A single count is a range of length 1. */
int count_parse_range(const char *text, struct count_range *range, struct error *error);

/* The same for bytes, as nccl-tests takes them: every suffix is a power of 1024, and a B may
 * follow. */
int count_parse_bytes(const char *text, int64_t *bytes, struct error *error);
int count_parse_byte_range(const char *text, struct count_range *range, struct error *error);

/* For a value before the last. */
static inline int64_t count_range_next(const struct count_range *range, int64_t value)
{
    return value * range->factor + range->step;
}
