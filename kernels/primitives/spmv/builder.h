/*
 * What building a format takes: a stream, the GPU's limits, and memory. The first failure is kept,
 * and the steps after it do nothing, so a caller may take several steps and look once.
 */
#pragma once

#include "kernels/core/status.h"

BEGIN_C

/* GPU arrays that are freed together. */
struct allocations {
    struct allocation *newest;
    size_t bytes;
};

struct builder {
    cudaStream_t stream;
    rb_status status;
    int sm_count, max_shared_bytes;
    struct allocations kept, scratch; /* the plan's, and those that end with the building */
};

struct builder builder_begin(cudaStream_t stream);

/* Waits for the stream and frees the scratch arrays. Returns the first failure. */
rb_status builder_end(struct builder *builder);

void builder_note(struct builder *builder, cudaError_t error);

/* NULL after a failure, and never for 0 bytes. */
void *builder_alloc(struct builder *builder, struct allocations *owner, size_t bytes);

/* Frees what was allocated since `earlier` was copied from it. */
void allocations_rewind(struct allocations *allocations, struct allocations earlier);

static inline void allocations_free(struct allocations *allocations)
{
    const struct allocations none = {NULL, 0};
    allocations_rewind(allocations, none);
}

void builder_clear(struct builder *builder, void *array, size_t bytes);

/* Waits for the stream. After a failure it leaves `host` as it is. */
void builder_read(struct builder *builder, void *host, const void *source, size_t bytes);

/* Turns `count` sizes into their starts, puts the total behind them, and returns it. */
int64_t sizes_to_starts(struct builder *builder, int64_t *sizes, int64_t count);

struct key_value_arrays {
    uint64_t *keys;
    int *values;
};

/* By the keys' bits from `first_bit` up to `end_bit`. Returns the arrays that hold the result. */
struct key_value_arrays sort_pairs(struct builder *builder, struct key_value_arrays pairs,
                                   struct key_value_arrays spare, int count, int first_bit,
                                   int end_bit);

END_C
