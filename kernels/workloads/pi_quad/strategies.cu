/* The strategies, and textbook, which is `shared` in a fixed launch shape. */
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/workloads/pi_quad/kernels.h"

struct Height {
    int64_t first;
    double h;

    __host__ __device__ double operator()(int64_t i) const
    {
        return quad_height(double(first + i), h);
    }
};

void quad_strategy(range_sum_task *task)
{
    strategy_reduce<Sum>(task->strategy, Height{task->part.first, 1 / double(task->size)},
                         task->part.count, static_cast<double *>(task->sum));
}
