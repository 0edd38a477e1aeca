#pragma once

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/reduction/task.h"

BEGIN_C

GPU_CODE void reduce_fused(const struct reduce_task *task, const struct strategy *strategy);
GPU_CODE void reduce_cub_with_determinism(const struct reduce_task *task,
                                          const struct strategy *strategy);
GPU_CODE const char *cub_determinism_why_absent(void);

/* Once the ranks know the extreme, each that has it offers its global index, and the lowest wins.
 */
struct index_offer {
    enum dtype dtype; /* of the two extremes */
    const void *own_extreme, *extreme;
    const int64_t *own_index;
    struct span part;
    int64_t *offered;
};

HOST_DEVICE void offer_index(struct index_offer offer)
{
    const double own = dtype_load(offer.dtype, offer.own_extreme, 0);
    const bool has_it = own == dtype_load(offer.dtype, offer.extreme, 0) || own != own;
    /* A wrong variant may leave any index, so the sum must not overflow. */
    const uint64_t global = (uint64_t)offer.part.first + (uint64_t)*offer.own_index;
    *offer.offered = has_it && offer.part.count > 0 ? (int64_t)global : INT64_MAX;
}

GPU_CODE void offer_index_on_gpu(struct index_offer offer);

END_C
