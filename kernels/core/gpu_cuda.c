#include "kernels/core/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/core/status.h"

enum { CUDA_WITH_DEPENDENT_GRAPHS = 12030 };
enum { ATTRIBUTE_MPS_ENABLED = 133 }; /* cudaDevAttrMpsEnabled, which older toolkits lack */

static void format_uuid(const cudaUUID_t *uuid, char *text)
{
    text += sprintf(text, "GPU");
    for (int i = 0; i < 16; i++) {
        const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += sprintf(text, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

int gpu_describe(int index, struct gpu_info *info, struct error *error)
{
    struct cudaDeviceProp properties;
    const cudaError_t status = cudaGetDeviceProperties(&properties, index);
    if (status != cudaSuccess)
        return error_set(error_with(error, status_of_cuda(status)), "cannot query GPU %d: %s",
                         index, cudaGetErrorString(status));

    int clock_khz = 0;
    cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, index);
    *info = (struct gpu_info){
        .capability = properties.major * 10 + properties.minor,
        .sm_count = properties.multiProcessorCount,
        .threads_per_sm = properties.maxThreadsPerMultiProcessor,
        .clock_mhz = clock_khz / 1000,
        .max_shared_bytes = (int)properties.sharedMemPerBlockOptin,
        .memory_bytes = (int64_t)properties.totalGlobalMem,
        .l2_bytes = properties.l2CacheSize,
    };
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    snprintf(info->bus_id, sizeof info->bus_id, "%04x:%02x:%02x.0", properties.pciDomainID,
             properties.pciBusID, properties.pciDeviceID);
    format_uuid(&properties.uuid, info->uuid);
    return 0;
}

int gpu_init(struct gpu *gpu, struct error *error)
{
    int l2_bytes = 0, lowest = 0, highest = 0;
    RB_TRY(gpu, get_attribute(cudaDevAttrMultiProcessorCount, &gpu->info.sm_count));
    RB_TRY(gpu, get_attribute(cudaDevAttrMaxThreadsPerMultiProcessor, &gpu->info.threads_per_sm));
    RB_TRY(gpu,
           get_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, &gpu->info.max_shared_bytes));
    RB_TRY(gpu, get_attribute(cudaDevAttrL2CacheSize, &l2_bytes));
    gpu->info.l2_bytes = l2_bytes;
    const char *jobs = getenv("RANKBENCH_JOBS_PER_GPU");
    if (jobs && gpu_has_mps())
        gpu->jobs = (int)max_i64(0, min_i64(strtol(jobs, NULL, 10), gpu->info.sm_count));

    /* The communication stream goes first, or a transfer would wait for the kernel that it should
     * overlap. */
    GPU_TRY(gpu, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    for (int i = 0; i < 2; i++) {
        GPU_TRY(gpu, cudaStreamCreateWithPriority(&gpu->own_streams[i], cudaStreamNonBlocking,
                                                  i == STREAM_COMM ? highest : lowest));
        gpu->streams[i] = gpu->own_streams[i];
        GPU_TRY(gpu, cudaEventCreateWithFlags(&gpu->throttle_events[i], cudaEventDisableTiming));
    }
    GPU_TRY(gpu, cudaEventCreateWithFlags(&gpu->join_event, cudaEventDisableTiming));
    return gpu_take_error(gpu, error);
}

void gpu_release(struct gpu *gpu)
{
    for (int i = 0; i < 2; i++) {
        if (gpu->own_streams[i])
            cudaStreamDestroy(gpu->own_streams[i]);
        if (gpu->throttle_events[i])
            cudaEventDestroy(gpu->throttle_events[i]);
    }
    if (gpu->join_event)
        cudaEventDestroy(gpu->join_event);
}

bool gpu_has_mps(void)
{
    int is_enabled = 0;
    return get_attribute((enum cudaDeviceAttr)ATTRIBUTE_MPS_ENABLED, &is_enabled) == RB_SUCCESS &&
           is_enabled;
}

void gpu_fail(struct gpu *gpu, const char *call, const char *cause)
{
    error_set(&gpu->first_error, "%.*s: %s", (int)strcspn(call, "("), call, cause);
}

void gpu_note_status(struct gpu *gpu, rb_status status, const char *call)
{
    if (status == RB_SUCCESS)
        return;
    error_with(&gpu->first_error, status);
    gpu_fail(gpu, call, rb_status_message(status));
}

void gpu_note(struct gpu *gpu, int cuda_error, const char *call)
{
    gpu_note_status(gpu, status_of_cuda((cudaError_t)cuda_error), call);
}

int gpu_take_error(struct gpu *gpu, struct error *error)
{
    if (error_status(&gpu->first_error)) {
        error_set(error_with(error, gpu->first_error.status), "%s", gpu->first_error.text);
        gpu->first_error = (struct error){0};
    }
    if (gpu->has_timed_out && *gpu->has_timed_out)
        error_from_status(error, RB_ERROR_TIMEOUT);
    return error_status(error);
}

void *gpu_alloc(const struct gpu *gpu, size_t bytes)
{
    void *memory = NULL;
    const cudaError_t error = gpu ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
    return status_of_cuda(error) == RB_SUCCESS ? memory : NULL;
}

void gpu_free(void *memory)
{
    cudaFree(memory);
}

void gpu_free_pinned(void *memory)
{
    cudaFreeHost(memory);
}

int64_t gpu_free_bytes(struct gpu *gpu)
{
    size_t available = 0, total = 0;
    GPU_TRY(gpu, cudaMemGetInfo(&available, &total));
    return (int64_t)available;
}

void gpu_copy(struct gpu *gpu, enum stream_id stream, void *target, const void *source,
              size_t bytes)
{
    GPU_TRY(gpu, cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, gpu->streams[stream]));
}

void gpu_set(struct gpu *gpu, void *target, int byte, size_t bytes)
{
    GPU_TRY(gpu, cudaMemsetAsync(target, byte, bytes, gpu->streams[STREAM_COMPUTE]));
}

void gpu_synchronize(struct gpu *gpu, enum stream_id stream)
{
    GPU_TRY(gpu, cudaStreamSynchronize(gpu->streams[stream]));
    gpu->has_launched_graph &= stream != STREAM_COMPUTE;
}

void gpu_stream_join(struct gpu *gpu, enum stream_id stream)
{
    GPU_TRY(gpu, cudaEventRecord(gpu->join_event, gpu->streams[!stream]));
    GPU_TRY(gpu, cudaStreamWaitEvent(gpu->streams[stream], gpu->join_event, 0));
}

bool gpu_has_stopped(struct gpu *gpu, const volatile int64_t *stopped_at, int64_t checked)
{
    const unsigned newest = gpu->throttle_count++ % 2;
    GPU_TRY(gpu, cudaEventRecord(gpu->throttle_events[newest], gpu->streams[STREAM_COMPUTE]));
    GPU_TRY(gpu, cudaEventSynchronize(gpu->throttle_events[!newest]));
    const int64_t last = *stopped_at;
    return last > 0 && last <= checked;
}

bool kernel_can_start_early(const void *kernel)
{
    struct cudaFuncAttributes attributes;
    int driver = 0;
    /* The GPU's own version does not tell: its code may come from the PTX of an older one. */
    return cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess &&
           attributes.ptxVersion >= 90 && cudaDriverGetVersion(&driver) == cudaSuccess &&
           min_i64(driver, CUDART_VERSION) >= CUDA_WITH_DEPENDENT_GRAPHS &&
           !getenv("RANKBENCH_NO_PDL");
}

struct kernel_facts gpu_kernel_facts(struct gpu *gpu, const void *kernel, int threads)
{
    for (size_t i = 0; i < COUNT_OF(gpu->kernels); i++)
        if (gpu->kernels[i].kernel == kernel && gpu->kernels[i].threads == threads)
            return gpu->kernels[i];
    int blocks_per_sm = 0;
    GPU_TRY(gpu, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, kernel, threads, 0));
    return gpu->kernels[gpu->kernel_count++ % COUNT_OF(gpu->kernels)] = (struct kernel_facts){
               kernel, threads, blocks_per_sm * gpu->info.sm_count, kernel_can_start_early(kernel)};
}

void gpu_capture_begin(struct gpu *gpu)
{
    /* Relaxed, so that a library's calls that queue nothing are allowed. */
    GPU_TRY(gpu,
            cudaStreamBeginCapture(gpu->streams[STREAM_COMPUTE], cudaStreamCaptureModeRelaxed));
}

void *gpu_capture_end(struct gpu *gpu)
{
    cudaGraph_t recorded = NULL;
    cudaGraphExec_t graph = NULL;
    GPU_TRY(gpu, cudaStreamEndCapture(gpu->streams[STREAM_COMPUTE], &recorded));
    if (recorded) {
        GPU_TRY(gpu, cudaGraphInstantiateWithFlags(&graph, recorded, 0));
        GPU_TRY(gpu, cudaGraphDestroy(recorded));
    }
    if (graph)
        GPU_TRY(gpu, cudaGraphUpload(graph, gpu->streams[STREAM_COMPUTE]));
    return graph;
}

void gpu_graph_launch(struct gpu *gpu, void *graph)
{
    GPU_TRY(gpu, cudaGraphLaunch(graph, gpu->streams[STREAM_COMPUTE]));
    gpu->has_launched_graph = true;
}

void gpu_graph_destroy(void *graph)
{
    cudaGraphExecDestroy(graph);
}
