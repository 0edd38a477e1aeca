/*
 * Minima and maxima are reduced as the maximum of order-preserving integer keys, in which NaN is
 * the largest: MPI, NCCL and NVSHMEM may all drop a NaN from a floating-point maximum.
 */
#pragma once

#include <string.h>

#include "kernels/distributed/comm.h"

BEGIN_C

/* Makes the bits of doubles order like the doubles, and back. */
HOST_DEVICE int64_t key_flip(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

HOST_DEVICE int64_t key_encode(const struct reduction *reduction, int64_t index)
{
    if (reduction->dtype == DTYPE_I64) {
        const int64_t integer = ((const int64_t *)reduction->sendbuf)[index];
        return reduction->op == COMM_MIN ? ~integer : integer;
    }
    double value = dtype_load(reduction->dtype, reduction->sendbuf, index);
    if (value != value)
        return INT64_MAX;
    value = reduction->op == COMM_MIN ? -value : value;
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return key_flip(bits);
}

HOST_DEVICE void key_decode(const struct reduction *reduction, int64_t index, int64_t key)
{
    if (reduction->dtype == DTYPE_I64) {
        ((int64_t *)reduction->recvbuf)[index] = reduction->op == COMM_MIN ? ~key : key;
        return;
    }
    const int64_t bits = key_flip(key);
    double value;
    memcpy(&value, &bits, sizeof value);
    dtype_store(reduction->dtype, reduction->recvbuf, index,
                reduction->op == COMM_MIN ? -value : value);
}

GPU_CODE void keys_encode_gpu(struct gpu *gpu, struct reduction reduction, int64_t *keys);
GPU_CODE void keys_decode_gpu(struct gpu *gpu, struct reduction reduction, const int64_t *keys);

END_C
