#include "bench/place/affinity.h"

#include <errno.h>
#include <fnmatch.h>
#include <hwloc/linux.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/exit.h"
#include "bench/place/launcher.h"

static bool matches(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns;
}

/* `name` is an option, an MCA parameter or a variable. */
static bool asks_for_binding(const char *name, const char *value)
{
    static const char *const BINDINGS[] = {
        "-*bind-to*",
        "-*bindto",
        "-*cpu-set",
        "-*cpu-list",
        "-*cpus-per-*",
        "-*rankfile",
        "-rf",
        "*hwloc_*_binding_policy",
        "*hwloc_*_cpu_set",
        "*hwloc_*_cpu_list",
        "*orte_rankfile",
        "*rmaps_rank_file_path",
        NULL,
    };
    static const char *const MAPPINGS[] = {"-*map-by", "-*mapby", "*rmaps_*_mapping_policy", NULL};
    /* These say how many ranks a node gets, and nothing of its cores. */
    static const char *const BY_NODE[] = {"", ":*", "node*", "ppr:*:node*", NULL};
    if (matches(name, MAPPINGS))
        return !matches(value, BY_NODE) || strcasestr(value, ":pe");
    return *value && matches(name, BINDINGS);
}

/* NAME=VALUE, or NAME VALUE. */
static bool word_asks_for_binding(const char *before, const char *word, const void *unused)
{
    (void)unused;
    char name[128];
    const size_t length = strcspn(word, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    return (word[length] && asks_for_binding(name, word + length + 1)) ||
           (!strchr(before, '=') && asks_for_binding(before, word));
}

bool binding_was_asked_for(const struct launcher *launcher)
{
    return process_has_word(getpid(), "environ", word_asks_for_binding, NULL) ||
           process_has_word(launcher->process, "environ", word_asks_for_binding, NULL) ||
           process_has_word(launcher->process, "cmdline", word_asks_for_binding, NULL);
}

static bool is_whole(hwloc_const_cpuset_t cpus, hwloc_obj_t part, hwloc_const_cpuset_t within)
{
    hwloc_cpuset_t whole = must(hwloc_bitmap_alloc());
    if (part)
        hwloc_bitmap_and(whole, part->cpuset, within);
    const bool equal = hwloc_bitmap_isequal(whole, cpus);
    hwloc_bitmap_free(whole);
    return equal;
}

/* Open MPI 4 gives each of up to two ranks the next core, and each of more a package or NUMA node.
 * Open MPI 5.0 gives the next core at any rank count, although its manual describes the former. */
static bool is_open_mpi_default(const struct node *node, int local_rank, int world_size,
                                hwloc_const_cpuset_t cpus, hwloc_const_cpuset_t within)
{
    hwloc_obj_t core = node_next_core(node, within, NULL);
    for (int rank = 0; core && rank < local_rank; rank++)
        core = node_next_core(node, within, core);
    if (world_size <= 2)
        return is_whole(cpus, core, within);

    const bool is_version_4 = getenv("OMPI_MCA_orte_launch");
    hwloc_obj_t first = node_next_core(node, cpus, NULL);
    return (!is_version_4 && is_whole(cpus, core, within)) ||
           is_whole(cpus, node_home_numa(node, first), within) ||
           is_whole(cpus, hwloc_get_ancestor_obj_by_type(node->topology, HWLOC_OBJ_PACKAGE, first),
                    within);
}

/* With --use-hwthread-cpus, a rank gets the next hardware thread instead of the next core. */
static bool is_next_processor(const struct node *node, int local_rank, hwloc_const_cpuset_t cpus,
                              hwloc_const_cpuset_t within)
{
    return is_whole(
        cpus, hwloc_get_obj_inside_cpuset_by_type(node->topology, within, HWLOC_OBJ_PU, local_rank),
        within);
}

/* Intel MPI lists the processors that it gave the rank, as 0,1,2,3 or, in hexadecimal, xf. */
static bool is_intel_mpi_default(hwloc_const_cpuset_t cpus)
{
    const char *given = getenv("I_MPI_PIN_INFO");
    if (!given || getenv("I_MPI_PIN_DOMAIN") || getenv("I_MPI_PIN_PROCESSOR_LIST") ||
        getenv("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"))
        return false;
    hwloc_cpuset_t listed = must(hwloc_bitmap_alloc());
    char mask[1024];
    if (*given == 'x' && snprintf(mask, sizeof mask, "0%s", given) > 0)
        hwloc_bitmap_taskset_sscanf(listed, mask);
    else
        hwloc_bitmap_list_sscanf(listed, given);
    const bool equal = hwloc_bitmap_isequal(listed, cpus);
    hwloc_bitmap_free(listed);
    return equal;
}

bool binding_looks_default(const struct node *node, const struct launcher *launcher,
                           hwloc_const_cpuset_t cpus, hwloc_const_cpuset_t launcher_cpus)
{
    static const char *const BINDERS[] = {"*taskset", "*hwloc-bind", NULL};
    const char *world_size = getenv("OMPI_COMM_WORLD_SIZE"), *command = getenv("OMPI_COMMAND");
    if (!world_size)
        return is_intel_mpi_default(cpus);
    if (command && matches(command, BINDERS))
        return false;
    /* A wrapper may have chosen just that hardware thread. */
    const bool has_wrapper =
        !command || strcmp(basename(command), program_invocation_short_name) != 0;
    if (!has_wrapper && is_next_processor(node, launcher->local_rank, cpus, launcher_cpus))
        return true;
    /* Some versions of mpirun count the cgroup's cores, and others their own. */
    const int size = (int)strtol(world_size, NULL, 10);
    return is_open_mpi_default(node, launcher->local_rank, size, cpus,
                               hwloc_topology_get_allowed_cpuset(node->topology)) ||
           is_open_mpi_default(node, launcher->local_rank, size, cpus, launcher_cpus);
}

/* hwloc's portable calls answer without asking Linux if it doubts that the topology is ours. */
static hwloc_cpuset_t cpus_of(const struct node *node, pid_t thread)
{
    hwloc_cpuset_t cpus = must(hwloc_bitmap_alloc());
    if (hwloc_linux_get_tid_cpubind(node->topology, thread, cpus) != 0)
        hwloc_bitmap_copy(cpus, hwloc_topology_get_allowed_cpuset(node->topology));
    return cpus;
}

hwloc_cpuset_t affinity_current(const struct node *node)
{
    return cpus_of(node, 0);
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

int affinity_read(struct affinity *affinity, const struct node *node,
                  const struct launcher *launcher, struct error *error)
{
    hwloc_const_cpuset_t cgroup = hwloc_topology_get_allowed_cpuset(node->topology);
    *affinity = (struct affinity){
        .own = affinity_current(node),
        .launcher =
            launcher->process ? cpus_of(node, launcher->process) : must(hwloc_bitmap_dup(cgroup)),
        .asked = binding_was_asked_for(launcher),
    };
    add_openmp_places(affinity->own);
    hwloc_bitmap_and(affinity->own, affinity->own, cgroup);
    hwloc_bitmap_and(affinity->launcher, affinity->launcher, cgroup);
    if (!node_next_core(node, affinity->own, NULL))
        return error_set(error, "hwloc's topology has none of the processors that this process may "
                                "use; unset HWLOC_XMLFILE, or name this machine's file in it");
    if (!node_next_core(node, affinity->launcher, NULL))
        hwloc_bitmap_copy(affinity->launcher, affinity->own);
    affinity->looks_default =
        binding_looks_default(node, launcher, affinity->own, affinity->launcher);
    return 0;
}

void affinity_free(struct affinity *affinity)
{
    hwloc_bitmap_free(affinity->own);
    hwloc_bitmap_free(affinity->launcher);
}

hwloc_const_cpuset_t affinity_allowed(const struct affinity *affinity)
{
    return affinity->looks_default && !affinity->asked ? affinity->launcher : affinity->own;
}
