/* The one GPU that a rank of the harness takes for the rest of its life. */
#pragma once

#include "kernels/core/gpu.h"
#include "kernels/core/scope.h"

BEGIN_C

/* All below need it. It fails if the build has no code for that GPU. */
GPU_CODE int gpu_open(int index, struct error *error);
GPU_CODE int gpu_try_kernel(void); /* gives a cudaError_t */
GPU_CODE struct gpu *gpu_current(void);
GPU_CODE int gpu_current_index(void); /* as CUDA counts */

/* From now on, a thread that waits for the GPU lets others have its core instead of spinning. */
GPU_CODE void gpu_yield_while_waiting(void);

/* The host waits for all streams. The second also reports what went wrong since its last call. */
GPU_CODE void gpu_synchronize_device(void);
GPU_CODE int gpu_check(struct error *error);

/* The driver wipes freed memory in the background, which takes bandwidth from whatever runs then.
 * This sleeps until the GPU's `freed_bytes` must be wiped. */
GPU_CODE void gpu_settle(void);

/* Timing of the compute stream by events, free of launch delay. */

struct gpu_timer;

/* One that `evicts` takes several times the size of L2 in memory. */
GPU_CODE struct gpu_timer *gpu_timer_create(struct scope *scope, bool evicts);

/* Empties L2 by reading another buffer: writing would leave dirty lines to be written back. */
GPU_CODE void gpu_timer_evict(struct gpu_timer *timer);

/* Holds the stream until gpu_timer_stop_us. The work between them must not wait for the GPU, and
 * must have run before: loading a kernel waits too. */
GPU_CODE void gpu_timer_start(struct gpu_timer *timer);
GPU_CODE double gpu_timer_stop_us(struct gpu_timer *timer);

/* Between the two: the work queued so far stays out of the time. */
GPU_CODE void gpu_timer_restart(struct gpu_timer *timer);

/* gpu_timer_start, with this time limit on the hold. */
GPU_CODE void gpu_timer_hold(struct gpu_timer *timer, double seconds);

/* Before the stop: false once the hold has reached its time limit. */
GPU_CODE bool gpu_timer_is_holding(const struct gpu_timer *timer);

/* The SM clock, measured now. */
GPU_CODE double gpu_timer_clock_mhz(struct gpu_timer *timer);

END_C
