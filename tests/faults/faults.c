/*
 * Plants the fault that RANKBENCH_FAULT names, as NAME or NAME@RANK, in cases whose seed is 13. The
 * linker sends the harness's calls to the __wrap_ functions here.
 *
 * For health checks: `slow-rank@2` delays each run of rank 2, but none of its links.
 * `slow-pair@1,3` delays each exchange between ranks 1 and 3. `corrupt-message@2` flips a bit in
 * each message that rank 2 receives, and `corrupt-message@2,0` in those from rank 0.
 *
 * `stale-message@2,0` leaves rank 2 with the old bytes in place of each message from rank 0.
 * `missing-signal@2` loses what the kernels of rank 2 put to rank 0, and `stale-slot@2` lets the
 * others add the terms that rank 2 gave to the sum before.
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
 * `stand-ins` prints a line for each other thread than the main one that runs the variant.
 */
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/config/settings.h"
#include "bench/predict/share.h"
#include "kernels/distributed/connection.h"
#include "kernels/lib/range_sum.h"
#include "kernels/lib/stencil/stencil.h"
#include "kernels/matrices/files/vector_file.h"
#include "kernels/primitives/reduce/superaccumulator.h"
#include "kernels/workloads/cg/cg.h"
#include "kernels/workloads/jor/jor.h"
#include "kernels/workloads/reduce/reduce.h"
#include "kernels/workloads/segments/segments.h"
#include "kernels/workloads/spmv/spmv.h"
#include "kernels/workloads/stream/stream.h"

enum { FAULTY_SEED = 13, SLOW_RUN_US = 50000, SLOW_EXCHANGE_US = 20000, NODE_CORES = 8 };

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

static const char *fault = ""; /* of the running case */
static int my_rank, timed_calls;

static bool planted_anywhere(const char *name)
{
    return strcspn(fault, "@") == strlen(name) && strncmp(fault, name, strlen(name)) == 0;
}

static bool planted(const char *name)
{
    const char *rank = strchr(fault, '@');
    return planted_anywhere(name) && (!rank || strtol(rank + 1, NULL, 10) == my_rank);
}

/* For NAME@RANK,PEER. Without a peer in the fault, any will do. */
static bool planted_towards(const char *name, int peer)
{
    const char *named = strchr(fault, ',');
    return planted(name) && (!named || strtol(named + 1, NULL, 10) == peer);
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

static void spend_energy(void)
{
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NOLOAD);
    void (*count_run)(void) = nvml ? dlsym(nvml, "stand_in_count_run") : NULL;
    if (count_run)
        count_run();
    usleep(SLOW_RUN_US); /* so that a count of samples takes a known time, at least */
}

/* The count that a workload's kernels loop over. */
static int64_t *count_of(const struct trial *trial)
{
    const char *name = trial->settings->workload->name;
    if (strcmp(name, "reduce") == 0)
        return &((struct reduce_state *)trial->state)->task.count;
    if (strcmp(name, "segments") == 0)
        return &((struct segments_state *)trial->state)->list.segments.count;
    if (strcmp(name, "stream") == 0)
        return &((struct stream_state *)trial->state)->task.count;
    if (strcmp(name, "cg") == 0)
        return &((struct cg_state *)trial->state)->plan->task.vectors.count;
    if (strncmp(name, "pi-", 3) == 0)
        return &((struct range_sum *)trial->state)->task.part.count;
    if (strncmp(name, "jacobi", 6) == 0)
        return &((struct stencil *)trial->state)->mesh.rows.count;
    return NULL;
}

static void run_without_an_element(struct trial *trial);

static void (*real_sweep)(struct trial *, const struct temporal_block *);

static void sweep_without_last_norm(struct trial *trial, const struct temporal_block *asked)
{
    const struct solver *solver = trial->state;
    struct temporal_block done = *asked;
    if (done.range.done + done.range.sweeps == solver->options.max_sweeps)
        done.norms = NULL;
    real_sweep(trial, &done);
}

static void (*real_run_loop)(struct trial *, const struct sweep_loop *);

static void run_loop_without_last_norm(struct trial *trial, const struct sweep_loop *asked)
{
    struct sweep_loop before = *asked, last = *asked;
    before.last = last.done = asked->last - 1;
    last.check_every = 0;
    real_run_loop(trial, &before);
    real_run_loop(trial, &last);
}

static void (*real_solve)(struct trial *, const struct solve_options *);

static void solve_without_norms(struct trial *trial, const struct solve_options *asked)
{
    struct solve_options done = *asked;
    done.check_every = asked->max_sweeps + 1;
    real_solve(trial, &done);
}

static void plant_before_solve(struct solver *solver)
{
    if (planted("no-last-norm") && solver->solve && solver->solve != solve_without_norms) {
        real_solve = solver->solve;
        solver->solve = solve_without_norms;
    }
    if (planted("no-last-norm") && solver->sweep != sweep_without_last_norm) {
        real_sweep = solver->sweep;
        solver->sweep = sweep_without_last_norm;
        if ((real_run_loop = solver->run_resident))
            solver->run_resident = run_loop_without_last_norm;
    }
}

static void *iterate_of(const struct trial *trial)
{
    const char *name = trial->settings->workload->name;
    const int current = ((const struct solver *)trial->state)->current;
    if (strcmp(name, "cg") == 0)
        return ((struct cg_state *)trial->state)->x;
    if (strcmp(name, "jor") == 0)
        return ((struct jor_state *)trial->state)->x[current];
    return ((struct stencil *)trial->state)->mesh.field[current];
}

/* NAME spoils only the case's own solve, and NAME-in-probe only that from a random start. */
static bool planted_in_this_solve(const struct solver *solver, const char *name)
{
    char in_probe[32];
    snprintf(in_probe, sizeof in_probe, "%s-in-probe", name);
    return (planted(name) && !solver->options.random_start) ||
           (planted(in_probe) && solver->options.random_start);
}

/* For `cpu` variants. Each of these is meant for one check, and gets past those before it. */
static void spoil_result(const struct trial *trial)
{
    struct solver *solver = trial->state;
    if (planted_in_this_solve(solver, "other-x"))
        dtype_store(trial->dtype, iterate_of(trial), 1,
                    dtype_load(trial->dtype, iterate_of(trial), 1) + 1);
    if (planted_in_this_solve(solver, "nan-x"))
        dtype_store(trial->dtype, iterate_of(trial), 1, NAN);
    if (planted_in_this_solve(solver, "other-residual"))
        solver->convergence.residual *= 1.5;
    if (planted_in_this_solve(solver, "fewer-sweeps"))
        solver->convergence.sweep = --solver->iterations;
    if (planted_in_this_solve(solver, "negated-r")) { /* which keeps its norm */
        const struct cg_vectors *vectors = &((struct cg_state *)trial->state)->plan->task.vectors;
        for (int64_t i = 0; i < vectors->count; i++)
            dtype_store(trial->dtype, vectors->r, i, -dtype_load(trial->dtype, vectors->r, i));
    }
}

static void run_past_the_tolerance(struct trial *trial)
{
    struct stop_criterion *criterion = &((struct solver *)trial->state)->options.criterion;
    criterion->tolerance /= 2;
    solver_run(trial);
    criterion->tolerance *= 2;
}

static void plant_after_solve(struct solver *solver)
{
    if (planted("no-last-residual"))
        solver->convergence.sweep--;
    if (planted("no-own-residual") && !solver->options.random_start)
        solver->convergence = (struct convergence_status){0};
    if (planted("false-divergence") && !solver->options.random_start)
        solver->convergence =
            (struct convergence_status){SOLVE_DIVERGED, solver->iterations, INFINITY};
}

static void tell_of_stand_in(const struct trial *trial)
{
    static _Thread_local bool has_told;
    if (!has_told && gettid() != getpid())
        fprintf(stderr, "a stand-in runs one of %d parts\n", trial->team->parts);
    has_told = true;
}

WRAP(void, trial_run, struct trial *trial)
{
    if (planted("stand-ins"))
        tell_of_stand_in(trial);
    if (planted("crash") || (planted("crash-in-share") && !team_has_all_parts(trial->team)))
        abort();
    if (planted("kill-in-share") && !team_has_all_parts(trial->team))
        raise(SIGKILL);
    while (planted("hang"))
        pause();
    if (planted("sticky"))
        error_raise(trial->error, ERROR_FATAL, "a kernel failed: planted");
    if (planted("telemetry") || planted("energy"))
        spend_energy();
    if (planted("slow-rank"))
        usleep(SLOW_RUN_US);
    plant_before_solve(trial->state);
    if (planted("drop-element"))
        run_without_an_element(trial);
    else if (planted("late-stop"))
        run_past_the_tolerance(trial);
    else if (!planted("nothing"))
        __real_trial_run(trial);
    plant_after_solve(trial->state);
    spoil_result(trial);
}

/* `one-sample` spoils the first element of every result, in the second sample alone. */
WRAP(struct reading, timer_run, struct timer *timer, struct trial *trial)
{
    const struct reading reading = __real_timer_run(timer, trial);
    if (++timed_calls != 2 || !planted("one-sample"))
        return reading;
    for (const struct watched *buffer = trial->watch.newest; buffer; buffer = buffer->next)
        if (buffer->role & WATCH_RESULTS)
            memory_set(trial->gpu, buffer->memory, 0x41, buffer->bytes < 8 ? buffer->bytes : 8);
    return reading;
}

/* For the matrix workloads, the first entry of an input is lost instead. */
static void run_without_an_element(struct trial *trial)
{
    assert(trial->state);
    int64_t *count = count_of(trial);
    const size_t size = dtype_size(trial->dtype);
    if (count) {
        --*count;
    } else if (strcmp(trial->settings->workload->name, "jor") == 0) {
        const struct jor_state *state = trial->state;
        memory_set(trial->gpu, state->reduced_b, 0, size);
        memory_set(trial->gpu, (void *)state->task.b, 0, size);
    } else if (strcmp(trial->settings->workload->name, "spmv") == 0) {
        memory_set(trial->gpu, ((struct spmv_state *)trial->state)->x, 0, size);
    } else {
        error_set(trial->error, "add this workload to count_of in tests/faults/faults.c");
    }
    __real_trial_run(trial);
    if (count)
        ++*count;
}

WRAP(void *, comm_alloc, struct rb_comm *comm, struct scope *scope, int64_t count,
     size_t element_size)
{
    if (planted("out-of-memory"))
        scope_alloc(scope, comm->gpu, INT64_MAX / 16, 1);
    return __real_comm_alloc(comm, scope, count, element_size);
}

WRAP(int, comm_alloc_reduction, struct rb_comm *comm, struct scope *scope,
     struct reduction *reduction)
{
    if (planted("out-of-memory"))
        scope_alloc(scope, comm->gpu, INT64_MAX / 16, 1);
    return __real_comm_alloc_reduction(comm, scope, reduction);
}

WRAP(int, vector_draft_publish, struct vector_draft *draft, const struct team *team,
     struct span part, const double *values, struct vector_comment comment, struct error *error)
{
    if (planted("kill-in-save"))
        raise(SIGKILL);
    return __real_vector_draft_publish(draft, team, part, values, comment, error);
}

WRAP(bool, metis_is_built, void)
{
    const char *named = getenv("RANKBENCH_FAULT");
    return !(named && strcmp(named, "no-metis") == 0) && __real_metis_is_built();
}

static char stale_bytes[4096];

static bool stays_stale(const struct message *message)
{
    return planted_towards("stale-message", message->peer) &&
           message->receive_bytes <= sizeof stale_bytes;
}

WRAP(void, exchange_begin, struct exchange *exchange, const void *send, void *receive)
{
    for (int i = 0; i < exchange->count && !exchange->comm->wrapper; i++) {
        const struct message *message = &exchange->routes[i].message;
        if (stays_stale(message))
            memory_read(exchange->comm->gpu, stale_bytes, (char *)receive + message->receive_offset,
                        message->receive_bytes);
    }
    if (!planted_anywhere("stale-halo"))
        __real_exchange_begin(exchange, send, receive);
}

static void flip_lowest_bit(struct gpu *gpu, char *byte)
{
    char value = 0;
    memory_read(gpu, &value, byte, 1);
    value ^= 1;
    memory_write(gpu, byte, &value, 1);
}

static void plant_after_message(const struct exchange *exchange, const struct message *message)
{
    if (planted_towards("slow-pair", message->peer))
        usleep(SLOW_EXCHANGE_US);
    if (stays_stale(message))
        memory_write(exchange->comm->gpu, exchange->receive + message->receive_offset, stale_bytes,
                     message->receive_bytes);
    if (planted_towards("corrupt-message", message->peer) && message->receive_bytes > 0)
        flip_lowest_bit(exchange->comm->gpu, exchange->receive + message->receive_offset);
}

WRAP(void, exchange_end, struct exchange *exchange)
{
    if (!planted_anywhere("stale-halo"))
        __real_exchange_end(exchange);
    for (int i = 0; i < exchange->count && !exchange->comm->wrapper; i++)
        plant_after_message(exchange, &exchange->routes[i].message);
}

static void *nowhere; /* as large as any buffer that is put to */

static void *address_but_for_rank_0(struct rb_comm *comm, const void *place, int rank)
{
    struct connection *connection = connection_of(comm);
    return rank == 0 ? nowhere : connection->allocator->address_on(connection, place, rank);
}

WRAP(struct rb_comm *, comm_open, struct network *network, const struct team *team, struct gpu *gpu,
     const struct rb_comm_options *options, struct error *error)
{
    struct rb_comm *comm = __real_comm_open(network, team, gpu, options, error);
    if (!comm || !comm_sends_directly(comm))
        return comm;
    /* These faults are planted in calls that kernels with direct access do not make. */
    if (planted_anywhere("stale-halo") || planted_anywhere("nan"))
        comm->direct.has_halos = comm->direct.has_sums = false;
    if (planted("missing-signal")) {
        nowhere = scope_alloc(&connection_of(comm)->scope, gpu, 1, 64 << 20);
        memory_write(gpu, (void *)comm->direct.boxes.of_rank, &nowhere, sizeof nowhere);
        comm->direct.address_on = address_but_for_rank_0;
    }
    return comm;
}

/* Every sum takes the same round, and one rank comes late: the others take its last terms. */
static void plant_stale_slot(struct rb_comm *comm)
{
    if (!planted_anywhere("stale-slot") || !comm_sends_directly(comm))
        return;
    memory_set(comm->gpu, comm->direct.boxes.rounds, 0, SUM_CHANNELS * sizeof(unsigned));
    gpu_synchronize(comm->gpu, STREAM_COMPUTE);
    MPI_Barrier(connection_of(comm)->team->comm);
    if (planted("stale-slot"))
        usleep(SLOW_EXCHANGE_US);
}

static void plant_nan(const struct reduction *reduction, struct gpu *gpu)
{
    /* A superaccumulator counts its NaNs in a word of their own. */
    const int64_t index =
        reduction->dtype == DTYPE_I64 && reduction->count > WORD_OF_NAN ? WORD_OF_NAN : 0;
    if (planted("nan"))
        memory_poison(gpu, (int64_t *)reduction->sendbuf + index, dtype_size(reduction->dtype));
}

WRAP(void *, comm_allreduce, struct rb_comm *comm, const struct reduction *reduction)
{
    plant_nan(reduction, comm->gpu);
    plant_stale_slot(comm);
    void *totals = __real_comm_allreduce(comm, reduction);
    if (planted("lost-total"))
        memory_set(comm->gpu, reduction->recvbuf, 0, reduction_bytes(reduction));
    return totals;
}

WRAP(void *, comm_allreduce_begin, struct rb_comm *comm, const struct reduction *reduction)
{
    plant_nan(reduction, comm->gpu);
    return __real_comm_allreduce_begin(comm, reduction);
}

WRAP(void, comm_allreduce_to_host, struct rb_comm *comm, const struct reduction *reduction,
     struct gpu *gpu)
{
    plant_nan(reduction, gpu);
    __real_comm_allreduce_to_host(comm, reduction, gpu);
}
/* NOLINTEND(bugprone-reserved-identifier) */
