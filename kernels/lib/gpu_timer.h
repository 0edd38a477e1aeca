/* Timing of the compute stream by events, free of launch delay. */
#pragma once

#include "kernels/core/scope.h"

BEGIN_C

struct gpu_timer;

GPU_CODE struct gpu_timer *gpu_timer_create(struct scope *scope);

/* Empties L2 by reading another buffer: writing would leave dirty lines to be written back. */
GPU_CODE void gpu_timer_evict(struct gpu_timer *timer);

/* Holds the stream until gpu_timer_stop. The work between them must not wait for the GPU, and must
 * have run before: loading a kernel waits too. */
GPU_CODE void gpu_timer_start(struct gpu_timer *timer);
GPU_CODE double gpu_timer_stop_us(struct gpu_timer *timer);

/* gpu_timer_start, with this time limit on the hold. */
GPU_CODE void gpu_timer_hold(struct gpu_timer *timer, double seconds);

/* Before the stop: false once the hold has reached its time limit. */
GPU_CODE bool gpu_timer_is_holding(const struct gpu_timer *timer);

/* The SM clock, measured now. */
GPU_CODE double gpu_timer_clock_mhz(struct gpu_timer *timer);

END_C
