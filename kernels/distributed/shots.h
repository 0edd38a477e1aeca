/*
 * Two allreduces that add the ranks' terms in rank order, so that both give every rank the same
 * bits, over any transport that can move bytes between all ranks:
 *
 *   one-shot   every rank gathers all terms, and adds them
 *   two-shot   rank r gets part r of all terms and adds it; then every rank gathers the sums
 */
#pragma once

#include "kernels/distributed/comm.h"

BEGIN_C

/* `sendbuf` holds `ranks` arrays, `stride` bytes apart. They are combined in that order. */
GPU_CODE void shots_combine_gpu(struct gpu *gpu, enum stream_id stream, struct reduction terms,
                                int ranks, size_t stride);

END_C
