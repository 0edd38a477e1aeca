/*
 * Two allreduces that add the ranks' terms in rank order, so that both give every rank the same
 * bits, over any transport that can move bytes between all ranks:
 *
 *   one-shot   every rank gathers all terms, and adds them
 *   two-shot   rank r gets part r of all terms and adds it; then every rank gathers the sums
 */
#pragma once

#include "kernels/distributed/comm.h"

BEGIN_C

struct connection;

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

/* A range of a buffer for each rank, in bytes. Some may be empty. */
struct parts {
    int *bytes, *offsets;
};

/* One round: part r of `send` goes to rank r, and part r of `receive` comes from rank r. */
struct shot {
    const char *send;
    char *receive;
    struct parts sent, received;
    bool
        is_gather; /* all get the same data, from `send` itself, which may be a part of `receive` */
    bool is_even;  /* all parts on all ranks have one size */
};

/* What a transport supplies. It starts after the stream's work, and later work sees its result. */
typedef void shot_mover(struct connection *connection, const struct shot *shot,
                        enum stream_id stream);

/* Collective over the comm's ranks. If the comm's algorithm is one of the two, this allocates all
 * the memory that it will need and sets `connection->shots`. */
void shots_open(struct connection *connection);

/* Sums, and the maximum of i64. The buffers lie where the transport moves them: on the GPU if it
 * reduces natively, and otherwise on the host, where the stream plays no role. */
void shots_allreduce(struct connection *connection, const struct reduction *reduction,
                     enum stream_id stream);

/* `sendbuf` holds `ranks` arrays, `stride` bytes apart. They are combined in that order. */
GPU_CODE void shots_combine_gpu(struct gpu *gpu, enum stream_id stream, struct reduction terms,
                                int ranks, size_t stride);

END_C
