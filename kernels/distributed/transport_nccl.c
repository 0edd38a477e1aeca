/* NCCL: everything is queued on the GPU, and the host never waits. */
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/distributed/connection.h"

static void check_result(struct gpu *gpu, ncclResult_t result, const char *call)
{
    if (result != ncclSuccess)
        gpu_fail(gpu, call, ncclGetErrorString(result));
}
#define NCCL_TRY(gpu, call) check_result(gpu, call, #call)

static ncclComm_t nccl_of(const struct connection *connection)
{
    return connection->states[RB_TRANSPORT_NCCL];
}

static void version(char *text, size_t size)
{
    int code = 0;
    ncclGetVersion(&code);
    snprintf(text, size, "%d.%d.%d", code / 10000, code / 100 % 100, code % 100);
}

/* The rule of initTransportsRank in NCCL's init.cc, for the library that is loaded. */
static bool lets_ranks_share_gpu(void)
{
    int code = 0;
    ncclGetVersion(&code);
    const char *enable = getenv("NCCL_MULTI_RANK_GPU_ENABLE");
    return code >= NCCL_VERSION(2, 30, 0) && enable && strtoll(enable, NULL, 0) != 0;
}

static int check(struct network *network, int ranks, struct error *error)
{
    char loaded[40];
    version(loaded, sizeof loaded);
    if (team_any(&network->job, network->job.rank < ranks && !lets_ranks_share_gpu()) &&
        peers_share_gpu(network, ranks, getenv("NCCL_HOSTID"), error))
        return error_set(error,
                         "NCCL %s refuses ranks that share a GPU; start at most one rank for each "
                         "GPU, use comm: mpi, or use NCCL 2.30 or later and give every rank "
                         "NCCL_MULTI_RANK_GPU_ENABLE=1",
                         loaded);
    return peers_require_access(network, ranks, error);
}

static void destroy_comm(void *nccl)
{
    ncclCommDestroy(nccl);
}

static ncclComm_t create_comm(struct connection *connection)
{
    const struct team *team = connection->team;
    struct gpu *gpu = connection->comm.gpu;
    struct error *error = connection->comm.error;
    ncclUniqueId id = {0};
    ncclComm_t nccl = NULL;
    if (team->rank == 0)
        NCCL_TRY(gpu, ncclGetUniqueId(&id));
    gpu_take_error(gpu, error);
    if (team_agree(team, error))
        return NULL;
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, team->comm);
    NCCL_TRY(gpu, ncclCommInitRank(&nccl, team->size, id, team->rank));
    gpu_take_error(gpu, error);
    if (!team_agree(team, error))
        return scope_defer(&connection->network->scope, destroy_comm, nccl);
    ncclCommAbort(nccl);
    return NULL;
}

/* The network keeps a communicator for each rank count. */
static void open_comm(struct connection *connection)
{
    struct network *network = connection->network;
    void **state = &network->states[RB_TRANSPORT_NCCL];
    if (!*state)
        *state =
            scope_alloc_zeroed(&network->scope, HOST, network->job.size + 1, sizeof(ncclComm_t));
    if (team_agree(&network->job, connection->comm.error) || !connection->team)
        return;
    ncclComm_t *kept = (ncclComm_t *)*state + connection->comm.ranks;
    if (!*kept)
        *kept = create_comm(connection);
    connection->states[RB_TRANSPORT_NCCL] = *kept;
}

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
#define REGISTERS_BUFFERS

struct registered_buffer {
    struct gpu *gpu;
    ncclComm_t nccl;
    void *memory, *registration;
    size_t bytes;
};

static void release(void *object)
{
    const struct registered_buffer *buffer = object;
    struct gpu *gpu = buffer->gpu;
    /* Unlike cudaFree, ncclMemFree does not wait for the GPU. */
    gpu_synchronize(gpu, STREAM_COMM);
    gpu_synchronize(gpu, STREAM_COMPUTE);
    if (buffer->registration)
        NCCL_TRY(gpu, ncclCommDeregister(buffer->nccl, buffer->registration));
    NCCL_TRY(gpu, ncclMemFree(buffer->memory));
    gpu->freed_bytes += buffer->bytes;
}

/* NCCL moves registered buffers without a copy through its own, if its allocator made them. */
static void *alloc(struct connection *connection, struct scope *scope, size_t bytes)
{
    struct gpu *gpu = connection->comm.gpu;
    struct registered_buffer *buffer = scope_new(scope, sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer =
        (struct registered_buffer){gpu, connection->states[RB_TRANSPORT_NCCL], .bytes = bytes};
    if (ncclMemAlloc(&buffer->memory, bytes) != ncclSuccess) {
        error_set(error_with(scope->error, RB_ERROR_OUT_OF_MEMORY),
                  "out of GPU memory: NCCL could not allocate %.4g GB more", (double)bytes / 1e9);
        return NULL;
    }
    NCCL_TRY(gpu, ncclCommRegister(buffer->nccl, buffer->memory, bytes, &buffer->registration));
    return scope_defer(scope, release, buffer) ? buffer->memory : NULL;
}
#endif

static void allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream)
{
    struct gpu *gpu = connection->comm.gpu;
    static const ncclDataType_t types[] = {ncclFloat32, ncclFloat64, ncclInt32, ncclInt64};
    NCCL_TRY(gpu,
             ncclAllReduce(reduction->sendbuf, reduction->recvbuf, (size_t)reduction->count,
                           types[reduction->dtype], reduction->op == COMM_SUM ? ncclSum : ncclMax,
                           nccl_of(connection), gpu->streams[stream]));
}

/* Within a group. */
static void post(struct connection *connection, const struct message *message, const char *send,
                 char *receive, enum stream_id stream)
{
    struct gpu *gpu = connection->comm.gpu;
    if (message->send_bytes)
        NCCL_TRY(gpu, ncclSend(send + message->send_offset, message->send_bytes, ncclInt8,
                               message->peer, nccl_of(connection), gpu->streams[stream]));
    if (message->receive_bytes)
        NCCL_TRY(gpu, ncclRecv(receive + message->receive_offset, message->receive_bytes, ncclInt8,
                               message->peer, nccl_of(connection), gpu->streams[stream]));
}

/* NCCL has no allgather of uneven parts, and its all-to-all is a group of sends and receives. */
static void move_shot(struct connection *connection, const struct shot *shot, enum stream_id stream)
{
    struct gpu *gpu = connection->comm.gpu;
    const struct parts *out = &shot->sent, *in = &shot->received;
    if (shot->is_gather && shot->is_even) {
        NCCL_TRY(gpu, ncclAllGather(shot->send, shot->receive, (size_t)*out->bytes, ncclInt8,
                                    nccl_of(connection), gpu->streams[stream]));
        return;
    }
    NCCL_TRY(gpu, ncclGroupStart());
    for (int peer = 0; peer < connection->comm.ranks; peer++) {
        const struct message message = {peer, (size_t)out->offsets[peer], (size_t)out->bytes[peer],
                                        (size_t)in->offsets[peer], (size_t)in->bytes[peer]};
        const bool is_in_place =
            peer == connection->team->rank &&
            shot->send + message.send_offset == shot->receive + message.receive_offset;
        if (!is_in_place)
            post(connection, &message, shot->send, shot->receive, stream);
    }
    NCCL_TRY(gpu, ncclGroupEnd());
}

static void begin(struct exchange *exchange)
{
    struct gpu *gpu = exchange->comm->gpu;
    gpu_stream_join(gpu, STREAM_COMM);
    NCCL_TRY(gpu, ncclGroupStart());
    for (int i = 0; i < exchange->count; i++)
        post(connection_of(exchange->comm), &exchange->routes[i].message, exchange->send,
             exchange->receive, STREAM_COMM);
    NCCL_TRY(gpu, ncclGroupEnd());
}

static void end(struct exchange *exchange)
{
    gpu_stream_join(exchange->comm->gpu, STREAM_COMPUTE);
}

const struct transport module_transport = {
    .halo = {.begin = begin, .end = end},
    .version = version,
    .check = check,
    .open = open_comm,
#ifdef REGISTERS_BUFFERS
    .alloc = alloc,
#endif
    .allreduce = allreduce,
    .move_shot = move_shot,
    .queues_allreduce = true,
};
