/*
 * Verifies jor. The iterate before the last is still in the other buffer, so the host redoes the
 * last sweep from the matrix's source, with ghosts fetched by plain MPI.
 */
#include <inttypes.h>

#include "kernels/lib/double_double.h"
#include "kernels/workloads/jor/jor.h"

struct host_sweep {
    const struct trial *trial;
    double omega;
    const double *b, *before, *ghosts;
    const double *after; /* what the variant made of it, or NULL */

    struct deviation worst; /* of the rows that do not overflow */
    double largest_change;  /* absolute */
    int64_t overflow_row;   /* the first, or INT64_MAX */
};

static double entry_of_x(const struct host_sweep *sweep, int64_t column)
{
    const struct split_matrix *split =
        ((const struct jor_state *)sweep->trial->state)->spmv.matrix.split;
    return halo_entry(&split->halo, &system_matrix(sweep->trial)->columns, sweep->before,
                      sweep->ghosts, column);
}

struct host_row {
    double next, bound;
};

/* Row `i` of the chunk, which is this rank's row `own`. */
static struct host_row relax_row(const struct host_sweep *sweep, const struct row_chunk *chunk,
                                 int64_t i, int64_t own)
{
    const enum dtype dtype = sweep->trial->dtype;
    const int64_t row = matrix_row(system_matrix(sweep->trial), own);
    struct double_double remainder = {sweep->b[own], 0};
    double diagonal = 0, magnitude = fabs(sweep->b[own]);
    for (int64_t entry = chunk->row_start[i]; entry < chunk->row_start[i + 1]; entry++) {
        const double value = dtype_round(dtype, chunk->value[entry]);
        const double term =
            chunk->column[entry] == row ? 0 : value * entry_of_x(sweep, chunk->column[entry]);
        diagonal = chunk->column[entry] == row ? value : diagonal;
        remainder = dd_add(remainder, -term);
        magnitude += fabs(term);
    }
    /* A product that underflows is rounded as if it were the smallest normal number. */
    magnitude = max_or_nan(magnitude, dtype_min(dtype));
    const double old = sweep->before[own], omega = sweep->omega;
    const int64_t roundings = chunk->row_start[i + 1] - chunk->row_start[i] + 12;
    return (struct host_row){
        (1 - omega) * old + omega * dd_value(remainder) / diagonal,
        deviation_bound(dtype, roundings, fabs(old) + omega * magnitude / fabs(diagonal))};
}

/* Whether the row's finite inputs can overflow the dtype. If so, finds its change all the same:
 * long double has the range for products of doubles. */
static bool row_overflows(const struct host_sweep *sweep, const struct row_chunk *chunk, int64_t i,
                          int64_t own, double *change)
{
    const enum dtype dtype = sweep->trial->dtype;
    long double remainder = sweep->b[own], magnitude = fabsl(remainder), diagonal = 0;
    for (int64_t entry = chunk->row_start[i]; entry < chunk->row_start[i + 1]; entry++) {
        const long double value = dtype_round(dtype, chunk->value[entry]);
        const long double term = value * entry_of_x(sweep, chunk->column[entry]);
        diagonal =
            chunk->column[entry] == matrix_row(system_matrix(sweep->trial), own) ? value : diagonal;
        remainder -= term;
        magnitude += fabsl(term);
    }
    /* Omega is below 2. */
    const long double largest = 2 * fmaxl(magnitude, magnitude / fabsl(diagonal));
    if (!isfinite(largest) || largest <= dtype_max(dtype))
        return false;
    *change = (double)fminl(sweep->omega * fabsl(remainder / diagonal), DBL_MAX);
    return true;
}

static void sweep_chunk(const struct row_chunk *chunk, void *visitor)
{
    struct host_sweep *sweep = visitor;
    const int64_t offset = chunk->rows.first;
    const double max = dtype_max(sweep->trial->dtype);
    struct deviation worst = sweep->worst;
    double largest = sweep->largest_change;
    int64_t overflow_row = sweep->overflow_row;
#pragma omp parallel for schedule(dynamic, 256) reduction(worse                                    \
                                                          : worst) reduction(max_or_nan            \
                                                                             : largest)            \
    reduction(min                                                                                  \
              : overflow_row)
    for (int64_t i = 0; i < chunk->rows.count; i++) {
        const int64_t own = offset + i, row = matrix_row(system_matrix(sweep->trial), own);
        const struct host_row expected = relax_row(sweep, chunk, i, own);
        const double next = sweep->after ? sweep->after[own] : expected.next;
        double change = fabs(next - sweep->before[own]);
        const bool is_in_range = change <= max && isfinite(expected.bound);
        if (!is_in_range && row_overflows(sweep, chunk, i, own, &change))
            overflow_row = min_i64(overflow_row, row);
        else if (sweep->after)
            worst = deviation_worse(worst, deviation_of(next, expected.next, expected.bound, row));
        else
            change = fmax(change, expected.bound);
        largest = max_or_nan(largest, change);
    }
    sweep->worst = worst;
    sweep->largest_change = largest;
    sweep->overflow_row = overflow_row;
}

static struct host_sweep sweep_on_host(struct trial *trial, const double *before,
                                       const double *after)
{
    const struct jor_problem *problem = trial->problem;
    const struct split_matrix *split = ((const struct jor_state *)trial->state)->spmv.matrix.split;
    const double omega = dtype_round(trial->dtype, setting_real(trial->settings, "omega"));
    struct scope scope = {.error = trial->error};
    double *ghosts = scope_alloc(&scope, HOST, split->remote.columns, sizeof *ghosts);
    struct host_sweep sweep = {trial,  omega, problem->system.b,        before,
                               ghosts, after, .overflow_row = INT64_MAX};
    if (!trial_agree(trial) && !halo_fetch_ghosts(&split->halo, &system_matrix(trial)->columns,
                                                  trial->team, before, ghosts, trial->error))
        matrix_visit(system_matrix(trial), sweep_chunk, &sweep, trial->error);
    scope_close(&scope);
    sweep.largest_change = team_max(trial->team, sweep.largest_change);
    return sweep;
}

double jor_first_change(struct trial *trial)
{
    const struct jor_problem *problem = trial->problem;
    return sweep_on_host(trial, problem->system.start, NULL).largest_change;
}

static double residual_between(const struct trial *trial, const double *before, const double *after)
{
    const bool relative = ((const struct solver *)trial->state)->options.criterion.is_relative;
    double residual = 0;
#pragma omp parallel for reduction(max_or_nan : residual)
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++) {
        const double scale = relative && after[i] != 0 ? fabs(after[i]) : 1;
        const double change = fabs(after[i] - before[i]) / scale;
        residual = max_or_nan(residual, relative && change > FLT_MAX ? FLT_MAX : change);
    }
    return team_max(trial->team, residual);
}

static struct expected_residual verify_last_sweep(struct trial *trial, struct outcome *outcome,
                                                  const double *before, const double *after)
{
    const struct solver *solver = trial->state;
    const bool is_probe = solver->options.random_start;
    const struct host_sweep sweep = sweep_on_host(trial, before, after);
    outcome_require_elements(outcome, trial, is_probe ? "x from a random start" : "x", sweep.worst);

    /* The variant compares a change that it has rounded. */
    const bool is_past_limit = solver->convergence.state == SOLVE_DIVERGED &&
                               sweep.largest_change >= solver->options.criterion.limit *
                                                           (1 - dtype_roundoff(trial->dtype));
    const bool overflows = sweep.overflow_row != INT64_MAX;
    if (overflows && !is_past_limit && !is_probe && outcome->status == STATUS_OK)
        range_skip(trial->error, trial->dtype, "row %" PRId64 " overflows in sweep %" PRId64,
                   sweep.overflow_row + 1, solver->iterations);
    const double residual = residual_between(trial, before, after);
    return (struct expected_residual){residual, deviation_bound(trial->dtype, 4, residual),
                                      team_any(trial->team, is_past_limit || overflows)};
}

struct expected_residual jor_verify(struct trial *trial, struct outcome *outcome)
{
    const struct jor_state *state = trial->state;
    struct scope scope = {.error = trial->error};
    const double *before = system_fetch(trial, state->x[!state->solver.current], &scope),
                 *after = system_fetch(trial, state->x[state->solver.current], &scope);
    const struct expected_residual expected = before && after
                                                  ? verify_last_sweep(trial, outcome, before, after)
                                                  : (struct expected_residual){0};
    scope_close(&scope);
    return expected;
}
