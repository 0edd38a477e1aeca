/* What a kernel is given so that it can communicate by itself. device.cuh has the functions. */
#pragma once

#include "kernels/core/base.h"

/* A node, here, is a group of ranks that have each other's GPU memory mapped. */
enum { MAX_NODE_RANKS = 32 };

/* Where one buffer of each rank of the node lies in this rank's address space. */
struct mapping {
    char *of_rank[MAX_NODE_RANKS];
};

/* Zeroed, it sets no limit: that is for a wait on blocks of the same cooperative launch. */
struct wait_limit {
    uint64_t ns;
    unsigned *has_expired; /* on the GPU; once it is set, every wait gives up */
    unsigned *tells_host;  /* pinned */
};

/* Channels work apart from each other. Each block of an allreduce kernel has one, and the last is
 * for the sums within other kernels. In a round, each slot of a channel takes one term. */
enum { SUM_CHANNELS = 65, CHANNEL_IN_KERNELS = SUM_CHANNELS - 1, CHANNEL_SLOTS = 512 };

/* Every rank has a mailbox: flagged[channel][2][source][slot], with a source for each rank. */
struct mailboxes {
    int ranks, rank; /* in the node. With 0 ranks, nothing is sent */
    int sources;
    uint64_t *own;
    uint64_t *const *of_rank; /* on the GPU */
    unsigned *rounds;         /* the last of each channel, on the GPU */
    struct wait_limit limit;
};

/* The last round that a halo's first kernel has sent, and the last that its second has taken. Each
 * kernel reads only what the other writes, so no block races with another. */
struct halo_rounds {
    unsigned sent, taken;
};

/*
 * The halo of a vector, as flagged values. A rank's inbox is flagged[2][capacity]: its ghosts come
 * first, and a signal from each neighbour last. A signal travels also where no element does, which
 * keeps a rank that only sends from getting two rounds ahead.
 */
struct flagged_halo {
    int put_count; /* elements and signals */
    int element_count, signal_count, capacity;
    const int32_t *send_index;
    uint64_t *const *targets; /* of each put, in a neighbour's inbox */
    uint64_t *inbox;
    struct halo_rounds *rounds; /* NULL if nothing is sent, and nothing is waited for */
    struct wait_limit limit;
};
