#include "bench/measure/runner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/config/settings.h"
#include "bench/exit.h"
#include "bench/place/toolkit.h"
#include "bench/step.h"
#include "bench/text/utf8.h"
#include "kernels/distributed/connection.h"

/* A whole number of neither cache sets nor large pages. */
enum { SETUP_OFFSET_BYTES = 17 * 4096 };

void runner_open(struct runner *runner, const struct job *job, bool (*stop_requested)(void))
{
    *runner = (struct runner){
        .job = job,
        .budget = memory_budget_of(job),
        .sampler.timer = {.scope.error = &runner->error, .place = &job->places[job->team.rank]},
        .sampler.telemetry.place = &job->places[job->team.rank],
        .sampler.stop_requested = stop_requested,
        .ranks = must(calloc((size_t)job->team.size, sizeof *runner->ranks)),
        .team.comm = MPI_COMM_NULL,
    };
    for (size_t i = 0; i < COUNT_OF(runner->problems); i++)
        runner->problems[i].scope.error = &runner->error;
}

static void drop_problem(struct kept_problem *kept)
{
    scope_close(&kept->scope);
    kept->is_valid = false;
}

static void drop_problems(struct runner *runner)
{
    for (size_t i = 0; i < COUNT_OF(runner->problems); i++)
        drop_problem(&runner->problems[i]);
}

static void drop_team(struct runner *runner)
{
    drop_problems(runner);
    if (runner->team.comm != MPI_COMM_NULL)
        MPI_Comm_free(&runner->team.comm);
}

void runner_close(struct runner *runner)
{
    drop_team(runner);
    sampler_close(&runner->sampler);
    free(runner->ranks);
}

/* NULL on a rank that the case leaves idle. */
static const struct team *form_team(struct runner *runner, int size)
{
    const struct team *job = &runner->job->team;
    if (size != runner->team_size) {
        drop_team(runner);
        runner->team_size = size;
        MPI_Comm_split(job->comm, job->rank < size ? 0 : MPI_UNDEFINED, 0, &runner->team.comm);
        if (job->rank < size)
            runner->team = team_of(runner->team.comm);
    }
    return job->rank < size ? &runner->team : NULL;
}

/* Collective: -1 on every rank if the step failed on any. */
static int end_step(struct trial *trial, const char *name, int returned)
{
    if (returned != 0 && trial->gpu)
        gpu_check(trial->error); /* a CUDA error is the better cause */
    step_status(name, returned, trial->error);
    if (!trial_agree(trial))
        return 0;
    /* This rank may have left the step early, and so met an agreement that others made within it.
     * They now hold the error: answer them without one until all have left. */
    while (team_spread_error(trial->team, &(struct error){0}))
        continue;
    return -1;
}

static int take_step(struct trial *trial, const char *name, int (*step)(struct trial *))
{
    return end_step(trial, name, step ? step(trial) : 0);
}

static int make_problem(struct runner *runner, struct trial *trial)
{
    const struct workload *workload = trial->settings->workload;
    struct kept_problem *kept = &runner->problems[runner->ragged_number];
    const bool known = kept->is_valid && settings_same_problem(&kept->settings, trial->settings);
    if (!known) {
        drop_problem(kept);
        /* An allocator would give each set-up the addresses that the last one freed. */
        if (runner->setup_index > 0)
            scope_alloc(&kept->scope, trial->gpu, runner->setup_index, SETUP_OFFSET_BYTES);
        kept->problem = scope_new(&kept->scope, workload->problem_size);
    }
    trial->problem = kept->problem;
    trial->state = scope_new(trial->scope, workload->state_size);
    if (trial_agree(trial) || (!known && take_step(trial, "make_problem", workload->make_problem)))
        return -1;
    kept->is_valid = true;
    kept->settings = *trial->settings;
    return 0;
}

static int set_up(struct runner *runner, struct trial *trial)
{
    const struct settings *settings = trial->settings;
    if (make_problem(runner, trial) || take_step(trial, "setup", settings->workload->setup))
        return -1;
    return settings->variant->setup ? take_step(trial, "setup", settings->variant->setup) : 0;
}

static int prepare(struct trial *trial)
{
    return take_step(trial, "prepare", trial->settings->variant->prepare);
}

/*
 * An untimed `prepare` comes first, because loading kernels and starting libraries are not the
 * variant's cost. It may change the inputs, so it gets a set-up of its own, which is freed before
 * the real one. Only a variant that promises to keep them is spared that.
 */
enum warm_up { WARM_UP_NONE, WARM_UP_OWN_SETUP, WARM_UP_SAME_SETUP };

static enum warm_up warm_up_of(const struct settings *settings)
{
    if (!settings->variant->prepare)
        return WARM_UP_NONE;
    return settings_traits(settings) & TRAIT_KEEPS_INPUTS ? WARM_UP_SAME_SETUP : WARM_UP_OWN_SETUP;
}

static int warm_up_on_own_setup(struct runner *runner, struct trial *trial,
                                struct measurement *unused)
{
    (void)unused;
    return set_up(runner, trial) ? -1 : prepare(trial);
}

static int warm_up_on_same_setup(struct trial *trial)
{
    const size_t state_size = trial->settings->workload->state_size;
    struct scope warm_up = {.error = trial->error}, *lasting = trial->scope;
    const void *saved = scope_copy(lasting, HOST, trial->state, 1, state_size);
    if (trial_agree(trial))
        return -1;
    const struct watch_list watch = trial->watch;
    trial->scope = &warm_up;
    const int status = prepare(trial);
    scope_close(&warm_up); /* first, since what it releases may be kept in the state */
    trial->scope = lasting;
    trial->watch = watch;
    memory_copy(HOST, trial->state, saved, state_size);
    return status;
}

static int time_prepare(struct trial *trial, double *setup_us)
{
    const enum warm_up warm_up = warm_up_of(trial->settings);
    *setup_us = 0;
    if (warm_up == WARM_UP_NONE)
        return 0;
    if (warm_up == WARM_UP_SAME_SETUP && warm_up_on_same_setup(trial))
        return -1;
    const double start = wall_clock_us();
    if (prepare(trial))
        return -1;
    *setup_us = round(team_max(trial->team, wall_clock_us() - start));
    return 0;
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    if (end_step(trial, "verify", trial->settings->workload->verify(trial, outcome)))
        return -1;
    /* Only rank 0's outcome is recorded, and a rejection on any rank must count. */
    outcome_spread_rejection(outcome, trial->team);
    watch_require_guards(trial, outcome);
    return 0;
}

static int probe_ragged_case(struct runner *runner, struct trial *trial,
                             struct measurement *measurement)
{
    return set_up(runner, trial) || prepare(trial) ? -1 : verify(trial, &measurement->outcome);
}

static bool is_last_setup(const struct runner *runner, const struct trial *trial)
{
    return runner->setup_index + 1 == setting_count(trial->settings, "setups");
}

static int measure(struct runner *runner, struct trial *trial, struct measurement *measurement)
{
    if (set_up(runner, trial) || time_prepare(trial, &measurement->setup_us) ||
        sampler_run(&runner->sampler, trial, measurement))
        return -1;
    if (is_last_setup(runner, trial) &&
        sampler_measure_energy(&runner->sampler, trial, measurement))
        return -1;
    if (measurement->stopped)
        return 0;
    /* Ranks that share cores preempt each other by design, and `shared_cores` says so. */
    if (measurement->preempted && job_extent(runner->job, trial->team->size).shared_cores)
        measurement->preempted = false;

    /* After the samples, so that state which a run leaves behind for the next is checked too. */
    if (verify(trial, &measurement->outcome))
        return -1;
    const struct outcome *calls = &runner->sampler.calls.outcome;
    if (calls->status == STATUS_WRONG)
        outcome_reject(&measurement->outcome, "%s", calls->reason);

    struct rank_result own = runner->sampler.own;
    own.value = measurement->outcome.own_value;
    MPI_Gather(&own, sizeof own, MPI_BYTE, runner->ranks, sizeof own, MPI_BYTE, 0,
               trial->team->comm);
    measurement->ranks = runner->ranks;
    const double waiting = measurement->summary.median_us - team_max(trial->team, own.compute_us);
    const unsigned traits = settings_traits(trial->settings);
    measurement->comm_us = traits & TRAIT_OWN_MESSAGES   ? NAN
                           : traits & TRAIT_COMMUNICATES ? round(1e3 * fmax(0, waiting)) / 1e3
                                                         : 0;
    return 0;
}

static int profile(struct runner *runner, struct trial *trial, struct measurement *measurement)
{
    if (set_up(runner, trial) || time_prepare(trial, &measurement->setup_us))
        return -1;
    trial_reset(trial);
    if (trial_rerun(trial))
        return -1;
    trial_reset(trial);
    if (trial_agree(trial))
        return -1;
    if (trial->gpu)
        gpu_profile_begin(runner->range_name);
    trial_run(trial);
    if (trial->gpu)
        gpu_profile_end();
    return trial_agree(trial);
}

int runner_set_up_copy(struct trial *copy)
{
    const struct workload *workload = copy->settings->workload;
    copy->problem_scope = copy->scope;
    copy->problem = scope_new(copy->scope, workload->problem_size);
    copy->state = scope_new(copy->scope, workload->state_size);
    copy->watch = (struct watch_list){0};
    if (trial_agree(copy) || take_step(copy, "make_problem", workload->make_problem) ||
        take_step(copy, "setup", workload->setup))
        return -1;
    return prepare(copy);
}

static int measure_partly(struct runner *runner, struct trial *trial,
                          struct measurement *measurement)
{
    if (set_up(runner, trial) || time_prepare(trial, &measurement->setup_us) ||
        sampler_run(&runner->sampler, trial, measurement))
        return -1;
    if (measurement->stopped || !is_last_setup(runner, trial))
        return 0;
    return runner->partial->finish(runner->partial, trial, measurement);
}

/* Those that really run the case. */
static int64_t ranks_at_work(const struct runner *runner, const struct settings *settings)
{
    return runner->partial ? runner->partial->ranks : setting_count(settings, "ranks");
}

typedef int (*trial_work)(struct runner *, struct trial *, struct measurement *);

/* Collective over the job: gives `work` a trial on the case's ranks, and frees it. */
static void run_on_team(struct runner *runner, const struct settings *settings, trial_work work,
                        struct measurement *measurement)
{
    struct gpu *gpu = settings_traits(settings) & TRAIT_GPU ? gpu_current() : HOST;
    const struct team *team = form_team(runner, (int)ranks_at_work(runner, settings));
    runner->team.parts = (int)setting_count(settings, "ranks");
    const enum rb_transport transport = (enum rb_transport)setting_word(settings, "comm");
    const struct rb_comm_options options = {
        transport, transport, .trusts_arguments = true, .runs_alone = true,
        .algorithm = (enum rb_allreduce_algorithm)setting_word(settings, "allreduce"),
        /* Ranks may give up one after the other, and all must do so before the watchdog. */
        .timeout_seconds = setting_real(settings, "case_timeout") > 0
                               ? (float)setting_real(settings, "case_timeout") / 4
                               : INFINITY};
    struct rb_comm *comm = comm_open(runner->job->network, team, gpu, &options, &runner->error);
    if (!comm)
        return;

    struct scope scope = {.error = &runner->error};
    struct trial trial = {
        .settings = settings,
        .team = team,
        .node = runner->job->places[runner->job->team.rank].node,
        .part = team ? team_part(team) : 0,
        .comm = comm,
        .gpu = gpu,
        .dtype = settings_dtype(settings),
        .seed = (uint64_t)setting_count(settings, "seed"),
        .error = &runner->error,
        .problem_scope = &runner->problems[runner->ragged_number].scope,
        .scope = &scope,
        .is_ragged = runner->ragged_number > 0,
    };
    if (team && runner->partial)
        runner->partial->begin(runner->partial, &trial);
    if (team && !error_status(&runner->error))
        work(runner, &trial, measurement);
    scope_close(&scope);
    comm_close(comm);
    if (trial.plugin_case)
        restore_floating_point(true);
}

static void warm_up_and_work(struct runner *runner, const struct settings *settings,
                             trial_work work, struct measurement *measurement)
{
    if (warm_up_of(settings) == WARM_UP_OWN_SETUP) {
        run_on_team(runner, settings, warm_up_on_own_setup, NULL);
        if (team_agree(&runner->job->team, &runner->error))
            return;
    }
    run_on_team(runner, settings, work, measurement);
}

static void work_on_each_setup(struct runner *runner, const struct settings *settings,
                               trial_work work, struct measurement *measurement)
{
    const struct team *job = &runner->job->team;
    const int64_t setups = work == profile ? 1 : setting_count(settings, "setups");
    sampler_begin_case(&runner->sampler);
    for (runner->setup_index = 0;;) {
        warm_up_and_work(runner, settings, work, measurement);
        if (++runner->setup_index == setups || team_agree(job, &runner->error) ||
            team_any(job, measurement->stopped || measurement->outcome.status == STATUS_WRONG))
            return;
        drop_problem(&runner->problems[0]);
        *measurement = measurement_without_run(STATUS_OK, "");
    }
}

/* Collective over the job. A variant may skip a ragged case; any other verdict is its own case's.
 */
static void run_ragged_case(struct runner *runner, const struct settings *settings, int index,
                            struct outcome *outcome)
{
    struct settings ragged = *settings;
    char keys[sizeof runner->ragged_note / 2];
    if (!settings->workload->probes->make_ragged(&ragged, index, keys, sizeof keys))
        return;
    runner->ragged_number = 1 + index;
    snprintf(runner->ragged_note, sizeof runner->ragged_note, " (in an untimed run with %s)", keys);
    struct measurement probed = measurement_without_run(STATUS_OK, "");
    run_on_team(runner, &ragged, probe_ragged_case, &probed);

    team_agree(&runner->job->team, &runner->error);
    const struct error cause = runner->error;
    runner->error = (struct error){0};
    if (cause.kind == ERROR_SKIPPED) /* no check has seen whether it left the problem as it was */
        drop_problem(&runner->problems[runner->ragged_number]);
    else if (error_status(&cause))
        error_raise(&runner->error, cause.kind, "%s%s", cause.text, runner->ragged_note);
    else if (probed.outcome.status == STATUS_WRONG)
        outcome_reject(outcome, "%s%s", probed.outcome.reason, runner->ragged_note);
    runner->ragged_number = 0;
    runner->ragged_note[0] = '\0';
}

static void run_ragged_cases(struct runner *runner, const struct settings *settings,
                             struct measurement *measurement)
{
    const struct team *job = &runner->job->team;
    runner->setup_index = 0;
    for (int i = 0; i < PROBE_RAGGED_CASES; i++) {
        if (team_agree(job, &runner->error) ||
            team_any(job, measurement->stopped || measurement->outcome.status == STATUS_WRONG))
            return;
        run_ragged_case(runner, settings, i, &measurement->outcome);
    }
}

static void run_case(struct runner *runner, const struct settings *settings, trial_work work,
                     struct measurement *measurement)
{
    const struct team *job = &runner->job->team;
    const int64_t ranks = ranks_at_work(runner, settings);
    runner->error = (struct error){0};
    *measurement = measurement_without_run(STATUS_OK, "");
    if (ranks > job->size)
        error_skip(&runner->error, "it needs %d ranks, and the job has %d", (int)ranks, job->size);
    else if (!memory_budget_require(&runner->budget, settings, ranks, &runner->error))
        work_on_each_setup(runner, settings, work, measurement);
    if (work == measure && settings->workload->probes)
        run_ragged_cases(runner, settings, measurement);
    utf8_repair(measurement->outcome.reason);

    if (team_agree(job, &runner->error)) {
        const bool skipped = runner->error.kind == ERROR_SKIPPED;
        *measurement =
            measurement_without_run(skipped ? STATUS_SKIPPED : STATUS_FAILED, runner->error.text);
        measurement->fatal = runner->error.kind == ERROR_FATAL;
        drop_problems(runner);
    }
    measurement->stopped = team_any(job, measurement->stopped);
    MPI_Bcast(&measurement->outcome.status, sizeof(enum status), MPI_BYTE, 0, job->comm);
    /* A wrong variant may have written to its inputs. */
    if (measurement->outcome.status == STATUS_WRONG)
        drop_problems(runner);
}

void runner_run(struct runner *runner, const struct settings *settings,
                struct measurement *measurement)
{
    run_case(runner, settings, measure, measurement);
}

void runner_profile(struct runner *runner, const struct settings *settings, const char *range_name,
                    struct measurement *measurement)
{
    runner->range_name = range_name;
    run_case(runner, settings, profile, measurement);
}

void runner_run_partial(struct runner *runner, const struct settings *settings,
                        struct partial_run *partial, struct measurement *measurement)
{
    runner->partial = partial;
    run_case(runner, settings, measure_partly, measurement);
    runner->partial = NULL;
}
