/*
 * tuned: vectorised accesses of 16 bytes, which is all that memory can give.
 *
 *   read          several streaming loads in flight for each thread, and an atomic from each block
 *   copy, triad   a thread for each 16 bytes
 */
#include "kernels/workloads/stream/stream.h"

#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/primitives/reduce/block.cuh"

constexpr int THREADS = 512, LOADS_IN_FLIGHT = 4;

__global__ static void __launch_bounds__(THREADS)
    read_words(const uint32_t *words, int64_t count, uint32_t *checksum)
{
    using Words = Pack<uint32_t>;
    const int64_t packs = count / Words::SIZE, tile = THREADS * LOADS_IN_FLIGHT;
    uint32_t sum = 0;
    for (int64_t first = blockIdx.x * tile + threadIdx.x; first < packs;
         first += gridDim.x * tile) {
        Words loaded[LOADS_IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i * THREADS < packs)
                loaded[i] = load_once(reinterpret_cast<const Words *>(words) + first + i * THREADS);
        for (const Words &pack : loaded)
            for (const uint32_t word : pack.at)
                sum += word;
    }
    if (packs * Words::SIZE + thread_index() < count)
        sum += words[packs * Words::SIZE + thread_index()];
    sum = block_reduce<Sum>(sum);
    if (threadIdx.x == 0)
        atomicAdd(checksum, sum);
}

/* The arrays are padded to whole packs. */
template <class T, bool Triad>
__global__ static void write_packs(const Pack<T> *a, const Pack<T> *b, Pack<T> *out, int64_t packs)
{
    const int64_t i = thread_index();
    if (i >= packs)
        return;
    Pack<T> result = a[i];
    if constexpr (Triad) {
        const Pack<T> scaled = b[i];
        for (int k = 0; k < result.SIZE; k++)
            result.at[k] += TRIAD_SCALE * scaled.at[k];
    }
    out[i] = result;
}

void stream_tuned(const stream_task *task)
{
    const int64_t bytes = task->count * int64_t(dtype_size(task->dtype));
    const int64_t packs = divide_up(bytes, sizeof(Pack<char>));
    if (task->op == STREAM_READ) {
        const int64_t tiles = divide_up(packs, THREADS * LOADS_IN_FLIGHT);
        launch(gpu_current(), read_words, grid_over(tiles * THREADS, THREADS),
               static_cast<const uint32_t *>(task->a), bytes / 4, task->checksum);
        return;
    }
    with_real(task->dtype, [&](auto real) {
        using T = decltype(real);
        launch(gpu_current(),
               task->op == STREAM_TRIAD ? write_packs<T, true> : write_packs<T, false>,
               grid_over(packs), static_cast<const Pack<T> *>(task->a),
               static_cast<const Pack<T> *>(task->b), static_cast<Pack<T> *>(task->out), packs);
    });
}
