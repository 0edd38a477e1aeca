#include "kernels/core/status.h"

#include "kernels/core/error.h"

const char *cuda_error_message(int error)
{
    return cudaGetErrorString((cudaError_t)error);
}

rb_status status_of_cuda(cudaError_t error)
{
    if (error == cudaSuccess)
        return RB_SUCCESS;
    cudaGetLastError(); /* reported here, so the caller's next check must not find it again */
    return error == cudaErrorMemoryAllocation ? RB_ERROR_OUT_OF_MEMORY : RB_ERROR_CUDA + (int)error;
}

rb_status check_reserved(const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i])
            return RB_ERROR_RESERVED;
    return RB_SUCCESS;
}

rb_status check_array(const void *array, int64_t count, size_t element_size)
{
    if (count < 0 || count > INT64_MAX / 16)
        return RB_ERROR_SIZE;
    if (count > 0 && !array)
        return RB_ERROR_NULL_POINTER;
    return (uintptr_t)array % element_size ? RB_ERROR_MISALIGNED : RB_SUCCESS;
}

rb_status get_attribute(enum cudaDeviceAttr attribute, int *value)
{
    int device = 0;
    RETURN_IF_FAILED(status_of_cuda(cudaGetDevice(&device)));
    return status_of_cuda(cudaDeviceGetAttribute(value, attribute, device));
}

rb_status check_gpu_can_reach(const void *memory)
{
    struct cudaPointerAttributes attributes;
    RETURN_IF_FAILED(status_of_cuda(cudaPointerGetAttributes(&attributes, memory)));
    int reachable = attributes.type != cudaMemoryTypeUnregistered;
    if (!reachable)
        RETURN_IF_FAILED(get_attribute(cudaDevAttrPageableMemoryAccess, &reachable));
    return reachable ? RB_SUCCESS : RB_ERROR_HOST_POINTER;
}

rb_status check_not_capturing(cudaStream_t stream)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    RETURN_IF_FAILED(status_of_cuda(cudaStreamIsCapturing(stream, &capture)));
    return capture == cudaStreamCaptureStatusNone ? RB_SUCCESS : RB_ERROR_CAPTURING;
}
