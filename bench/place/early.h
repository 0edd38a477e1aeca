/*
 * Placement before MPI_Init, in which UCX and other libraries pick the network card nearest to the
 * current GPU and cores. The ranks cannot talk yet, so each assumes that the others see what it
 * sees. The job checks the outcome afterwards.
 */
#pragma once

#include "bench/place/affinity.h"
#include "kernels/lib/process_gpu.h"

/* The GPUs that this rank sees, and the one that it has opened. */
struct gpu_list {
    struct gpu_info *gpus; /* by the CUDA runtime's index */
    int count;
    const struct gpu_info *opened;
    struct error error; /* why the rank has no GPU */
};

/* Makes the GPU with that UUID the current one. Returns whether another was current before. */
bool gpu_list_open(struct gpu_list *list, const struct gpu_info *chosen);

struct early_place {
    struct launcher launcher;
    struct node node;
    struct affinity affinity;
    struct gpu_list visible;
    hwloc_cpuset_t before_mpi; /* the affinity with which the rank entered MPI_Init */
};

/* Takes cores and a GPU where the launcher tells the local rank. early_place_close is due even
 * after a failure. */
int early_place_open(struct early_place *early, struct error *error);
void early_place_close(struct early_place *early);

/* After MPI_Init. MVAPICH, and Intel MPI under srun, bind there as the user told them to. */
int early_place_note_mpi_binding(struct early_place *early, struct error *error);
