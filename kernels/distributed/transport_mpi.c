/* MPI as a transport: on host memory, on GPU memory through pinned buffers, and CUDA-aware. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "kernels/distributed/connection.h"

/* One direction of one route. */
struct transfer {
    char *staging; /* pinned; NULL where MPI takes the buffer itself */
    size_t offset;
    int bytes, peer;
};

struct transfers {
    struct transfer *sends, *receives;
    MPI_Request *requests; /* the receives', then the sends' */
};

/* A pair exchange takes the staging buffer of its comm, which the first one allocates. */
static struct transfer plan_transfer(const struct exchange *exchange, struct scope *scope, int peer,
                                     size_t offset, size_t bytes, char **pair_staging)
{
    if (bytes > INT_MAX)
        error_skip(error_with(scope->error, RB_ERROR_SIZE),
                   "a halo is larger than MPI's limit of 2 GiB a message");
    char *own = NULL, **staging = exchange->is_pair ? pair_staging : &own;
    if (exchange->comm->halo == &staged_transport.halo && !*staging)
        *staging = scope_alloc_pinned(scope, (int64_t)bytes, 1);
    return (struct transfer){*staging, offset, (int)bytes, bytes ? peer : MPI_PROC_NULL};
}

static void prepare(struct exchange *exchange, struct scope *scope)
{
    char **pair_staging = connection_of(exchange->comm)->pair_staging;
    const int64_t count = exchange->count;
    struct transfers *plan = exchange->state = scope_new(scope, sizeof *plan);
    struct transfer *all = scope_alloc(scope, HOST, 2 * count, sizeof *all);
    MPI_Request *requests = scope_alloc(scope, HOST, 2 * count, sizeof(MPI_Request));
    if (error_status(scope->error))
        return;
    *plan = (struct transfers){all, all + count, requests};
    for (int i = 0; i < count; i++) {
        const struct message *message = &exchange->routes[i].message;
        plan->sends[i] = plan_transfer(exchange, scope, message->peer, message->send_offset,
                                       message->send_bytes, &pair_staging[0]);
        plan->receives[i] = plan_transfer(exchange, scope, message->peer, message->receive_offset,
                                          message->receive_bytes, &pair_staging[1]);
    }
}

static void post(struct exchange *exchange)
{
    const struct transfers *plan = exchange->state;
    MPI_Comm comm = connection_of(exchange->comm)->team->comm;
    for (int i = 0; i < exchange->count; i++) {
        const struct transfer *in = &plan->receives[i];
        MPI_Irecv(in->staging ? in->staging : exchange->receive + in->offset, in->bytes, MPI_BYTE,
                  in->peer, 0, comm, &plan->requests[i]);
    }
    for (int i = 0; i < exchange->count; i++) {
        const struct transfer *out = &plan->sends[i];
        MPI_Isend(out->staging ? out->staging : exchange->send + out->offset, out->bytes, MPI_BYTE,
                  out->peer, 0, comm, &plan->requests[exchange->count + i]);
    }
}

static void complete(struct exchange *exchange)
{
    const struct transfers *plan = exchange->state;
    MPI_Waitall(2 * exchange->count, plan->requests, MPI_STATUSES_IGNORE);
}

static void allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream)
{
    (void)stream;
    MPI_Allreduce(reduction->sendbuf == reduction->recvbuf ? MPI_IN_PLACE : reduction->sendbuf,
                  reduction->recvbuf, (int)reduction->count, dtype_in_mpi(reduction->dtype),
                  op_in_mpi(connection, reduction), connection->team->comm);
}

/* MPI libraries tune the collectives with one size best, so even parts use those. */
static void move_shot(struct connection *connection, const struct shot *shot, enum stream_id stream)
{
    (void)stream;
    MPI_Comm ranks = connection->team->comm;
    const struct parts *out = &shot->sent, *in = &shot->received;
    const bool is_in_place =
        shot->is_gather && shot->send == shot->receive + in->offsets[connection->team->rank];
    const void *send = is_in_place ? MPI_IN_PLACE : shot->send;
    if (shot->is_even)
        (shot->is_gather ? MPI_Allgather : MPI_Alltoall)(send, *out->bytes, MPI_BYTE, shot->receive,
                                                         *in->bytes, MPI_BYTE, ranks);
    else if (shot->is_gather)
        MPI_Allgatherv(send, *out->bytes, MPI_BYTE, shot->receive, in->bytes, in->offsets, MPI_BYTE,
                       ranks);
    else
        MPI_Alltoallv(send, out->bytes, out->offsets, MPI_BYTE, shot->receive, in->bytes,
                      in->offsets, MPI_BYTE, ranks);
}

const struct transport host_transport = {
    {prepare, post, complete},
    .allreduce = allreduce,
    .move_shot = move_shot,
};

/*
 * MPI knows no streams, so the host waits for the data before it posts. It does so in `end`, when
 * the caller has queued the kernels that overlap the transfer, and on the communication stream,
 * which does not hold them.
 */
static void mark_ready(struct exchange *exchange)
{
    gpu_stream_join(exchange->comm->gpu, STREAM_COMM);
}

static void send_when_ready(struct exchange *exchange)
{
    gpu_synchronize(exchange->comm->gpu, STREAM_COMM);
    post(exchange);
    complete(exchange);
}

static void stage_out(struct exchange *exchange)
{
    const struct transfers *plan = exchange->state;
    mark_ready(exchange);
    for (const struct transfer *out = plan->sends; out < plan->sends + exchange->count; out++)
        gpu_copy(exchange->comm->gpu, STREAM_COMM, out->staging, exchange->send + out->offset,
                 (size_t)out->bytes);
}

static void stage_in(struct exchange *exchange)
{
    const struct transfers *plan = exchange->state;
    send_when_ready(exchange);
    for (const struct transfer *in = plan->receives; in < plan->receives + exchange->count; in++)
        gpu_copy(exchange->comm->gpu, STREAM_COMM, exchange->receive + in->offset, in->staging,
                 (size_t)in->bytes);
    gpu_stream_join(exchange->comm->gpu, STREAM_COMPUTE);
}

const struct transport staged_transport = {{prepare, stage_out, stage_in}};

/* Extensions that an MPI may lack. */
/* NOLINTBEGIN(readability-redundant-declaration) */
__attribute__((weak)) int MPIX_GPU_query_support(int gpu_type, int *is_supported);
__attribute__((weak)) int MPIX_Query_cuda_support(void);
/* NOLINTEND(readability-redundant-declaration) */

enum { MPICH_GPU_TYPE_CUDA = 0 };

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value == '1';
}

/* MPICH's own call comes first: in some builds of MPICH 3.4, the other one aborts on success. */
static bool says_it_is_cuda_aware(void)
{
    int supported = 0;
    if (MPIX_GPU_query_support)
        return MPIX_GPU_query_support(MPICH_GPU_TYPE_CUDA, &supported) == MPI_SUCCESS && supported;
    return MPIX_Query_cuda_support && MPIX_Query_cuda_support();
}

/* Open MPI and MPICH answer for themselves; Cray's MPI and MVAPICH go by a switch. */
bool mpi_sends_gpu_memory(void)
{
    return says_it_is_cuda_aware() || is_switched_on("MV2_USE_CUDA") ||
           (!MPIX_Query_cuda_support && is_switched_on("MPICH_GPU_SUPPORT_ENABLED"));
}

/* Open MPI can be CUDA-aware in its sends alone: its reductions need a component of their own. */
static bool mpi_reduces_gpu_memory(void)
{
    if (!dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world"))
        return true;
    int provided = 0, index = 0;
    MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided);
    const bool found = MPI_T_cvar_get_index("coll_cuda_priority", &index) == MPI_SUCCESS ||
                       MPI_T_cvar_get_index("coll_accelerator_priority", &index) == MPI_SUCCESS;
    MPI_T_finalize();
    return found;
}

static int check_cuda_aware(struct network *network, int ranks, struct error *error)
{
    if (team_any(&network->job, !mpi_sends_gpu_memory()))
        return error_set(error, "this MPI is not CUDA-aware, and would crash on GPU memory; use "
                                "comm: mpi, or build against a CUDA-aware MPI and switch its "
                                "support on (OMPI_MCA_opal_cuda_support=true for Open MPI, "
                                "MPICH_GPU_SUPPORT_ENABLED=1 for Cray MPICH)");
    return peers_require_access(network, ranks, error);
}

/* Asking takes long, so the network keeps the answer. */
static bool can_reduce(struct network *network)
{
    bool **answer = (bool **)&network->states[RB_TRANSPORT_MPI_GPU];
    if (team_any(&network->job, !*answer)) {
        const bool can = !team_any(&network->job, !mpi_reduces_gpu_memory());
        *answer = scope_copy(&network->scope, HOST, &can, 1, sizeof can);
        return can;
    }
    return *answer && **answer;
}

static void allreduce_cuda_aware(struct connection *connection, const struct reduction *reduction,
                                 enum stream_id stream)
{
    gpu_synchronize(connection->comm.gpu, stream);
    allreduce(connection, reduction, stream);
}

static void move_shot_cuda_aware(struct connection *connection, const struct shot *shot,
                                 enum stream_id stream)
{
    gpu_synchronize(connection->comm.gpu, stream);
    move_shot(connection, shot, stream);
}

const struct transport cuda_aware_transport = {
    {prepare, mark_ready, send_when_ready},
    .check = check_cuda_aware,
    .allreduce = allreduce_cuda_aware,
    .move_shot = move_shot_cuda_aware,
    .can_reduce = can_reduce,
};
