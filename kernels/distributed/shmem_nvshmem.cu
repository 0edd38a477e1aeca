#include "kernels/distributed/shmem.h"

#include <cstring>

#include <nvshmem.h>
#include <nvshmemx.h>

#include "kernels/core/floats.cuh"

void shmem_version(int *major, int *minor, int *patch)
{
    nvshmemx_vendor_get_version_info(major, minor, patch);
}

int shmem_make_unique_id(shmem_unique_id *id)
{
    nvshmemx_uniqueid_t made = NVSHMEMX_UNIQUEID_INITIALIZER;
    static_assert(sizeof made == sizeof *id);
    const int status = nvshmemx_get_uniqueid(&made);
    memcpy(id, &made, sizeof made);
    return status;
}

void shmem_start(const shmem_unique_id *id, int rank, int ranks)
{

    nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
    nvshmemx_set_attr_uniqueid_args(rank, ranks, reinterpret_cast<const nvshmemx_uniqueid_t *>(id),
                                    &attributes);
    nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
}

void shmem_stop(void)
{
    nvshmem_finalize();
}

void *shmem_alloc(size_t bytes)
{
    return nvshmem_malloc(bytes);
}

void shmem_release(void *buffer)
{
    nvshmem_free(buffer);
}

int shmem_team_create(int ranks, int *team)
{
    *team = NVSHMEM_TEAM_WORLD;
    if (ranks == nvshmem_n_pes())
        return 0;
    return nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, ranks, nullptr, 0, team);
}

bool shmem_has_started(void)
{
    return nvshmemx_init_status() != NVSHMEM_STATUS_NOT_INITIALIZED;
}

void *shmem_address_on(const void *place, int rank)
{
    return nvshmem_ptr(place, rank);
}

bool shmem_holds(const void *memory)
{
    return nvshmem_ptr(memory, nvshmem_my_pe()) != nullptr;
}

bool shmem_is_limited(void)
{
    return nvshmemx_init_status() == NVSHMEM_STATUS_LIMITED_MPG;
}

template <class T>
static void reduce(int (*routine)(nvshmem_team_t, T *, const T *, size_t, cudaStream_t),
                   shmem_team team, const reduction *reduction, stream_id stream)
{
    if (routine(team.number, static_cast<T *>(reduction->recvbuf),
                static_cast<const T *>(reduction->sendbuf), reduction->count,
                team.gpu->streams[stream]))
        gpu_fail(team.gpu, "NVSHMEM", "a reduction failed");
}

void shmem_allreduce(shmem_team team, const reduction *reduction, stream_id stream)
{
    if (reduction->op == COMM_MAX)
        reduce(nvshmemx_int64_max_reduce_on_stream, team, reduction, stream);
    else if (reduction->dtype == DTYPE_F32)
        reduce(nvshmemx_float_sum_reduce_on_stream, team, reduction, stream);
    else if (reduction->dtype == DTYPE_F64)
        reduce(nvshmemx_double_sum_reduce_on_stream, team, reduction, stream);
    else if (reduction->dtype == DTYPE_F16)
        reduce(nvshmemx_half_sum_reduce_on_stream, team, reduction, stream);
    else if (reduction->dtype == DTYPE_BF16)
        reduce(nvshmemx_bfloat16_sum_reduce_on_stream, team, reduction, stream);
    else
        reduce(nvshmemx_int64_sum_reduce_on_stream, team, reduction, stream);
}

void shmem_barrier(shmem_team team, stream_id stream)
{
    if (nvshmemx_barrier_on_stream(team.number, team.gpu->streams[stream]))
        gpu_fail(team.gpu, "NVSHMEM", "a barrier failed");
}

constexpr int SUM_THREADS = 512, SUM_BLOCKS = 256;
constexpr int64_t SUM_CHUNK_BYTES = 1 << 15, SLOT_ALIGNMENT = 16;

/* Fills slot p of `slots` from rank p, where the data starts at `source` + p * `source_step`. The
 * blocks take the chunks in turn, and each rank starts with another peer. */
__global__ void __launch_bounds__(SUM_THREADS)
    get_slots(char *slots, const char *source, int64_t source_step, int64_t slot_bytes,
              int first_peer, int peers, int ranks)
{
    const int64_t chunks = divide_up(slot_bytes, SUM_CHUNK_BYTES);
    for (int64_t turn = blockIdx.x; turn < chunks * peers; turn += gridDim.x) {
        const int peer = int((first_peer + turn % peers) % ranks);
        const int64_t first = turn / peers * SUM_CHUNK_BYTES;
        nvshmemx_getmem_nbi_block(slots + peer * slot_bytes + first,
                                  source + peer * source_step + first,
                                  min_i64(SUM_CHUNK_BYTES, slot_bytes - first), peer);
    }
    if (threadIdx.x == 0)
        nvshmem_quiet();
}

template <class T>
__global__ void __launch_bounds__(SUM_THREADS)
    add_slots(void *memory, int64_t slot_count, int rank, int ranks)
{
    T *slots = static_cast<T *>(memory);
    for (int64_t i = thread_index(); i < slot_count; i += thread_count()) {
        Widened<T> sum = slots[i];
        for (int peer = 1; peer < ranks; peer++)
            sum += Widened<T>(slots[peer * slot_count + i]);
        slots[rank * slot_count + i] = T(sum);
    }
}

/* The receive buffer has a slot for each rank, and needs no scratch memory: rank r gets all ranks'
 * terms of part r into the slots, adds them into slot r, and then gets the other ranks' sums. */
int64_t shmem_sum_two_shot(shmem_team team, const reduction *sum, stream_id stream)
{
    const int rank = team.rank, ranks = team.ranks;
    const int64_t size = int64_t(dtype_size(sum->dtype));
    const int64_t slot_bytes = sum->count * size / ranks / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
    const int64_t slot_count = slot_bytes / size;
    char *slots = static_cast<char *>(sum->recvbuf);
    const auto queue = [&](auto kernel, int64_t blocks, auto... arguments) {
        const Grid grid = grid_within(blocks, SUM_BLOCKS, SUM_THREADS);
        gpu_note(team.gpu, launch_on(team.gpu->streams[stream], kernel, grid, arguments...),
                 "a sum over ranks");
    };
    const auto get = [&](const char *source, int64_t source_step, int peers) {
        queue(get_slots, divide_up(slot_bytes, SUM_CHUNK_BYTES) * peers, slots, source, source_step,
              slot_bytes, rank + 1, peers, ranks);
    };
    const auto add = with_element<int64_t>(
        type_of_dtype(sum->dtype), [](auto element) { return add_slots<decltype(element)>; });

    shmem_barrier(team, stream); /* all terms are there */
    get(static_cast<const char *>(sum->sendbuf) + rank * slot_bytes, 0, ranks);
    queue(add, divide_up(slot_count, SUM_THREADS), sum->recvbuf, slot_count, rank, ranks);
    shmem_barrier(team, stream); /* all sums are there */
    get(slots, slot_bytes, ranks - 1);
    shmem_barrier(team, stream); /* no rank reads this rank's buffers any more */
    return slot_count * ranks;
}

const char *shmem_why_no_kernels(void)
{
    cudaFuncAttributes attributes;
    const cudaError_t status = cudaFuncGetAttributes(&attributes, get_slots);
    if (status == cudaSuccess)
        return nullptr;
    cudaGetLastError(); /* or gpu_check would blame the next case */
    return cudaGetErrorString(status);
}
