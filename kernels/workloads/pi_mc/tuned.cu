/*
 * tuned: counter-based random numbers (Philox4x32-10) and a single-pass grid reduction. Philox is
 * bound by its 20 wide multiplications. The inner loop keeps the counter's high word fixed, which
 * makes two of them constant, and needs no test for the range's ends.
 */
#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/primitives/reduce/single_pass.cuh"
#include "kernels/workloads/pi_mc/kernels.h"

constexpr int THREADS = 256, MIN_POINTS_IN_THREAD = 8;
/* Counters in an inner loop: they share a high word, and no index or count overflows 32 bits. */
constexpr int64_t CHUNK = int64_t(1) << 30;

__global__ static void __launch_bounds__(THREADS)
    count_hits(span points, philox_keys keys, block_results *partials, int64_t *result)
{
    const int64_t first = divide_up(points.first, 2), end = span_end(points) / 2; /* whole pairs */
    int64_t hits = 0;
    for (int64_t chunk = first / CHUNK * CHUNK; chunk < end; chunk += CHUNK) {
        const span counters = span_overlap({chunk, CHUNK}, {first, end - first});
        const uint32_t high = uint32_t(chunk >> 32), low = uint32_t(counters.first);
        unsigned in_chunk = 0;
#pragma unroll 4
        for (int i = int(thread_index()); i < int(counters.count); i += int(thread_count())) {
            const philox pair = philox_encrypt({{low + i, high, 0, 0}}, &keys);
            in_chunk +=
                mc_is_hit(pair.word[0], pair.word[1]) + mc_is_hit(pair.word[2], pair.word[3]);
        }
        hits += in_chunk;
    }
    /* Pairs that this rank shares with its neighbours. */
    if (thread_index() == 0 && points.first % 2)
        hits += mc_hits(&keys, first - 1, points);
    if (thread_index() == 1 && end >= first)
        hits += mc_hits(&keys, end, points);
    single_pass_reduce<Sum>(partials, hits, result);
}

void mc_tuned(range_sum_task *task)
{
    const int64_t blocks = divide_up(task->part.count, MIN_POINTS_IN_THREAD * THREADS);
    launch(gpu_current(), count_hits, grid_resident<count_hits>(gpu_current(), blocks, THREADS),
           task->part, philox_schedule(task->seed), task->block_results,
           static_cast<int64_t *>(task->sum));
}
