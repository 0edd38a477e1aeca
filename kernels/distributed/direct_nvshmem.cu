/* The kernels of direct.h, with NVSHMEM's puts for the ranks of other nodes. */
#include <nvshmem.h>
#include <nvshmemx.h>

#include "kernels/distributed/direct.cuh"
#include "kernels/distributed/shmem.h"

struct Nvshmem {
    static constexpr bool SPANS_NODES = true;

    __device__ static void signal(uint64_t *address, uint64_t value, int rank)
    {
        nvshmemx_signal_op(address, value, NVSHMEM_SIGNAL_SET, rank);
    }

    __device__ static void put_chunk(char *target, const char *source, size_t bytes,
                                     uint64_t *signal, uint64_t round, int rank)
    {
        nvshmemx_putmem_signal_nbi_block(target, source, bytes, signal, round, NVSHMEM_SIGNAL_SET,
                                         rank);
    }

    /* NVSHMEM's own wait has no timeout, but only that one orders a network card's writes. */
    __device__ static void acknowledge(uint64_t *signal, uint64_t round)
    {
        nvshmem_signal_wait_until(signal, NVSHMEM_CMP_GE, round);
    }

    __device__ static void complete_puts()
    {
        __syncthreads();
        if (threadIdx.x == 0)
            nvshmem_quiet();
    }
};

const direct_launchers shmem_across_nodes = {launch_exchange<Nvshmem>, launch_one_shot<Nvshmem>};
