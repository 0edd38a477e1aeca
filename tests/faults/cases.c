/*
 * Chooses the fault of each case, and makes the machine seem to be another.
 *
 * `no-metis` makes the build seem to lack METIS, whatever the seed.
 *
 * `telemetry` and `energy` give any variant that setting, and rank N a GPU on bus N, for the
 * stand-in NVML of tests/preload.
 *
 * `rounds` gives each nonblocking allreduce several rounds, and prints how many of them ended
 * before the rank began to wait.
 *
 * RANKBENCH_RANKS_PER_NODE makes the ranks seem to fill such nodes, of NODE_CORES cores, with one
 * core each, and so never to be preempted. RANKBENCH_CORES_PER_RANK makes them seem to have more.
 * RANKBENCH_GPUS_PER_NODE makes a node seem to have so many GPUs, and each rank one of its own.
 * `paths` prints how a share makes each of its calls.
 */
#include <stdlib.h>
#include <string.h>

#include "bench/config/settings.h"
#include "bench/predict/share.h"
#include "tests/faults/planted.h"

enum { FAULTY_SEED = 13, NODE_CORES = 8 };

static const char *fault = ""; /* of the running case */
static int my_rank, timed_calls;

bool planted_anywhere(const char *name)
{
    return strcspn(fault, "@") == strlen(name) && strncmp(fault, name, strlen(name)) == 0;
}

bool planted(const char *name)
{
    const char *rank = strchr(fault, '@');
    return planted_anywhere(name) && (!rank || strtol(rank + 1, NULL, 10) == my_rank);
}

bool planted_towards(const char *name, int peer)
{
    const char *named = strchr(fault, ',');
    return planted(name) && (!named || strtol(named + 1, NULL, 10) == peer);
}

int count_timed_call(void)
{
    return ++timed_calls;
}

/*
 * A stand-in for an MPI without a progress thread, on a large job: each test of an allreduce ends
 * one round. Checked against NBC_Start and NBC_Progress in Open MPI's ompi/mca/coll/libnbc/nbc.c.
 */
enum { ALLREDUCE_ROUNDS = 6 };
static struct {
    const MPI_Request *request;
    int rounds_left, begun, ended_in_tests;
} allreduces;

WRAP(int, MPI_Iallreduce, const void *sendbuf, void *recvbuf, int count, MPI_Datatype type,
     MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    allreduces.request = request;
    allreduces.rounds_left = ALLREDUCE_ROUNDS;
    allreduces.begun++;
    return __real_MPI_Iallreduce(sendbuf, recvbuf, count, type, op, comm, request);
}

WRAP(int, MPI_Test, MPI_Request *request, int *is_done, MPI_Status *status)
{
    if (!planted("rounds") || request != allreduces.request)
        return __real_MPI_Test(request, is_done, status);
    *is_done = --allreduces.rounds_left == 0;
    allreduces.ended_in_tests += *is_done;
    return *is_done ? MPI_Wait(request, status) : MPI_SUCCESS;
}

WRAP(int, job_start, struct job *job, struct error *error)
{
    const int status = __real_job_start(job, error);
    const char *per_node = getenv("RANKBENCH_RANKS_PER_NODE");
    const char *cores = getenv("RANKBENCH_CORES_PER_RANK");
    const char *gpus = getenv("RANKBENCH_GPUS_PER_NODE");
    for (int rank = 0; status == 0 && per_node && rank < job->team.size; rank++) {
        struct rank_place *place = &job->places[rank];
        place->node = rank / (int)strtol(per_node, NULL, 10);
        place->node_cores = NODE_CORES;
        place->cores = cores ? (int)strtol(cores, NULL, 10) : 1;
        place->threads = 1;
        place->shares_cores = false;
        if (gpus) {
            place->node_gpus = (int)strtol(gpus, NULL, 10);
            snprintf(place->gpu.uuid, sizeof place->gpu.uuid, "GPU-of-rank-%d", rank);
        }
    }
    return status;
}

static void clear_preempted(struct measurement *measurement)
{
    if (getenv("RANKBENCH_RANKS_PER_NODE"))
        measurement->preempted = false;
}

static void choose_fault(const struct runner *runner, const struct settings *settings)
{
    const char *named = getenv("RANKBENCH_FAULT");
    fault = named && setting_count(settings, "seed") == FAULTY_SEED ? named : "";
    my_rank = runner->job->team.rank;
    timed_calls = 0;
}

static void tell_paths(const struct settings *settings, const struct call_log *log)
{
    static const char *const PATHS[] = {"host", "graph", "kernel"};
    for (const struct comm_call *call = log->calls; call < log->calls + log->count; call++)
        if (call->count > 1)
            fprintf(stderr, "path: %s %s %d %s %s\n", settings->workload->name,
                    TRANSPORT_WORDS[setting_word(settings, "comm")],
                    (int)setting_count(settings, "ranks"),
                    call->kind == CALL_HALO ? "halo" : "allreduce", PATHS[call->path]);
}

WRAP(void, share_measure, struct runner *runner, const struct settings *settings,
     const struct share *share, struct measurement *measurement)
{
    choose_fault(runner, settings);
    __real_share_measure(runner, settings, share, measurement);
    clear_preempted(measurement);
    measurement->preempted |= planted("preempted-share");
    if (planted("paths") && my_rank == 0 && status_is_success(measurement->outcome.status))
        tell_paths(settings, share->log);
}

WRAP(void, runner_run, struct runner *runner, const struct settings *settings,
     struct measurement *measurement)
{
    choose_fault(runner, settings);
    struct settings changed = *settings;
    if (planted("telemetry") || planted("energy")) {
        struct gpu_info *gpu = &runner->job->places[my_rank].gpu;
        snprintf(gpu->bus_id, sizeof gpu->bus_id, "0000:%02x:00.0", my_rank);
        setting_edit(&changed, "telemetry")->word =
            planted("energy") ? TELEMETRY_ENERGY : TELEMETRY_ON;
    }
    allreduces.begun = allreduces.ended_in_tests = 0;
    __real_runner_run(runner, &changed, measurement);
    if (planted("rounds"))
        fprintf(stderr, "%d of %d allreduces ended during the work\n", allreduces.ended_in_tests,
                allreduces.begun);
    clear_preempted(measurement);
}

WRAP(bool, metis_is_built, void)
{
    const char *named = getenv("RANKBENCH_FAULT");
    return !(named && strcmp(named, "no-metis") == 0) && __real_metis_is_built();
}
