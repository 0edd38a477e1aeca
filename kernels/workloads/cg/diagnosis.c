/*
 * Whether the x of a solve that ran correctly is a solution, and if not, why. These verdicts are
 * all `unconverged`: they blame the system or the dtype, and never the variant.
 */
#include <inttypes.h>

#include "kernels/workloads/cg/cg.h"

/* The residual of a definite system grows by at most the root of its condition number. So growth
 * past the first is a sign of a singular matrix, and growth past the second rules out a solution
 * even in f64. */
static const double SUSPECT_GROWTH = 1e3, DIVERGED_GROWTH = 1e8;

/* A weighted residual below this may be nothing but the rounding of f64. */
static const double MIN_HIDDEN_RESIDUAL = 1e-12;

/* Where both residuals are small, an error of x below this is the ordinary effect of the condition
 * number. */
static const double MIN_HIDDEN_ERROR = 2e-3;

struct diagnosis {
    struct trial *trial;
    struct outcome *outcome;
    const struct solve_end *end;
    struct true_residual residual;
    struct scope scope;
};

enum curvature_sign { CURVATURE_POSITIVE, CURVATURE_ZERO, CURVATURE_NEGATIVE };

struct curvature {
    double value; /* v'A v */
    enum curvature_sign sign;
};

/* Zero, to the precision of `dtype`, stands for a null vector. In a semidefinite matrix, the
 * weighted squares of A v sum to at most v'A v. So if only v'A v is small, A is indefinite. */
static struct curvature curvature_of(const struct diagnosis *diagnosis, const double *v,
                                     struct host_product product, enum dtype dtype)
{
    const struct trial *trial = diagnosis->trial;
    double magnitude = 0, squares = 0;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++) {
        magnitude += fabs(v[i]) * product.magnitude[i];
        squares += product.value[i] * diagnosis->residual.weight[i] * product.value[i];
    }
    const double noise = (dtype == DTYPE_F32 ? 1e-6 : 1e-12) * team_sum(trial->team, magnitude);
    const double value = cg_host_dot(trial, v, product.value);
    const bool is_null = team_sum(trial->team, squares) <= 2 * noise && value >= -noise;
    return (struct curvature){value, !(value <= noise) ? CURVATURE_POSITIVE
                                     : is_null         ? CURVATURE_ZERO
                                                       : CURVATURE_NEGATIVE};
}

/* No x can remove the part of b that lies along a null vector. `along` is its length. */
static void require_b_in_range(const struct diagnosis *diagnosis, double along, enum dtype dtype)
{
    const struct trial *trial = diagnosis->trial;
    const double least = fabs(along) / sqrt(((const struct cg_problem *)trial->problem)->b_squared);
    if (least > fmax(solver_goal(trial), sqrt(dtype_roundoff(trial->dtype))) &&
        diagnosis->residual.norm > least / 2)
        outcome_unconverged(diagnosis->outcome,
                            "the matrix is singular%s, and there is no solution for this b: the "
                            "residual cannot fall below %.2g; %sgive a b that is orthogonal to "
                            "the null space, or hold an unknown at a fixed value",
                            dtype == DTYPE_F32 ? " in f32" : "", least,
                            dtype == DTYPE_F32 ? "use f64, " : "");
}

/* A Neumann problem or a graph's Laplacian shows its null vector before the solve has found it. */
static void judge_constants(const struct diagnosis *diagnosis)
{
    const struct trial *trial = diagnosis->trial;
    const double *b = ((const struct linear_system *)trial->problem)->given_b;
    if (diagnosis->residual.rows_sum_to_zero)
        require_b_in_range(diagnosis,
                           system_sum(trial, b) / sqrt((double)system_matrix(trial)->shape.rows),
                           DTYPE_F64);
}

/* Without a solution, x runs away along a null vector. */
static void judge_x(const struct diagnosis *diagnosis, enum dtype dtype)
{
    const struct trial *trial = diagnosis->trial;
    const double *x = diagnosis->end->x, *b = ((const struct linear_system *)trial->problem)->b;
    if (curvature_of(diagnosis, x, diagnosis->end->product, dtype).sign == CURVATURE_ZERO)
        require_b_in_range(diagnosis, cg_host_dot(trial, x, b) / system_norm(trial, x, NULL),
                           dtype);
}

/* Two of the algorithms only estimate (p, A p), so the host computes it. This overwrites A x. */
static void explain_breakdown(struct diagnosis *diagnosis, int64_t halted_at)
{
    struct trial *trial = diagnosis->trial;
    const struct cg_state *state = trial->state;
    const double *p = cg_fetch_from_plan(trial, state->plan->task.vectors.p, &diagnosis->scope);
    if (!p || system_multiply(trial, p, diagnosis->end->product))
        return;
    const struct curvature curvature =
        curvature_of(diagnosis, p, diagnosis->end->product, trial->dtype);
    const double sign = system_matrix(trial)->is_negated ? -1 : 1;
    if (curvature.sign == CURVATURE_NEGATIVE)
        outcome_unconverged(diagnosis->outcome,
                            "the matrix is not %s definite: p'Ap is %.3g in iteration %" PRId64,
                            cg_sign_word(trial), sign * curvature.value + 0.0, halted_at);
    if (curvature.sign == CURVATURE_ZERO)
        require_b_in_range(diagnosis,
                           cg_host_dot(trial, p, diagnosis->end->r) / system_norm(trial, p, NULL),
                           trial->dtype);
    outcome_unconverged(diagnosis->outcome,
                        "rounding ended the recurrence in iteration %" PRId64
                        ", at a true residual of %.3g%s",
                        halted_at, diagnosis->residual.norm,
                        curvature.sign == CURVATURE_ZERO
                            ? ": the matrix is singular or nearly so; use a larger tolerance, and "
                              "check it in every iteration"
                            : "");
}

static void judge_unsolved(struct diagnosis *diagnosis)
{
    struct trial *trial = diagnosis->trial;
    const struct cg_state *state = trial->state;
    const int64_t halted_at =
        (int64_t)team_max(trial->team, (double)cg_last_scalars(state->plan).halted_at);
    const double growth = diagnosis->residual.norm > SUSPECT_GROWTH
                              ? system_residual_growth(trial, &diagnosis->residual)
                              : 1;
    /* On the way, a large and sound system can look singular in f32. */
    judge_x(diagnosis, halted_at || growth > SUSPECT_GROWTH ? trial->dtype : DTYPE_F64);
    if (halted_at)
        explain_breakdown(diagnosis, halted_at);
    if (growth > DIVERGED_GROWTH)
        outcome_unconverged(diagnosis->outcome,
                            "it had diverged by iteration %" PRId64 ", to a true residual of %.3g",
                            state->solver.iterations, diagnosis->residual.norm);
}

/*
 * The recurrence can meet its goal with a bad x in two ways. Rounding can take it far from the true
 * residual. Or a few large rows, such as those of a penalty, make up nearly all of the norm of b
 * and hide the others. A sound x can show the same signs, so the host must also find that x is off,
 * within the first half of the goal's digits.
 */
static void judge_error(const struct diagnosis *diagnosis)
{
    struct trial *trial = diagnosis->trial;
    const struct cg_state *state = trial->state;
    const struct true_residual *residual = &diagnosis->residual;
    const double limit = fmax(sqrt(solver_goal(trial)), TOLERANCE_MARGIN * solver_goal(trial));
    const bool is_large = fmax(residual->norm, residual->weighted_norm) > limit;
    const bool hides_rows =
        residual->weighted_norm > fmax(HIDDEN_ROWS_RATIO * residual->norm, MIN_HIDDEN_RESIDUAL);
    if (!is_large && !hides_rows)
        return;
    const double change = cg_correction_size(trial, diagnosis->end->x, residual);
    if (!(change > fmax(limit, is_large ? 0 : MIN_HIDDEN_ERROR)))
        return;
    if (residual->norm > TOLERANCE_MARGIN * solver_goal(trial))
        outcome_unconverged(diagnosis->outcome,
                            "rounding has spoilt x: the recurrence claims a residual of %.3g, but "
                            "the true residual is %.3g%s",
                            state->claimed, residual->norm,
                            trial->dtype == DTYPE_F32 ? "; use f64" : "");
    else
        outcome_unconverged(diagnosis->outcome,
                            "large rows, such as those of a penalty, hide the others: the residual "
                            "is %.3g, but %.3g with each row at its own scale, and further steps "
                            "change x by %.2g of its size; move the values that a penalty holds "
                            "to b and remove their rows, or else lower the tolerance",
                            residual->norm, residual->weighted_norm, change);
}

static void judge_solved(const struct diagnosis *diagnosis)
{
    const struct trial *trial = diagnosis->trial;
    const struct cg_state *state = trial->state;
    const double tolerance = state->solver.options.criterion.tolerance;
    /* Fixed iterations promise no residual, but an x that is to stand for their result does. */
    const double max_residual = tolerance > 0          ? TOLERANCE_MARGIN * tolerance
                                : state->halts_at_goal ? sqrt(solver_goal(trial))
                                                       : INFINITY;
    judge_x(diagnosis, DTYPE_F64);
    if (diagnosis->residual.norm > max_residual)
        outcome_unconverged(diagnosis->outcome,
                            "the recurrence claims a residual of %.3g, but the true residual is "
                            "%.3g, far above the tolerance; use %sa larger tolerance",
                            state->claimed, diagnosis->residual.norm,
                            trial->dtype == DTYPE_F32 ? "f64, or " : "");
    else
        judge_error(diagnosis);
}

void cg_diagnose(struct trial *trial, struct outcome *outcome, const struct solve_end *end)
{
    const struct cg_state *state = trial->state;
    struct diagnosis diagnosis = {trial, outcome, end, .scope = {.error = trial->error}};
    if (!system_true_residual(trial, end->x, &diagnosis.scope, &diagnosis.residual)) {
        outcome->error = diagnosis.residual.norm;
        judge_constants(&diagnosis);
        if (team_any(trial->team, state->solver.convergence.state == SOLVE_CONVERGED) ||
            state->claimed <= solver_goal(trial))
            judge_solved(&diagnosis);
        else if (isfinite(state->claimed + diagnosis.residual.norm))
            judge_unsolved(&diagnosis);
        if (state->has_drifted)
            outcome_unconverged(outcome,
                                "the recurrence has drifted: it claims a residual of %.3g, but the "
                                "true residual is %.3g",
                                state->claimed, diagnosis.residual.norm);
    }
    scope_close(&diagnosis.scope);
}
