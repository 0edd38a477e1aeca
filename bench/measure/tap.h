/* A tap wraps a comm's transports, and sends nothing. That gives the time of a rank's own work. For
 * a prediction it also logs the calls, with like ones counted together. */
#pragma once

#include "kernels/lib/trial.h"

enum { MAX_CALLS = 16, MAX_PEER_DISTANCE = 256 };

enum call_kind { CALL_HALO, CALL_ALLREDUCE, CALL_ALLREDUCE_TO_HOST, CALL_NONBLOCKING_ALLREDUCE };

struct comm_call {
    enum call_kind kind;
    struct reduction reduction; /* without its buffers */
    bool sends_from_host;       /* in CALL_ALLREDUCE_TO_HOST */
    const void *exchange;       /* only to tell two of them apart */

    int64_t count;
    double overlap_us; /* between the begin and the end, over all `count` */
    double begun_us;
    int64_t bytes; /* of one, in one direction */
    int peers;
    /* With the ranks before this one and after it, in the busier direction. Those at a greater
     * distance are in the last. */
    int64_t bytes_at_distance[2][MAX_PEER_DISTANCE + 1];
};

static inline double call_overlap_us(const struct comm_call *call)
{
    return call->overlap_us / (double)call->count;
}

struct call_log {
    int count;
    bool has_overflowed;
    struct comm_call calls[MAX_CALLS];
};

struct tap {
    struct trial *trial;
    struct rb_comm wrapped;
    struct call_log *log;
    struct comm_call *open_halo, *open_allreduce; /* between their begin and their end */
};

/* Taps may nest. `log` may be NULL. With one, calls wait for the GPU, so do not time the run. */
void tap_attach(struct tap *tap, struct trial *trial, struct call_log *log);
void tap_detach(const struct tap *tap);
