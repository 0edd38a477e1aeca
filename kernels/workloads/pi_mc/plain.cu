#include <curand_kernel.h>

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/primitives/reduce/block.cuh"
#include "kernels/workloads/pi_mc/kernels.h"

/* textbook: a point for each thread, from its own XORWOW state, and an atomic for each hit. */

constexpr int64_t MAX_POINTS_IN_GRID = int64_t(1) << 38;

__global__ static void count_points(span points, uint64_t seed, double squared_radius,
                                    int64_t *hits)
{
    for (int64_t i = thread_index(); i < points.count; i += thread_count()) {
        curandStateXORWOW_t state;
        curand_init(seed, points.first + i, 0, &state);
        const double x = curand_uniform(&state), y = curand_uniform(&state);
        if (x * x + y * y <= squared_radius)
            Sum::atomic(hits, int64_t(1));
    }
}

static void count_within(range_sum_task *task, double squared_radius)
{
    gpu_set(gpu_current(), task->sum, 0, sizeof(int64_t));
    launch(gpu_current(), count_points, grid_over(min_i64(task->part.count, MAX_POINTS_IN_GRID)),
           task->part, task->seed, squared_radius, static_cast<int64_t *>(task->sum));
}

void mc_textbook(range_sum_task *task)
{
    count_within(task, 1);
}

void mc_textbook_count_all(range_sum_task *task)
{
    count_within(task, 2);
}

struct Hits {
    philox_keys keys;
    span points;

    __host__ __device__ int64_t operator()(int64_t i) const
    {
        return mc_hits(&keys, points.first / 2 + i, points);
    }
};

void mc_strategy(range_sum_task *task)
{
    strategy_reduce<Sum>(task->strategy, Hits{philox_schedule(task->seed), task->part},
                         mc_counters(task->part).count, static_cast<int64_t *>(task->sum));
}
