#include "kernels/primitives/spmv/plan.h"

#include <stdlib.h>

struct allocation {
    struct allocation *older;
    void *memory;
};

struct builder builder_begin(cudaStream_t stream)
{
    cudaGetLastError(); /* CUB would take an old error of the caller's for its own */
    struct builder builder = {stream};
    builder.status = get_attribute(cudaDevAttrMultiProcessorCount, &builder.sm_count);
    if (builder.status == RB_SUCCESS)
        builder.status =
            get_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, &builder.max_shared_bytes);
    if (builder.status == RB_SUCCESS)
        builder.status = get_attribute(cudaDevAttrL2CacheSize, &builder.l2_bytes);
    return builder;
}

rb_status builder_end(struct builder *builder)
{
    builder_note(builder, cudaStreamSynchronize(builder->stream));
    allocations_free(&builder->scratch);
    return builder->status;
}

void builder_note(struct builder *builder, cudaError_t error)
{
    const rb_status status = status_of_cuda(error);
    if (builder->status == RB_SUCCESS)
        builder->status = status;
}

void *builder_alloc(struct builder *builder, struct allocations *owner, size_t bytes)
{
    if (builder->status != RB_SUCCESS)
        return NULL;
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation) {
        builder->status = RB_ERROR_OUT_OF_MEMORY;
        return NULL;
    }
    *allocation = (struct allocation){owner->newest};
    owner->newest = allocation;
    owner->bytes += bytes;
    builder_note(builder, cudaMalloc(&allocation->memory, bytes ? bytes : 1));
    return builder->status == RB_SUCCESS ? allocation->memory : NULL;
}

void allocations_rewind(struct allocations *allocations, struct allocations earlier)
{
    allocations->bytes = earlier.bytes;
    while (allocations->newest != earlier.newest) {
        struct allocation *allocation = allocations->newest;
        allocations->newest = allocation->older;
        cudaFree(allocation->memory);
        free(allocation);
    }
}

void builder_clear(struct builder *builder, void *array, size_t bytes)
{
    if (builder->status == RB_SUCCESS)
        builder_note(builder, cudaMemsetAsync(array, 0, bytes, builder->stream));
}

void builder_read(struct builder *builder, void *host, const void *source, size_t bytes)
{
    if (builder->status != RB_SUCCESS)
        return;
    builder_note(builder, cudaMemcpyAsync(host, source, bytes, cudaMemcpyDefault, builder->stream));
    builder_note(builder, cudaStreamSynchronize(builder->stream));
}
