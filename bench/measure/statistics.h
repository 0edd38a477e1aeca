#pragma once

#include "kernels/core/base.h"

struct summary {
    double median_us, min_us, mean_us, ci95_low_us, ci95_high_us;
};

/* Of at least one time. The interval is the median's, from order statistics: it assumes nothing
 * about the distribution, and spans all samples where they are fewer than nine. Sorts `times`. */
struct summary summarise(double *times, int64_t count);
