#include "kernels/lib/check/fingerprint.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"

__global__ static void add_fingerprint(words memory, unsigned long long *sum)
{
    unsigned long long own = 0;
#pragma unroll 4
    for (int64_t i = thread_index(); i < memory.count; i += thread_count())
        own += fingerprint_term(memory, i);
    for (int offset = WARP / 2; offset > 0; offset /= 2)
        own += __shfl_down_sync(ALL_LANES, own, offset);
    if (threadIdx.x % WARP == 0)
        atomicAdd(sum, own);
}

void fingerprint_on_gpu(words memory, uint64_t *sum)
{
    launch(gpu_current(), add_fingerprint,
           grid_resident<add_fingerprint>(gpu_current(), divide_up(memory.count, DEFAULT_THREADS),
                                          DEFAULT_THREADS),
           memory, reinterpret_cast<unsigned long long *>(sum));
}
