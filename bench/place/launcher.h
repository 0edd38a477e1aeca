/* What mpirun, srun or a shell has done to this process. */
#pragma once

#include "bench/place/node.h"

/* Fails where the launcher started more processes than MPI has ranks. */
int launcher_check(int world_size, struct error *error);

/* The processors that this rank may use. The caller frees the set. */
hwloc_cpuset_t launcher_allowed_cpus(const struct node *node, int local_rank, int world_size);
