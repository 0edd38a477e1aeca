#include "bench/place/launcher.h"

#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/exit.h"

int launcher_check(int world_size, struct error *error)
{
    /* The innermost launcher first: mpirun starts its own daemons through srun. */
    static const char *const COUNTS[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        const char *count = getenv(COUNTS[i]);
        if (!count)
            continue;
        if (world_size > 1 || strtol(count, NULL, 10) <= 1)
            return 0;
        return error_set(error,
                         "the launcher started %s processes (%s), but each is rank 0 of its own "
                         "job; use the mpirun of the MPI that rankbench was built with, or "
                         "srun --mpi=pmix",
                         count, COUNTS[i]);
    }
    return 0;
}

static bool is_whole(const struct node *node, hwloc_const_cpuset_t cpus, hwloc_obj_t part)
{
    hwloc_cpuset_t whole = must(hwloc_bitmap_alloc());
    if (part)
        hwloc_bitmap_and(whole, part->cpuset, hwloc_topology_get_allowed_cpuset(node->topology));
    const bool equal = hwloc_bitmap_isequal(whole, cpus);
    hwloc_bitmap_free(whole);
    return equal;
}

/*
 * Unless told otherwise, mpirun gives each of up to two ranks the next core, and each of more a
 * package or NUMA node. Any other shape is the user's doing, as with `mpirun taskset ...`.
 */
static bool is_mpirun_default(const struct node *node, hwloc_const_cpuset_t cpus, int local_rank,
                              int world_size)
{
    static const char *const CHOICES[] = {
        "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_set",
        "OMPI_MCA_hwloc_base_cpu_list",       "OMPI_MCA_rmaps_base_mapping_policy",
        "OMPI_MCA_rmaps_rank_file_path",      "OMPI_MCA_orte_rankfile",
    };
    if (!getenv("OMPI_COMM_WORLD_SIZE"))
        return false;
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++)
        if (getenv(CHOICES[i]))
            return false;
    if (world_size > 2)
        return is_whole(node, cpus, node_next_numa(node, cpus, NULL)) ||
               is_whole(node, cpus,
                        hwloc_get_next_obj_covering_cpuset_by_type(node->topology, cpus,
                                                                   HWLOC_OBJ_PACKAGE, NULL));
    hwloc_obj_t core = NULL;
    for (int rank = 0; rank <= local_rank; rank++)
        core = node_next_core(node, hwloc_topology_get_allowed_cpuset(node->topology), core);
    return is_whole(node, cpus, core);
}

/* To what mpirun itself may use, so that `taskset ... mpirun` holds. A parent in this process's
 * group is a wrapper script, bound as it is. */
static void widen(const struct node *node, hwloc_cpuset_t cpus)
{
    if (getpgid(getppid()) == getpgrp() ||
        hwloc_get_proc_cpubind(node->topology, getppid(), cpus, HWLOC_CPUBIND_PROCESS) != 0)
        hwloc_bitmap_fill(cpus);
}

/* With OMP_PROC_BIND or OMP_PLACES, OpenMP narrows the affinity to its first place before main. */
static void add_openmp_places(hwloc_cpuset_t cpus)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int *processors = must(calloc(count + 1, sizeof *processors));
        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < count; i++)
            hwloc_bitmap_set(cpus, processors[i]);
        free(processors);
    }
}

hwloc_cpuset_t launcher_allowed_cpus(const struct node *node, int local_rank, int world_size)
{
    hwloc_const_cpuset_t cgroup = hwloc_topology_get_allowed_cpuset(node->topology);
    hwloc_cpuset_t cpus = must(hwloc_bitmap_alloc());
    hwloc_get_cpubind(node->topology, cpus, HWLOC_CPUBIND_THREAD);
    add_openmp_places(cpus);
    if (is_mpirun_default(node, cpus, local_rank, world_size))
        widen(node, cpus);
    hwloc_bitmap_and(cpus, cpus, cgroup);
    if (hwloc_bitmap_iszero(cpus)) /* the system does not tell */
        hwloc_bitmap_copy(cpus, cgroup);
    return cpus;
}
