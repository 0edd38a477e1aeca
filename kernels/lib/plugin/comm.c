/* A plug-in's allreduce and halo exchange. What a transport would hang or crash on is refused. */
#include "kernels/lib/plugin/plugin.h"

struct rb_exchange {
    struct rb_case *context;
    struct exchange *exchange;
    size_t send_extent, receive_extent;
};

/* Collective, where that is not timed. Other ranks may have failed, or returned from the step. */
static int agree_on_call(struct rb_case *context, bool has_returned)
{
    struct trial *trial = context->trial;
    if (trial_agree(trial))
        return -1;
    if (team_count(trial->team, has_returned) % trial->team->size == 0)
        return 0;
    if (has_returned)
        error_set(trial->error, "the plug-in returned while other ranks communicate; every rank "
                                "must make the same calls, even with a count of 0");
    return trial_agree(trial);
}

int plugin_end_communication(struct rb_case *context)
{
    if (context->open_exchange) {
        error_set(context->trial->error, "rb_exchange_begin has no rb_exchange_end");
        rb_exchange_end(context->open_exchange); /* or the transfer would outlive its buffers */
    }
    return context->step & SAMPLING_STEPS ? error_status(context->trial->error)
                                          : agree_on_call(context, true);
}

static bool is_allreduce_setup(const struct rb_case *context)
{
    return context->step == STEP_VARIANT_SETUP &&
           settings_traits(context->trial->settings) & TRAIT_NETWORK_ONLY;
}

static int require_setup(struct rb_case *context, const char *call)
{
    if (!(settings_traits(context->trial->settings) & TRAIT_COMMUNICATES))
        error_set(context->trial->error, "%s needs RB_COMMUNICATES in the workload's flags", call);
    plugin_require_step(context, call, STEP_WORKLOAD_SETUP, "the set-up of a plug-in's workload");
    return context->step & SAMPLING_STEPS ? -1 : agree_on_call(context, false);
}

void *rb_alloc_comm(struct rb_case *context, size_t bytes)
{
    struct trial *trial = context->trial;
    const bool is_scratch = is_allreduce_setup(context);
    if (is_scratch ? agree_on_call(context, false) : require_setup(context, __func__))
        return NULL;
    void *memory = comm_alloc(trial->comm, trial->scope, 1, bytes ? bytes : 1);
    if (!memory)
        return NULL;
    memory_set(trial->gpu, memory, 0, bytes);
    if (!is_scratch) /* other ranks may write to an allreduce's scratch at any time */
        watch(trial, (struct watched){WATCH_STATE, memory, bytes});
    const struct plugin_buffer buffer = {context->comm_buffers, memory, bytes};
    context->comm_buffers = scope_copy(trial->scope, HOST, &buffer, 1, sizeof buffer);
    return trial_agree(trial) ? NULL : memory;
}

void *rb_peer_pointer(struct rb_case *context, const void *buffer, int rank)
{
    struct trial *trial = context->trial;
    if (!is_allreduce_setup(context))
        error_set(trial->error, "rb_peer_pointer is for the set-up of an allreduce");
    else if (rank < 0 || rank >= trial->team->size)
        error_set(trial->error, "rb_peer_pointer: %d is no rank of the case", rank);
    else if (rank == trial->team->rank)
        return (void *)buffer;
    else if (comm_sends_directly(trial->comm))
        return trial->comm->direct.address_on(trial->comm, buffer, rank);
    return NULL;
}

static bool is_comm_buffer(const struct rb_case *context, const void *memory, size_t bytes)
{
    const struct plugin_buffer *buffer = context->comm_buffers;
    while (buffer && buffer->memory != memory)
        buffer = buffer->next;
    return buffer && buffer->bytes >= bytes;
}

static bool may_start(struct rb_case *context, const char *call, const void *sendbuf,
                      size_t send_bytes, const void *recvbuf, size_t receive_bytes)
{
    const bool fit = is_comm_buffer(context, sendbuf, send_bytes) &&
                     is_comm_buffer(context, recvbuf, receive_bytes);
    if (!fit)
        error_set(context->trial->error,
                  "%s: each buffer must be as rb_alloc_comm returned it, and large enough", call);
    if (context->open_exchange)
        error_set(context->trial->error, "%s: an exchange has begun and not ended", call);
    plugin_synchronize(context);
    return context->step & SAMPLING_STEPS ? fit && !context->open_exchange
                                          : agree_on_call(context, false) == 0;
}

static int describe_reduction(struct reduction *reduction, enum rb_type type, enum rb_op op,
                              struct error *error)
{
    reduction->dtype = type == RB_F32 ? DTYPE_F32 : type == RB_F64 ? DTYPE_F64 : DTYPE_I64;
    reduction->op = op == RB_OP_MIN ? COMM_MIN : op == RB_OP_MAX ? COMM_MAX : COMM_SUM;
    const int max_count = op == RB_OP_SUM ? INT32_MAX : COMM_SHORT;
    if (type_of_dtype(reduction->dtype) != type)
        return error_set(error, "rb_allreduce: the type must be RB_F32, RB_F64 or RB_I64");
    if (reduction->op == COMM_SUM && op != RB_OP_SUM)
        return error_set(error, "rb_allreduce: the op must be RB_OP_SUM, RB_OP_MIN or RB_OP_MAX");
    if (reduction->count < 1 || reduction->count > max_count)
        return error_set(error, "rb_allreduce: the count must be 1 to %d for this op", max_count);
    if (reduction->sendbuf == reduction->recvbuf)
        return error_set(error, "rb_allreduce: sendbuf and recvbuf must differ");
    return 0;
}

void rb_allreduce(struct rb_case *context, const void *sendbuf, void *recvbuf, int64_t count,
                  enum rb_type type, enum rb_op op)
{
    struct reduction reduction = {(void *)sendbuf, recvbuf, count};
    if (describe_reduction(&reduction, type, op, context->trial->error))
        return;
    const size_t bytes = (size_t)count * dtype_size(reduction.dtype);
    if (may_start(context, __func__, sendbuf, bytes, recvbuf, bytes))
        comm_allreduce(context->trial->comm, &reduction);
    plugin_synchronize(context);
}

/* What one rank has for one peer. */
struct traffic {
    size_t is_listed, send_bytes, receive_bytes;
};

static int require_matching(struct trial *trial, const struct rb_message *messages, int count)
{
    const struct team *team = trial->team;
    struct traffic *own = scope_new(trial->scope, 2 * (size_t)team->parts * sizeof *own);
    for (int i = 0; own && i < count; i++) {
        const int peer = messages[i].peer;
        if (peer < 0 || peer >= team->parts || peer == team_part(team))
            error_set(trial->error, "rb_exchange_create: peer %d is no other rank of the case",
                      peer);
        else if (own[peer].is_listed)
            error_set(trial->error, "rb_exchange_create: peer %d has two messages; join them",
                      peer);
        else
            own[peer] = (struct traffic){true, messages[i].send_bytes, messages[i].receive_bytes};
    }
    if (trial_agree(trial) || !own)
        return -1;
    if (!team_has_all_parts(team))
        return 0;
    struct traffic *theirs = own + team->size;
    MPI_Alltoall(own, sizeof *own, MPI_BYTE, theirs, sizeof *own, MPI_BYTE, team->comm);
    for (int peer = 0; peer < team->size; peer++)
        if (own[peer].is_listed && !theirs[peer].is_listed)
            error_set(trial->error, "rb_exchange_create: peer %d does not list this rank", peer);
        else if (own[peer].is_listed && own[peer].send_bytes != theirs[peer].receive_bytes)
            error_set(trial->error,
                      "rb_exchange_create: %zu bytes go to peer %d, which expects %zu",
                      own[peer].send_bytes, peer, theirs[peer].receive_bytes);
    return trial_agree(trial);
}

static size_t extent_with(size_t extent, size_t offset, size_t bytes)
{
    const size_t end = offset > SIZE_MAX - bytes ? SIZE_MAX : offset + bytes;
    return bytes && end > extent ? end : extent;
}

struct rb_exchange *rb_exchange_create(struct rb_case *context, const struct rb_message *messages,
                                       int count)
{
    struct trial *trial = context->trial;
    count = (int)max_i64(count, 0);
    struct rb_exchange *made = scope_new(trial->scope, sizeof *made);
    struct message *copies = scope_alloc(trial->scope, HOST, count, sizeof *copies);
    if (require_setup(context, __func__) || require_matching(trial, messages, count))
        return NULL;
    for (int i = 0; i < count; i++) {
        const struct rb_message given = messages[i];
        copies[i] = (struct message){given.peer, given.send_offset, given.send_bytes,
                                     given.receive_offset, given.receive_bytes};
        made->send_extent = extent_with(made->send_extent, given.send_offset, given.send_bytes);
        made->receive_extent =
            extent_with(made->receive_extent, given.receive_offset, given.receive_bytes);
    }
    made->context = context;
    made->exchange = exchange_create(trial->comm, trial->scope, copies, count);
    return made->exchange ? made : NULL;
}

void rb_exchange_begin(struct rb_exchange *exchange, const void *sendbuf, void *recvbuf)
{
    if (!may_start(exchange->context, __func__, sendbuf, exchange->send_extent, recvbuf,
                   exchange->receive_extent))
        return;
    exchange->context->open_exchange = exchange;
    exchange_begin(exchange->exchange, sendbuf, recvbuf);
}

void rb_exchange_end(struct rb_exchange *exchange)
{
    struct rb_case *context = exchange->context;
    if (context->open_exchange != exchange) {
        error_set(context->trial->error, "rb_exchange_end: this exchange has not begun");
        return;
    }
    exchange_end(exchange->exchange);
    context->open_exchange = NULL;
    plugin_synchronize(context);
}
