#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/reduce/kernels.h"

__global__ static void offer_index_kernel(index_offer offer)
{
    offer_index(offer);
}

void offer_index_on_gpu(index_offer offer)
{
    launch(gpu_current(), offer_index_kernel, {1, 1}, offer);
}
