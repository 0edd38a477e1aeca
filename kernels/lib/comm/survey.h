/* How the GPUs of a job's first ranks stand to each other, for the transports' checks. */
#pragma once

#include "kernels/lib/team.h"

struct seat {
    char host[MPI_MAX_PROCESSOR_NAME];
    char uuid[48];
};

/* Collective over the job: whether two of the ranks on one host hold one GPU. A `host_alias`
 * stands for this rank's host name. */
bool survey_shared_gpu(const struct team *job, int ranks, const char *host_alias,
                       struct error *error);

/* Collective over the job: whether every host has the same number of ranks. */
bool survey_hosts_are_even(const struct team *job, struct error *error);

/* Collective over the job: refuses, with the remedy, ranks that cannot see the GPU of a rank on
 * their host. */
int survey_require_visible_peers(const struct team *job, int ranks, struct error *error);

/* The rule behind it: a rank on `rank`'s host whose GPU is none of the `visible`, or -1. */
int survey_hidden_peer(const struct seat *seats, int ranks, int rank, const struct seat *visible,
                       int visible_count);
