/*
 * Verifies cg. A few iterations from a random start must agree with the host's. The case's own
 * solve is too long for that, so its r is held against b - A x. diagnosis.c then judges its x.
 */
#include "kernels/workloads/cg/cg.h"

enum { MIN_BLAS_THREADS = 1024 }; /* that share a long dot product */

/* 2-norms in the preconditioned system, where rounding is bounded. */
struct residual_gap {
    double size;  /* between r and b - A x, with the data as the variant has it */
    double terms; /* the size of what was added to make them */
};

static struct residual_gap measure_gap(struct trial *trial, const struct solve_end *end)
{
    const struct cg_problem *problem = trial->problem;
    const struct cg_state *state = trial->state;
    const struct cg_reference *reference = state->reference;
    const double *start =
        state->solver.options.random_start ? reference->random_start : problem->system.start;
    double gap = 0, terms = 0;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++) {
        const double scale = cg_scale(reference, i), b = problem->system.b[i];
        const double residual = b - end->product.value[i];
        const double size_of_x = (fabs(end->x[i]) + fabs(start[i])) / scale;
        gap += pow(scale * (residual - end->r[i]), 2);
        terms += pow(scale * fabs(b) + reference->matrix_norm * size_of_x, 2);
    }
    return (struct residual_gap){sqrt(team_sum(trial->team, gap)),
                                 sqrt(team_sum(trial->team, terms))};
}

/* What rounding can do to the classic algorithm: Greenbaum, SIAM J. Matrix Anal. Appl. 18, 1997. */
static double gap_bound(const struct trial *trial, struct residual_gap gap)
{
    const struct cg_state *state = trial->state;
    const int64_t roundings = 2 * (state->reference->longest_row + 2);
    return deviation_bound(trial->dtype, (state->solver.iterations + 1) * roundings, gap.terms);
}

static void verify_probe(struct trial *trial, struct outcome *outcome, const double *x,
                         struct residual_gap gap)
{
    const struct cg_state *state = trial->state;
    const struct cg_reference *reference = state->reference;
    const struct host_iterate *expected =
        state->solver.options.max_sweeps == 1 ? &reference->first : &reference->last;
    const struct layout rows = system_matrix(trial)->rows;
    struct deviation worst = {0};
    for (int64_t i = 0; i < rows.count; i++) {
        const double bound = expected->error_bound * cg_scale(reference, i);
        worst = deviation_worse(worst,
                                deviation_of(x[i], expected->x[i], bound, layout_global(&rows, i)));
    }
    outcome_require_elements(outcome, trial, "x from a random start", worst);
    outcome_require(outcome, "r from a random start", gap.size,
                    expected->error_growth * gap_bound(trial, gap));
}

/* Only the classic algorithm has a bound on its gap. The other two multiply their rounding errors,
 * so a large gap is no fault of the variant. With a tolerance, the true residual judges them. */
static void verify_solution(struct trial *trial, struct outcome *outcome,
                            const struct solve_end *end, struct residual_gap gap)
{
    struct cg_state *state = trial->state;
    const double max_drift =
        fmax(gap_bound(trial, gap), sqrt(dtype_roundoff(trial->dtype)) * gap.terms);
    if (state->algorithm == RB_CG_CLASSIC && isfinite(state->claimed + gap.size + gap.terms))
        outcome_require(outcome, "r, as b - A x shows,", gap.size, gap_bound(trial, gap));
    state->has_drifted = state->solver.options.criterion.tolerance == 0 && gap.size > max_drift;
    cg_diagnose(trial, outcome, end);
}

/* For the recurrence's (r, r). In f64 it may be summed in any order. Only cuBLAS sums in f32, where
 * that bound would let anything pass, and where small squares underflow. */
static double residual_bound(const struct trial *trial, double residual)
{
    const int64_t rows = system_matrix(trial)->shape.rows;
    if (cg_dot_dtype(trial) == DTYPE_F64)
        return deviation_bound(DTYPE_F64, rows + 4, residual);
    const int64_t depth = rows / MIN_BLAS_THREADS + MIN_BLAS_THREADS + trial->team->size;
    const double b_squared = ((const struct cg_problem *)trial->problem)->b_squared;
    return deviation_bound(DTYPE_F32, min_i64(rows, depth) + 4, residual) +
           sqrt((double)rows * dtype_min(DTYPE_F32) / b_squared);
}

static struct expected_residual verify_fetched(struct trial *trial, struct outcome *outcome,
                                               const struct solve_end *end)
{
    const struct cg_problem *problem = trial->problem;
    struct cg_state *state = trial->state;
    const struct residual_gap gap = measure_gap(trial, end);
    state->claimed = sqrt(cg_host_dot(trial, end->r, end->r) / problem->b_squared);
    const bool has_broken_down =
        team_any(trial->team, cg_last_scalars(state->plan).has_broken_down);
    const bool has_overflowed = !isfinite(state->claimed + gap.size + gap.terms);
    if (state->solver.options.random_start) {
        verify_probe(trial, outcome, end->x, gap);
    } else if (outcome->status != STATUS_WRONG) {
        if (has_broken_down)
            outcome->residual = state->claimed;
        verify_solution(trial, outcome, end, gap);
    }
    return (struct expected_residual){state->claimed, residual_bound(trial, state->claimed),
                                      has_broken_down || has_overflowed};
}

double *cg_fetch_from_plan(struct trial *trial, const void *vector, struct scope *scope)
{
    const int32_t *on_gpu = ((const struct cg_state *)trial->state)->plan->given_rows;
    const int64_t moved = on_gpu ? system_matrix(trial)->rows.count : 0;
    int32_t *given_rows = scope_alloc(scope, HOST, moved, sizeof *given_rows);
    double *in_order = scope_alloc(scope, HOST, moved, sizeof *in_order);
    double *values = system_fetch(trial, vector, scope);
    if (!values || !on_gpu)
        return values;
    memory_read(trial->gpu, given_rows, on_gpu, (size_t)moved * sizeof *given_rows);
    for (int64_t i = 0; i < moved; i++)
        in_order[given_rows[i]] = values[i];
    return in_order;
}

struct expected_residual cg_verify(struct trial *trial, struct outcome *outcome)
{
    const struct cg_state *state = trial->state;
    const int64_t rows = system_matrix(trial)->rows.count;
    struct scope scope = {.error = trial->error};
    struct solve_end end = {0};
    end.product.value = scope_alloc(&scope, HOST, rows, sizeof(double));
    end.product.magnitude = scope_alloc(&scope, HOST, rows, sizeof(double));
    end.x = system_fetch(trial, state->x, &scope);
    end.r = cg_fetch_from_plan(trial, state->plan->task.vectors.r, &scope);
    const struct expected_residual expected =
        end.x && end.r && !system_multiply(trial, end.x, end.product)
            ? verify_fetched(trial, outcome, &end)
            : (struct expected_residual){0};
    scope_close(&scope);
    return expected;
}
