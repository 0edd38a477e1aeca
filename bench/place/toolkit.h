/* What the driver asks of CUDA's toolkit: the GPUs, the versions, and the profiler. */
#pragma once

#include "kernels/lib/process_gpu.h"

BEGIN_C

/* The number of visible GPUs. With none, `why_none` has the cause and its remedy. */
int gpu_count(struct error *why_none);

/* Calls `emit` for the CUDA runtime, the driver and the libraries of this build. */
void gpu_versions(void (*emit)(void *sink, const char *name, const char *version), void *sink);
GPU_CODE void gpu_format_cub_version(char *text, size_t size);

/* Around what Nsight Compute and Nsight Systems are to record. The GPU must be idle at first. */
GPU_CODE void gpu_profile_begin(const char *range_name);
GPU_CODE void gpu_profile_end(void);

END_C
