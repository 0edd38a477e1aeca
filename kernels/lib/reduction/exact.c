#include "kernels/lib/reduction/exact.h"

#include <omp.h>

enum { EXACT_MAX_OF_THREAD = 1 << 15 }; /* more elements are shared among threads */

double any_order_bound(enum dtype dtype, int64_t terms)
{
    return fmin((double)(terms + 2) * dtype_roundoff(dtype_of_terms(dtype)), PROBE_MAX_ERROR);
}

bool result_is_poison(enum dtype dtype, double result)
{
    union number poison;
    memset(&poison, FILLER_BYTES[FILLER_LOW], sizeof poison);
    return result == dtype_load(dtype, &poison, 0);
}

static struct exact exact_sum(enum rb_op op, struct pattern x, const struct pattern *y,
                              struct span elements)
{
    struct exact sum = {{0}};
    for (int64_t i = elements.first; i < span_end(elements); i++)
        exact_add(&sum, op, pattern_value(&x, i), op == RB_OP_DOT ? pattern_value(y, i) : 0);
    return sum;
}

static struct exact exact_extreme(enum rb_op op, struct pattern x, struct span elements)
{
    const double sign = op_is_minimum(op) ? -1 : 1;
    double largest = -INFINITY;
    int64_t index = elements.first;
    for (int64_t i = elements.first; i < span_end(elements); i++) {
        const double a = pattern_value(&x, i), candidate = op == RB_OP_MAXABS ? fabs(a) : sign * a;
        index = candidate > largest ? i : index;
        largest = candidate > largest ? candidate : largest;
    }
    return (struct exact){{sign * largest}, .count = elements.count, index};
}

static struct exact exact_in_thread(enum rb_op op, const struct pattern *x, const struct pattern *y,
                                    struct span elements)
{
    return op_is_sum(op) ? exact_sum(op, *x, y, elements) : exact_extreme(op, *x, elements);
}

struct exact exact_join(enum rb_op op, struct exact a, struct exact b)
{
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    if (op_is_sum(op))
        return (struct exact){dd_add_dd(a.value, b.value), a.magnitude + b.magnitude,
                              a.count + b.count};
    const bool b_wins = a.value.high == b.value.high
                            ? b.index < a.index
                            : (b.value.high < a.value.high) == op_is_minimum(op);
    struct exact winner = b_wins ? b : a;
    winner.count = a.count + b.count;
    return winner;
}

struct exact exact_of(enum rb_op op, const struct pattern *x, const struct pattern *y,
                      struct span elements)
{
    if (elements.count <= EXACT_MAX_OF_THREAD)
        return exact_in_thread(op, x, y, elements);
    struct exact all = {{0}};
#pragma omp parallel
    {
        struct span part = span_part(elements.count, omp_get_num_threads(), omp_get_thread_num());
        part.first += elements.first;
        const struct exact own = exact_in_thread(op, x, y, part);
#pragma omp critical
        all = exact_join(op, all, own);
    }
    return all;
}
