/* A tap wraps a comm's transports, and sends nothing. That gives the time of a rank's own work. For
 * a prediction it also logs the calls, with like ones counted together. */
#pragma once

#include "kernels/lib/trial.h"

enum { MAX_CALLS = 16, MAX_LOGGED_MESSAGES = 4096, MAX_STRETCHES = 256 };

enum call_kind { CALL_HALO, CALL_ALLREDUCE, CALL_ALLREDUCE_TO_HOST, CALL_NONBLOCKING_ALLREDUCE };

/* How a run makes a call: the host queues it, a CUDA graph holds it, or it is part of a kernel. */
enum call_path { PATH_HOST, PATH_GRAPH, PATH_KERNEL };

struct comm_call {
    enum call_kind kind;
    struct reduction reduction; /* without its buffers */
    bool sends_from_host;       /* in CALL_ALLREDUCE_TO_HOST */
    const void *exchange;       /* only to tell two of them apart */

    enum call_path path; /* a tap sees only PATH_HOST */
    int64_t count;
    double overlap_us; /* between the begin and the end, over all `count` */
    double begun_us;
    int64_t bytes;            /* of one, in one direction */
    int first_message, peers; /* of a halo, in the log's messages */
};

static inline double call_overlap_us(const struct comm_call *call)
{
    return call->overlap_us / (double)call->count;
}

struct call_log {
    int part; /* that made the calls */
    int count, message_count;
    bool has_too_many_calls, has_too_many_messages;
    struct comm_call calls[MAX_CALLS];
    int message_peers[MAX_LOGGED_MESSAGES];     /* parts of the target's partition */
    int64_t message_bytes[MAX_LOGGED_MESSAGES]; /* in the busier direction */
};

/* How often the log has a call like this one. */
int64_t call_log_count(const struct call_log *log, const struct comm_call *call);

/* The first stretches of a run's work. Each ends where an allreduce would make the rank wait. */
struct stretches {
    int count;
    double begun_us;
    double times_us[MAX_STRETCHES];
};

struct tap {
    struct trial *trial;
    struct rb_comm wrapped;
    struct call_log *log;
    struct comm_call *open_halo, *open_allreduce; /* between their begin and their end */
    void *(*alloc)(struct rb_comm *, struct scope *, int64_t, size_t); /* beneath all taps */

    /* Whether comm_agree still reaches the other ranks. A set-up needs that: its ranks must choose
     * the same kernels, or they would make different collective calls. */
    bool agrees;
};

/* Taps may nest. `log` may be NULL. With one, calls wait for the GPU, so do not time the run. A log
 * misses what kernels and graphs do by themselves. */
void tap_attach(struct tap *tap, struct trial *trial, struct call_log *log);
void tap_detach(const struct tap *tap);

/* From now on, taps time the stretches of the calling thread. NULL ends that. */
void tap_time_stretches(struct stretches *stretches);
