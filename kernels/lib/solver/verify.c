/*
 * Verifies a solver twice: on the case's own solve, and on a few sweeps from a random start,
 * because the textbook starts hide faults in halos.
 */
#include <inttypes.h>

#include "kernels/lib/solver/solver.h"
#include "kernels/workload.h"

enum { MAX_HISTORY_POINTS = 1000000 };

static int solve_again(struct trial *trial, struct solve_options options)
{
    struct solver *solver = trial->state;
    solver->options = options;
    solver->iterations = 0;
    solver->convergence = (struct convergence_status){0};
    solver->ops->poison(trial);
    return trial_rerun(trial);
}

static struct solve_options with_fixed_sweeps(struct solve_options options, int64_t sweeps)
{
    options.max_sweeps = sweeps;
    options.criterion.tolerance = 0;
    return options;
}

int solver_rewind(struct trial *trial, struct outcome *outcome, double slack)
{
    struct solver *solver = trial->state;
    const struct solve_options options = solver->options;
    const int failed = solve_again(trial, with_fixed_sweeps(options, solver->iterations - 1));
    solver->options = options;
    if (solver->convergence.sweep > 0 &&
        solver->convergence.residual + slack < options.criterion.tolerance)
        outcome_reject(outcome, "the tolerance was met at sweep %" PRId64 ", and it went on",
                       solver->convergence.sweep);
    return failed;
}

/* Collective, since ranks that disagree would take different paths from here. */
static int require_sweeps_and_residual(struct trial *trial, struct outcome *outcome)
{
    const struct solver *solver = trial->state;
    const int64_t sweeps = solver->iterations, check_every = solver->options.check_every;
    const double max_sweeps = team_max(trial->team, (double)sweeps);
    if (outcome_reject_ranks(outcome, trial, sweeps == 0 || (double)sweeps < max_sweeps,
                             "it ran no sweep, or fewer than another rank"))
        return -1;
    const int64_t last_checked = check_every ? sweeps - sweeps % check_every : 0;
    return outcome_reject_ranks(outcome, trial, solver->convergence.sweep != last_checked,
                                "it reported no residual for sweep %" PRId64, last_checked);
}

/* Returns whether the host confirms that the solve has diverged. */
static bool verify_last_solve(struct trial *trial, struct outcome *outcome)
{
    const struct solver *solver = trial->state;
    const struct convergence_status convergence = solver->convergence;
    const bool has_residual = convergence.sweep == solver->iterations;
    if (require_sweeps_and_residual(trial, outcome))
        return false;
    const struct expected_residual expected = solver->ops->verify(trial, outcome);
    if (has_residual && !expected.has_diverged)
        outcome_require_on_ranks(
            outcome, trial, "the residual",
            (struct deviation){fabs(convergence.residual - expected.value), expected.bound});
    return expected.has_diverged;
}

/*
 * Verifies the solve that has just run, and returns the sweep at which it diverged, or 0. That can
 * happen between two checks, so such a solve is first repeated with a check after every sweep.
 */
static int64_t verify_up_to_divergence(struct trial *trial, struct outcome *outcome)
{
    struct solver *solver = trial->state;
    const struct solve_options options = solver->options;
    if (solver->ops->can_diverge && options.check_every != 1 &&
        team_any(trial->team, solver->convergence.state != SOLVE_CONVERGED)) {
        if (require_sweeps_and_residual(trial, outcome))
            return 0;
        struct solve_options all_checked = with_fixed_sweeps(options, solver->iterations);
        all_checked.check_every = 1;
        if (solve_again(trial, all_checked) ||
            (!team_any(trial->team, solver->convergence.state == SOLVE_DIVERGED) &&
             solve_again(trial, options)))
            return 0;
    }
    const int64_t sweeps = solver->iterations;
    return verify_last_solve(trial, outcome) ? sweeps : 0;
}

void solver_judge(struct trial *trial, struct outcome *outcome)
{
    struct solver *solver = trial->state;
    const struct solve_options options = solver->options;
    const int64_t iterations = solver->iterations;
    verify_up_to_divergence(trial, outcome);
    /* That may have solved again with other options. A muted run repeats the last solve's sweeps.
     */
    solver->options = options;
    solver->iterations = iterations;
}

/* An error spreads to other ranks with every sweep. If a single sweep shows it too, that names only
 * the ranks where it arises. */
static int locate_error(struct trial *trial, struct solve_options probe, struct outcome *outcome)
{
    struct outcome after_one = *outcome;
    after_one.status = STATUS_OK;
    if (solve_again(trial, with_fixed_sweeps(probe, 1)))
        return -1;
    verify_last_solve(trial, &after_one);
    if (after_one.status == STATUS_WRONG)
        *outcome = after_one;
    return 0;
}

static int verify_from_random_start(struct trial *trial, struct solve_options options,
                                    struct outcome *outcome)
{
    const struct solver *solver = trial->state;
    struct solve_options probe = with_fixed_sweeps(options, solver->ops->probe_sweeps);
    probe.random_start = true;
    probe.check_every = options.check_every > 0;
    probe.criterion.limit = INFINITY;
    if (solve_again(trial, probe))
        return -1;
    verify_up_to_divergence(trial, outcome);
    if (team_any(trial->team, outcome->status == STATUS_WRONG))
        return locate_error(trial, probe, outcome);
    outcome->error_bound = NAN; /* the error to report is that of the case's own solve */
    return 0;
}

static int record_history(struct trial *trial, struct solve_options options,
                          struct outcome *outcome)
{
    struct solver *solver = trial->state;
    const int64_t sweeps = outcome->iterations;
    options = with_fixed_sweeps(options, sweeps);
    options.check_every =
        max_i64(setting_count(trial->settings, "history"), divide_up(sweeps, MAX_HISTORY_POINTS));
    struct residual_point *points = solver->history =
        scope_alloc(trial->problem_scope, HOST, sweeps / options.check_every + 1, sizeof *points);
    if (!solve_again(trial, options) && sweeps % options.check_every && outcome->residual >= 0 &&
        sweeps % max_i64(1, setting_count(trial->settings, "check_every")) == 0)
        points[solver->history_count++] = (struct residual_point){sweeps, outcome->residual};
    outcome->history = points;
    outcome->history_count = solver->history_count;
    solver->history = NULL;
    return error_status(trial->error);
}

int solver_verify(struct trial *trial, struct outcome *outcome)
{
    struct solver *solver = trial->state;
    const struct solve_options options = solver->options;
    if (verify_from_random_start(trial, options, outcome) || solve_again(trial, options))
        return -1;
    const struct convergence_status convergence = solver->convergence;
    outcome->iterations = solver->iterations;
    outcome->residual = convergence.sweep > 0 ? convergence.residual : NAN;
    solver->ops->report(trial, outcome);
    const int64_t diverged_at = verify_up_to_divergence(trial, outcome);
    if (trial_agree(trial))
        return -1;

    const char *sweep = workload_iteration_name(trial->settings->workload);
    if (diverged_at)
        outcome_unconverged(outcome, "it had diverged by %s %" PRId64, sweep, diverged_at);
    if (outcome->status == STATUS_OK && solver->ops->diagnose)
        solver->ops->diagnose(trial, outcome);
    const bool is_sound = !trial_agree(trial) && outcome->status == STATUS_OK;
    if (convergence.state != SOLVE_CONVERGED && options.criterion.tolerance > 0)
        outcome_unconverged(outcome,
                            "the residual had not reached %g after max_iters = %" PRId64 " %ss",
                            options.criterion.tolerance, outcome->iterations, sweep);
    const bool is_wanted = solver->ops->fetch_solution && setting_path(trial->settings, "solution");
    solver->solution =
        is_sound && is_wanted ? solver->ops->fetch_solution(trial, trial->scope) : NULL;

    if (setting_count(trial->settings, "history") > 0 && outcome->status != STATUS_WRONG)
        return record_history(trial, options, outcome);
    return error_status(trial->error);
}
