/*
 * Halo exchanges and allreduces by our own kernels, for a transport that maps the other ranks'
 * memory. The kernels are in direct.cuh. NVSHMEM compiles them once more, with its puts for the
 * ranks of other nodes.
 */
#pragma once

#include "kernels/distributed/comm.h"

BEGIN_C

enum { MAX_CHUNKS = 32, MIN_CHUNK_BYTES = 1 << 15 }; /* of one message */

/* A multiple of the smallest size, so that every chunk is aligned like its message. */
HOST_DEVICE int64_t chunk_bytes(size_t message_bytes)
{
    return MIN_CHUNK_BYTES *
           max_i64(1, divide_up((int64_t)message_bytes, (int64_t)MAX_CHUNKS * MIN_CHUNK_BYTES));
}

HOST_DEVICE int chunk_count(size_t message_bytes)
{
    return (int)divide_up((int64_t)message_bytes, chunk_bytes(message_bytes));
}

/* What a route's peer sets to the number of the round. */
struct route_signals {
    uint64_t ready; /* its buffers may be written, and its earlier kernels are complete */
    uint64_t arrived[MAX_CHUNKS];
};

struct direct_route {
    struct route route;
    int node_rank;                      /* of the peer, or -1 if it is on another node */
    struct route_signals *peer_signals; /* mapped; for another node, the symmetric address */
};

struct direct_exchange {
    const struct direct_route *routes; /* on the GPU */
    int route_count, blocks;
    struct route_signals *signals; /* for each route */
    uint64_t *rounds;              /* the last of each block */
    struct wait_limit limit;

    /* Of one call. Without `send`, the ranks only meet. */
    const char *send;
    char *receive;
    struct mapping receive_on;
};

/*
 * How the first ranks of the nodes add their nodes' totals: by recursive doubling among a power of
 * two of them. Each further node first gives its total to one of those, and gets the result back.
 */
enum { MAX_DOUBLINGS = 24 };
struct doubling {
    int node, steps;
    int partners[MAX_DOUBLINGS]; /* ranks of the comm */
    int fold_partner;            /* or -1 */
    bool is_folded;              /* this node is one of the further ones */
};

/* In a mailbox, these sources follow those of the node's ranks. They count from the last. */
enum { SOURCE_OF_RESULT, SOURCE_OF_FOLD, SOURCE_OF_FIRST_STEP };

struct one_shot {
    struct mailboxes boxes;
    struct reduction reduction;

    struct doubling doubling;
};

/* The ranks of a two-shot sum meet block by block. Each has signals[block][rank]. */
struct two_shot {
    int ranks, rank;
    struct reduction reduction;
    struct mapping send_on, receive_on, signals_on;
    uint64_t *rounds; /* the last of each block */
    struct wait_limit limit;
};

struct direct_launchers {
    void (*exchange)(struct gpu *gpu, const struct direct_exchange *exchange);
    void (*one_shot)(struct gpu *gpu, enum stream_id stream, int blocks, int threads,
                     const struct one_shot *call);
};

GPU_CODE const struct direct_launchers within_node;
GPU_CODE void two_shot_launch(struct gpu *gpu, enum stream_id stream, int max_blocks,
                              const struct two_shot *call);

END_C
