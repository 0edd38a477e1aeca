/* The kernels of the peers of segments. */
#pragma once

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/reduction/task.h"

BEGIN_C

/* The textbook forms: this many threads share a segment. */
enum segment_group { GROUP_THREAD = 1, GROUP_WARP = WARP, GROUP_BLOCK = DEFAULT_THREADS };

GPU_CODE void segments_by_groups(const struct rb_segments *task, enum segment_group group);

/* The forms of cub::DeviceSegmentedReduce. Without a hint, it gives each segment a block. */
enum cub_form { CUB_BY_OFFSETS, CUB_HINT_MEDIUM, CUB_HINT_SHORT, CUB_FIXED_SIZE, CUB_FORMS };

/* Whether this build's CUB has the form, and the form suits the task. */
GPU_CODE bool cub_form_suits(enum cub_form form, const struct rb_segments *task);

/* For segments of fewer than 2^31 elements. Without `scratch`, it only sets `bytes`. */
GPU_CODE void segments_by_cub(const struct rb_segments *task, enum cub_form form, void *scratch,
                              size_t *bytes);

END_C
