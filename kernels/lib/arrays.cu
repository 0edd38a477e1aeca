#include "kernels/lib/arrays.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/stencil/mesh.h"
#include "kernels/primitives/reduce/block.cuh"

void pattern_fill_gpu(pattern pattern, void *array, span part)
{
    for_each(gpu_current(), part.count, [=] __device__(int64_t i) {
        dtype_store(pattern.dtype, array, i, pattern_value(&pattern, part.first + i));
    });
}

__global__ static void add_fingerprint(words memory, unsigned long long *sum)
{
    unsigned long long own = 0;
#pragma unroll 4
    for (int64_t i = thread_index(); i < memory.count; i += thread_count())
        own += fingerprint_term(memory, i);
    own = warp_reduce<Sum>(own);
    if (threadIdx.x % WARP == 0)
        atomicAdd(sum, own);
}

void fingerprint_on_gpu(words memory, uint64_t *sum)
{
    launch(gpu_current(), add_fingerprint,
           grid_resident<add_fingerprint>(gpu_current(), divide_up(memory.count, DEFAULT_THREADS),
                                          DEFAULT_THREADS),
           memory, reinterpret_cast<unsigned long long *>(sum));
}

void mesh_fill_gpu(mesh mesh, start start, void *field)
{
    for_each(gpu_current(), mesh_elements(&mesh),
             [=] __device__(int64_t i) { mesh_fill_one(&mesh, start, field, i); });
}
