/* `timer: batch`: how the many calls of one sample are made. timer.c times them. */
#pragma once

#include "kernels/workload.h"

enum batch_kind {
    BATCH_BY_WALL, /* the host makes the calls, and waits in them or after them */
    BATCH_QUEUED,  /* the host queues them on a held stream, between two events */
    BATCH_GRAPH,   /* one CUDA graph holds them, and is launched between two events */
};

/* Zeroed, it is no batch, and a sample is one call. */
struct batch {
    enum batch_kind kind;
    int64_t calls; /* that are timed */
    void *graph;
};

static inline int64_t batch_timed_calls(const struct batch *batch)
{
    return max_i64(batch->calls, 1);
}

/* The most calls that a batch of this trial may have. */
int64_t batch_max_calls(const struct trial *trial);

/* Collective. Replaces the batch. A graph keeps the comm's methods of this moment, and the trial's
 * buffers, so it must be closed before those go. */
int batch_open(struct batch *batch, struct trial *trial, int64_t calls);
void batch_close(struct batch *batch);

/* Before the start event, untimed. Ranks wait for each other in these calls, so their GPUs reach
 * the event together, however far apart their hosts began. */
void batch_lead_in(const struct batch *batch, struct trial *trial);
void batch_run(const struct batch *batch, struct trial *trial);

/* The calls of the lead-in, if the batch has one, and the timed ones. */
int64_t batch_all_calls(const struct batch *batch);
