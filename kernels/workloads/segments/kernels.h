/* The kernels of the peers of segments. */
#pragma once

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/reduction/task.h"

BEGIN_C

/* The textbook forms: this many threads share a segment. */
enum segment_group { GROUP_THREAD = 1, GROUP_WARP = WARP, GROUP_BLOCK = DEFAULT_THREADS };

GPU_CODE void segments_by_groups(const struct rb_segments *task, enum segment_group group);

/* All but the last are forms of cub::DeviceSegmentedReduce. */
enum cub_way {
    CUB_NO_HINT, /* a block for each segment */
    CUB_HINT_MEDIUM,
    CUB_HINT_SHORT,
    CUB_FIXED_SIZE,
    CUB_ONE_BY_ONE, /* a call of cub::DeviceReduce for each segment */
};

/* For those forms: whether this build's CUB has the form, and it may be the fastest for the task.
 */
GPU_CODE bool cub_form_suits(enum cub_way form, const struct rb_segments *task, int64_t longest);

/* Without `scratch`, it only sets `bytes`. */
GPU_CODE void segments_by_cub(const struct rb_segments *task, enum cub_way form, void *scratch,
                              size_t *bytes);

END_C
