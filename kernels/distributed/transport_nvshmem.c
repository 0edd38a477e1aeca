/*
 * NVSHMEM: buffers lie in the symmetric heap. The kernels of direct.h reach those of this node by
 * pointers, and those of other nodes by puts. A rank's PE number is its rank in the job.
 */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/core/element.h"
#include "kernels/distributed/connection.h"
#include "kernels/distributed/shmem.h"

/* A heap that grows does so in steps of this size, unless the user has changed it. */
static const double HEAP_STEP_BYTES = 0x1p29;

enum { SPARE_BYTES = 1 << 20 };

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
    if (team_any(&network->job, shmem_is_limited() && !gpu_has_mps()))
        return error_set(error, "NVSHMEM cannot serve ranks that share a GPU without MPS; start "
                                "one rank for each GPU, or run nvidia-cuda-mps-control -d");
    return 0;
}

static void open_team(struct connection *connection)
{
    const struct team *job = &connection->network->job;
    const int ranks = connection->comm.ranks;
    struct error *error = connection->comm.error;
    if (check(connection->network, ranks, error))
        return;
    if (team_any(job, shmem_is_limited())) { /* our own kernels need no team */
        if (connection->algorithm == RB_ALLREDUCE_NATIVE)
            error_skip(error, "NVSHMEM's own sum needs CUDA_MPS_ACTIVE_THREAD_PERCENTAGE at most "
                              "100 over the ranks of a GPU");
        return;
    }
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

static void reduce_apart(struct connection *connection, struct shmem_team team,
                         const struct reduction *reduction, enum stream_id stream)
{
    if (connection->algorithm == RB_ALLREDUCE_NATIVE) {
        /* On NVSwitch, a sum of floats reads the peers' terms without waiting for them. */
        if (dtype_of_terms(reduction->dtype) == DTYPE_F32)
            shmem_barrier(team, stream);
        shmem_allreduce(team, reduction, stream);
        return;
    }
    const int64_t done = shmem_sum_two_shot(team, reduction, stream);
    const size_t offset = (size_t)done * dtype_size(reduction->dtype);
    direct_one_shot(connection,
                    &(struct reduction){(char *)reduction->sendbuf + offset,
                                        (char *)reduction->recvbuf + offset,
                                        reduction->count - done, reduction->dtype, COMM_SUM},
                    stream);
}

static void allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream)
{
    const struct rb_comm *comm = &connection->comm;
    const struct started *started = started_of(connection);
    const struct shmem_team team = {comm->gpu, started->teams[comm->ranks].number,
                                    connection->team->rank, comm->ranks};
    if (connection->algorithm != RB_ALLREDUCE_NATIVE && !direct_spans_nodes(connection)) {
        direct_allreduce(connection, reduction, stream);
        return;
    }
    if (connection->algorithm != RB_ALLREDUCE_NATIVE &&
        !(direct_wants_two_shot(connection, reduction) && started->teams[comm->ranks].exists)) {
        direct_one_shot(connection, reduction, stream);
        return;
    }
    if (reduction->sendbuf != reduction->recvbuf) {
        reduce_apart(connection, team, reduction, stream);
        return;
    }
    /* In place, NVSHMEM 3.4 gives wrong sums, and shmem_sum_two_shot would too. */
    const size_t size = dtype_size(reduction->dtype);
    for (int64_t done = 0; done < reduction->count; done += SPARE_BYTES / (int64_t)size) {
        const struct reduction piece = {
            started->spare, (char *)reduction->recvbuf + (size_t)done * size,
            min_i64(reduction->count - done, SPARE_BYTES / (int64_t)size), reduction->dtype,
            reduction->op};
        gpu_copy(comm->gpu, stream, piece.sendbuf, piece.recvbuf, reduction_bytes(&piece));
        shmem_barrier(team, stream); /* no rank writes a total before all have their copy */
        reduce_apart(connection, team, &piece, stream);
        shmem_barrier(team, stream); /* no rank reads this copy any more */
    }
}

static void *address_on(struct connection *connection, const void *place, int rank)
{
    (void)connection;
    return shmem_address_on(place, rank);
}

const struct transport module_transport = {
    .halo = DIRECT_HALO,
    .version = version,
    .check = check,
    .open = open_team,
    .alloc = alloc,
    .is_in_symmetric_heap = shmem_holds,
    .address_on = address_on,
    .across_nodes = &shmem_across_nodes,
    .allreduce = allreduce,
    .queues_allreduce = true,
    .sums_differ_by_rank = true,
};
