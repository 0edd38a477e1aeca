#include "kernels/lib/pattern.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"

void pattern_fill_gpu(pattern pattern, void *array, span part)
{
    for_each(gpu_current(), part.count, [=] __device__(int64_t i) {
        dtype_store(pattern.dtype, array, i, pattern_value(&pattern, part.first + i));
    });
}
