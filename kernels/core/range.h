/* The range of a floating-point dtype, and the skip of a case whose data leaves it. */
#pragma once

#include <float.h>

#include "kernels/core/base.h"
#include "kernels/core/error.h"

static inline double range_max(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? FLT_MAX : DBL_MAX;
}

/* The smallest normal number. Below it, digits are lost. */
static inline double range_min(enum dtype dtype)
{
    return dtype == DTYPE_F32 ? FLT_MIN : DBL_MIN;
}

static inline bool range_underflows(enum dtype dtype, double magnitude)
{
    return magnitude > 0 && magnitude < range_min(dtype);
}

/* Skips the case, with this cause and the remedy. Returns -1. */
#define range_skip(error, dtype, format, ...)                                                      \
    error_skip(error, "the data does not fit %s: " format "; %sscale the data",                    \
               WORDS_OF(EACH_DTYPE)[dtype], ##__VA_ARGS__,                                         \
               (dtype) == DTYPE_F32 ? "use f64, or " : "")
