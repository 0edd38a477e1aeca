/* Arrays on the GPU for the tests of librankbench. */
#pragma once

#include <cuda_runtime_api.h>
#include <rankbench/reduce.h>
#include <rankbench/spmv.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/lib/arrays.h"
#include "tests/unit/seeded.h"

/* cudaSuccess and RB_SUCCESS are both 0. */
#define OK(call) assert_int_equal(call, 0)

static inline void need_gpu(void)
{
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0)
        skip();
}

/* It ends where its allocation does, so that compute-sanitizer sees a read past the end. */
struct array {
    enum dtype dtype;
    int64_t count;
    void *host, *gpu, *allocation;
};

static inline size_t bytes_of(const struct array *array)
{
    return (size_t)array->count * dtype_size(array->dtype);
}

/* It starts `shift` elements after an aligned address. */
static inline struct array array_new(enum dtype dtype, int64_t count, int shift)
{
    struct array array = {dtype, count, calloc((size_t)count + 1, dtype_size(dtype))};
    const size_t skipped = (size_t)shift * dtype_size(dtype);
    OK(cudaMalloc(&array.allocation, skipped + bytes_of(&array)));
    array.gpu = array.allocation ? (char *)array.allocation + skipped : NULL;
    return array;
}

static inline void array_free(const struct array *array)
{
    OK(cudaFree(array->allocation));
    free(array->host);
}

static inline double get(const struct array *array, int64_t index)
{
    return element_load(array->dtype, array->host, index);
}

static inline void set(const struct array *array, int64_t index, double value)
{
    element_store(array->dtype, array->host, index, value);
}

/* Both come after all queued work, and are complete on return. */
static inline void upload(const struct array *array)
{
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(array->gpu, array->host, bytes_of(array), cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
}

static inline void download(const struct array *array)
{
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(array->host, array->gpu, bytes_of(array), cudaMemcpyDeviceToHost));
}

static inline void fill(const struct array *array, enum pattern_kind kind, uint64_t seed)
{
    const struct pattern pattern = {kind, array->dtype, seed};
    for (int64_t i = 0; i < array->count; i++)
        set(array, i, pattern_value(&pattern, i));
    upload(array);
}

/* In memory that was dirty, and at an odd address. Free `memory` afterwards. */
static inline struct rb_workspace workspace_new(void **memory)
{
    struct rb_workspace workspace;
    const size_t bytes = rb_workspace_bytes();
    OK(cudaMalloc(memory, bytes + 1));
    OK(cudaMemset(*memory, 0xff, bytes + 1));
    OK(rb_workspace_init(&workspace, (char *)*memory + 1, bytes, NULL));
    OK(cudaDeviceSynchronize());
    return workspace;
}

static inline struct rb_reduction reduction_of(enum rb_op op, const struct array *x,
                                               const struct array *y, const struct array *result)
{
    return (struct rb_reduction){
        op,          type_of_dtype(x->dtype),     x->count, x->gpu, y ? y->gpu : NULL,
        result->gpu, type_of_dtype(result->dtype)};
}
