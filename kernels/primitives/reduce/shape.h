/* The launch shape of rb_reduce. It fixes the order of the additions, and so their error bound. */
#pragma once

#include <rankbench/reduce.h>
#include <stdint.h>

#include "kernels/core/base.h"

BEGIN_C

enum {
    PACK_BYTES = 16,
    LOADS_IN_FLIGHT = 4,
    BATCH_TERMS = 16 /* terms that a thread adds at once */
};

struct reduce_shape {
    int threads;
    int workers;   /* blocks that load data */
    int blocks;    /* one more than that, where the last block only collects */
    bool one_trip; /* the workers cover the data without a loop */
};

struct reduce_shape reduce_shape_for(int64_t bytes);

/* The most additions that a term passes through, within its thread and after. */
struct sum_depth {
    int64_t in_thread, across_threads;
};
struct sum_depth reduce_depth_for(int64_t bytes);

static inline bool op_is_sum(enum rb_op op)
{
    return op <= RB_OP_DOT;
}

static inline bool op_has_index(enum rb_op op)
{
    return op == RB_OP_ARGMIN || op == RB_OP_ARGMAX;
}

END_C

/* The memory of a single-pass grid reduction; single_pass.cuh has the method. */

enum { SINGLE_PASS_MAX_BLOCKS = 8192 };

/* Aligned to 16 bytes. All zeros before a launch, and again after it. */
struct block_results {
    uint64_t words[2 * SINGLE_PASS_MAX_BLOCKS];
};

/* The launch shape of rb_reduce_segments; segments.cu has the method. */

enum {
    SEGMENT_THREADS = 128,
    SEGMENT_WARPS_OF_SM = 24, /* with more, offsets leave the cache before their second use */
    SEGMENT_TILE_BYTES = WARP * LOADS_IN_FLIGHT * PACK_BYTES,
    SEGMENT_TILE_ALIGNMENT = 128,
    SEGMENT_WEIGHT = 4, /* its offset and its result cost about as much as this many elements */
    SEGMENT_MAX_PARTS = 8192,
};

struct segments_grid {
    int parts;          /* a warp has one */
    int work;           /* of a part: its elements, and SEGMENT_WEIGHT for each segment */
    bool cuts_segments; /* a segment may lie in several parts */
};

BEGIN_C
struct segments_grid segments_grid_for(const struct rb_segments *task, size_t element_size,
                                       int sm_count);
END_C

/* What each part leaves for the kernel that joins them. */
struct segment_parts {
    /* The result so far of the segment that goes on in the next part, with room for an index. */
    uint64_t open[2 * SEGMENT_MAX_PARTS];
    int64_t joined[SEGMENT_MAX_PARTS]; /* a segment that began earlier and ends here, or -1 */
};

/* What lies in the memory of a `struct rb_workspace`. Every call leaves it all zeros, but for the
 * parts of segments. */

struct workspace_layout {
    struct block_results block_results;
    int64_t superaccumulator[RB_SUPERACCUMULATOR_WORDS];
    unsigned arrivals;
    struct segment_parts segment_parts __attribute__((aligned(16)));
};

/* With room to align it: the caller's memory may start anywhere. */
enum {
    WORKSPACE_ALIGNMENT = 128,
    WORKSPACE_BYTES = sizeof(struct workspace_layout) + WORKSPACE_ALIGNMENT
};
