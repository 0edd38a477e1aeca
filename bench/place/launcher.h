/* What mpirun, srun or a shell tells this process before MPI has started. */
#pragma once

#include <sys/types.h>

#include "kernels/core/error.h"

struct launcher {
    int local_rank, local_size; /* among the ranks of this node; the size is 0 if it is not told */
    pid_t process;              /* that started this node's ranks, or 0 */
};

struct launcher launcher_find(void);

/* Fails where the launcher started more processes than MPI has ranks. */
int launcher_check(int world_size, struct error *error);
