/*
 * tuned: Philox is bound by its 20 wide multiplications. The inner loop keeps the counter's high
 * word fixed, which makes two of them constant, and needs no test for the range's ends. Where
 * doubles are fast, their idle units take over the high halves of some products.
 */
#include "kernels/lib/gpu/knob.h"
#include "kernels/lib/reduction/relay.cuh"
#include "kernels/pi_mc/kernels.h"

constexpr int THREADS = 256;
/* Counters in an inner loop: they share a high word, and no index or count overflows 32 bits. */
constexpr int64_t LAP = int64_t(1) << 30;

/* A word in the low half of 2^52 is that much more than 2^52, and so is the truncated result. */
template <uint32_t Factor>
__device__ inline uint64_t multiply_in_doubles(uint32_t word)
{
    constexpr int HIGH_WORD_OF_2_52 = 0x43300000;
    const double high = __fma_rz(__hiloint2double(HIGH_WORD_OF_2_52, int(word)), Factor * 0x1p-32,
                                 0x1p52 - Factor * 0x1p20);
    return uint64_t(__double2loint(high)) << 32 | Factor * word;
}

template <int Doubles>
__device__ inline philox encrypt(philox counter, const philox_keys &keys)
{
#pragma unroll
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const bool a = Doubles == 3 || (Doubles == 2 && round % 2),
                   b = Doubles == 4 ? round % 2 : Doubles > 0;
        counter = philox_round(counter,
                               a ? multiply_in_doubles<PHILOX_FIRST_FACTOR>(counter.word[0])
                                 : uint64_t(PHILOX_FIRST_FACTOR) * counter.word[0],
                               b ? multiply_in_doubles<PHILOX_SECOND_FACTOR>(counter.word[2])
                                 : uint64_t(PHILOX_SECOND_FACTOR) * counter.word[2],
                               keys.low[round], keys.high[round]);
    }
    return counter;
}

template <int Doubles>
__global__ static void __launch_bounds__(THREADS)
    count_hits(span points, philox_keys keys, relay relay, int64_t *result)
{
    relay_warm<int64_t>(relay);
    const int64_t first = divide_up(points.first, 2), end = span_end(points) / 2; /* whole pairs */
    int64_t hits = 0;
    for (int64_t lap = first / LAP * LAP; lap < end; lap += LAP) {
        const span counters = span_overlap({lap, LAP}, {first, end - first});
        const uint32_t high = uint32_t(lap >> 32), low = uint32_t(counters.first);
        unsigned in_lap = 0;
#pragma unroll 4
        for (int i = int(thread_index()); i < int(counters.count); i += int(thread_count())) {
            const philox pair = encrypt<Doubles>({{low + i, high, 0, 0}}, keys);
            in_lap += mc_is_hit(pair.word[0], pair.word[1]) + mc_is_hit(pair.word[2], pair.word[3]);
        }
        hits += in_lap;
    }
    /* Pairs that this rank shares with its neighbours. */
    if (thread_index() == 0 && points.first % 2)
        hits += mc_hits(&keys, first - 1, points);
    if (thread_index() == 1 && end >= first)
        hits += mc_hits(&keys, end, points);
    relay_reduce<Sum>(relay, hits, result);
}

void mc_tuned(tally_task *task)
{
    const int d = KNOB("K_D", 0);
    launch(d == 0   ? count_hits<0>
           : d == 1 ? count_hits<1>
           : d == 2 ? count_hits<2>
           : d == 3 ? count_hits<3>
                    : count_hits<4>,
           grid_resident<count_hits<1>>(divide_up(task->part.count, 8 * THREADS), THREADS),
           task->part, philox_schedule(task->seed), relay_advance(&task->relay),
           static_cast<int64_t *>(task->sum));
}
