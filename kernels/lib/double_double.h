/* Double-double sums, for references: Knuth's TwoSum, and TwoProduct by a fused multiply-add. */
#pragma once

#include <math.h>

#include "kernels/distributed/team.h"

struct double_double {
    double high, low;
};

static inline struct double_double dd_add(struct double_double sum, double term)
{
    const double high = sum.high + term, taken = high - sum.high;
    return (struct double_double){high, sum.low + ((sum.high - (high - taken)) + (term - taken))};
}

static inline struct double_double dd_add_product(struct double_double sum, double a, double b)
{
    sum = dd_add(sum, a * b);
    sum.low += fma(a, b, -(a * b));
    return sum;
}

static inline struct double_double dd_add_dd(struct double_double a, struct double_double b)
{
    return dd_add(dd_add(a, b.high), b.low);
}
#pragma omp declare reduction(double_double                                                        \
                              : struct double_double                                               \
                              : omp_out = dd_add_dd(omp_out, omp_in))

static inline double dd_value(struct double_double sum)
{
    return sum.high + sum.low;
}

/* Collective: the sum over the ranks. */
struct double_double dd_total(const struct team *team, struct double_double local);
