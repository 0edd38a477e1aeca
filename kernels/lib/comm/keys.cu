#include "kernels/lib/comm/keys.h"

#include "kernels/lib/gpu/launch.cuh"

void keys_encode_gpu(reduction reduction, int64_t *keys)
{
    for_each(reduction.count, [=] __device__(int64_t i) { keys[i] = key_encode(&reduction, i); });
}

void keys_decode_gpu(reduction reduction, const int64_t *keys)
{
    for_each(reduction.count, [=] __device__(int64_t i) { key_decode(&reduction, i, keys[i]); });
}
