/*
 * NVSHMEM: buffers lie in the symmetric heap, and halos are put, by a kernel on the communication
 * stream or by the workload's own. A rank's PE number is its rank in the job.
 */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/distributed/connection.h"
#include "kernels/distributed/shmem.h"

/* A heap that grows does so in steps of this size, unless the user has changed it. */
static const double HEAP_STEP_BYTES = 0x1p29;

/* NVSHMEM's own sum runs in one thread block, and takes two barriers for each peer and each piece
 * of this size (gpu_rdxn_segment_threadgroup in its reduce.cuh). */
enum { NATIVE_SUM_BYTES = 1 << 15, SPARE_BYTES = 1 << 20 };

/* What the network keeps. NVSHMEM spans the whole job, whatever a comm's rank count. */
struct started {
    struct shmem_unique_id id;
    void *spare;                        /* symmetric, for the terms of a sum in place */
    double heap_bytes, heap_peak_bytes; /* the heap keeps what it has grown to */
    /* For each rank count, since NVSHMEM does not give back all that a team takes. */
    struct {
        bool exists;
        int number;
    } teams[];
};

static struct started *started_of(const struct connection *connection)
{
    return connection->network->states[RB_TRANSPORT_NVSHMEM];
}

static void version(char *text, size_t size)
{
    int major = 0, minor = 0, patch = 0;
    shmem_version(&major, &minor, &patch);
    snprintf(text, size, "%d.%d.%d", major, minor, patch);
}

static void shut_down(void *started)
{
    shmem_release(((struct started *)started)->spare);
    shmem_stop();
}

/* The rest of the build has PTX for newer GPUs, but linking with NVSHMEM leaves this module none.
 */
static int require_kernels(const struct network *network, struct error *error)
{

    const char *cause = shmem_why_no_kernels();
    if (cause)
        error_set(error,
                  "this build's NVSHMEM kernels do not load on the %s (%s); rebuild with "
                  "CUDA_ARCH=%d, with a toolkit and an NVSHMEM that support this GPU",
                  network->gpu->info.name, cause, network->gpu->info.capability);
    return team_spread_error(&network->job, error);
}

static int start(struct network *network, struct error *error)
{
    const struct team *job = &network->job;
    struct started *started = scope_new(
        &network->scope, sizeof *started + (size_t)(job->size + 1) * sizeof started->teams[0]);
    if (shmem_has_started())
        error_set(error, "NVSHMEM serves one comm in a process, and it has been started already");
    if (require_kernels(network, error) || peers_require_access(network, job->size, error))
        return -1;
    if (!peers_are_even_across_hosts(network, error))
        return error_set(error, "NVSHMEM needs the same number of ranks on every node; start "
                                "them so, with --ntasks-per-node or mpirun's --map-by ppr:N:node");
    /* A large reduction over NVSwitch takes 15 more teams for each of ours. */
    setenv("NVSHMEM_MAX_TEAMS", "128", false);
    /* Or NVSHMEM hands its sums to NCCL if it finds that library, as it does once an earlier case
     * has loaded it (cpu_coll.cpp and rdxn.h in its source). run.yaml records the variable. */
    setenv("NVSHMEM_DISABLE_NCCL", "1", true);

    if (job->rank == 0 && shmem_make_unique_id(&started->id))
        error_set(error, "NVSHMEM cannot open a socket to start its ranks; name a network "
                         "interface in NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME");
    if (team_spread_error(job, error))
        return -1;
    MPI_Bcast(&started->id, sizeof started->id, MPI_BYTE, 0, job->comm);
    shmem_start(&started->id, job->rank, job->size);
    started->spare = shmem_alloc(SPARE_BYTES);
    started->heap_bytes = SPARE_BYTES;
    network->states[RB_TRANSPORT_NVSHMEM] = scope_defer(&network->scope, shut_down, started);
    return team_agree(job, error);
}

static int check(struct network *network, int ranks, struct error *error)
{
    (void)ranks;
    if (!network->states[RB_TRANSPORT_NVSHMEM] && start(network, error))
        return -1;
    if (team_any(&network->job, shmem_is_limited()))
        return error_set(error, "NVSHMEM cannot reduce between ranks that share a GPU without MPS; "
                                "start one rank for each GPU, or run nvidia-cuda-mps-control -d "
                                "and set CUDA_MPS_ACTIVE_THREAD_PERCENTAGE to 100 over the ranks "
                                "of a GPU");
    return 0;
}

static void open_team(struct connection *connection)
{
    const struct team *job = &connection->network->job;
    const int ranks = connection->comm.ranks;
    struct error *error = connection->comm.error;
    if (check(connection->network, ranks, error))
        return;
    struct started *started = started_of(connection);
    if (!started->teams[ranks].exists && shmem_team_create(ranks, &started->teams[ranks].number))
        error_set(error, "NVSHMEM has no room for another team; raise NVSHMEM_MAX_TEAMS");
    started->teams[ranks].exists |= !team_agree(job, error);
}

/* A number with an optional k, m, g or t, as NVSHMEM reads sizes. */
static double size_setting(const char *variable, double default_bytes)
{
    static const char units[] = "kmgt";
    const char *text = getenv(variable);
    if (!text)
        return default_bytes;
    char *suffix = NULL;
    const double number = strtod(text, &suffix);
    const char *unit = *suffix ? strchr(units, tolower((unsigned char)*suffix)) : NULL;
    return unit ? ldexp(number, 10 * (int)(unit - units + 1)) : number;
}

/* NVSHMEM ends the process when its heap is full, so that is found out first. */
static int require_heap(const struct connection *connection, double bytes)
{
    const struct rb_comm *comm = &connection->comm;
    const struct started *started = started_of(connection);
    const char *no_growth = getenv("NVSHMEM_DISABLE_CUDA_VMM");
    const bool fixed = no_growth && !strchr("0nNfF", *no_growth);
    const char *variable = fixed ? "NVSHMEM_SYMMETRIC_SIZE" : "NVSHMEM_MAX_MEMORY_PER_GPU";
    const double limit = size_setting(variable, fixed ? 0x1p30 : 0x1p37);
    const double needed = started->heap_bytes + bytes;
    if (needed > limit)
        error_skip(error_with(comm->error, RB_ERROR_OUT_OF_MEMORY),
                   "NVSHMEM's symmetric heap of %.0f MiB is too small: this case needs at least "
                   "%.0f MiB; raise %s",
                   limit / 0x1p20, ceil(needed / 0x1p20), variable);
    else if (!fixed && needed > started->heap_peak_bytes &&
             bytes + HEAP_STEP_BYTES > (double)gpu_free_bytes(comm->gpu))
        error_skip(error_with(comm->error, RB_ERROR_OUT_OF_MEMORY),
                   "the GPU has no room for %.0f MiB more of NVSHMEM's symmetric heap",
                   ceil(bytes / 0x1p20));
    return team_spread_error(&connection->network->job, comm->error);
}

struct symmetric_buffer {
    struct started *started;
    void *memory;
    double bytes;
};

static void release(void *object)
{
    const struct symmetric_buffer *buffer = object;
    shmem_release(buffer->memory);
    buffer->started->heap_bytes -= buffer->bytes;
}

static void *alloc(struct connection *connection, struct scope *scope, size_t bytes)
{
    struct started *started = started_of(connection);
    struct symmetric_buffer *buffer = scope_new(scope, sizeof *buffer);
    if (require_heap(connection, (double)bytes))
        return NULL;
    *buffer = (struct symmetric_buffer){started, shmem_alloc(bytes), (double)bytes};
    if (!buffer->memory) {
        error_set(error_with(scope->error, RB_ERROR_OUT_OF_MEMORY),
                  "NVSHMEM's symmetric heap is full; raise NVSHMEM_SYMMETRIC_SIZE");
        return NULL;
    }
    started->heap_bytes += (double)bytes;
    started->heap_peak_bytes = fmax(started->heap_peak_bytes, started->heap_bytes);
    return scope_defer(scope, release, buffer) ? buffer->memory : NULL;
}

static void reduce_apart(struct shmem_team team, const struct reduction *reduction,
                         enum stream_id stream)
{
    const size_t size = dtype_size(reduction->dtype);
    struct reduction rest = *reduction;
    if (rest.op == COMM_SUM && (size_t)rest.count * size > NATIVE_SUM_BYTES) {
        const int64_t done = shmem_sum_two_shot(team, &rest, stream);
        rest.sendbuf = (char *)rest.sendbuf + (size_t)done * size;
        rest.recvbuf = (char *)rest.recvbuf + (size_t)done * size;
        rest.count -= done;
        if (rest.count == 0)
            return;
    }
    /* On NVSwitch, a sum of floats reads the peers' terms without waiting for them. */
    if (rest.dtype == DTYPE_F32)
        shmem_barrier(team, stream);
    shmem_allreduce(team, &rest, stream);
}

static void allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream)
{
    const struct rb_comm *comm = &connection->comm;
    const struct started *started = started_of(connection);
    const struct shmem_team team = {comm->gpu, started->teams[comm->ranks].number,
                                    connection->team->rank, comm->ranks};
    if (reduction->sendbuf != reduction->recvbuf) {
        reduce_apart(team, reduction, stream);
        return;
    }
    /* In place, NVSHMEM 3.4 gives wrong sums. */
    const size_t size = dtype_size(reduction->dtype);
    for (int64_t done = 0; done < reduction->count; done += SPARE_BYTES / (int64_t)size) {
        const struct reduction piece = {
            started->spare, (char *)reduction->recvbuf + (size_t)done * size,
            min_i64(reduction->count - done, SPARE_BYTES / (int64_t)size), reduction->dtype,
            reduction->op};
        gpu_copy(comm->gpu, stream, piece.sendbuf, piece.recvbuf, reduction_bytes(&piece));
        shmem_barrier(team, stream); /* no rank writes a total before all have their copy */
        reduce_apart(team, &piece, stream);
        shmem_barrier(team, stream); /* no rank reads this copy any more */
    }
}

/* A put addresses the peer's buffers and signals. `own` has room for each route. */
static void learn_peer_offsets(const struct exchange *exchange, struct route *own,
                               MPI_Request *requests)
{
    MPI_Comm comm = connection_of(exchange->comm)->team->comm;
    for (int i = 0; i < exchange->count; i++) {
        own[i] = (struct route){exchange->routes[i].message, .peer_index = i};
        MPI_Isend(&own[i], sizeof *own, MPI_BYTE, own[i].message.peer, 0, comm, &requests[i]);
    }
    for (int i = 0; i < exchange->count; i++) {
        struct route *route = &exchange->routes[i], of_peer;
        MPI_Recv(&of_peer, sizeof of_peer, MPI_BYTE, route->message.peer, 0, comm,
                 MPI_STATUS_IGNORE);
        route->peer_send_offset = of_peer.message.send_offset;
        route->peer_receive_offset = of_peer.message.receive_offset;
        route->peer_index = of_peer.peer_index;
    }
    MPI_Waitall(exchange->count, requests, MPI_STATUSES_IGNORE);
}

static void prepare(struct exchange *exchange, struct scope *scope)
{
    struct rb_comm *comm = exchange->comm;
    struct shmem_halo *halo = exchange->state = scope_new(scope, sizeof *halo);
    MPI_Request *requests = scope_alloc(scope, HOST, exchange->count, sizeof(MPI_Request));
    struct route *own = scope_alloc(scope, HOST, exchange->count, sizeof *own);
    struct halo_signals *signals = comm->alloc(comm, scope, exchange->count, sizeof *signals);
    if (error_status(comm->error))
        return;
    learn_peer_offsets(exchange, own, requests);
    *halo = (struct shmem_halo){
        scope_copy(scope, comm->gpu, exchange->routes, exchange->count, sizeof(struct route)),
        exchange->count, .signals = signals};
    for (int i = 0; i < exchange->count; i++)
        halo->send_chunks += shmem_halo_chunks(exchange->routes[i].message.send_bytes);

    /* The signals are zero before the ranks agree, and so before any is set. */
    gpu_set(comm->gpu, signals, 0, (size_t)exchange->count * sizeof *signals);
    gpu_synchronize(comm->gpu, STREAM_COMPUTE);
}

static const struct shmem_halo *next_round(struct exchange *exchange)
{
    struct shmem_halo *halo = exchange->state;
    halo->round++;
    gpu_stream_join(exchange->comm->gpu, STREAM_COMM);
    return halo;
}

static void begin(struct exchange *exchange)
{
    shmem_exchange_halo(exchange->comm->gpu, next_round(exchange), exchange->send,
                        exchange->receive);
}

static void begin_by_kernel(struct exchange *exchange)
{
    shmem_signal_neighbours(exchange->comm->gpu, next_round(exchange));
}

static void end(struct exchange *exchange)
{
    gpu_stream_join(exchange->comm->gpu, STREAM_COMPUTE);
}

const struct transport module_transport = {
    .halo = {prepare, begin, end, begin_by_kernel},
    .version = version,
    .check = check,
    .open = open_team,
    .alloc = alloc,
    .is_in_symmetric_heap = shmem_holds,
    .allreduce = allreduce,
    .queues_allreduce = true,
    .sums_differ_by_rank = true,
};
