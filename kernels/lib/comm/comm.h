/*
 * What a workload says to other ranks, over the transport that the case names. Calls are collective
 * over the case's ranks and ordered with the work queued in the variant's space. A NaN on any rank
 * reaches all.
 */
#pragma once

#include "kernels/lib/base.h"
#include "kernels/lib/error.h"

BEGIN_C

/* In the order of the `comm` parameter's words. */
enum transport_id { TRANSPORT_MPI, TRANSPORT_MPI_GPU, TRANSPORT_NCCL, TRANSPORT_NVSHMEM };
#define TRANSPORT_WORDS WORDS("mpi", "mpi-gpu", "nccl", "nvshmem")

enum combine { COMBINE_SUM, COMBINE_MIN, COMBINE_MAX };

struct comm;
struct exchange;
struct scope;
struct team;

/* What travels between this rank and one peer, in bytes from the start of two buffers. */
struct message {
    int peer;
    size_t send_offset, send_bytes;
    size_t receive_offset, receive_bytes;
};

/* A message, and where it starts and lands in the peer's buffers. */
struct route {
    struct message message;
    size_t peer_send_offset, peer_receive_offset;
};

/* What a kernel needs to reach its neighbours' memory itself. */
struct peer_view {
    int count;
    struct route routes[2];
};

struct reduction {
    void *mine, *total;
    int64_t count; /* at most COMM_SHORT, but for the sums of comm_allreduce */
    enum dtype dtype;
    enum combine combine;
};

enum { COMM_SHORT = 32 };

/* A buffer that travels, in the variant's space. Ranks agree on a failure. For `setup` only. */
void *comm_alloc(struct comm *comm, int64_t count, size_t element_size);

/* Allocates a reduction's buffers. On one rank they are the same buffer. */
int comm_alloc_reduction(struct comm *comm, struct reduction *reduction);

/* Both buffers come from comm_alloc. Every rank must be done with `total` before any rank calls. */
void comm_allreduce(struct comm *comm, const struct reduction *reduction);

/* The same, with `mine` anywhere in `space` and `total` on the host. It waits for the result. */
void comm_allreduce_to_host(struct comm *comm, const struct reduction *reduction, enum space space);

/* At most one message for each peer, listed on both ends. Ranks agree on a failure. For `setup`. */
struct exchange *exchange_create(struct comm *comm, const struct message *messages, int count);

/* Both buffers come from comm_alloc. Work queued before the end overlaps the transfer, and must
 * not write what is sent, touch what is received, or communicate. */
void exchange_begin(struct exchange *exchange, const void *send, void *receive);
void exchange_end(struct exchange *exchange);

/*
 * Where the transport lets kernels reach other ranks, fills `view` and returns the launcher of that
 * name from a *_nvshmem.cu file; otherwise NULL. For an exchange of at most two messages.
 */
typedef void (*any_launcher)(void);
any_launcher exchange_offer(const struct exchange *exchange, const char *launcher,
                            struct peer_view *view);

/* Stands for exchange_begin after such a kernel: by the end, every rank's kernel is complete, and
 * its remote reads and writes are too. */
void exchange_begin_by_kernel(struct exchange *exchange);

/* While it is muted nothing travels: the driver times each rank's own work that way. */
bool comm_is_muted(const struct comm *comm);
void comm_mute(struct comm *comm, bool muted);

/*
 * For the driver; collective over the job, whose first ranks are the case's. `team` is NULL on the
 * others, which sleep in comm_close. Buffers and exchanges last until then. Errors go to `error`.
 */
struct comm *comm_open(enum transport_id id, enum space space, const struct team *job,
                       const struct team *team, struct error *error);
void comm_close(struct comm *comm);

/* Whether this build has a transport and its library loads; else why not. Needs no MPI or GPU. */
int transport_probe(enum transport_id id, struct error *error);

/* Refuses, with the remedy, a set-up in which a transport would crash or hang on the first `ranks`
 * ranks. Collective over the job, after gpu_open. */
int transport_check(enum transport_id id, const struct team *job, int ranks, struct error *error);

/* Calls `emit` for the library of each transport that loads. */
void transport_versions(void (*emit)(void *sink, const char *name, const char *version),
                        void *sink);

END_C
