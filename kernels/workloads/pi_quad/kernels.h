#pragma once

#include "kernels/lib/reduction/strategy.h"

BEGIN_C

/* The integrand at the middle of interval `index`, of width h. */
HOST_DEVICE double quad_height(double index, double h)
{
    const double x = (index + 0.5) * h;
    return 4 / (1 + x * x);
}

/* Tuned and cpu add no more terms than this in a row, but for one for every 2^16 of the rank's. */
enum { QUAD_RUN = 65536 };

/* Each leaves the sum of the heights. */
GPU_CODE void quad_strategy(struct range_sum_task *task);
GPU_CODE void quad_tuned(struct range_sum_task *task);

END_C
