#include "kernels/distributed/comm.h"

static void *copy_alone(struct rb_comm *comm, const struct reduction *reduction)
{
    memory_copy(comm->gpu, reduction->recvbuf, reduction->sendbuf, reduction_bytes(reduction));
    return reduction->recvbuf;
}

static void read_alone(struct rb_comm *comm, const struct reduction *reduction, struct gpu *from)
{
    (void)comm;
    memory_read(from, reduction->recvbuf, reduction->sendbuf, reduction_bytes(reduction));
}

static void *alloc_alone(struct rb_comm *comm, struct scope *scope, int64_t count, size_t size)
{
    return scope_alloc(scope, comm->gpu, count, size);
}

struct rb_comm comm_alone(struct gpu *gpu, struct error *error)
{
    static const struct halo_method no_halo = {NULL};
    static const struct allreduce_method copy = {copy_alone, read_alone, copy_alone};
    return (struct rb_comm){&no_halo,       &copy,      alloc_alone,        .gpu = gpu,
                            .error = error, .ranks = 1, .can_capture = true};
}

int comm_agree(struct rb_comm *comm, double *largest, int count)
{
    if (comm->gpu)
        gpu_take_error(comm->gpu, comm->error);
    return comm->allreduce->agree ? comm->allreduce->agree(comm, largest, count)
                                  : error_status(comm->error);
}

int comm_require_alike(struct rb_comm *comm, const double *numbers, int count)
{
    double extremes[2 * MAX_AGREED];
    for (int i = 0; i < count; i++) {
        extremes[i] = numbers[i];
        extremes[count + i] = -numbers[i];
    }
    if (comm_agree(comm, extremes, 2 * count))
        return -1;
    for (int i = 0; i < count; i++)
        if (extremes[i] != -extremes[count + i])
            return error_from_status(comm->error, RB_ERROR_RANKS_DIFFER);
    return 0;
}

void *comm_alloc(struct rb_comm *comm, struct scope *scope, int64_t count, size_t element_size)
{
    void *buffer = comm->alloc(comm, scope, count, element_size);
    return error_status(comm->error) ? NULL : buffer;
}

void *comm_alloc_zeroed(struct rb_comm *comm, struct scope *scope, int64_t count,
                        size_t element_size)
{
    void *buffer = comm_alloc(comm, scope, count, element_size);
    if (!buffer)
        return NULL;
    gpu_set(comm->gpu, buffer, 0, (size_t)count * element_size);
    gpu_synchronize(comm->gpu, STREAM_COMPUTE);
    return comm_agree(comm, NULL, 0) ? NULL : buffer;
}

int comm_alloc_reduction(struct rb_comm *comm, struct scope *scope, struct reduction *reduction)
{
    const size_t size = dtype_size(reduction->dtype);
    reduction->sendbuf = reduction->recvbuf = comm_alloc(comm, scope, reduction->count, size);
    if (comm->ranks > 1)
        reduction->recvbuf = comm_alloc(comm, scope, reduction->count, size);
    return error_status(comm->error);
}

void *comm_allreduce(struct rb_comm *comm, const struct reduction *reduction)
{
    return comm->allreduce->reduce(comm, reduction);
}

void comm_allreduce_to_host(struct rb_comm *comm, const struct reduction *reduction,
                            struct gpu *from)
{
    comm->allreduce->to_host(comm, reduction, from);
}

void *comm_allreduce_begin(struct rb_comm *comm, const struct reduction *reduction)
{
    comm->is_reducing = true;
    return comm->allreduce->begin(comm, reduction);
}

void comm_allreduce_end(struct rb_comm *comm)
{
    comm->is_reducing = false;
    if (comm->allreduce->end)
        comm->allreduce->end(comm);
}

bool comm_allreduce_progress(struct rb_comm *comm)
{
    return comm->allreduce->progress && comm->allreduce->progress(comm);
}

static struct exchange *create(struct rb_comm *comm, struct scope *scope,
                               const struct message *messages, int count, bool is_pair)
{
    struct exchange *exchange = scope_new(scope, sizeof *exchange);
    struct route *routes = scope_alloc(scope, HOST, count, sizeof *routes);
    if (comm_agree(comm, NULL, 0))
        return NULL;
    *exchange = (struct exchange){comm, routes, count, is_pair};
    for (int i = 0; i < count; i++)
        routes[i] = (struct route){messages[i]};
    if (comm->halo->prepare)
        comm->halo->prepare(exchange, scope);
    return comm_agree(comm, NULL, 0) ? NULL : exchange;
}

struct exchange *exchange_create(struct rb_comm *comm, struct scope *scope,
                                 const struct message *messages, int count)
{
    return create(comm, scope, messages, count, false);
}

struct exchange *exchange_create_pair(struct rb_comm *comm, struct scope *scope,
                                      const struct message *message)
{
    return create(comm, scope, message, message ? 1 : 0, true);
}

void exchange_begin(struct exchange *exchange, const void *send, void *receive)
{
    exchange->send = send;
    exchange->receive = receive;
    if (exchange->comm->halo->begin)
        exchange->comm->halo->begin(exchange);
}

void exchange_end(struct exchange *exchange)
{
    if (exchange->comm->halo->end)
        exchange->comm->halo->end(exchange);
}

void exchange_begin_by_kernel(struct exchange *exchange)
{
    if (exchange->comm->halo->begin_by_kernel)
        exchange->comm->halo->begin_by_kernel(exchange);
}

void comm_enter(struct rb_comm *comm, rb_stream stream)
{
    if (comm->clears_error && error_status(comm->error))
        *comm->error = (struct error){0};
    comm->gpu->streams[STREAM_COMPUTE] = stream;
}

rb_status comm_leave(struct rb_comm *comm)
{
    comm->gpu->streams[STREAM_COMPUTE] = comm->gpu->own_streams[STREAM_COMPUTE];
    gpu_take_error(comm->gpu, comm->error);
    return error_to_status(comm->error);
}

int comm_accept(struct rb_comm *comm, rb_status status, const double *alike, int count)
{
    const int refused = error_from_status(comm->error, status);
    return comm->trusts_arguments ? refused : comm_require_alike(comm, alike, count);
}
