/* What the user gets from jor: the value, the rates and x, which may have to be a steady state. */
#include <inttypes.h>

#include "kernels/lib/solver/linear_system.h"
#include "kernels/workloads/jor/jor.h"

/*
 * Whether a system fits the dtype, as far as its data shows before a sweep. Single values may
 * underflow, as long as what x loses by that is below the rounding of its largest element.
 */

static int require_omega_range(struct trial *trial)
{
    const double omega = setting_real(trial->settings, "omega");
    if (dtype_underflows(trial->dtype, omega))
        return range_skip(trial->error, trial->dtype, "omega underflows");
    if (dtype_round(trial->dtype, omega) == 2)
        return range_skip(trial->error, trial->dtype, "omega is rounded to 2");
    return 0;
}

static int require_diagonal_range(struct trial *trial, const double *diagonal)
{
    const struct layout rows = system_matrix(trial)->rows;
    for (int64_t i = 0; i < rows.count && !error_status(trial->error); i++)
        if (fabs(diagonal[i]) < dtype_min(trial->dtype))
            range_skip(trial->error, trial->dtype, "the diagonal of row %" PRId64 " underflows",
                       layout_global(&rows, i) + 1);
    return trial_agree(trial);
}

/* x takes its size from b, or else from its start. */
static int require_product_range(struct trial *trial, const double *diagonal)
{
    const struct jor_problem *problem = trial->problem;
    const struct layout rows = system_matrix(trial)->rows;
    const bool has_b = system_largest(trial, problem->system.b) > 0;
    double from_b = 0;
    for (int64_t i = 0; i < rows.count; i++)
        from_b = max_or_nan(from_b, fabs(problem->system.b[i] / diagonal[i]));
    const double x =
        has_b ? team_max(trial->team, from_b) : system_largest(trial, problem->system.start);
    if (!has_b && x == 0)
        return 0;

    if (setting_real(trial->settings, "omega") * x < dtype_min(trial->dtype))
        range_skip(trial->error, trial->dtype, "what a sweep adds to x underflows");
    for (int64_t i = 0; i < rows.count && !error_status(trial->error); i++)
        if (fabs(diagonal[i]) * x < dtype_min(trial->dtype))
            range_skip(trial->error, trial->dtype, "the products of row %" PRId64 " underflow",
                       layout_global(&rows, i) + 1);
    return trial_agree(trial);
}

int jor_require_system_range(struct trial *trial)
{
    const struct jor_state *state = trial->state;
    struct scope scope = {.error = trial->error};
    const double *diagonal = system_fetch(trial, state->spmv.matrix.split->diagonal, &scope);
    const bool fits = diagonal && !require_omega_range(trial) &&
                      !require_diagonal_range(trial, diagonal) &&
                      !require_product_range(trial, diagonal);
    scope_close(&scope);
    return fits ? 0 : -1;
}

/* A solve stops just below the tolerance, and rounding moves the sums that scale its change. */
static const double SCALING_MARGIN = 2;

/* The tolerance bounds a change of x, and no residual. So a weighted residual below the first never
 * disproves a solution. One above the second always does. */
static const double SMALL_RESIDUAL = 1e-2, LARGE_RESIDUAL = 1e-1, RESIDUAL_MARGIN = 10;

/* Of both the change and the true residual, by the end of a solve. Fewer sweeps only time a matrix,
 * and one long row makes the first of them grow in a convergent solve too. */
static const double DIVERGED_GROWTH = 1e3;
enum { MIN_SWEEPS_TO_DIVERGE = 10 };

static bool seeks_steady_state(const struct trial *trial)
{
    return setting_is(trial->settings, "rhs", "zero");
}

/* Without a right-hand side any multiple solves the system, and the one that sums to 1 is wanted.
 */
double *jor_fetch_solution(struct trial *trial, struct scope *scope)
{
    const struct jor_state *state = trial->state;
    double *x = system_fetch(trial, state->x[state->solver.current], scope);
    if (!x || !seeks_steady_state(trial))
        return x;
    const double total = system_sum(trial, x);
    for (int64_t i = 0; i < system_matrix(trial)->rows.count && total != 0; i++)
        x[i] /= total;
    return x;
}

void jor_report(struct trial *trial, struct outcome *outcome)
{
    system_report(trial, outcome, &((const struct jor_state *)trial->state)->spmv,
                  jor_fetch_solution);
    const double rows = (double)outcome->rows, off_diagonal = (double)outcome->nnz - rows;
    const double size = (double)dtype_size(trial->dtype), sweeps = (double)outcome->iterations;
    outcome->bytes =
        sweeps * (off_diagonal * (size + sizeof(int32_t)) + rows * (4 * size + sizeof(int32_t)));
    outcome->flops = sweeps * (2 * off_diagonal + 7 * rows);
}

/*
 * The sum of |x| with the diagonal as weights, whose mean is 1. Sweeps with a Markov chain's
 * generator keep this sum as it is, while the plain one can fall.
 */
static double weighted_sum(const struct trial *trial, const double *diagonal, const double *x)
{
    const struct matrix *matrix = system_matrix(trial);
    double mean = 0, sum = 0;
    for (int64_t i = 0; i < matrix->rows.count; i++)
        mean += fabs(diagonal[i]) / (double)matrix->shape.rows;
    mean = team_sum(trial->team, mean);
    for (int64_t i = 0; i < matrix->rows.count; i++)
        sum += fabs(diagonal[i] / mean * x[i]);
    return team_sum(trial->team, sum);
}

/* An x that shrinks towards zero meets any absolute tolerance, so the scaled x is judged. */
static void judge_steady_state(struct trial *trial, struct outcome *outcome, const double *diagonal,
                               double change, const double *x)
{
    const struct jor_problem *problem = trial->problem;
    const struct solver *solver = trial->state;
    const struct matrix *matrix = system_matrix(trial);
    const double sum = fabs(system_sum(trial, x)), weighted = weighted_sum(trial, diagonal, x);
    const double weighted_start = weighted_sum(trial, diagonal, problem->system.start);

    /* What a generator's sweeps take from the plain sum is no sign of decay, up to a factor n. */
    const double sum_without_decay =
        fabs(system_sum(trial, problem->system.start)) * (weighted / weighted_start);
    const double scale = fmax(sum, fmin(sum_without_decay, (double)matrix->shape.rows * sum));

    if (!isfinite(sum))
        range_skip(trial->error, trial->dtype, "the sum of x overflows");
    else if (weighted <= deviation_bound(trial->dtype, 1, weighted_start))
        outcome_unconverged(outcome, "no steady state was found: x is zero, or has decayed to it");
    else if (sum == 0)
        outcome_unconverged(outcome, "no steady state was found: the sum of x is 0");
    else if (solver->convergence.state == SOLVE_CONVERGED &&
             change / scale >= SCALING_MARGIN * solver->options.criterion.tolerance)
        outcome_unconverged(outcome,
                            "no steady state was found: with x scaled to sum 1, the last sweep "
                            "changed it by %.3g, which is above the tolerance",
                            change / sum);
}

/*
 * A sweep changes x by omega times the residual over the diagonal. A small change is still no sign
 * of a solution if rounding has swallowed it, or if x or omega is tiny, or under the relative
 * criterion if x grows without end. The residual must have about half of the tolerance's digits.
 */
static void judge_solution(struct trial *trial, struct outcome *outcome, const double *changes,
                           const double *x, struct scope *scope)
{
    const struct stop_criterion *criterion =
        &((const struct solver *)trial->state)->options.criterion;
    struct true_residual residual;
    if (system_true_residual(trial, x, scope, &residual) || isinf(residual.weighted_norm) ||
        !(residual.weighted_norm > SMALL_RESIDUAL))
        return;
    const double claimed =
        system_norm(trial, changes, NULL) / setting_real(trial->settings, "omega");
    const bool is_rounding = residual.weighted_size > RESIDUAL_MARGIN * claimed;
    if (is_rounding ||
        residual.weighted_norm > fmin(RESIDUAL_MARGIN * sqrt(criterion->tolerance), LARGE_RESIDUAL))
        outcome_unconverged(
            outcome, "the change of x met the tolerance, but the true residual is %.3g; %s",
            residual.weighted_norm,
            !is_rounding                ? criterion->is_relative
                                              ? "lower the tolerance, and see that the system has a solution"
                                              : "lower the tolerance, or use criterion: relative"
            : trial->dtype == DTYPE_F32 ? "rounding has stopped the sweeps, so use f64"
                                        : "rounding has stopped the sweeps");
}

/* The sweeps themselves stop only at a far larger growth, because a convergent solve can grow for a
 * while. But a solve that ends up there has no use. Where the rows differ in scale, the change or
 * the residual alone can grow in a sound solve. */
static void judge_growth(struct trial *trial, struct outcome *outcome, double change,
                         const double *x, struct scope *scope)
{
    struct true_residual residual;
    if (outcome->iterations < MIN_SWEEPS_TO_DIVERGE ||
        !(change > DIVERGED_GROWTH * ((const struct jor_problem *)trial->problem)->first_change) ||
        system_true_residual(trial, x, scope, &residual))
        return;
    const double growth = system_residual_growth(trial, &residual);
    if (growth > DIVERGED_GROWTH)
        outcome_unconverged(outcome,
                            "it had diverged by sweep %" PRId64
                            ": the true residual is %.3g times that of the start",
                            outcome->iterations, growth);
}

static void judge_last_sweep(struct trial *trial, struct outcome *outcome, struct scope *scope)
{
    const struct jor_state *state = trial->state;
    double *changes = system_fetch(trial, state->x[!state->solver.current], scope);
    const double *x = system_fetch(trial, state->x[state->solver.current], scope);
    if (!changes || !x)
        return;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++)
        changes[i] -= x[i];
    const double change = system_largest(trial, changes);
    if (!team_any(trial->team, state->solver.convergence.state == SOLVE_CONVERGED))
        judge_growth(trial, outcome, change, x, scope);
    else if (!seeks_steady_state(trial))
        judge_solution(trial, outcome, changes, x, scope);
    const double *diagonal = seeks_steady_state(trial)
                                 ? system_fetch(trial, state->spmv.matrix.split->diagonal, scope)
                                 : NULL;
    if (diagonal)
        judge_steady_state(trial, outcome, diagonal, change, x);
}

void jor_diagnose(struct trial *trial, struct outcome *outcome)
{
    struct scope scope = {.error = trial->error};
    if (!seeks_steady_state(trial) && !isfinite(outcome->value))
        range_skip(trial->error, trial->dtype, "the sum of x overflows");
    else
        judge_last_sweep(trial, outcome, &scope);
    scope_close(&scope);
}
