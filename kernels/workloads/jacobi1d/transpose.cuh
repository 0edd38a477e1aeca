/* A warp's tile in shared memory. Global memory sees adjacent lanes take adjacent packs, while each
 * lane works on `Packs` consecutive ones. */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/core/launch.cuh"

template <class T, int Packs>
struct TransposedTile {
    Pack<T> packs[WARP * Packs];

    /* Free of bank conflicts in both orders. */
    __device__ Pack<T> &at(unsigned pack)
    {
        return packs[pack ^ (pack / 8 % Packs)];
    }

    __device__ void start_loading(const T *tile)
    {
#pragma unroll
        for (unsigned i = 0; i < Packs; i++) {
            const unsigned pack = i * WARP + threadIdx.x % WARP;
            __pipeline_memcpy_async(&at(pack), reinterpret_cast<const Pack<T> *>(tile) + pack,
                                    sizeof(Pack<T>));
        }
        __pipeline_commit();
    }

    __device__ void finish_loading(Pack<T> (&of_lane)[Packs])
    {
        __pipeline_wait_prior(0);
        __syncwarp();
#pragma unroll
        for (unsigned i = 0; i < Packs; i++)
            of_lane[i] = at(threadIdx.x % WARP * Packs + i);
        __syncwarp();
    }

    /* All but the outer lanes' packs. */
    __device__ void store_inner(T *tile, const Pack<T> (&of_lane)[Packs])
    {
#pragma unroll
        for (unsigned i = 0; i < Packs; i++)
            at(threadIdx.x % WARP * Packs + i) = of_lane[i];
        __syncwarp();
#pragma unroll
        for (unsigned i = 0; i < Packs; i++)
            if (const unsigned pack = i * WARP + threadIdx.x % WARP;
                pack >= Packs && pack < (WARP - 1) * Packs)
                reinterpret_cast<Pack<T> *>(tile)[pack] = at(pack);
        __syncwarp();
    }
};
