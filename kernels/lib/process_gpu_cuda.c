#include "kernels/lib/process_gpu.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <time.h>

static struct gpu gpu;

int gpu_open(int index, struct error *error)
{
    gpu = (struct gpu){0};
    if (gpu_describe(index, &gpu.info, error))
        return -1;
    cudaError_t status = cudaSetDevice(index);
    if (status == cudaSuccess)
        status = (cudaError_t)gpu_try_kernel();
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion)
        return error_set(error, "this build has no code for the %s; rebuild with CUDA_ARCH=%d",
                         gpu.info.name, gpu.info.capability);
    if (status != cudaSuccess)
        return error_set(error, "cannot open GPU %s: %s", gpu.info.bus_id,
                         cudaGetErrorString(status));

    /* Whoever measures has the GPU alone. The plans of the library read this too. */
    setenv("RANKBENCH_JOBS_PER_GPU", "1", false);
    return gpu_init(&gpu, error) ? -1 : gpu_check(error);
}

struct gpu *gpu_current(void)
{
    return &gpu;
}

int gpu_current_index(void)
{
    int index = 0;
    GPU_TRY(&gpu, cudaGetDevice(&index));
    return index;
}

void gpu_yield_while_waiting(void)
{
    GPU_TRY(&gpu, cudaSetDeviceFlags(cudaDeviceScheduleYield));
}

void gpu_synchronize_device(void)
{
    GPU_TRY(&gpu, cudaDeviceSynchronize());
}

int gpu_check(struct error *error)
{
    gpu_note(&gpu, cudaGetLastError(), "a kernel launch");
    const cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess)
        error_raise(error, ERROR_FATAL, "a kernel failed: %s", cudaGetErrorString(status));
    return gpu_take_error(&gpu, error);
}

void gpu_settle(void)
{
    enum { WIPED_BYTES_PER_NS = 100 }; /* an H200 is several times as fast */
    const long wait_ns = (long)(gpu.freed_bytes / WIPED_BYTES_PER_NS), second = 1000000000;
    nanosleep(&(struct timespec){wait_ns / second, wait_ns % second}, NULL);
    gpu.freed_bytes = 0;
}
