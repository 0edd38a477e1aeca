#pragma once

#include "kernels/lib/sparse/operand.h"

struct spmv_problem {
    struct operand operand;
    enum dtype dtype;
    double *expected, *bound; /* for each of this rank's rows */
};

struct spmv_state {
    struct sparse_state sparse;
    void *x, *y;
};
