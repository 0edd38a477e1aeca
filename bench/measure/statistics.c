#include "bench/measure/statistics.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* How many samples can be left out at each end, with the median still inside at 95%. */
static int64_t samples_outside(int64_t count)
{
    const double n = (double)count;
    double tail = 0; /* the chance that at most k samples lie below the median */
    for (int64_t k = 0;; k++) {
        tail += exp(lgamma(n + 1) - lgamma((double)k + 1) - lgamma(n - (double)k + 1) - n * M_LN2);
        if (tail > 0.025)
            return max_i64(k - 1, 0);
    }
}

struct summary summarise(double *times, int64_t count)
{
    qsort(times, (size_t)count, sizeof *times, ascending);
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += times[i];
    const int64_t outside = samples_outside(count);
    return (struct summary){
        .median_us = (times[(count - 1) / 2] + times[count / 2]) / 2,
        .min_us = times[0],
        .mean_us = sum / (double)count,
        .ci95_low_us = times[outside],
        .ci95_high_us = times[count - 1 - outside],
    };
}
