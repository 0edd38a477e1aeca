/* The element of an array that comes closest to its error bound, or passes it furthest. */
#pragma once

#include <math.h>

#include "kernels/core/range.h"

/* Zeroed, it stands for an empty array. */
struct deviation {
    double error, bound;
    int64_t index;
};

static inline double deviation_ratio(struct deviation deviation)
{
    return deviation.error == 0     ? 0
           : isnan(deviation.error) ? INFINITY
                                    : deviation.error / deviation.bound;
}

static inline struct deviation deviation_worse(struct deviation a, struct deviation b)
{
    return deviation_ratio(b) > deviation_ratio(a) ? b : a;
}
#pragma omp declare reduction(worse : struct deviation : omp_out = deviation_worse(omp_out, omp_in))

static inline struct deviation deviation_of(double found, double expected, double bound,
                                            int64_t index)
{
    return (struct deviation){found == expected ? 0 : fabs(found - expected), bound, index};
}

/* What `roundings` roundings can do to a sum of terms of this total magnitude, with underflow. */
static inline double deviation_bound(enum dtype dtype, int64_t roundings, double magnitude)
{
    const double relative = (double)roundings * dtype_roundoff(dtype);
    return relative * (1 + relative) * magnitude + (double)roundings * range_min(dtype);
}
