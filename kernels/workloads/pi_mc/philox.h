/* Philox4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
 */
#pragma once

#include "kernels/core/base.h"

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
