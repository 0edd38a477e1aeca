/*
 * Faults in a variant's run, and in its results.
 *
 * `slow-rank@2` delays each run of rank 2, but none of its links.
 * `stand-ins` prints a line for each other thread than the main one that runs the variant.
 */
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/config/settings.h"
#include "bench/measure/timer.h"
#include "kernels/lib/range_sum.h"
#include "kernels/lib/stencil/stencil.h"
#include "kernels/matrices/files/vector_file.h"
#include "kernels/workloads/cg/cg.h"
#include "kernels/workloads/jor/jor.h"
#include "kernels/workloads/reduce/reduce.h"
#include "kernels/workloads/segments/segments.h"
#include "kernels/workloads/spmv/spmv.h"
#include "kernels/workloads/stream/stream.h"
#include "tests/faults/planted.h"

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
    if (count_timed_call() != 2 || !planted("one-sample"))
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
        error_set(trial->error, "add this workload to count_of in tests/faults/runs.c");
    }
    __real_trial_run(trial);
    if (count)
        ++*count;
}

WRAP(int, vector_draft_publish, struct vector_draft *draft, const struct team *team,
     struct span part, const double *values, struct vector_comment comment, struct error *error)
{
    if (planted("kill-in-save"))
        raise(SIGKILL);
    return __real_vector_draft_publish(draft, team, part, values, comment, error);
}
