#include "bench/place/threads.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "bench/exit.h"

enum { MAX_CPUS = 8192, SETS = MAX_CPUS / CPU_SETSIZE };

/* The main thread's two affinities. */
static cpu_set_t first_core[SETS], all_cores[SETS];

/* The processors of each of the rank's cores. */
static struct core {
    cpu_set_t cpus[SETS];
} * cores;
static int core_count;

static void list_cores(const struct node *node, const struct binding *binding)
{
    free(cores);
    core_count = binding->cores;
    cores = must(calloc((size_t)core_count, sizeof *cores));
    hwloc_obj_t core = NULL;
    for (int i = 0; i < core_count && (core = node_next_core(node, binding->cpus, core)); i++)
        for (int cpu = -1; (cpu = hwloc_bitmap_next(core->cpuset, cpu)) >= 0;)
            if (hwloc_bitmap_isset(binding->cpus, (unsigned)cpu))
                CPU_SET_S((size_t)cpu, sizeof cores[i].cpus, cores[i].cpus);
}

void threads_move(int threads, int offset)
{
    omp_set_dynamic(0);
    omp_set_num_threads(threads);
#pragma omp parallel
    {
        const int first = omp_get_thread_num() * core_count / threads;
        const struct core *core = &cores[(first + offset) % core_count];
        sched_setaffinity(0, sizeof core->cpus, core->cpus);
    }
}

static bool bind_thread(const struct node *node, const struct binding *binding, int thread,
                        int threads)
{
    hwloc_obj_t core = node_next_core(node, binding->cpus, NULL);
    for (int64_t skip = (int64_t)thread * binding->cores / threads; skip > 0; skip--)
        core = node_next_core(node, binding->cpus, core);
    hwloc_cpuset_t cpus = must(hwloc_bitmap_alloc());
    hwloc_bitmap_and(cpus, core->cpuset, binding->cpus);
    const bool bound = hwloc_set_cpubind(node->topology, cpus, HWLOC_CPUBIND_THREAD) == 0;
    hwloc_bitmap_free(cpus);
    return bound;
}

bool threads_bind(const struct node *node, const struct binding *binding, struct rank_place *place)
{
    const char *asked = getenv("OMP_NUM_THREADS");
    omp_set_dynamic(0);
    if (!asked || !*asked)
        omp_set_num_threads(binding->cores);

    list_cores(node, binding);
    bool bound = true;
    sched_getaffinity(0, sizeof all_cores, all_cores);
#pragma omp parallel reduction(&& : bound)
    {
        bound = bind_thread(node, binding, omp_get_thread_num(), omp_get_num_threads());
        if (omp_get_thread_num() == 0)
            place->threads = omp_get_num_threads();
    }
    sched_getaffinity(0, sizeof first_core, first_core);
    threads_unpin_main();
    return bound;
}

/* A size of 0 lets new threads inherit their creator's affinity. */
static void set_affinity_of_new_threads(size_t size, const cpu_set_t *cpus)
{
    pthread_attr_t defaults;
    if (pthread_getattr_default_np(&defaults))
        return;
    pthread_attr_setaffinity_np(&defaults, size, cpus);
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
}

void threads_pin_main(void)
{
    /* A variant may start threads of its own in each run. */
    if (sched_setaffinity(0, sizeof first_core, first_core) == 0)
        set_affinity_of_new_threads(sizeof all_cores, all_cores);
}

void threads_unpin_main(void)
{
    sched_setaffinity(0, sizeof all_cores, all_cores);
    set_affinity_of_new_threads(0, all_cores);
}
