#include "kernels/distributed/keys.h"

#include "kernels/core/launch.cuh"

void keys_encode_gpu(gpu *gpu, reduction reduction, int64_t *keys)
{
    for_each(gpu, reduction.count,
             [=] __device__(int64_t i) { keys[i] = key_encode(&reduction, i); });
}

void keys_decode_gpu(gpu *gpu, reduction reduction, const int64_t *keys)
{
    for_each(gpu, reduction.count,
             [=] __device__(int64_t i) { key_decode(&reduction, i, keys[i]); });
}
