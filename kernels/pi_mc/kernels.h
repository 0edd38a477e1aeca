#pragma once

#include "kernels/lib/tally_task.h"
#include "kernels/pi_mc/philox.h"

BEGIN_C

/* Points 2 c and 2 c + 1 come from counter c: words 0 and 1, and words 2 and 3. */
HOST_DEVICE struct philox mc_pair(const struct philox_keys *keys, uint32_t counter_high,
                                  uint32_t counter_low)
{
    const struct philox counter = {{counter_low, counter_high, 0, 0}};
    return philox_encrypt(counter, keys);
}

/* Whether x^2 + y^2 < 2^64, with each square and the sum rounded to a double on any processor. The
 * GPU's integer multipliers are busy with Philox, and its doubles are idle. */
HOST_DEVICE int mc_is_hit(double x, double y)
{
#ifdef __CUDA_ARCH__
    return __dmul_rn(x, x) + __dmul_rn(y, y) < 0x1p64;
#else
    return x * x + y * y < 0x1p64;
#endif
}

/* The hits among those of a counter's two points that lie in `points`. */
HOST_DEVICE int mc_hits(const struct philox_keys *keys, int64_t counter, struct span points)
{
    const struct philox pair = mc_pair(keys, (uint32_t)(counter >> 32), (uint32_t)counter);
    return (span_holds(points, 2 * counter) & mc_is_hit(pair.word[0], pair.word[1])) +
           (span_holds(points, 2 * counter + 1) & mc_is_hit(pair.word[2], pair.word[3]));
}

HOST_DEVICE struct span mc_counters(struct span points)
{
    const struct span counters = {points.first / 2,
                                  divide_up(span_end(points), 2) - points.first / 2};
    return counters;
}

/* Each leaves the number of hits. */
void mc_cpu(struct tally_task *task);
GPU_CODE void mc_strategy(struct tally_task *task);
GPU_CODE void mc_tuned(struct tally_task *task);
GPU_CODE void mc_textbook(struct tally_task *task);

/* The same kernel with a circle that holds the whole square, so that it counts its points. */
GPU_CODE void mc_textbook_census(struct tally_task *task);

END_C
