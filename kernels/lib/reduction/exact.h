/* The exact result of a reduction, and how a variant's result is held against it. */
#pragma once

#include "kernels/lib/arrays.h"
#include "kernels/lib/checks.h"
#include "kernels/lib/double_double.h"
#include "kernels/lib/reduction/task.h"

/* The exact result of some elements. A zeroed one stands for none. */
struct exact {
    struct double_double value;
    double magnitude; /* of a sum: the sum of its terms' absolute values */
    int64_t count;
    int64_t index; /* of an extreme: the lowest global one */
};

/* Adds a term to a sum. `other` is the element of a dot product's second array. */
static inline void exact_add(struct exact *sum, enum rb_op op, double element, double other)
{
    const double factor = op == RB_OP_SUM ? 1 : op == RB_OP_DOT ? other : element;
    sum->value =
        op == RB_OP_SUM ? dd_add(sum->value, element) : dd_add_product(sum->value, element, factor);
    sum->magnitude += fabs(element * factor);
    sum->count++;
}

/* From the patterns themselves, so that the host needs no copy of the data. They hold no NaN. */
struct exact exact_of(enum rb_op op, const struct pattern *x, const struct pattern *y,
                      struct span elements);
struct exact exact_join(enum rb_op op, struct exact a, struct exact b);

/* The error of a sum as a share of its terms' magnitudes. For n terms in any order, n roundings
 * without higher powers suffice (Jeannerod and Rump, 2013). */
double any_order_bound(enum dtype dtype, int64_t terms);

/* The commonest slip in a plug-in, which would otherwise read as an error of 1e303. A NaN would
 * pass the probe that expects one, so results are poisoned with FILLER_LOW. */
bool result_is_poison(enum dtype dtype, double result);
#define POISON_IN_WORDS "was not written, or only added to; it does not start as 0"

/* Like deviation_of, where a NaN may be the right result. */
static inline struct deviation result_deviation(double found, double expected, double bound,
                                                int64_t index)
{
    return isnan(found) && isnan(expected) ? (struct deviation){0}
                                           : deviation_of(found, expected, bound, index);
}
