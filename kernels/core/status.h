/* The checks and conversions that give a call its status. */
#pragma once

#include <cuda_runtime_api.h>
#include <rankbench/common.h>

#include "kernels/core/base.h"

BEGIN_C

#define RETURN_IF_FAILED(call)                                                                     \
    do {                                                                                           \
        const rb_status failure = (call);                                                          \
        if (failure != RB_SUCCESS)                                                                 \
            return failure;                                                                        \
    } while (0)

static inline size_t type_size(enum rb_type type)
{
    return dtype_size(dtype_of_type(type));
}

static inline bool type_is_real(enum rb_type type)
{
    return type == RB_F32 || type == RB_F64;
}

rb_status status_of_cuda(cudaError_t error);

/* These make no CUDA call. */
rb_status check_reserved(const uint64_t *words, size_t count);
rb_status check_array(const void *array, int64_t count, size_t element_size);

static inline bool arrays_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes &&
           (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* Asks CUDA where the memory lies, which takes too long for a call that is made many times. */
rb_status check_gpu_can_reach(const void *memory);

/* For a call that waits. */
rb_status check_not_capturing(cudaStream_t stream);

/* Of the current GPU. */
rb_status get_attribute(enum cudaDeviceAttr attribute, int *value);

END_C
