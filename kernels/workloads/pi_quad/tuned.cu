/*
 * tuned: batched division by a common denominator, and a single-pass grid reduction. A division
 * costs ten multiplications, so 32 intervals share one. Adding 1/d to a fraction n/m gives (n d +
 * m)/(m d), and with every d between 1 and 2 nothing overflows or cancels.
 */
#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/primitives/reduce/single_pass.cuh"
#include "kernels/workloads/pi_quad/kernels.h"

constexpr int THREADS = 256, INTERVALS_IN_FRACTION = 32;

__global__ static void __launch_bounds__(THREADS)
    add_fractions(span part, double h, block_results *partials, double *result)
{
    const int64_t fractions = part.count / INTERVALS_IN_FRACTION;
    double sum = 0;
    for (int64_t i = thread_index(); i < fractions; i += thread_count()) {
        const double start = (double(part.first + i * INTERVALS_IN_FRACTION) + 0.5) * h;
        double numerator = 1, denominator = fma(start, start, 1.0);
#pragma unroll
        for (int k = 1; k < INTERVALS_IN_FRACTION; k++) {
            const double x = fma(double(k), h, start), divisor = fma(x, x, 1.0);
            numerator = fma(numerator, divisor, denominator);
            denominator *= divisor;
        }
        sum = fma(4.0, numerator / denominator, sum);
    }
    if (const int64_t i = fractions * INTERVALS_IN_FRACTION + thread_index(); i < part.count)
        sum += quad_height(double(part.first + i), h);
    single_pass_reduce<Sum>(partials, sum, result);
}

void quad_tuned(range_sum_task *task)
{
    const int64_t blocks = divide_up(task->part.count, THREADS * INTERVALS_IN_FRACTION);
    launch(gpu_current(), add_fractions,
           grid_resident<add_fractions>(gpu_current(), blocks, THREADS), task->part,
           1 / double(task->size), task->block_results, static_cast<double *>(task->sum));
}
