/*
 * NCCL: everything is queued on the GPU, and the host never waits, so a CUDA graph can hold every
 * halo and allreduce.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/core/status.h"
#include "kernels/distributed/communicator_nccl.h"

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
        peers_most_on_one_gpu(network, ranks, getenv("NCCL_HOSTID"), error) > 1)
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

/* NCCL adds the settings of nccl.conf to the environment once, where they are not set already. Any
 * call that reads a setting makes it do so. */
static void load_settings(void)
{
#ifdef REGISTERS_BUFFERS
    void *memory = NULL;
    if (ncclMemAlloc(&memory, 1) == ncclSuccess)
        ncclMemFree(memory);
#endif
}

static const char ALGORITHM_VARIABLE[] = "NCCL_ALGO";

static void unset_variable(void *name)
{
    unsetenv(name);
}

static void restore_algorithm(void *users_value)
{
    setenv(ALGORITHM_VARIABLE, users_value, 1);
}

/* Until the scope closes. NCCL reads the variable anew for each communicator that it makes: see
 * ncclTopoTuneModel, or ncclTuningCostModelInit in later versions. */
static void force_algorithm(struct scope *scope, enum rb_allreduce_algorithm algorithm)
{
    load_settings();
    const char *own = getenv(ALGORITHM_VARIABLE);
    char *saved = own ? scope_copy(scope, HOST, own, (int64_t)strlen(own) + 1, 1) : NULL;
    if (own && !saved)
        return;
    if (scope_defer(scope, own ? restore_algorithm : unset_variable,
                    own ? saved : (char *)ALGORITHM_VARIABLE) &&
        setenv(ALGORITHM_VARIABLE, ALGORITHM_WORDS[algorithm], 1) != 0)
        error_from_status(scope->error, RB_ERROR_OUT_OF_MEMORY);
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

/* NCCL lets its calls follow a graph that still runs, which costs every call in a graph some
 * microseconds. The harness does without that, and waits for the graph instead. */
static void await_graphs(const struct connection *connection)
{
    struct gpu *gpu = connection->comm.gpu;
    if (connection->network->launches_all_graphs && gpu->has_launched_graph &&
        check_not_capturing(gpu->streams[STREAM_COMPUTE]) == RB_SUCCESS)
        gpu_synchronize(gpu, STREAM_COMPUTE);
}

static void open_comm(struct connection *connection)
{
    typedef struct communicator of_one_rank_count[ALGORITHMS];
    struct network *network = connection->network;
    void **state = &network->states[RB_TRANSPORT_NCCL];
    if (network->launches_all_graphs && !*state) {
        load_settings(); /* a site's value comes first */
        setenv("NCCL_GRAPH_MIXING_SUPPORT", "0", false);
    }
    if (!*state)
        *state = scope_alloc_zeroed(&network->scope, HOST, network->job.size + 1,
                                    sizeof(of_one_rank_count));
    if (team_agree(&network->job, connection->comm.error) || !connection->team)
        return;
    const enum rb_allreduce_algorithm algorithm = connection->algorithm;
    const bool is_forced = algorithm == RB_ALLREDUCE_RING || algorithm == RB_ALLREDUCE_TREE;
    struct communicator *kept =
        &((of_one_rank_count *)*state)[connection->comm.ranks]
                                      [is_forced ? algorithm : RB_ALLREDUCE_AUTO];
    connection->states[RB_TRANSPORT_NCCL] = kept;
    if (kept->nccl)
        return;
    struct scope environment = {.error = connection->comm.error};
    if (is_forced)
        force_algorithm(&environment, algorithm);
    /* In windows, some versions of NCCL run their symmetric kernels whatever the variable says. */
    *kept = (struct communicator){create_comm(connection), .avoids_windows = is_forced};
    scope_close(&environment);
}

static void allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream)
{
    struct gpu *gpu = connection->comm.gpu;
    const ncclDataType_t bfloat16 = 9; /* older headers name it only for C++ */
    const ncclDataType_t types[] = {ncclFloat32, ncclFloat64, ncclInt32,
                                    ncclInt64,   ncclFloat16, bfloat16};
    await_graphs(connection);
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
    await_graphs(connection);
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
    await_graphs(connection_of(exchange->comm));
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
    .nccl = nccl_of,
#ifdef REGISTERS_BUFFERS
    .alloc = nccl_alloc,
    .sum_anywhere = nccl_sum_anywhere,
#endif
    .allreduce = allreduce,
    .move_shot = move_shot,
    .queues_allreduce = true,
};
