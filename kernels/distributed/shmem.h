/* The part of NVSHMEM's host API that the transport uses. Its own headers are C++ only. */
#pragma once

#include "kernels/distributed/comm.h"

BEGIN_C

void shmem_version(int *major, int *minor, int *patch);

/* NULL if the module has code for this rank's GPU. Needs no start. */
const char *shmem_why_no_kernels(void);

/* One rank makes it, all start with it, and it must last up to the stop. NVSHMEM's MPI bootstrap
 * fits only Open MPI. */
struct shmem_unique_id {
    int64_t words[16];
};
int shmem_make_unique_id(struct shmem_unique_id *id);

/* Collective over the job, like all down to shmem_team_create. */
void shmem_start(const struct shmem_unique_id *id, int rank, int ranks);
void shmem_stop(void);
void *shmem_alloc(size_t bytes);
void shmem_release(void *buffer);

/* A team of the first `ranks` ranks, which lasts until the stop. */
int shmem_team_create(int ranks, int *team);

/* Ranks share a GPU without MPS, or ask it for more than all threads: a reduction would exit. */
bool shmem_is_limited(void);

bool shmem_has_started(void);
bool shmem_holds(const void *memory); /* in its symmetric heap */

struct shmem_team {
    struct gpu *gpu;
    int number, rank, ranks;
};

void shmem_allreduce(struct shmem_team team, const struct reduction *reduction,
                     enum stream_id stream);
void shmem_barrier(struct shmem_team team, enum stream_id stream);

/* Sums the first elements with three barriers, and returns how many: all but less than 16 bytes for
 * each rank. The two buffers must not overlap. */
int64_t shmem_sum_two_shot(struct shmem_team team, const struct reduction *sum,
                           enum stream_id stream);

enum { MAX_CHUNKS = 32 }; /* of one message */

/* What a route's peer sets to the number of the round. */
struct halo_signals {
    uint64_t ready; /* its buffers may be written, and its earlier puts are complete */
    uint64_t arrived[MAX_CHUNKS];
};

struct shmem_halo {
    const struct route *routes; /* on the GPU */
    int route_count, send_chunks;
    struct halo_signals *signals; /* in the symmetric heap, one for each route */
    uint64_t round;               /* counts from 1, alike on all ranks */
};

int shmem_halo_chunks(size_t message_bytes);

/* Both run on the communication stream. The second follows a kernel that did its own puts. */
void shmem_exchange_halo(struct gpu *gpu, const struct shmem_halo *halo, const void *send,
                         void *receive);
void shmem_signal_neighbours(struct gpu *gpu, const struct shmem_halo *halo);

END_C
