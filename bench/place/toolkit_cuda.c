#include "bench/place/toolkit.h"

#include <cuda_runtime_api.h>
#include <cusparse.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>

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

/* They are in CUDA's runtime, but conda and pip put their header in a package of its own. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

void gpu_profile_begin(const char *range_name)
{
    GPU_TRY(gpu_current(), cudaProfilerStart());
    nvtxRangePushA(range_name);
}

void gpu_profile_end(void)
{
    gpu_synchronize_device();
    nvtxRangePop();
    GPU_TRY(gpu_current(), cudaProfilerStop());
}
