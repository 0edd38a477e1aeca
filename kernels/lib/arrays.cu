#include "kernels/lib/arrays.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/stencil/mesh.h"
#include "kernels/primitives/reduce/block.cuh"

void pattern_fill_gpu(pattern pattern, void *array, span part)
{
    for_each(gpu_current(), part.count, [=] __device__(int64_t i) {
        element_store(pattern.dtype, array, i, pattern_value(&pattern, part.first + i));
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

template <class T>
__global__ static void pack_patches(const __grid_constant__ packing packing, T *field,
                                    int64_t pitch)
{
    const patch &patch = packing.patches[blockIdx.y];
    const int64_t i = thread_index(), row = i / patch.columns.count;
    if (row >= patch.rows.count)
        return;
    T &point = field[(patch.rows.first + row) * pitch + patch.columns.first + i -
                     row * patch.columns.count];
    T &packed = static_cast<T *>(packing.buffer)[packing.starts[blockIdx.y] + i];
    if (packing.unpacks)
        point = packed;
    else
        packed = point;
}

void mesh_pack_gpu(mesh mesh, packing packing, void *field)
{
    constexpr int THREADS = 256;
    int64_t longest = 0;
    for (int i = 0; i < packing.count; i++)
        longest = max_i64(longest, packing.starts[i + 1] - packing.starts[i]);
    with_real(mesh.dtype, [&](auto real) {
        using T = decltype(real);
        launch(gpu_current(), pack_patches<T>,
               {dim3(divide_up(longest, THREADS), packing.count), THREADS}, packing,
               static_cast<T *>(field), mesh.pitch);
    });
}
