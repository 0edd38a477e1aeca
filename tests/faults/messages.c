/*
 * Faults in the communication between ranks.
 *
 * `slow-pair@1,3` delays each exchange between ranks 1 and 3. `corrupt-message@2` flips a bit in
 * each message that rank 2 receives, and `corrupt-message@2,0` in those from rank 0.
 *
 * `stale-message@2,0` leaves rank 2 with the old bytes in place of each message from rank 0.
 * `missing-signal@2` loses what the kernels of rank 2 put to rank 0, and `stale-slot@2` lets the
 * others add the terms that rank 2 gave to the sum before.
 */
#include <unistd.h>

#include "kernels/distributed/connection.h"
#include "kernels/primitives/reduce/superaccumulator.h"
#include "tests/faults/planted.h"

WRAP(void *, comm_alloc, struct rb_comm *comm, struct scope *scope, int64_t count,
     size_t element_size)
{
    if (planted("out-of-memory"))
        scope_alloc(scope, comm->gpu, INT64_MAX / 16, 1);
    return __real_comm_alloc(comm, scope, count, element_size);
}

WRAP(int, comm_alloc_reduction, struct rb_comm *comm, struct scope *scope,
     struct reduction *reduction)
{
    if (planted("out-of-memory"))
        scope_alloc(scope, comm->gpu, INT64_MAX / 16, 1);
    return __real_comm_alloc_reduction(comm, scope, reduction);
}

static char stale_bytes[4096];

static bool stays_stale(const struct message *message)
{
    return planted_towards("stale-message", message->peer) &&
           message->receive_bytes <= sizeof stale_bytes;
}

WRAP(void, exchange_begin, struct exchange *exchange, const void *send, void *receive)
{
    for (int i = 0; i < exchange->count && !exchange->comm->wrapper; i++) {
        const struct message *message = &exchange->routes[i].message;
        if (stays_stale(message))
            memory_read(exchange->comm->gpu, stale_bytes, (char *)receive + message->receive_offset,
                        message->receive_bytes);
    }
    if (!planted_anywhere("stale-halo"))
        __real_exchange_begin(exchange, send, receive);
}

static void flip_lowest_bit(struct gpu *gpu, char *byte)
{
    char value = 0;
    memory_read(gpu, &value, byte, 1);
    value ^= 1;
    memory_write(gpu, byte, &value, 1);
}

static void plant_after_message(const struct exchange *exchange, const struct message *message)
{
    if (planted_towards("slow-pair", message->peer))
        usleep(SLOW_EXCHANGE_US);
    if (stays_stale(message))
        memory_write(exchange->comm->gpu, exchange->receive + message->receive_offset, stale_bytes,
                     message->receive_bytes);
    if (planted_towards("corrupt-message", message->peer) && message->receive_bytes > 0)
        flip_lowest_bit(exchange->comm->gpu, exchange->receive + message->receive_offset);
}

WRAP(void, exchange_end, struct exchange *exchange)
{
    if (!planted_anywhere("stale-halo"))
        __real_exchange_end(exchange);
    for (int i = 0; i < exchange->count && !exchange->comm->wrapper; i++)
        plant_after_message(exchange, &exchange->routes[i].message);
}

static void *nowhere; /* as large as any buffer that is put to */

static void *address_but_for_rank_0(struct rb_comm *comm, const void *place, int rank)
{
    struct connection *connection = connection_of(comm);
    return rank == 0 ? nowhere : connection->allocator->address_on(connection, place, rank);
}

WRAP(struct rb_comm *, comm_open, struct network *network, const struct team *team, struct gpu *gpu,
     const struct rb_comm_options *options, struct error *error)
{
    struct rb_comm *comm = __real_comm_open(network, team, gpu, options, error);
    if (!comm || !comm_sends_directly(comm))
        return comm;
    /* These faults are planted in calls that kernels with direct access do not make. */
    if (planted_anywhere("stale-halo") || planted_anywhere("nan"))
        comm->direct.has_halos = comm->direct.has_sums = false;
    if (planted("missing-signal")) {
        nowhere = scope_alloc(&connection_of(comm)->scope, gpu, 1, 64 << 20);
        memory_write(gpu, (void *)comm->direct.boxes.of_rank, &nowhere, sizeof nowhere);
        comm->direct.address_on = address_but_for_rank_0;
    }
    return comm;
}

/* Every sum takes the same round, and one rank comes late: the others take its last terms. */
static void plant_stale_slot(struct rb_comm *comm)
{
    if (!planted_anywhere("stale-slot") || !comm_sends_directly(comm))
        return;
    memory_set(comm->gpu, comm->direct.boxes.rounds, 0, SUM_CHANNELS * sizeof(unsigned));
    gpu_synchronize(comm->gpu, STREAM_COMPUTE);
    MPI_Barrier(connection_of(comm)->team->comm);
    if (planted("stale-slot"))
        usleep(SLOW_EXCHANGE_US);
}

static void plant_nan(const struct reduction *reduction, struct gpu *gpu)
{
    /* A superaccumulator counts its NaNs in a word of their own. */
    const int64_t index =
        reduction->dtype == DTYPE_I64 && reduction->count > WORD_OF_NAN ? WORD_OF_NAN : 0;
    if (planted("nan"))
        memory_poison(gpu, (int64_t *)reduction->sendbuf + index, dtype_size(reduction->dtype));
}

WRAP(void *, comm_allreduce, struct rb_comm *comm, const struct reduction *reduction)
{
    plant_nan(reduction, comm->gpu);
    plant_stale_slot(comm);
    void *totals = __real_comm_allreduce(comm, reduction);
    if (planted("lost-total"))
        memory_set(comm->gpu, reduction->recvbuf, 0, reduction_bytes(reduction));
    return totals;
}

WRAP(void *, comm_allreduce_begin, struct rb_comm *comm, const struct reduction *reduction)
{
    plant_nan(reduction, comm->gpu);
    return __real_comm_allreduce_begin(comm, reduction);
}

WRAP(void, comm_allreduce_to_host, struct rb_comm *comm, const struct reduction *reduction,
     struct gpu *gpu)
{
    plant_nan(reduction, gpu);
    __real_comm_allreduce_to_host(comm, reduction, gpu);
}
