/* The ranks of this job, each pinned to its cores and its GPU. */
#pragma once

#include <stdio.h>

#include "bench/place/rank_place.h"
#include "kernels/distributed/connection.h"

struct job {
    struct team team;          /* numbered so that the first N ranks fill nodes first */
    struct rank_place *places; /* of every rank, on every rank */
    struct network *network;
    bool has_gpu; /* every rank has opened one */
    struct error why_no_gpu;
};

/* What the first `ranks` ranks of a job occupy. */
struct job_extent {
    int nodes, gpus;
    bool shared_gpu, shared_cores;
};

/* Starts MPI and places the ranks; rank 0 warns of what could not be done well. On failure, ranks
 * agree on the error, and job_finish is still due. */
int job_start(struct job *job, struct error *error);
void job_finish(struct job *job);

struct job_extent job_extent(const struct job *job, int ranks);

/* Whether an earlier rank has this one's GPU. */
bool job_joins_gpu(const struct job *job, int rank);

/* A line on standard error for each way in which the ranks are badly placed. */
void job_warn(const struct job *job);

/* placement.csv: the header if asked for, and a row for each rank. `attempt` < 0 leaves that
 * column out. */
void job_write_placement(const struct job *job, FILE *file, bool header, int attempt);
