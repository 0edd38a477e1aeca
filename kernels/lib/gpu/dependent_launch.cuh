/*
 * Programmatic dependent launch: a kernel starts while the one before still runs, and waits for it
 * on the GPU. That hides a part of its launch. It needs code for sm_90, and is a plain launch
 * otherwise.
 */
#pragma once

#include <cstdlib>

#include "kernels/lib/gpu/launch.cuh"

constexpr int CUDA_WITH_DEPENDENT_GRAPHS = 12030;

/* First in the kernel. In a short one, `starts_next` lets the next kernel start at once too. */
__device__ inline void wait_for_last_kernel([[maybe_unused]] bool starts_next)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (starts_next)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* The GPU's own version does not tell: its code may come from the PTX of an older one. */
template <class Kernel>
bool can_start_early(Kernel kernel)
{
    cudaFuncAttributes attributes = {};
    int driver = 0;
    GPU_TRY(cudaFuncGetAttributes(&attributes, kernel));
    GPU_TRY(cudaDriverGetVersion(&driver));
    return attributes.ptxVersion >= 90 &&
           min_i64(driver, CUDART_VERSION) >= CUDA_WITH_DEPENDENT_GRAPHS &&
           !getenv("RANKBENCH_NO_PDL");
}

/* For a kernel that calls wait_for_last_kernel, and a grid that is not empty. */
template <auto Kernel, class... Arguments>
void launch_dependent(bool starts_early, Grid grid, Arguments... arguments)
{
    static const bool is_possible = can_start_early(Kernel);
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {grid.blocks,
                                       grid.threads,
                                       grid.shared_bytes,
                                       gpu_stream(STREAM_COMPUTE),
                                       &early,
                                       starts_early && is_possible};
    gpu_note(cudaLaunchKernelEx(&config, Kernel, arguments...), "a kernel launch");
}
