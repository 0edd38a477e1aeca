/* CUDA IPC: every rank maps the buffers of all others, and the kernels of direct.h do the rest. */
#include "kernels/core/status.h"
#include "kernels/distributed/connection.h"

/* cudaMalloc puts smaller buffers together, and a handle would then give away all of them. */
enum { ALLOCATION_UNIT = 2 << 20 };

struct mapped_buffer {
    struct mapped_buffer *older, **newest; /* in the connection's list */
    struct team team;
    struct gpu *gpu;
    size_t bytes; /* of this rank's */
    struct mapping mapping;
};

/* Collective: CUDA does not allow a buffer to be freed while another rank has it mapped. */
static void unmap(struct mapped_buffer *buffer)
{
    const struct team *team = &buffer->team;
    cudaDeviceSynchronize();
    for (int rank = 0; rank < team->size; rank++)
        if (rank != team->rank && buffer->mapping.of_rank[rank])
            cudaIpcCloseMemHandle(buffer->mapping.of_rank[rank]);
    MPI_Barrier(team->comm);
    gpu_free(buffer->mapping.of_rank[team->rank]);
    buffer->gpu->freed_bytes += buffer->bytes;
}

/* Collective. Whatever it returns, the buffer must be unmapped. */
static int map(struct mapped_buffer *buffer, struct error *error)
{
    const struct team *team = &buffer->team;
    cudaIpcMemHandle_t handles[MAX_NODE_RANKS];
    buffer->bytes = (size_t)divide_up((int64_t)buffer->bytes, ALLOCATION_UNIT) * ALLOCATION_UNIT;
    void *own = buffer->mapping.of_rank[team->rank] = gpu_alloc(buffer->gpu, buffer->bytes);
    rb_status status = own ? status_of_cuda(cudaIpcGetMemHandle(&handles[team->rank], own)) : 0;
    if (!own)
        error_set(error_with(error, RB_ERROR_OUT_OF_MEMORY),
                  "out of GPU memory: %.4g GB more was needed", (double)buffer->bytes / 1e9);
    if (status != RB_SUCCESS)
        error_set(error, "CUDA cannot share this GPU's memory (%s); use comm: mpi",
                  rb_status_message(status));
    if (team_agree(team, error))
        return -1;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, handles, sizeof handles[0], MPI_BYTE, team->comm);
    for (int rank = 0; rank < team->size && status == RB_SUCCESS; rank++) {
        if (rank == team->rank)
            continue;
        void *theirs = NULL;
        status = status_of_cuda(
            cudaIpcOpenMemHandle(&theirs, handles[rank], cudaIpcMemLazyEnablePeerAccess));
        buffer->mapping.of_rank[rank] = theirs;
        if (status != RB_SUCCESS)
            error_set(error,
                      "the GPU of rank %d cannot reach the memory of rank %d (%s); choose GPUs "
                      "that `nvidia-smi topo -p2p w` shows as OK, or use comm: nccl or mpi",
                      team->rank, rank, rb_status_message(status));
    }
    return team_spread_error(team, error);
}

/* Only a try shows whether the GPUs reach each other: a rank may not even see the others. */
static int try_mapping(struct network *network, int ranks, struct error *error)
{
    MPI_Comm comm;
    MPI_Comm_split(network->job.comm, network->job.rank < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    if (comm == MPI_COMM_NULL)
        return 0;
    struct mapped_buffer buffer = {.team = team_of(comm), network->gpu, 1};
    map(&buffer, error);
    unmap(&buffer);
    MPI_Comm_free(&comm);
    return error_status(error);
}

static int check(struct network *network, int ranks, struct error *error)
{
    if (!peers_are_on_one_host(network, ranks, error))
        return error_set(
            error, "CUDA IPC works within one node, and these %d ranks are on several; " IPC_REMEDY,
            ranks);
    if (ranks > MAX_NODE_RANKS)
        return error_set(error, "CUDA IPC serves at most %d ranks; " IPC_REMEDY, MAX_NODE_RANKS);
    if (peers_require_access(network, ranks, error))
        return -1;
    if (!peers_have_atomics(network, ranks, error))
        return error_set(error,
                         "CUDA IPC needs GPUs with native atomics on each other's memory, "
                         "as over NVLink (`nvidia-smi topo -p2p a` shows them); " IPC_REMEDY);
    return ranks > 1 ? try_mapping(network, ranks, error) : 0;
}

static void release(void *object)
{
    struct mapped_buffer *buffer = object, **link = buffer->newest;
    while (*link != buffer)
        link = &(*link)->older;
    *link = buffer->older;
    unmap(buffer);
}

static void *alloc(struct connection *connection, struct scope *scope, size_t bytes)
{
    struct mapped_buffer **newest = (struct mapped_buffer **)&connection->states[RB_TRANSPORT_IPC];
    struct mapped_buffer *buffer = scope_new(scope, sizeof *buffer);
    if (team_agree(connection->team, connection->comm.error) || !buffer)
        return NULL;
    *buffer =
        (struct mapped_buffer){*newest, newest, *connection->team, connection->comm.gpu, bytes};
    *newest = buffer;
    map(buffer, connection->comm.error);
    return scope_defer(scope, release, buffer) ? buffer->mapping.of_rank[buffer->team.rank] : NULL;
}

/* NULL for other memory. */
static const struct mapped_buffer *buffer_of(const struct connection *connection, const void *place,
                                             size_t *offset)
{
    const struct mapped_buffer *buffer = connection->states[RB_TRANSPORT_IPC];
    for (; buffer; buffer = buffer->older) {
        *offset = (uintptr_t)place - (uintptr_t)buffer->mapping.of_rank[buffer->team.rank];
        if (*offset < buffer->bytes)
            break;
    }
    return buffer;
}

static void *address_on(struct connection *connection, const void *place, int rank)
{
    size_t offset = 0;
    const struct mapped_buffer *buffer = buffer_of(connection, place, &offset);
    return buffer ? buffer->mapping.of_rank[rank] + offset : NULL;
}

/* Collective: whether it is one place of one buffer on all ranks. */
static bool is_symmetric(const struct connection *connection, const void *place)
{
    size_t offset = 0;
    double age = 0;
    for (const struct mapped_buffer *buffer = buffer_of(connection, place, &offset); buffer;
         buffer = buffer->older)
        age++;
    double most[] = {age, -age, (double)offset, -(double)offset};
    MPI_Allreduce(MPI_IN_PLACE, most, COUNT_OF(most), MPI_DOUBLE, MPI_MAX, connection->team->comm);
    return most[0] > 0 && most[0] == -most[1] && most[2] == -most[3];
}

static void sum_anywhere(struct connection *connection, const struct reduction *reduction)
{
    if (direct_wants_two_shot(connection, reduction) &&
        is_symmetric(connection, reduction->sendbuf) &&
        is_symmetric(connection, reduction->recvbuf))
        direct_allreduce(connection, reduction, STREAM_COMPUTE);
    else
        direct_one_shot(connection, reduction, STREAM_COMPUTE);
}

const struct transport ipc_transport = {
    .halo = DIRECT_HALO,
    .check = check,
    .alloc = alloc,
    .sum_anywhere = sum_anywhere,
    .address_on = address_on,
    .allreduce = direct_allreduce,
    .queues_allreduce = true,
};
