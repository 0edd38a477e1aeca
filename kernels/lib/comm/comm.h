/*
 * What a workload says to other ranks, over the transport that the case names. Calls are collective
 * over the case's ranks and ordered with the work queued in the variant's space. A NaN on any rank
 * reaches all.
 */
#pragma once

#include "kernels/lib/base.h"
#include "kernels/lib/error.h"

/* In the order of the `comm` parameter's words. */
enum transport_id { TRANSPORT_MPI, TRANSPORT_MPI_GPU, TRANSPORT_NCCL, TRANSPORT_NVSHMEM };
#define TRANSPORT_WORDS WORDS("mpi", "mpi-gpu", "nccl", "nvshmem")

enum combine { COMBINE_SUM, COMBINE_MIN, COMBINE_MAX };

struct comm;
struct exchange;
struct team;

/* What travels between this rank and one peer, in bytes from the start of two buffers. */
struct message {
    int peer;
    size_t send_offset, send_bytes;
    size_t receive_offset, receive_bytes;
};

/* Whether this build has a transport and its library loads; else why not. Needs no MPI or GPU. */
int transport_probe(enum transport_id id, struct error *error);

/* Refuses, with the remedy, a set-up in which a transport would crash or hang on the first `ranks`
 * ranks. Collective over the job, after gpu_open. */
int transport_check(enum transport_id id, const struct team *job, int ranks, struct error *error);

/* Calls `emit` for the library of each transport that loads. */
void transport_versions(void (*emit)(void *sink, const char *name, const char *version),
                        void *sink);
