/* The kernels of the stress test. In each round, they send new data and check what has come. */
#pragma once

#include "kernels/distributed/resident.h"

BEGIN_C

struct stress_counts {
    unsigned long long rounds, wrong_values;
};

/* All values are whole numbers that follow from the round, so a stale one is wrong. */
struct stress {
    int ranks, rank;
    struct stress_counts *counts;

    /* In a round, x is a multiple of the row's weight plus a constant. So A x follows from the
     * products of A with the weights and with ones. */
    int first_row, rows;
    const double *of_weights, *of_ones;
    double *x, *y;

    double *terms, *totals;
    int term_count;

    /* Both hold a message for the rank before in the ring, and then one for the rank after. */
    double *sent, *received;
    int message_count;
};

HOST_DEVICE double row_weight(int64_t row)
{
    return (double)(1 + row % 97);
}

/* Checks the round before, unless this is the first, and writes the next. `boxes` is for a sum
 * within the kernel, if it has ranks. */
void stress_step(struct gpu *gpu, const struct stress *stress, const struct mailboxes *boxes);

/* Makes exchanges and sums without leaving the kernel. */
struct resident_stress {
    struct stress stress;
    int rounds;
};
const void *stress_resident_kernel(void);

END_C
