/*
 * Halo exchange by put with signal, in one kernel. A rank tells its neighbours that it is ready,
 * waits until they are, puts each message in chunks, and waits for the signals of the chunks that
 * it receives. Only neighbours wait for each other.
 */
#include <nvshmem.h>
#include <nvshmemx.h>

#include "kernels/core/launch.cuh"
#include "kernels/distributed/shmem.h"

constexpr int HALO_THREADS = 512;
constexpr int64_t MIN_CHUNK_BYTES = 1 << 15;

/* A multiple of the smallest size, so that every chunk is aligned like its message. */
__host__ __device__ static size_t chunk_bytes(size_t message_bytes)
{
    return MIN_CHUNK_BYTES * max_i64(1, divide_up(message_bytes, MAX_CHUNKS * MIN_CHUNK_BYTES));
}

__host__ __device__ static int chunk_count(size_t message_bytes)
{
    return int(divide_up(message_bytes, chunk_bytes(message_bytes)));
}

/* The first block speaks for the rank, and every block waits. */
__device__ static void meet_neighbours(const shmem_halo &halo)
{
    for (int i = threadIdx.x; i < halo.route_count && blockIdx.x == 0; i += blockDim.x)
        nvshmemx_signal_op(&halo.signals[halo.routes[i].peer_index].ready, halo.round,
                           NVSHMEM_SIGNAL_SET, halo.routes[i].message.peer);
    __syncthreads();
    for (int i = threadIdx.x; i < halo.route_count; i += blockDim.x)
        nvshmem_signal_wait_until(&halo.signals[i].ready, NVSHMEM_CMP_GE, halo.round);
    __syncthreads();
}

/* The blocks take the chunks of all messages in turn. */
__device__ static void put_chunks(const shmem_halo &halo, const char *send, char *receive)
{
    unsigned turn = 0;
    for (const route *route = halo.routes; route < halo.routes + halo.route_count; route++) {
        const message &message = route->message;
        const size_t step = chunk_bytes(message.send_bytes);
        for (int chunk = 0; chunk < chunk_count(message.send_bytes); chunk++) {
            const size_t first = chunk * step;
            if (turn++ % gridDim.x == blockIdx.x)
                nvshmemx_putmem_signal_nbi_block(receive + route->peer_receive_offset + first,
                                                 send + message.send_offset + first,
                                                 min_i64(step, message.send_bytes - first),
                                                 &halo.signals[route->peer_index].arrived[chunk],
                                                 halo.round, NVSHMEM_SIGNAL_SET, message.peer);
        }
    }
}

__device__ static void await_chunks(const shmem_halo &halo)
{
    for (int i = threadIdx.x; i < halo.route_count * MAX_CHUNKS; i += blockDim.x) {
        const message &message = halo.routes[i / MAX_CHUNKS].message;
        if (i % MAX_CHUNKS < chunk_count(message.receive_bytes))
            nvshmem_signal_wait_until(&halo.signals[i / MAX_CHUNKS].arrived[i % MAX_CHUNKS],
                                      NVSHMEM_CMP_GE, halo.round);
    }
}

__device__ static void complete_puts()
{
    if (threadIdx.x == 0)
        nvshmem_quiet();
    __syncthreads();
}

__global__ void __launch_bounds__(HALO_THREADS)
    exchange_halo(const shmem_halo halo, const char *send, char *receive)
{
    meet_neighbours(halo);
    put_chunks(halo, send, receive);
    complete_puts(); /* the next kernel may overwrite what was sent */
    if (blockIdx.x == 0)
        await_chunks(halo);
}

__global__ void __launch_bounds__(HALO_THREADS) signal_neighbours(const shmem_halo halo)
{
    complete_puts();
    meet_neighbours(halo);
}

int shmem_halo_chunks(size_t message_bytes)
{
    return chunk_count(message_bytes);
}

void shmem_exchange_halo(gpu *gpu, const shmem_halo *halo, const void *send, void *receive)
{
    const Grid grid = grid_within(halo->send_chunks, MAX_CHUNKS, HALO_THREADS);
    gpu_note(gpu,
             launch_on(gpu->streams[STREAM_COMM], exchange_halo, grid, *halo,
                       static_cast<const char *>(send), static_cast<char *>(receive)),
             "a halo exchange");
}

void shmem_signal_neighbours(gpu *gpu, const shmem_halo *halo)
{
    gpu_note(gpu,
             launch_on(gpu->streams[STREAM_COMM], signal_neighbours, grid_within(1, 1, 32), *halo),
             "a halo exchange");
}
