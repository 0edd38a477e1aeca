/* The launch shape of rb_reduce. It fixes the order of the additions, and so their error bound. */
#pragma once

#include <rankbench/reduce.h>
#include <stdint.h>

#include "kernels/core/base.h"

BEGIN_C

enum { PACK_BYTES = 16, LOADS_IN_FLIGHT = 4 };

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

END_C

/* The memory of a single-pass grid reduction; single_pass.cuh has the method. */

enum { SINGLE_PASS_MAX_BLOCKS = 8192 };

/* Aligned to 16 bytes. All zeros before a launch, and again after it. */
struct block_results {
    uint64_t words[2 * SINGLE_PASS_MAX_BLOCKS];
};

/* What lies in the memory of a `struct rb_workspace`. Every call leaves it all zeros. */

struct workspace_layout {
    struct block_results block_results;
    int64_t superaccumulator[RB_SUPERACCUMULATOR_WORDS];
    unsigned arrivals;
};

/* With room to align it: the caller's memory may start anywhere. */
enum {
    WORKSPACE_ALIGNMENT = 128,
    WORKSPACE_BYTES = sizeof(struct workspace_layout) + WORKSPACE_ALIGNMENT
};
