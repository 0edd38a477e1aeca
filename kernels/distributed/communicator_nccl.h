/* What the files of the NCCL module share. */
#pragma once

#include <nccl.h>

#include "kernels/distributed/connection.h"

/* The network keeps one for each rank count and forced algorithm. */
struct communicator {
    ncclComm_t nccl;
    bool avoids_windows;
    struct registered_buffer *newest_window;
    int64_t window_bytes; /* of all windows so far, also of those that are gone */
    void *detour;         /* outside all windows; see nccl_sum_anywhere */
};

static inline struct communicator *communicator_of(const struct connection *connection)
{
    return connection->states[RB_TRANSPORT_NCCL];
}

static inline ncclComm_t nccl_of(const struct connection *connection)
{
    return communicator_of(connection)->nccl;
}

static inline void check_result(struct gpu *gpu, ncclResult_t result, const char *call)
{
    if (result != ncclSuccess)
        gpu_fail(gpu, call, ncclGetErrorString(result));
}
#define NCCL_TRY(gpu, call) check_result(gpu, call, #call)

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
#define REGISTERS_BUFFERS

/* The transport's `alloc` and `sum_anywhere`. */
void *nccl_alloc(struct connection *connection, struct scope *scope, size_t bytes);
void nccl_sum_anywhere(struct connection *connection, const struct reduction *reduction);
#endif
