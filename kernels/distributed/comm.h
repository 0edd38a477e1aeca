/*
 * A comm: the ranks, their GPU, and how halos and sums travel between them. Calls are collective,
 * and ordered with the work on the compute stream. A NaN on any rank reaches all. Nothing here
 * needs MPI: connection.h opens a comm of several ranks.
 */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/device.h"

BEGIN_C

/* What this rank and one peer exchange, in bytes from the start of two buffers. */
struct message {
    int peer;
    size_t send_offset, send_bytes;
    size_t receive_offset, receive_bytes;
};

/* A message, and where it starts and lands in the peer's buffers. */
struct route {
    struct message message;
    size_t peer_send_offset, peer_receive_offset;
    int peer_index; /* of this route among the peer's */
};

enum comm_op { COMM_SUM, COMM_MIN, COMM_MAX };

struct reduction {
    void *sendbuf, *recvbuf;
    int64_t count; /* at most COMM_SHORT, but for the sums of comm_allreduce */
    enum dtype dtype;
    enum comm_op op;
};

static inline size_t reduction_bytes(const struct reduction *reduction)
{
    return (size_t)reduction->count * dtype_size(reduction->dtype);
}

/* Up to `longest` elements of a reduction, from `first` on. */
static inline struct reduction reduction_piece(const struct reduction *whole, int64_t first,
                                               int64_t longest)
{
    const size_t offset = (size_t)first * dtype_size(whole->dtype);
    const struct reduction piece = {
        (char *)whole->sendbuf + offset, (char *)whole->recvbuf + offset,
        min_i64(longest, whole->count - first), whole->dtype, whole->op};
    return piece;
}

enum { COMM_SHORT = 32, MAX_AGREED = 8 };

struct rb_comm;

/* Messages that travel together, again and again. */
struct exchange {
    struct rb_comm *comm;
    struct route *routes;
    int count;
    bool is_pair;
    const char *send; /* of the exchange under way */
    char *receive;
    void *state; /* the transport's own */
};

/* How a comm does the calls below that have these names. All are optional. */
struct halo_method {
    void (*prepare)(struct exchange *exchange, struct scope *scope);
    void (*begin)(struct exchange *exchange);
    void (*end)(struct exchange *exchange);
    void (*begin_by_kernel)(struct exchange *exchange);
};

/* The same for reductions. The first three are required. */
struct allreduce_method {
    void *(*reduce)(struct rb_comm *comm, const struct reduction *reduction);
    void (*to_host)(struct rb_comm *comm, const struct reduction *reduction, struct gpu *from);
    void *(*begin)(struct rb_comm *comm, const struct reduction *reduction);
    void (*end)(struct rb_comm *comm);
    bool (*progress)(struct rb_comm *comm);
    int (*agree)(struct rb_comm *comm, double *largest, int count);
};

/* What kernels may do by themselves, where all ranks have each other's memory mapped. */
struct direct_access {
    bool has_halos, has_sums;
    bool can_stay_resident; /* kernels of all ranks that wait for each other do run at once */
    int max_waiting_blocks; /* of a kernel; alike on all ranks */
    struct mailboxes boxes; /* without ranks while a wrapper sends nothing */

    /* Where a place in a buffer of comm_alloc lies on a rank. NULL if it is not mapped. */
    void *(*address_on)(struct rb_comm *comm, const void *place, int rank);
};

/* The two methods are chosen apart, and a wrapper may take their place for a while. */
struct rb_comm {
    const struct halo_method *halo;
    const struct allreduce_method *allreduce;
    void *(*alloc)(struct rb_comm *comm, struct scope *scope, int64_t count, size_t element_size);
    struct direct_access direct;
    void *wrapper;

    struct gpu *gpu; /* or HOST */
    struct error *error;
    int ranks;
    bool can_capture; /* no call makes the host wait, so a CUDA graph can hold them */
    bool is_divided;  /* the problem has several parts; so also for the one rank of a prediction */
    bool is_reducing; /* between the begin and the end of an allreduce */
    bool trusts_arguments, clears_error; /* in public calls */
};

/* Whether the addresses of `direct.address_on` may be used now. */
static inline bool comm_sends_directly(const struct rb_comm *comm)
{
    return comm->direct.boxes.ranks > 0;
}

/* A comm of one rank. */
struct rb_comm comm_alone(struct gpu *gpu, struct error *error);

/* Gives every rank the error of any, and returns -1 if there is one. Otherwise each number becomes
 * its largest on any rank. The second takes up to MAX_AGREED numbers, and makes a difference
 * between ranks an error. */
int comm_agree(struct rb_comm *comm, double *largest, int count);
int comm_require_alike(struct rb_comm *comm, const double *numbers, int count);

/* A send or receive buffer on the comm's GPU. Ranks agree on a failure. */
void *comm_alloc(struct rb_comm *comm, struct scope *scope, int64_t count, size_t element_size);

/* The same on a GPU, with zeros that are there on all ranks before any returns. */
void *comm_alloc_zeroed(struct rb_comm *comm, struct scope *scope, int64_t count,
                        size_t element_size);

/* Allocates a reduction's buffers. On one rank they are the same buffer. */
int comm_alloc_reduction(struct rb_comm *comm, struct scope *scope, struct reduction *reduction);

/* Both buffers come from comm_alloc. All ranks must be done with `recvbuf` before any calls.
 * Returns where the totals will be: that is `recvbuf`, unless a wrapper sends nothing. */
void *comm_allreduce(struct rb_comm *comm, const struct reduction *reduction);

/* The same, with `sendbuf` anywhere on `from`, and `recvbuf` on the host. It blocks. */
void comm_allreduce_to_host(struct rb_comm *comm, const struct reduction *reduction,
                            struct gpu *from);

/* A sum that travels during the work queued before the end, which may hold a halo exchange but no
 * other allreduce. The buffers are as for comm_allreduce, and must stay untouched up to the end. */
void *comm_allreduce_begin(struct rb_comm *comm, const struct reduction *reduction);
void comm_allreduce_end(struct rb_comm *comm);

/* A sum in host memory moves on only within calls of MPI. So the main thread calls this now and
 * then during the work, for as long as it returns true. Not collective. */
bool comm_allreduce_progress(struct rb_comm *comm);

/* Both ends list a message, and several between the same two ranks in the same order. Ranks agree
 * on a failure. */
struct exchange *exchange_create(struct rb_comm *comm, struct scope *scope,
                                 const struct message *messages, int count);

/* The same for one message, or for none on a rank that gives NULL. A comm's pair exchanges use the
 * same pinned staging buffers, so they must have one size and one scope, and run one at a time. */
struct exchange *exchange_create_pair(struct rb_comm *comm, struct scope *scope,
                                      const struct message *message);

/* Both buffers come from comm_alloc. Work queued before the end overlaps the transfer, and must
 * not write what is sent, touch what is received, or begin other communication. */
void exchange_begin(struct exchange *exchange, const void *send, void *receive);
void exchange_end(struct exchange *exchange);

/* Stands for exchange_begin after a kernel that reaches other ranks itself, by direct access.
 * By the end, the kernels of this rank and its peers are complete, with their remote reads
 * and writes. */
void exchange_begin_by_kernel(struct exchange *exchange);

/* Around a public call, which runs on its caller's stream. The second gives its status. */
void comm_enter(struct rb_comm *comm, rb_stream stream);
rb_status comm_leave(struct rb_comm *comm);

/* For a public call that is made often, with the status of this rank's arguments: as
 * comm_require_alike, unless the comm trusts the other ranks' arguments. */
int comm_accept(struct rb_comm *comm, rb_status status, const double *alike, int count);

END_C
