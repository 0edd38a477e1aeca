/*
 * Kernels that only communicate and wait, for the replays of a prediction. Each is launched also
 * when its comm sends nothing. So the difference between the two times is what a sum or a halo
 * costs within a kernel that runs anyway.
 */
#pragma once

#include "kernels/distributed/comm.h"

BEGIN_C

/* Keeps the compute stream busy for this long. */
GPU_CODE void replay_work_gpu(struct gpu *gpu, double work_us);

/* Contributes to a sum of `count` doubles, works, and waits for the totals. */
GPU_CODE void replay_sum_gpu(const struct rb_comm *comm, int64_t count, double work_us);

/* One kernel puts a halo of doubles from `x` and works, and a second waits for the ghosts. */
GPU_CODE void replay_halo_gpu(const struct rb_comm *comm, struct flagged_halo halo, const double *x,
                              int64_t put_count, int64_t ghost_count, double work_us);

END_C
