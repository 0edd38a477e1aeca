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

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static inline void dd_add_in_mpi(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    const struct double_double *terms = in;
    struct double_double *sums = inout;
    for (int i = 0; i < *count; i++)
        sums[i] = dd_add_dd(sums[i], terms[i]);
}

/* Collective: the sum over the ranks. */
static inline struct double_double dd_total(const struct team *team, struct double_double local)
{
    MPI_Op operation;
    MPI_Op_create(dd_add_in_mpi, false, &operation);
    MPI_Allreduce(MPI_IN_PLACE, &local, 1, MPI_C_DOUBLE_COMPLEX, operation, team->comm);
    MPI_Op_free(&operation);
    return local;
}
