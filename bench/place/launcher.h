/* What mpirun, srun or a shell tells this process before MPI has started, and what Linux tells of
 * their processes. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "kernels/core/error.h"

/* Whether `test` holds for a word of the process's "cmdline" or "environ". It also gets the word
 * before, or "" for the first. */
bool process_has_word(pid_t process, const char *file,
                      bool (*test)(const char *before, const char *word, const void *context),
                      const void *context);

struct launcher {
    int local_rank, local_size; /* among the ranks of this node; the size is 0 if it is not told */
    pid_t process;              /* that started this node's ranks, or 0 */
};

struct launcher launcher_find(void);

/* Fails where the launcher started more processes than MPI has ranks. */
int launcher_check(int world_size, struct error *error);
