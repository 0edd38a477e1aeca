#include "kernels/lib/process_gpu.h"

#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <time.h>

static struct gpu gpu;

int gpu_count(struct error *why_none)
{
    int count = 0, driver = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return count;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        error_set(why_none, "this machine has no NVIDIA driver; run on a GPU node");
    else if (status == cudaErrorInsufficientDriver)
        error_set(why_none,
                  "the NVIDIA driver supports CUDA %d.%d, older than this build's; rebuild with "
                  "that toolkit",
                  driver / 1000, driver % 1000 / 10);
    else
        error_set(why_none, "%s; check CUDA_VISIBLE_DEVICES and the job's request for GPUs",
                  cudaGetErrorString(status));
    return 0;
}

void gpu_versions(void (*emit)(void *sink, const char *name, const char *version), void *sink)
{
    char text[64];
    int runtime = 0, driver = 0, sparse[3] = {0};
    cudaRuntimeGetVersion(&runtime);
    snprintf(text, sizeof text, "%d.%d", runtime / 1000, runtime % 1000 / 10);
    emit(sink, "cuda_runtime", text);

    cusparseGetProperty(MAJOR_VERSION, &sparse[0]);
    cusparseGetProperty(MINOR_VERSION, &sparse[1]);
    cusparseGetProperty(PATCH_LEVEL, &sparse[2]);
    snprintf(text, sizeof text, "%d.%d.%d", sparse[0], sparse[1], sparse[2]);
    emit(sink, "cusparse", text);

    gpu_format_cub_version(text, sizeof text);
    emit(sink, "cub", text);

    cudaDriverGetVersion(&driver);
    snprintf(text, sizeof text, "%d.%d", driver / 1000, driver % 1000 / 10);
    emit(sink, "cuda_driver", driver ? text : "none");

    FILE *module = fopen("/sys/module/nvidia/version", "r");
    if (module) {
        if (fscanf(module, "%63s", text) == 1)
            emit(sink, "nvidia_driver", text);
        fclose(module);
    }
}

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

    return gpu_init(&gpu, error) ? -1 : gpu_check(error);
}

struct gpu *gpu_current(void)
{
    return &gpu;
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

/* They are in CUDA's runtime, but conda and pip put their header in a package of its own. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

void gpu_profile_begin(const char *range_name)
{
    GPU_TRY(&gpu, cudaProfilerStart());
    nvtxRangePushA(range_name);
}

void gpu_profile_end(void)
{
    gpu_synchronize_device();
    nvtxRangePop();
    GPU_TRY(&gpu, cudaProfilerStop());
}
