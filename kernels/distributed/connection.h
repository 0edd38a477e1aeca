/* The transports, and how a comm of several ranks is opened over them. */
#pragma once

#include <rankbench/distributed.h>

#include "kernels/distributed/comm.h"
#include "kernels/distributed/team.h"

/* clang-format off */
#define EACH_TRANSPORT(X)                                                                          \
    X(RB_TRANSPORT_MPI, "mpi") X(RB_TRANSPORT_MPI_GPU, "mpi-gpu") X(RB_TRANSPORT_NCCL, "nccl")     \
    X(RB_TRANSPORT_NVSHMEM, "nvshmem") X(RB_TRANSPORT_IPC, "ipc")
#define EACH_ALGORITHM(X)                                                                          \
    X(RB_ALLREDUCE_AUTO, "auto") X(RB_ALLREDUCE_NATIVE, "native")                                  \
    X(RB_ALLREDUCE_ONE_SHOT, "one-shot") X(RB_ALLREDUCE_TWO_SHOT, "two-shot")                      \
    X(RB_ALLREDUCE_RING, "ring") X(RB_ALLREDUCE_TREE, "tree")
/* clang-format on */
#define TRANSPORT_WORDS WORDS_OF(EACH_TRANSPORT)
#define ALGORITHM_WORDS WORDS_OF(EACH_ALGORITHM)
enum { TRANSPORTS = RB_TRANSPORT_IPC + 1, ALGORITHMS = RB_ALLREDUCE_TREE + 1 };

static inline bool transport_has(enum rb_transport id, enum rb_allreduce_algorithm algorithm)
{
    return algorithm < RB_ALLREDUCE_RING || id == RB_TRANSPORT_NCCL;
}

/* What the transports keep for all comms of a job, since they take seconds to start. Closing the
 * scope shuts them down, and is collective. */
struct network {
    struct team job;
    struct gpu *gpu;
    struct scope scope;
    void *states[TRANSPORTS];
    bool launches_all_graphs; /* that hold its calls, by gpu_graph_launch; not so in the library */
};

/* A reduction takes up to four slots and the next one takes others, since a peer may deliver the
 * next result before this one is read. */
enum { SCRATCH_SLOTS = 8, SCRATCH_SLOT_BYTES = COMM_SHORT * sizeof(int64_t) };

/* A comm of the first ranks of a job. */
struct connection {
    struct rb_comm comm; /* first, so that a pointer to it is one to the whole */
    struct network *network;
    const struct team *team; /* NULL on an idle rank */
    struct scope scope;
    const struct transport *reducer, *allocator;
    enum rb_allreduce_algorithm algorithm;
    struct direct *direct; /* where a transport maps memory */
    void *states[TRANSPORTS];

    char *scratch; /* for short reductions */
    unsigned scratch_uses;
    struct reduction begun_reduction;
    struct shots *shots;        /* NULL unless shots.c does the reductions */
    bool allocates_for_any_use; /* nobody will check where ranks place their sums in the buffer */
    MPI_Request reduction_request;
    MPI_Op half_sum; /* for f16 and bf16; made at its first use */
    bool has_half_sum;
    struct scope staging_scope;
    void *staging; /* pinned, for reductions through the host */
    size_t staging_bytes;
    char *pair_staging[2]; /* pinned, to send from and to receive in */
};

static inline struct connection *connection_of(struct rb_comm *comm)
{
    return (struct connection *)comm;
}

/* A range of a buffer for each rank, in bytes. Some may be empty. */
struct parts {
    int *bytes, *offsets;
};

/* One round of shots.h: part r of `send` goes to rank r, and part r of `receive` comes from rank r.
 */
struct shot {
    const char *send;
    char *receive;
    struct parts sent, received;
    bool is_gather; /* all get all of `send`, which may be a part of `receive` */
    bool is_even;   /* all parts on all ranks have one size */
};

/* What a transport supplies. It starts after the stream's work, and later work sees its result. */
typedef void shot_mover(struct connection *connection, const struct shot *shot,
                        enum stream_id stream);

/* What a transport fills in. All but the halo is optional. */
struct transport {
    struct halo_method halo;
    void (*version)(char *text, size_t size);

    /* Both are collective over the job. The first refuses, with the remedy, a set-up in which the
     * transport would crash or hang on the first `ranks` ranks. */
    int (*check)(struct network *network, int ranks, struct error *error);
    void (*open)(struct connection *connection);

    struct ncclComm *(*nccl)(const struct connection *connection); /* for a user's own calls */

    /* For buffers of a special kind. */
    void *(*alloc)(struct connection *connection, struct scope *scope, size_t bytes);
    /* With a symmetric heap, `alloc` is collective over the job, with one size on all ranks. */
    bool (*is_in_symmetric_heap)(const void *memory);
    /* comm_allreduce for buffers at different places on each rank. It waits for all ranks. */
    void (*sum_anywhere)(struct connection *connection, const struct reduction *reduction);

    /* For a transport that uses the kernels of direct.h: as in struct direct_access, and their form
     * for ranks that are not all mapped. */
    void *(*address_on)(struct connection *connection, const void *place, int rank);
    const struct direct_launchers *across_nodes;

    /* Sums, and the maximum of i64, after the stream's work. Without it, or if `can_reduce` says
     * no, they go through the host. */
    void (*allreduce)(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream);
    shot_mover *move_shot; /* without it, `allreduce` must do one-shot and two-shot itself */
    bool (*can_reduce)(struct network *network);
    bool queues_allreduce;    /* on the stream, and the host does not wait */
    bool sums_differ_by_rank; /* in its native sum, each adds the terms in its own order */
};

static inline bool transport_sums_directly(const struct transport *transport,
                                           enum rb_allreduce_algorithm algorithm)
{
    return transport->address_on &&
           !(algorithm == RB_ALLREDUCE_NATIVE && transport->sums_differ_by_rank);
}

/* MPI on host memory, on GPU memory through pinned buffers, and CUDA-aware. */
extern const struct transport host_transport, staged_transport, cuda_aware_transport;
extern const struct allreduce_method allreduce_on_host, allreduce_through_host, allreduce_native;
int allreduce_agree(struct rb_comm *comm, double *largest, int count);

/* Collective over the comm's ranks. If the comm's algorithm is one-shot or two-shot, this allocates
 * all the memory that it will need and sets `connection->shots`. */
void shots_open(struct connection *connection);

/* Sums, and the maximum of i64. The buffers lie where the transport moves them: on the GPU if it
 * reduces natively, and otherwise on the host, where the stream plays no role. */
void shots_allreduce(struct connection *connection, const struct reduction *reduction,
                     enum stream_id stream);

GPU_CODE const struct transport ipc_transport;
#define IPC_REMEDY "use comm: nvshmem or nccl"

/* Collective over the comm. At most `sharers` of its ranks have one GPU. Without atomics between
 * the GPUs, each rank counts as a node. */
void direct_open(struct connection *connection, const struct rb_comm_options *options, int sharers,
                 bool has_atomics);
bool direct_spans_nodes(const struct connection *connection);

/* The first chooses the algorithm, within one node. The last takes any op, and any nodes. */
void direct_allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream);
bool direct_wants_two_shot(const struct connection *connection, const struct reduction *reduction);
void direct_one_shot(struct connection *connection, const struct reduction *reduction,
                     enum stream_id stream);

void direct_prepare(struct exchange *exchange, struct scope *scope);
void direct_begin(struct exchange *exchange);
void direct_end(struct exchange *exchange);
void direct_begin_by_kernel(struct exchange *exchange);
#define DIRECT_HALO                                                                                \
    {                                                                                              \
        direct_prepare, direct_begin, direct_end, direct_begin_by_kernel                           \
    }

/* The others are modules beside the program or library. NULL after an error. Needs no MPI or GPU.
 */
const struct transport *transport_find(enum rb_transport id, struct error *error);

/* The transport's `check`, with its result on every rank of the job. */
int transport_check(struct network *network, enum rb_transport id, int ranks, struct error *error);

/* Collective over the job. `team` is NULL on the idle ranks, which sleep in comm_close. `gpu` is
 * the network's, or HOST. Errors go to `error`, and a comm that has one must still be closed. */
struct rb_comm *comm_open(struct network *network, const struct team *team, struct gpu *gpu,
                          const struct rb_comm_options *options, struct error *error);
void comm_close(struct rb_comm *comm);

/* Makes the pinned buffer of reductions through the host at least this large. Collective. */
void *connection_staging(struct connection *connection, size_t bytes);

MPI_Datatype dtype_in_mpi(enum dtype dtype);
MPI_Op op_in_mpi(struct connection *connection, const struct reduction *reduction);

/* Whether the MPI library takes GPU memory in sends. Call it after MPI_Init. */
bool mpi_sends_gpu_memory(void);

/* Collective over the job: the most of the first `ranks` ranks that hold one GPU. A `host_alias`
 * stands for this rank's host name. */
int peers_most_on_one_gpu(const struct network *network, int ranks, const char *host_alias,
                          struct error *error);

/* Collective over the job, and of its first `ranks` ranks. */
bool peers_are_on_one_host(const struct network *network, int ranks, struct error *error);

/* The same: whether the GPUs of each host have native atomics on each other's memory, as over
 * NVLink. Only then does CUDA promise that a load or store between them is atomic. */
bool peers_have_atomics(const struct network *network, int ranks, struct error *error);

/* Collective over the job: whether every host has the same number of ranks. */
bool peers_are_even_across_hosts(const struct network *network, struct error *error);

/* Collective over the job: refuses, with the remedy, a rank that the system keeps from the GPU of
 * a rank on its host. NVML is asked, as in NVSHMEM's p2p.cpp, because it obeys cgroups and ignores
 * CUDA_VISIBLE_DEVICES. CUDA IPC does reach a GPU which only that variable hides (p2pCanConnect in
 * NCCL's p2p.cc). */
int peers_require_access(const struct network *network, int ranks, struct error *error);
