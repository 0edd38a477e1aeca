/* The one GPU that a rank of the harness takes for the rest of its life. */
#pragma once

#include "kernels/core/gpu.h"

BEGIN_C

/* The number of visible GPUs. With none, `why_none` has the cause and its remedy. */
int gpu_count(struct error *why_none);

/* Calls `emit` for the CUDA runtime, the driver and the libraries of this build. */
void gpu_versions(void (*emit)(void *sink, const char *name, const char *version), void *sink);
GPU_CODE void gpu_format_cub_version(char *text, size_t size);

/* All below need it. It fails if the build has no code for that GPU. */
GPU_CODE int gpu_open(int index, struct error *error);
GPU_CODE int gpu_try_kernel(void); /* gives a cudaError_t */
GPU_CODE struct gpu *gpu_current(void);

/* From now on, a thread that waits for the GPU lets others have its core instead of spinning. */
GPU_CODE void gpu_yield_while_waiting(void);

/* The host waits for all streams. The second also reports what went wrong since its last call. */
GPU_CODE void gpu_synchronize_device(void);
GPU_CODE int gpu_check(struct error *error);

/* The driver wipes freed memory in the background, which takes bandwidth from whatever runs then.
 * This sleeps until the GPU's `freed_bytes` must be wiped. */
GPU_CODE void gpu_settle(void);

/* Around what Nsight Compute and Nsight Systems are to record. The GPU must be idle at first. */
GPU_CODE void gpu_profile_begin(const char *range_name);
GPU_CODE void gpu_profile_end(void);

END_C
