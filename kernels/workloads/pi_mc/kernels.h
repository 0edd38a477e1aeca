#pragma once

#include "kernels/core/base.h"
#include "kernels/lib/reduction/strategy.h"

/* Philox4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
 */

struct philox {
    uint32_t word[4];
};

HOST_DEVICE struct philox philox_round(struct philox in, uint32_t key_low, uint32_t key_high)
{
    const uint64_t first = (uint64_t)0xD2511F53U * in.word[0];
    const uint64_t second = (uint64_t)0xCD9E8D57U * in.word[2];
    const struct philox out = {{(uint32_t)(second >> 32) ^ in.word[1] ^ key_low, (uint32_t)second,
                                (uint32_t)(first >> 32) ^ in.word[3] ^ key_high, (uint32_t)first}};
    return out;
}

enum { PHILOX_ROUNDS = 10 };

/* The key of each round, worked out once. */
struct philox_keys {
    uint32_t low[PHILOX_ROUNDS], high[PHILOX_ROUNDS];
};

HOST_DEVICE struct philox_keys philox_schedule(uint64_t key)
{
    struct philox_keys keys;
    for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
        keys.low[round] = (uint32_t)key + round * 0x9E3779B9U;
        keys.high[round] = (uint32_t)(key >> 32) + round * 0xBB67AE85U;
    }
    return keys;
}

HOST_DEVICE struct philox philox_encrypt(struct philox counter, const struct philox_keys *keys)
{
    for (int round = 0; round < PHILOX_ROUNDS; round++)
        counter = philox_round(counter, keys->low[round], keys->high[round]);
    return counter;
}

BEGIN_C

/* Whether x^2 + y^2 < 2^64, with each step rounded to a float on any processor. Integers would
 * compete with Philox for the GPU's multipliers. */
HOST_DEVICE int mc_is_hit(uint32_t x_word, uint32_t y_word)
{
    const float x = (float)x_word, y = (float)y_word;
#ifdef __CUDA_ARCH__
    return __fmul_rn(x, x) + __fmul_rn(y, y) < 0x1p64F;
#else
    return x * x + y * y < 0x1p64F;
#endif
}

/* Points 2 c and 2 c + 1 are words 0, 1 and 2, 3 of counter c. The hits of those in `points`. */
HOST_DEVICE int mc_hits(const struct philox_keys *keys, int64_t counter, struct span points)
{
    const struct philox plain = {{(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0}};
    const struct philox pair = philox_encrypt(plain, keys);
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
GPU_CODE void mc_strategy(struct range_sum_task *task);
GPU_CODE void mc_tuned(struct range_sum_task *task);
GPU_CODE void mc_textbook(struct range_sum_task *task);

/* The same kernel with a circle that holds the whole square, so that it counts its points. */
GPU_CODE void mc_textbook_count_all(struct range_sum_task *task);

END_C
