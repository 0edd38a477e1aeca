/* The part of NVSHMEM's host API that the transport uses. Its own headers are C++ only. */
#pragma once

#include "kernels/distributed/direct.h"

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
/* Where a place in the symmetric heap lies on a rank. NULL for other memory, and for a rank whose
 * heap is not mapped. */
void *shmem_address_on(const void *place, int rank);
bool shmem_holds(const void *memory);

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

extern const struct direct_launchers shmem_across_nodes;

END_C
