/* Sums in twice the precision of a double, for references. */
#pragma once

#include <math.h>

#include "kernels/lib/team.h"

struct twofold {
    double high, low;
};

static inline struct twofold twofold_add(struct twofold sum, double term)
{
    const double high = sum.high + term, taken = high - sum.high;
    return (struct twofold){high, sum.low + ((sum.high - (high - taken)) + (term - taken))};
}

static inline struct twofold twofold_add_product(struct twofold sum, double a, double b)
{
    sum = twofold_add(sum, a * b);
    sum.low += fma(a, b, -(a * b));
    return sum;
}

static inline struct twofold twofold_join(struct twofold a, struct twofold b)
{
    return twofold_add(twofold_add(a, b.high), b.low);
}
#pragma omp declare reduction(twofold : struct twofold : omp_out = twofold_join(omp_out, omp_in))

static inline double twofold_value(struct twofold sum)
{
    return sum.high + sum.low;
}

/* Collective: the sum over the ranks. */
struct twofold twofold_total(const struct team *team, struct twofold mine);
