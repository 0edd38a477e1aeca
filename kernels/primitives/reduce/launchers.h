/* The kernels behind rankbench/reduce.h. A reduction here is checked, and has no default left. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/primitives/reduce/shape.h"

BEGIN_C

cudaError_t launch_fast_reduction(const struct rb_reduction *reduction, struct reduce_shape shape,
                                  struct block_results *results, cudaStream_t stream);

cudaError_t launch_segments(const struct rb_segments *task, struct segments_grid grid,
                            struct segment_parts *parts, cudaStream_t stream);

/* Where an exact sum goes. With a `result`, the kernel rounds the total to it, and clears that. */
struct exact_output {
    int64_t *total; /* a superaccumulator */
    void *result;
    enum rb_type type;
    unsigned *arrivals; /* of blocks; 0 before and after */
};

/* With 0 `blocks`, it fills the GPU once. */
cudaError_t launch_exact_sum(const struct rb_reduction *reduction, struct exact_output output,
                             int sm_count, cudaStream_t stream);

cudaError_t launch_rounding(int64_t *superaccumulators, int count, enum rb_type type, void *results,
                            cudaStream_t stream);

END_C
