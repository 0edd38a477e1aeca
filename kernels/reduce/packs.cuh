/* Feeds a grid with terms at the speed of memory: 16 bytes a load, several loads in flight. */
#pragma once

#include "kernels/reduce/terms.cuh"

constexpr int LOADS_IN_FLIGHT = 4;

inline int64_t tiles_of(const reduce_task *task, int threads)
{
    return divide_up(task->count * int64_t(dtype_size(task->dtype)),
                     int64_t(sizeof(Pack<char>)) * LOADS_IN_FLIGHT * threads);
}

/* Calls take(lane, term) for this thread's terms; `lane` is the place within the pack. */
template <class Terms, class Take>
__device__ inline void for_each_term(Terms terms, int64_t count, Take take)
{
    using Data = Pack<typename Terms::Data>;
    const auto *x = reinterpret_cast<const Data *>(terms.x);
    const auto *y = reinterpret_cast<const Data *>(terms.y);
    const int64_t packs = count / Data::SIZE, tile = int64_t(blockDim.x) * LOADS_IN_FLIGHT;
    for (int64_t first = blockIdx.x * tile + threadIdx.x; first < packs;
         first += gridDim.x * tile) {
        Data xs[LOADS_IN_FLIGHT], ys[LOADS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i * blockDim.x < packs) {
                xs[i] = load_once(x + first + i * blockDim.x);
                if constexpr (Terms::HAS_Y)
                    ys[i] = load_once(y + first + i * blockDim.x);
            }
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            if (first + i * blockDim.x < packs)
#pragma unroll
                for (int lane = 0; lane < Data::SIZE; lane++)
                    take(lane, Terms::of(xs[i].at[lane], Terms::HAS_Y ? ys[i].at[lane] : 0));
    }
    /* The last thread has the least other work, so its wait for memory adds least. */
    const int64_t leftover = packs * Data::SIZE + (thread_count() - 1 - thread_index());
    if (leftover < count)
        take(0, terms(leftover));
}
