#include "bench/run/launch.h"

#include <string.h>

#include "bench/plugin/loader.h"
#include "bench/run/signals.h"

#define SHARE_ADVICE "on a file system that all nodes share"

/* Before any error of the plan, which another plug-in may have caused. */
static int check_same_plugins(const struct job *job, struct error *error)
{
    const struct team *team = &job->team;
    const struct plugin_list own = plugins_loaded();
    size_t count = own.count;
    team_await(team, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        struct plugin_file first = team->rank == 0 ? own.files[i] : (struct plugin_file){0};
        team_await(team, first.hash, sizeof first.hash);
        if (i < own.count && strcmp(own.files[i].hash, first.hash) != 0)
            error_set(error,
                      "plug-in %s differs between ranks: its hash is %s on rank 0, and %s on rank "
                      "%d on %s; put it " SHARE_ADVICE,
                      own.files[i].path, first.hash, own.files[i].hash, team->rank,
                      job->places[team->rank].host);
    }
    return team_spread_error(team, error);
}

/* Ranks that read different files under one name would wait for each other in different cases. */
static int check_same_plan(const struct team *team, const struct plan *plan, struct error *error)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        for (const char *digit = planned.id; *digit; digit++)
            digest = digest * 31 + (uint64_t)*digit;
    }
    uint64_t of_first_rank = digest;
    team_await(team, &of_first_rank, sizeof of_first_rank);
    if (digest != of_first_rank)
        error_set(
            error,
            "rank %d finds other cases than rank 0: put the config and its inputs " SHARE_ADVICE,
            team->rank);
    return team_spread_error(team, error);
}

static int check_inputs(const struct team *team, const struct plan *plan, struct error *error)
{
    if (team->rank == 0 && plan_check_inputs(plan, error) == 0)
        plan_write_notes(plan, stderr);
    team_await(team, error, sizeof *error);
    return error_status(error);
}

static enum exit_code run_plan(const struct launch *launch, const struct job *job,
                               const struct plan *plan, struct error *error)
{
    if (check_same_plan(&job->team, plan, error) || check_inputs(&job->team, plan, error))
        return EXIT_BAD_INPUT;
    if (launch->require_gpu && !job->has_gpu) {
        error_set(error, "no GPU, and --require-gpu was given: %s", job->why_no_gpu.text);
        return EXIT_BAD_INPUT;
    }
    if (plan->count == 0) {
        error_set(
            error, "no case of %s belongs to this job%s%s",
            launch->plan.config_path ? launch->plan.config_path : plan->name,
            job->has_gpu ? "" : ", which has no GPU: ", job->has_gpu ? "" : job->why_no_gpu.text);
        return EXIT_CASE_FAILED;
    }
    enum exit_code code = EXIT_BAD_INPUT;
    struct availability availability;
    if (availability_check(&availability, job, plan, plan->skip_unavailable, error) == 0) {
        if (job->team.rank == 0 && !job->has_gpu)
            fprintf(stderr, "rankbench: no GPU, so only cpu variants run: %s\n",
                    job->why_no_gpu.text);
        code = launch->work(launch, plan, &availability, error);
    }
    availability_free(&availability);
    return code;
}

static int agree_on_loading(const struct job *job, const struct error *own, struct error *error)
{
    if (check_same_plugins(job, error))
        return -1;
    *error = *own;
    /* The first rank's error is the one that is shared, so this shows only where ranks differ. */
    if (job->team.rank > 0 && error_status(error))
        error_prefix(error, "rank %d on %s: ", job->team.rank, job->places[job->team.rank].host);
    return team_spread_error(&job->team, error);
}

static enum exit_code run_on(struct launch *launch, const struct job *job, struct error *error)
{
    launch->plan.job_ranks = job->team.size;
    launch->plan.has_gpu = job->has_gpu;
    struct error own = {0};
    struct plan *plan = plan_load(&launch->plan, &own);
    const enum exit_code code =
        agree_on_loading(job, &own, error) ? EXIT_BAD_INPUT : run_plan(launch, job, plan, error);
    plan_free(plan);
    return code;
}

enum exit_code launch_job(struct launch *launch)
{
    /* Even for bad usage, because only a started job knows which rank is to say so. */
    struct job job;
    struct error error = {0};
    enum exit_code code = EXIT_BAD_INPUT;
    job_start(&job, &error);
    signals_reclaim();
    if (!error_status(&error) && !error_status(&launch->usage))
        code = run_on(launch, &job, &error);
    const struct error *cause = error_status(&launch->usage) ? &launch->usage : &error;
    if (job.team.rank == 0 && error_status(cause))
        fprintf(stderr, "rankbench: %s\n", cause->text);
    job_finish(&job);
    return code;
}
