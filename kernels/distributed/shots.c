#include "kernels/distributed/shots.h"

#include <string.h>

#include "kernels/core/element.h"
#include "kernels/distributed/connection.h"

/* The room for the terms of all ranks; a longer message goes in pieces. A piece takes far longer
 * than a round's latency, and most of its terms are still in a cache when they are added. */
enum { HOST_TERMS_BYTES = 4 << 20, GPU_TERMS_BYTES = 32 << 20, SLOT_ALIGNMENT = 256 };

/* The host's totals stay in the first-level cache while it passes over the ranks. */
enum { HOST_BLOCK_BYTES = 8192 };

struct shots {
    struct gpu *gpu; /* or HOST */
    shot_mover *move;
    char *terms;
    int64_t slot_bytes; /* the most that one rank adds to the terms */
    struct parts sent, received;
};

static struct parts alloc_parts(struct scope *scope, int ranks)
{
    int *bytes = scope_alloc(scope, HOST, ranks, sizeof *bytes);
    return (struct parts){bytes, scope_alloc(scope, HOST, ranks, sizeof *bytes)};
}

void shots_open(struct connection *connection)
{
    struct rb_comm *comm = &connection->comm;
    struct scope *scope = &connection->scope;
    if ((connection->algorithm != RB_ALLREDUCE_ONE_SHOT &&
         connection->algorithm != RB_ALLREDUCE_TWO_SHOT) ||
        comm->ranks == 1 || !connection->team || team_agree(connection->team, comm->error))
        return;
    const bool is_on_host =
        comm->allreduce == &allreduce_on_host || comm->allreduce == &allreduce_through_host;
    const struct transport *mover = is_on_host ? &host_transport : connection->reducer;
    struct shots shots = {is_on_host ? HOST : comm->gpu, mover ? mover->move_shot : NULL};
    if (!shots.move)
        return; /* the transport has these algorithms itself */
    const int64_t room = is_on_host ? HOST_TERMS_BYTES : GPU_TERMS_BYTES;
    shots.slot_bytes = max_i64(1, room / comm->ranks / SLOT_ALIGNMENT) * SLOT_ALIGNMENT;
    shots.terms = is_on_host ? scope_alloc(scope, HOST, shots.slot_bytes, (size_t)comm->ranks)
                             : comm_alloc(comm, scope, shots.slot_bytes, (size_t)comm->ranks);
    shots.sent = alloc_parts(scope, comm->ranks);
    shots.received = alloc_parts(scope, comm->ranks);
    struct shots *kept = scope_copy(scope, HOST, &shots, 1, sizeof shots);
    connection->shots = team_agree(connection->team, comm->error) ? NULL : kept;
}

/* Integers are added without a sign, so that an overflow wraps as on a GPU. */
static void combine_two(const struct reduction *kind, void *restrict totals,
                        const void *restrict terms, size_t bytes)
{
#define FOR_EACH(T, combined)                                                                      \
    for (size_t i = 0; i < bytes / sizeof(T); i++) {                                               \
        const T total = ((T *)totals)[i], term = ((const T *)terms)[i];                            \
        ((T *)totals)[i] = (combined);                                                             \
    }
    if (kind->op == COMM_MAX)
        FOR_EACH(int64_t, max_i64(total, term))
    else if (kind->dtype == DTYPE_F32)
        FOR_EACH(float, total + term)
    else if (kind->dtype == DTYPE_F64)
        FOR_EACH(double, total + term)
    else if (dtype_has_16_bits(kind->dtype))
        FOR_EACH(uint16_t, half_add(kind->dtype, total, term))
    else if (kind->dtype == DTYPE_I32)
        FOR_EACH(uint32_t, total + term)
    else
        FOR_EACH(uint64_t, total + term)
#undef FOR_EACH
}

static void combine_on_host(struct reduction terms, int ranks, size_t stride)
{
    const size_t bytes = reduction_bytes(&terms);
    for (size_t done = 0; done < bytes; done += HOST_BLOCK_BYTES) {
        const size_t block = (size_t)min_i64(HOST_BLOCK_BYTES, (int64_t)(bytes - done));
        const char *first = (const char *)terms.sendbuf + done;
        char *totals = memcpy((char *)terms.recvbuf + done, first, block);
        for (int rank = 1; rank < ranks; rank++)
            combine_two(&terms, totals, first + (size_t)rank * stride, block);
    }
}

/* Combines the terms that have arrived, `stride` bytes apart, into the `recvbuf` of `totals`. */
static void combine(const struct connection *connection, struct reduction totals, int stride,
                    enum stream_id stream)
{
    const struct shots *shots = connection->shots;
    totals.sendbuf = shots->terms;
    if (shots->gpu)
        shots_combine_gpu(shots->gpu, stream, totals, connection->comm.ranks, (size_t)stride);
    else
        combine_on_host(totals, connection->comm.ranks, (size_t)stride);
}

/* Parts of `bytes` that start `stride` apart, as far as they lie before `end`. */
static struct parts lay_out(struct parts parts, int ranks, int bytes, int stride, int end)
{
    for (int rank = 0; rank < ranks; rank++) {
        parts.offsets[rank] = (int)min_i64((int64_t)rank * stride, end);
        parts.bytes[rank] = (int)min_i64(bytes, end - parts.offsets[rank]);
    }
    return parts;
}

/* Every rank gets `total` bytes, of which rank r has the r-th `each`, or what is left. */
static void gather(struct connection *connection, const void *own, void *all, int each, int total,
                   enum stream_id stream)
{
    const struct shots *shots = connection->shots;
    const int ranks = connection->comm.ranks;
    const struct parts received = lay_out(shots->received, ranks, each, each, total);
    const int own_bytes = received.bytes[connection->team->rank];
    const struct parts sent = lay_out(shots->sent, ranks, own_bytes, 0, own_bytes);
    shots->move(connection, &(struct shot){own, all, sent, received, true, each * ranks == total},
                stream);
}

static void in_one_shot(struct connection *connection, struct reduction piece,
                        enum stream_id stream)
{
    const int bytes = (int)reduction_bytes(&piece);
    gather(connection, piece.sendbuf, connection->shots->terms, bytes,
           bytes * connection->comm.ranks, stream);
    combine(connection, piece, bytes, stream);
}

static void in_two_shots(struct connection *connection, struct reduction piece,
                         enum stream_id stream)
{
    const struct shots *shots = connection->shots;
    const int ranks = connection->comm.ranks, rank = connection->team->rank;
    const int size = (int)dtype_size(piece.dtype), total = (int)reduction_bytes(&piece);
    const int each = (int)divide_up(piece.count, ranks) * size;
    const struct parts sent = lay_out(shots->sent, ranks, each, each, total);
    const struct parts received =
        lay_out(shots->received, ranks, sent.bytes[rank], each, each * ranks);
    shots->move(
        connection,
        &(struct shot){piece.sendbuf, shots->terms, sent, received, false, each * ranks == total},
        stream);

    struct reduction own = piece;
    own.recvbuf = (char *)piece.recvbuf + sent.offsets[rank];
    own.count = sent.bytes[rank] / size;
    combine(connection, own, each, stream);
    gather(connection, own.recvbuf, piece.recvbuf, each, total, stream);
}

void shots_allreduce(struct connection *connection, const struct reduction *reduction,
                     enum stream_id stream)
{
    const bool is_one_shot = connection->algorithm == RB_ALLREDUCE_ONE_SHOT;
    const int64_t longest = connection->shots->slot_bytes / (int64_t)dtype_size(reduction->dtype) *
                            (is_one_shot ? 1 : connection->comm.ranks);
    for (int64_t done = 0; done < reduction->count; done += longest)
        (is_one_shot ? in_one_shot
                     : in_two_shots)(connection, reduction_piece(reduction, done, longest), stream);
}
