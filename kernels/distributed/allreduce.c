/*
 * The three ways in which ranks reduce:
 *
 *   on the host        MPI, for a comm without a GPU
 *   through the host   MPI on a pinned copy
 *   native             the transport's own allreduce, on GPU memory
 *
 * In each of them, shots.c takes the library's place for the algorithms one-shot and two-shot.
 */
#include "kernels/core/element.h"
#include "kernels/distributed/connection.h"
#include "kernels/distributed/keys.h"

MPI_Datatype dtype_in_mpi(enum dtype dtype)
{
    const MPI_Datatype types[] = {MPI_FLOAT,   MPI_DOUBLE,   MPI_INT32_T,
                                  MPI_INT64_T, MPI_UINT16_T, MPI_INT16_T};
    return types[dtype];
}

/* MPI has no floats of 16 bits. They travel as two integer types, which tell this op what it adds.
 */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the signature */
static void add_halves(void *terms, void *totals, int *count, MPI_Datatype *type)
{
    const enum dtype dtype = *type == dtype_in_mpi(DTYPE_F16) ? DTYPE_F16 : DTYPE_BF16;
    uint16_t *total = totals;
    for (int i = 0; i < *count; i++)
        total[i] = half_add(dtype, total[i], ((const uint16_t *)terms)[i]);
}

static void free_op(void *op)
{
    MPI_Op_free(op);
}

MPI_Op op_in_mpi(struct connection *connection, const struct reduction *reduction)
{
    if (!dtype_has_16_bits(reduction->dtype))
        return reduction->op == COMM_SUM ? MPI_SUM : MPI_MAX;
    if (!connection->has_half_sum) {
        MPI_Op_create(add_halves, true, &connection->half_sum);
        connection->has_half_sum = scope_defer(&connection->scope, free_op, &connection->half_sum);
    }
    return connection->half_sum;
}

/* Without an error, one allreduce does it all. */
int allreduce_agree(struct rb_comm *comm, double *largest, int count)
{
    const struct team *team = connection_of(comm)->team;
    double all[1 + 2 * MAX_AGREED] = {comm->error->kind != ERROR_NONE};
    for (int i = 0; i < count; i++)
        all[1 + i] = largest[i];
    MPI_Allreduce(MPI_IN_PLACE, all, 1 + count, MPI_DOUBLE, MPI_MAX, team->comm);
    for (int i = 0; i < count; i++)
        largest[i] = all[1 + i];
    return all[0] > 0 ? team_agree(team, comm->error) : 0;
}

/* Sums, and the maximum of i64. */
static void combine_on_host(struct connection *connection, const struct reduction *reduction)
{
    (connection->shots ? shots_allreduce : host_transport.allreduce)(connection, reduction,
                                                                     STREAM_COMPUTE);
}

static void combine_on_gpu(struct connection *connection, const struct reduction *reduction,
                           enum stream_id stream)
{
    (connection->shots ? shots_allreduce : connection->reducer->allreduce)(connection, reduction,
                                                                           stream);
}

static void *reduce_on_host(struct rb_comm *comm, const struct reduction *reduction)
{
    struct connection *connection = connection_of(comm);
    const int count = (int)reduction->count;
    if (reduction->op == COMM_SUM) {
        combine_on_host(connection, reduction);
        return reduction->recvbuf;
    }
    int64_t keys[COMM_SHORT];
    for (int i = 0; i < count; i++)
        keys[i] = key_encode(reduction, i);
    combine_on_host(connection, &(struct reduction){keys, keys, count, DTYPE_I64, COMM_MAX});
    for (int i = 0; i < count; i++)
        key_decode(reduction, i, keys[i]);
    return reduction->recvbuf;
}

static void read_and_reduce(struct rb_comm *comm, const struct reduction *reduction,
                            struct gpu *from)
{
    struct reduction in_place = *reduction;
    memory_read(from, reduction->recvbuf, reduction->sendbuf, reduction_bytes(reduction));
    in_place.sendbuf = in_place.recvbuf;
    reduce_on_host(comm, &in_place);
}

/* The shots block, so they run at the end. */
static void *begin_on_host(struct rb_comm *comm, const struct reduction *reduction)
{
    struct connection *connection = connection_of(comm);
    connection->begun_reduction = *reduction;
    if (!connection->shots)
        MPI_Iallreduce(reduction->sendbuf, reduction->recvbuf, (int)reduction->count,
                       dtype_in_mpi(reduction->dtype), op_in_mpi(connection, reduction),
                       connection->team->comm, &connection->reduction_request);
    return reduction->recvbuf;
}

static void end_on_host(struct rb_comm *comm)
{
    struct connection *connection = connection_of(comm);
    if (connection->shots)
        combine_on_host(connection, &connection->begun_reduction);
    else
        MPI_Wait(&connection->reduction_request, MPI_STATUS_IGNORE);
}

/* Open MPI starts each later round of the sum only from its progress engine: see NBC_Start and
 * NBC_Progress in its ompi/mca/coll/libnbc/nbc.c. */
static bool progress_on_host(struct rb_comm *comm)
{
    MPI_Request *request = &connection_of(comm)->reduction_request;
    int is_done = 1;
    if (*request != MPI_REQUEST_NULL)
        MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
    return !is_done;
}

const struct allreduce_method allreduce_on_host = {
    reduce_on_host, read_and_reduce, begin_on_host, end_on_host, progress_on_host, allreduce_agree};

void *connection_staging(struct connection *connection, size_t bytes)
{
    if (bytes <= connection->staging_bytes)
        return connection->staging;
    /* The last totals may still be on their way from the old buffer. */
    gpu_synchronize(connection->comm.gpu, STREAM_COMPUTE);
    scope_close(&connection->staging_scope);
    connection->staging = scope_alloc_pinned(&connection->staging_scope, (int64_t)bytes, 1);
    connection->staging_bytes = team_agree(connection->team, connection->comm.error) ? 0 : bytes;
    return connection->staging_bytes ? connection->staging : NULL;
}

static void stage_and_reduce(struct rb_comm *comm, const struct reduction *reduction,
                             enum stream_id stream)
{
    const size_t bytes = reduction_bytes(reduction);
    struct reduction staged = *reduction;
    staged.sendbuf = staged.recvbuf = connection_staging(connection_of(comm), bytes);
    if (!staged.recvbuf)
        return;
    gpu_copy(comm->gpu, stream, staged.recvbuf, reduction->sendbuf, bytes);
    gpu_synchronize(comm->gpu, stream);
    reduce_on_host(comm, &staged);
    gpu_copy(comm->gpu, stream, reduction->recvbuf, staged.recvbuf, bytes);
}

static void *reduce_through_host(struct rb_comm *comm, const struct reduction *reduction)
{
    stage_and_reduce(comm, reduction, STREAM_COMPUTE);
    return reduction->recvbuf;
}

/* MPI knows no streams, so the host must wait. As for a halo, it does so only at the end, when the
 * kernels that overlap the sum are queued, and on the stream that does not hold them. */
static void *begin_on_gpu(struct rb_comm *comm, const struct reduction *reduction)
{
    struct connection *connection = connection_of(comm);
    connection->begun_reduction = *reduction;
    gpu_stream_join(comm->gpu, STREAM_COMM);
    if (connection->reducer->queues_allreduce)
        combine_on_gpu(connection, reduction, STREAM_COMM);
    return reduction->recvbuf;
}

static void end_through_host(struct rb_comm *comm)
{
    stage_and_reduce(comm, &connection_of(comm)->begun_reduction, STREAM_COMM);
    gpu_stream_join(comm->gpu, STREAM_COMPUTE);
}

const struct allreduce_method allreduce_through_host = {
    reduce_through_host, read_and_reduce, begin_on_gpu, end_through_host, .agree = allreduce_agree};

static void *next_slot(struct connection *connection)
{
    const size_t slot = connection->scratch_uses++ % SCRATCH_SLOTS;
    return connection->scratch + slot * SCRATCH_SLOT_BYTES;
}

/* The kernels of direct.h take any op, and give every rank the same bits. */
static bool is_direct(const struct connection *connection)
{
    return transport_sums_directly(connection->reducer, connection->algorithm);
}

static void *reduce_natively(struct rb_comm *comm, const struct reduction *reduction)
{
    struct connection *connection = connection_of(comm);
    if (reduction->op == COMM_SUM || is_direct(connection)) {
        combine_on_gpu(connection, reduction, STREAM_COMPUTE);
        return reduction->recvbuf;
    }
    int64_t *sendbuf = next_slot(connection), *recvbuf = next_slot(connection);
    const struct reduction keys = {sendbuf, recvbuf, reduction->count, DTYPE_I64, COMM_MAX};
    keys_encode_gpu(comm->gpu, *reduction, sendbuf);
    combine_on_gpu(connection, &keys, STREAM_COMPUTE);
    keys_decode_gpu(comm->gpu, *reduction, recvbuf);
    return reduction->recvbuf;
}

static void reduce_natively_and_read(struct rb_comm *comm, const struct reduction *reduction,
                                     struct gpu *from)
{
    (void)from;
    struct connection *connection = connection_of(comm);
    const size_t bytes = reduction_bytes(reduction);
    struct reduction moved = *reduction;
    moved.sendbuf = next_slot(connection);
    gpu_copy(comm->gpu, STREAM_COMPUTE, moved.sendbuf, reduction->sendbuf, bytes);
    moved.recvbuf = next_slot(connection);
    reduce_natively(comm, &moved);

    /* Ranks decide on this sum, and a float's last bit is large enough to split them. */
    if (connection->reducer->sums_differ_by_rank && !is_direct(connection) &&
        moved.dtype == DTYPE_F32 && moved.op == COMM_SUM)
        reduce_natively(comm, &(struct reduction){moved.recvbuf, moved.recvbuf, moved.count,
                                                  DTYPE_F32, COMM_MAX});
    memory_read(comm->gpu, reduction->recvbuf, moved.recvbuf, bytes);
}

static void end_natively(struct rb_comm *comm)
{
    struct connection *connection = connection_of(comm);
    if (!connection->reducer->queues_allreduce)
        combine_on_gpu(connection, &connection->begun_reduction, STREAM_COMM);
    gpu_stream_join(comm->gpu, STREAM_COMPUTE);
}

const struct allreduce_method allreduce_native = {reduce_natively, reduce_natively_and_read,
                                                  begin_on_gpu, end_natively,
                                                  .agree = allreduce_agree};
