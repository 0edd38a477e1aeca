/* Starts a job: each node's ranks pool what they see, and all of them reach the same decision. */
#include "bench/place/job.h"

#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "bench/place/affinity.h"
#include "bench/place/decide.h"
#include "bench/place/early.h"
#include "bench/place/node.h"
#include "bench/place/threads.h"
#include "kernels/lib/process_gpu.h"

/* Not strictly: a full NUMA node spills over. With several, a page lies where it is first used. */
static bool bind_memory(const struct node *node, const struct binding *binding)
{
    if (hwloc_get_nbobjs_by_type(node->topology, HWLOC_OBJ_NUMANODE) < 2)
        return true;
    hwloc_nodeset_t numa = node_memory(node, binding);
    const bool bound = hwloc_bitmap_weight(numa) != 1 ||
                       hwloc_set_membind(node->topology, numa, HWLOC_MEMBIND_BIND,
                                         HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0;
    hwloc_bitmap_free(numa);
    return bound;
}

/* Puts this process, its memory and its OpenMP threads where its binding says. Fills in `place`
 * with what the system reports afterwards: a sandbox may refuse or ignore it. */
static void binding_apply(const struct node *node, const struct binding *binding,
                          struct rank_place *place)
{
    const bool bound = hwloc_set_cpubind(node->topology, binding->cpus, HWLOC_CPUBIND_PROCESS) == 0;
    struct binding reported = *binding;
    reported.cpus = affinity_current(node);
    node_describe(node, &reported, place);
    place->memory_unbound = !bind_memory(node, binding);
    place->cores_unbound = !threads_bind(node, binding, place) || !bound ||
                           !hwloc_bitmap_isequal(reported.cpus, binding->cpus);
    hwloc_bitmap_free(reported.cpus);
}

static void gather_allowed_cpus(struct node *node, const struct team *local,
                                hwloc_const_cpuset_t own)
{
    int words = hwloc_bitmap_nr_ulongs(own);
    MPI_Allreduce(MPI_IN_PLACE, &words, 1, MPI_INT, MPI_MAX, local->comm);
    unsigned long *mask = must(calloc(words, sizeof *mask));
    hwloc_bitmap_to_ulongs(own, words, mask);
    MPI_Allreduce(MPI_IN_PLACE, mask, words, MPI_UNSIGNED_LONG, MPI_BOR, local->comm);
    hwloc_bitmap_from_ulongs(node->allowed, words, mask);
    free(mask);
}

static void gather_gpus(struct node *node, const struct team *local, const struct gpu_list *visible)
{
    int max_count = visible->count;
    MPI_Allreduce(MPI_IN_PLACE, &max_count, 1, MPI_INT, MPI_MAX, local->comm);
    struct gpu_info *seen = must(calloc((size_t)max_count * local->size + 1, sizeof *seen));
    memcpy(seen + (size_t)max_count * local->rank, visible->gpus, visible->count * sizeof *seen);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, seen, max_count * (int)sizeof *seen, MPI_BYTE,
                  local->comm);
    for (int i = 0; i < max_count * local->size; i++)
        if (seen[i].uuid[0])
            hwloc_bitmap_set(node->bindings[i / max_count].visible, node_add_gpu(node, &seen[i]));
    free(seen);
}

/* Returns the rank's turn on its GPU. */
static int bind_rank(struct early_place *early, const struct team *local, struct job *job,
                     struct rank_place *place)
{
    struct node *node = &early->node;
    early->affinity.asked = team_any(&job->team, early->affinity.asked);
    node_clear(node);
    node_add_ranks(node, local->size);
    gather_allowed_cpus(node, local, affinity_allowed(&early->affinity));
    gather_gpus(node, local, &early->visible);
    node_decide(node);

    const struct binding *binding = &node->bindings[local->rank];
    binding_apply(node, binding, place);
    place->changed_gpu = gpu_list_open(&early->visible, &place->gpu);
    job->why_no_gpu = early->visible.error;
    return binding->turn;
}

static void agree_on_gpus(struct job *job, struct rank_place *place)
{
    const int without = (int)team_count(&job->team, error_status(&job->why_no_gpu) != 0);
    job->has_gpu = without == 0;
    if (job->has_gpu)
        return;
    if (without < job->team.size && error_status(&job->why_no_gpu))
        error_prefix(&job->why_no_gpu, "%d of %d ranks have none, the first on %s: ", without,
                     job->team.size, place->host);
    team_spread_error(&job->team, &job->why_no_gpu);
    place->gpu = (struct gpu_info){0};
    place->far_from_gpu = place->changed_gpu = false;
}

/* Node by node; within a node, ranks with distinct GPUs come first. Rank 0 stays rank 0. */
static void renumber(struct job *job, const struct team *local, int turn, struct rank_place *place)
{
    const int opens_node = local->rank == 0;
    struct {
        int nodes, ranks;
    } own = {opens_node, opens_node ? local->size : 0}, up_to_here;
    MPI_Scan(&own, &up_to_here, 2, MPI_INT, MPI_SUM, job->team.comm);
    MPI_Bcast(&up_to_here, 2, MPI_INT, 0, local->comm);
    place->node = up_to_here.nodes - 1;

    MPI_Comm ordered;
    MPI_Comm_split(job->team.comm, 0, up_to_here.ranks - local->size + turn, &ordered);
    job->team = team_of(ordered);
}

static void place_ranks(struct job *job, struct early_place *early)
{
    MPI_Comm same_node;
    MPI_Comm_split_type(job->team.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &same_node);
    const struct team local = team_of(same_node);

    struct rank_place place = {0};
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(host, &length);
    snprintf(place.host, sizeof place.host, "%.*s", (int)sizeof place.host - 1, host);

    const int turn = bind_rank(early, &local, job, &place);
    agree_on_gpus(job, &place);
    /* The GPU may itself wait for the rank or proxy thread that a spinning wait keeps off the core.
     */
    if (job->has_gpu && (place.shares_cores || place.processors == 1))
        gpu_yield_while_waiting();
    renumber(job, &local, turn, &place);
    MPI_Comm_free(&same_node);

    job->places = must(calloc(job->team.size, sizeof place));
    MPI_Allgather(&place, sizeof place, MPI_BYTE, job->places, sizeof place, MPI_BYTE,
                  job->team.comm);
}

static int check_mpi(const struct job *job, int thread_level, struct error *error)
{
    if (launcher_check(job->team.size, error) != 0)
        return -1;
    if (thread_level < MPI_THREAD_FUNNELED)
        return error_set(error, "this MPI lacks MPI_THREAD_FUNNELED, which OpenMP needs");
    return 0;
}

int job_start(struct job *job, struct error *error)
{
    struct early_place early;
    if (early_place_open(&early, error) != 0)
        unsetenv("HWLOC_XMLFILE"); /* or MPI_Init may abort over it before the cause is told */
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    *job = (struct job){.team = team_of(MPI_COMM_WORLD)};
    if (!error_status(error))
        early_place_note_mpi_binding(&early, error);
    if (team_agree(&job->team, error) == 0 && check_mpi(job, provided, error) == 0) {
        place_ranks(job, &early);
        job->network = must(malloc(sizeof *job->network));
        *job->network = (struct network){job->team, job->has_gpu ? gpu_current() : HOST,
                                         .launches_all_graphs = true};
        if (job->team.rank == 0)
            job_warn(job);
    }
    early_place_close(&early);
    return error_status(error);
}

void job_finish(struct job *job)
{
    if (job->network)
        scope_close(&job->network->scope);
    free(job->network);
    free(job->places);
    if (job->team.comm != MPI_COMM_WORLD)
        MPI_Comm_free(&job->team.comm);
    MPI_Finalize();
}
