#include "bench/measure/memory_budget.h"
#include "kernels/lib/process_gpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The rest is for the system, the libraries and the timer's flush buffer. */
static const double USABLE_HOST_SHARE = 0.9, USABLE_GPU_SHARE = 0.97;

/* 0 if the variable is unset. */
static double leading_number(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtod(text, NULL) : 0;
}

/* Older versions of Slurm only list the GPUs, as in "0,2". */
static double granted_gpus(void)
{
    double listed = 0;
    for (const char *rest = getenv("SLURM_JOB_GPUS"); rest && *rest; rest = strchr(rest + 1, ','))
        listed++;
    const double count = leading_number("SLURM_GPUS_ON_NODE");
    return count > 0 ? count : listed;
}

static double node_bytes(void)
{
    const double whole = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    /* Slurm grants MiB by node, processor or GPU, and lists the processors as in "32(x2),16". */
    const double by_processor =
        leading_number("SLURM_MEM_PER_CPU") * leading_number("SLURM_JOB_CPUS_PER_NODE");
    const double by_gpu = leading_number("SLURM_MEM_PER_GPU") * granted_gpus();
    const double granted = fmax(leading_number("SLURM_MEM_PER_NODE"), fmax(by_processor, by_gpu));
    return granted > 0 ? fmin(whole, granted * 0x1p20) : whole;
}

struct memory_budget memory_budget_of(const struct job *job)
{
    const struct memory_budget budget = {
        job, USABLE_HOST_SHARE * node_bytes(),
        job->has_gpu ? USABLE_GPU_SHARE * (double)gpu_free_bytes(gpu_current()) : 0};
    MPI_Barrier(job->team.comm); /* no rank allocates before its neighbours have looked */
    return budget;
}

static void require(const char *kind, double needed, double available, struct error *error)
{
    if (needed > available)
        error_skip(error, "it needs %.3g GB of %s memory, and %.3g GB are there", needed / 1e9,
                   kind, available / 1e9);
}

int memory_budget_require(const struct memory_budget *budget, const struct settings *settings,
                          int64_t ranks, struct error *error)
{
    const struct team *team = &budget->job->team;
    struct footprint need = {0};
    if (team->rank == 0)
        need = settings->workload->footprint(settings);
    MPI_Bcast(&need, sizeof need, MPI_BYTE, 0, team->comm);

    const struct rank_place *places = budget->job->places, *here = &places[team->rank];
    int on_node = 0, on_gpu = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const bool near = places[rank].node == here->node;
        on_node += near;
        on_gpu += near && strcmp(places[rank].gpu.uuid, here->gpu.uuid) == 0;
    }
    if (settings_traits(settings) & TRAIT_GPU)
        require("GPU", on_gpu * need.in_space, budget->gpu_bytes, error);
    else
        need.on_host += need.in_space;
    require("host", on_node * need.on_host, budget->host_bytes, error);
    return team_agree(team, error);
}
