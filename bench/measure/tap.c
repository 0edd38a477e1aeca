#include "bench/measure/tap.h"

#include "bench/measure/timer.h"

/* A rank's stand-ins run through its tap, each in a thread of its own. */
static _Thread_local struct stretches *timed_stretches;

void tap_time_stretches(struct stretches *stretches)
{
    timed_stretches = stretches;
    if (stretches) {
        stretches->count = 0;
        stretches->begun_us = wall_clock_us();
    }
}

static void end_stretch(void)
{
    struct stretches *stretches = timed_stretches;
    if (!stretches || stretches->count == MAX_STRETCHES)
        return;
    const double now_us = wall_clock_us();
    stretches->times_us[stretches->count++] = now_us - stretches->begun_us;
    stretches->begun_us = now_us;
}

static bool is_alike(const struct comm_call *a, const struct comm_call *b)
{
    return a->kind == b->kind && a->exchange == b->exchange &&
           a->sends_from_host == b->sends_from_host && a->reduction.count == b->reduction.count &&
           a->reduction.dtype == b->reduction.dtype && a->reduction.op == b->reduction.op;
}

int64_t call_log_count(const struct call_log *log, const struct comm_call *call)
{
    for (int i = 0; i < log->count; i++)
        if (is_alike(&log->calls[i], call))
            return log->calls[i].count;
    return 0;
}

/* NULL if the log is full. */
static struct comm_call *count_call(struct call_log *log, const struct comm_call *made)
{
    struct comm_call *call = log->calls;
    while (call < log->calls + log->count && !is_alike(call, made))
        call++;
    if (call == log->calls + MAX_CALLS) {
        log->has_too_many_calls = true;
        return NULL;
    }
    if (call == log->calls + log->count)
        log->calls[log->count++] = *made;
    call->count++;
    return call;
}

static struct comm_call *count_reduction(const struct tap *tap, enum call_kind kind,
                                         const struct reduction *reduction, const struct gpu *from)
{
    if (!tap->log)
        return NULL;
    const struct reduction shape = {NULL, NULL, reduction->count, reduction->dtype, reduction->op};
    return count_call(tap->log, &(struct comm_call){kind, shape, from == HOST,
                                                    .bytes = (int64_t)reduction_bytes(reduction)});
}

static double time_after_work_us(const struct tap *tap)
{
    if (tap->wrapped.gpu)
        gpu_synchronize(tap->wrapped.gpu, STREAM_COMPUTE);
    return 1e6 * MPI_Wtime();
}

static struct comm_call *begin_overlap(const struct tap *tap, struct comm_call *call)
{
    if (call)
        call->begun_us = time_after_work_us(tap);
    return call;
}

static void end_overlap(const struct tap *tap, struct comm_call *call)
{
    if (call)
        call->overlap_us += time_after_work_us(tap) - call->begun_us;
}

static void log_messages(struct call_log *log, struct comm_call *call,
                         const struct exchange *exchange)
{
    call->first_message = log->message_count;
    for (int i = 0; i < exchange->count; i++) {
        const struct message *message = &exchange->routes[i].message;
        const int64_t bytes =
            max_i64((int64_t)message->send_bytes, (int64_t)message->receive_bytes);
        if (bytes == 0)
            continue;
        if (log->message_count == MAX_LOGGED_MESSAGES) {
            log->has_too_many_messages = true;
            return;
        }
        log->message_peers[log->message_count] = message->peer;
        log->message_bytes[log->message_count++] = bytes;
        call->bytes += bytes;
        call->peers++;
    }
}

static void begin_halo(struct exchange *exchange)
{
    struct tap *tap = exchange->comm->wrapper;
    if (!tap->log)
        return;
    struct comm_call *call =
        count_call(tap->log, &(struct comm_call){CALL_HALO, .exchange = exchange});
    if (call && call->count == 1)
        log_messages(tap->log, call, exchange);
    tap->open_halo = begin_overlap(tap, call);
}

static void end_halo(struct exchange *exchange)
{
    const struct tap *tap = exchange->comm->wrapper;
    end_overlap(tap, tap->open_halo);
}

/* The rank goes on with its own sums, where they are. */
static void *reduce(struct rb_comm *comm, const struct reduction *reduction)
{
    end_stretch();
    count_reduction(comm->wrapper, CALL_ALLREDUCE, reduction, comm->gpu);
    return reduction->sendbuf;
}

static void reduce_to_host(struct rb_comm *comm, const struct reduction *reduction,
                           struct gpu *from)
{
    end_stretch();
    count_reduction(comm->wrapper, CALL_ALLREDUCE_TO_HOST, reduction, from);
    memory_read(from, reduction->recvbuf, reduction->sendbuf, reduction_bytes(reduction));
}

static void *begin_reduction(struct rb_comm *comm, const struct reduction *reduction)
{
    struct tap *tap = comm->wrapper;
    tap->open_allreduce =
        begin_overlap(tap, count_reduction(tap, CALL_NONBLOCKING_ALLREDUCE, reduction, comm->gpu));
    return reduction->sendbuf;
}

static void end_reduction(struct rb_comm *comm)
{
    const struct tap *tap = comm->wrapper;
    end_stretch();
    end_overlap(tap, tap->open_allreduce);
}

static int agree(struct rb_comm *comm, double *largest, int count)
{
    const struct tap *tap = comm->wrapper;
    return tap->agrees ? allreduce_agree(comm, largest, count) : error_status(comm->error);
}

/* Nothing will arrive, and what was left in the memory may be slow to compute with. */
static void *alloc_zeroed(struct rb_comm *comm, struct scope *scope, int64_t count, size_t size)
{
    const struct tap *tap = comm->wrapper;
    void *buffer = tap->alloc(comm, scope, count, size);
    if (buffer && !error_status(comm->error))
        memory_set(comm->gpu, buffer, 0, (size_t)count * size);
    return buffer;
}

void tap_attach(struct tap *tap, struct trial *trial, struct call_log *log)
{
    static const struct halo_method halo = {.begin = begin_halo, .end = end_halo};
    static const struct allreduce_method allreduce = {reduce, reduce_to_host, begin_reduction,
                                                      end_reduction, .agree = agree};
    struct rb_comm *comm = trial->comm;
    const struct tap *outer = comm->wrapper;
    *tap = (struct tap){trial, *comm, log, .alloc = outer ? outer->alloc : comm->alloc};
    comm->halo = &halo;
    comm->allreduce = &allreduce;
    comm->alloc = alloc_zeroed;
    comm->direct.boxes.ranks = 0;
    comm->wrapper = tap;
    trial->is_muted = true;
}

void tap_detach(const struct tap *tap)
{
    *tap->trial->comm = tap->wrapped;
    tap->trial->is_muted = tap->wrapped.wrapper;
}
