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
    SEGMENT_THREADS = 256,
    SEGMENT_TILE_BYTES = SEGMENT_THREADS * LOADS_IN_FLIGHT * PACK_BYTES,
    SEGMENT_TILE_ALIGNMENT = 128,
    SEGMENT_WEIGHT = 4, /* its offset and its result cost about as much as this many elements */
    SEGMENT_MAX_BLOCKS = 8192,
};

struct segments_grid {
    int blocks;
    int work;           /* of a block: its elements, and SEGMENT_WEIGHT for each segment */
    bool cuts_segments; /* a segment may lie in several blocks */
};

BEGIN_C
struct segments_grid segments_grid_for(const struct rb_segments *task, size_t element_size);
END_C

/* What a block leaves of the two segments that it may share with other blocks. */
struct segment_parts {
    uint64_t first[2], last[2]; /* with room for a value and its index */
    int64_t first_segment;      /* if it ends in this block and began in an earlier one */
    int64_t first_block;        /* that earlier one; or this block, if there is no such segment */
};

/* What lies in the memory of a `struct rb_workspace`. Every call leaves it all zeros, but for the
 * parts of segments. */

struct workspace_layout {
    struct block_results block_results;
    int64_t superaccumulator[RB_SUPERACCUMULATOR_WORDS];
    unsigned arrivals;
    struct segment_parts segment_parts[SEGMENT_MAX_BLOCKS] __attribute__((aligned(16)));
};

/* With room to align it: the caller's memory may start anywhere. */
enum {
    WORKSPACE_ALIGNMENT = 128,
    WORKSPACE_BYTES = sizeof(struct workspace_layout) + WORKSPACE_ALIGNMENT
};
