#include "kernels/lib/process_gpu.h"
#include "kernels/lib/solver/residual_buffer.cuh"

__global__ static void check_only(lagged_check check)
{
    lagged_check_run(check);
}

void temporal_block_without_points(const temporal_block *temporal_block)
{
    launch(gpu_current(), check_only, {1, WARP}, temporal_block->check);
}
