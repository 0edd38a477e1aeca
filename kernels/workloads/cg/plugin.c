/* A plug-in's solver. It may use any method, so only its x is judged, by the true residual. */
#include <inttypes.h>

#include "kernels/lib/plugin/plugin.h"
#include "kernels/workloads/cg/cg.h"

/* A solver stops by the residual of its recurrence. Rounding takes that from the true one by a few
 * roundings of |A| |x|, times about the root of the iterations. */
enum { DRIFT_ROUNDINGS = 256 };

struct plugin_solver {
    struct rb_cg_args args;
    int64_t most_iterations; /* of any run so far */
};

void cg_plugin_resolve(struct settings *settings)
{
    static const char *const keys[] = {"algorithm", "recompute_every", "preconditioner", "history",
                                       "comm",      "allreduce"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        setting_edit(settings, keys[i])->unused = true;
}

static struct plugin_solver *solver_of(const struct trial *trial)
{
    return ((const struct cg_state *)trial->state)->plugin;
}

static int setup(struct trial *trial)
{
    struct cg_state *state = trial->state;
    const struct solve_options *options = &state->solver.options;
    if (options->criterion.tolerance == 0)
        return error_skip(trial->error, "a plug-in's solver is ranked by its time to a solution, "
                                        "so it needs a tolerance and a check_every above 0");
    struct plugin_solver *solver = state->plugin = scope_new(trial->scope, sizeof *solver);
    state->x = watch_alloc(
        trial, (struct watched){WATCH_STATE, .bytes = system_vector_bytes(trial), .name = "x"});
    if (!plugin_case_open(trial) || !solver)
        return -1;
    solver->args = (struct rb_cg_args){
        .context = trial->plugin_case,
        .stream = plugin_stream(trial),
        .rank = trial->team->rank,
        .ranks = trial->team->size,
        .b = state->b,
        .x = state->x,
        .tolerance = options->criterion.tolerance,
        .max_iterations = options->max_sweeps,
    };
    return system_export_rows(trial, &solver->args.matrix, &solver->args.first_row);
}

static int prepare(struct trial *trial)
{
    return PLUGIN_CALL(STEP_VARIANT_SETUP, trial->settings->variant->code, setup,
                       &solver_of(trial)->args);
}

/* Reading the first guess is timed, as in our own solves. */
static void run(struct trial *trial)
{
    const struct cg_state *state = trial->state;
    struct rb_cg_args *args = &state->plugin->args;
    memory_copy(trial->gpu, state->x, state->start, system_vector_bytes(trial));
    args->iterations = -1;
    if (!PLUGIN_CALL(STEP_RUN, trial->settings->variant->code, run, args) && args->iterations < 0)
        error_set(trial->error, "the solver's run did not set `iterations`");
    state->plugin->most_iterations = max_i64(state->plugin->most_iterations, args->iterations);
}

static int64_t iterations_of(const struct trial *trial)
{
    return (int64_t)team_max(trial->team, (double)solver_of(trial)->args.iterations);
}

static void judge_residual(struct trial *trial, struct outcome *outcome, double residual,
                           const struct solve_end *end)
{
    const struct rb_cg_args *args = &solver_of(trial)->args;
    const double b_norm = sqrt(((const struct cg_problem *)trial->problem)->b_squared);
    const double drift = DRIFT_ROUNDINGS * dtype_roundoff(trial->dtype) *
                         system_norm(trial, end->product.magnitude, NULL) / b_norm;
    const int64_t iterations = iterations_of(trial);
    outcome->error = residual;
    outcome->error_bound = fmin(args->tolerance + drift, TOLERANCE_MARGIN * args->tolerance);
    if (residual <= outcome->error_bound)
        return;
    if (iterations >= args->max_iterations)
        outcome_unconverged(
            outcome, "the residual had not reached %g after max_iters = %" PRId64 " iterations",
            args->tolerance, iterations);
    else if (residual <= drift)
        outcome_unconverged(outcome,
                            "rounding holds the true residual at %.3g, far above the tolerance; "
                            "use %sa larger tolerance",
                            residual, trial->dtype == DTYPE_F32 ? "f64, or " : "");
    else
        outcome_reject(outcome,
                       "it stopped after %" PRId64 " iterations, where |b - A x| / |b| is %.3g and "
                       "the tolerance %g",
                       iterations, residual, args->tolerance);
}

/* `sign` is that of its b. With `diagnoses`, an x within the tolerance must also pass what cg asks
 * of any solution. */
static void judge_last_solve(struct trial *trial, struct outcome *outcome, double sign,
                             bool diagnoses)
{
    struct cg_state *state = trial->state;
    const int64_t rows = system_matrix(trial)->rows.count;
    struct scope scope = {.error = trial->error};
    const struct host_product product = {scope_alloc(&scope, HOST, rows, sizeof(double)),
                                         scope_alloc(&scope, HOST, rows, sizeof(double))};
    double *x = system_fetch(trial, state->x, &scope);
    for (int64_t i = 0; x && i < rows; i++)
        x[i] *= sign;
    struct true_residual residual;
    if (x && !system_multiply(trial, x, product) &&
        !system_true_residual(trial, x, &scope, &residual)) {
        const struct solve_end end = {x, residual.r, product};
        judge_residual(trial, outcome, residual.norm, &end);
        state->claimed = residual.norm;
        state->solver.convergence.state = SOLVE_CONVERGED;
        if (diagnoses && outcome->status == STATUS_OK)
            cg_diagnose(trial, outcome, &end);
    }
    scope_close(&scope);
}

void cg_plugin_judge(struct trial *trial, struct outcome *outcome)
{
    judge_last_solve(trial, outcome, 1, false);
}

static int solve_with_sign(struct trial *trial, double sign)
{
    const struct linear_system *system = trial->problem;
    const struct cg_state *state = trial->state;
    system_write(trial, state->b, system->b, sign);
    system_write(trial, state->start, system->start, sign);
    return trial_rerun(trial);
}

/* It shows a solver that has kept b from its set-up, and is as hard as the solve for b. */
static int probe_with_negated_b(struct trial *trial, struct outcome *outcome)
{
    struct outcome probed = {STATUS_OK};
    if (solve_with_sign(trial, -1))
        return -1;
    judge_last_solve(trial, &probed, -1, false);
    if (probed.status == STATUS_WRONG)
        outcome_reject(outcome, "%s (on the same system with -b)", probed.reason);
    return trial_agree(trial);
}

/* All runs solve one system, so a solver that learns from earlier ones has nothing left to time. */
static void require_fresh_start(const struct trial *trial, struct outcome *outcome, const double *x)
{
    const double *start = ((const struct linear_system *)trial->problem)->start;
    const int64_t usual = outcome->iterations;
    const int64_t most = (int64_t)team_max(trial->team, (double)solver_of(trial)->most_iterations);
    if (most > 2 * usual + (usual > 0))
        outcome_reject(outcome,
                       "it made %" PRId64 " iterations at first or for -b, and then %" PRId64
                       ": it starts from an earlier solution, and not from x",
                       most, usual);
    bool has_moved = false;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++)
        has_moved |= x[i] != start[i];
    if (team_any(trial->team, has_moved) && usual == 0)
        outcome_reject(outcome, "it changed x in 0 iterations; a direct solve counts as 1");
}

int cg_plugin_verify(struct trial *trial, struct outcome *outcome)
{
    struct cg_state *state = trial->state;
    if (solve_with_sign(trial, 1))
        return -1;
    outcome->iterations = iterations_of(trial);
    state->ops.report(trial, outcome);
    outcome->bytes = outcome->flops = NAN; /* they count the work of plain CG */
    judge_last_solve(trial, outcome, 1, true);
    outcome->residual = outcome->error;
    if (trial_agree(trial) || outcome->status != STATUS_OK)
        return error_status(trial->error);
    const double *x = state->ops.fetch_solution(trial, trial->scope);
    if (!x || probe_with_negated_b(trial, outcome))
        return -1;
    require_fresh_start(trial, outcome, x);
    if (outcome->status == STATUS_OK && setting_path(trial->settings, "solution"))
        state->solver.solution = x;
    return 0;
}

void rb_add_cg(struct rb_plugin *plugin, const struct rb_variant *variant,
               void (*setup_function)(struct rb_cg_args *),
               void (*run_function)(struct rb_cg_args *))
{
    const struct variant_adapter adapter = {"cg",
                                            WORDS("dtype"),
                                            0,
                                            setup,
                                            prepare,
                                            run,
                                            .implied_flags = RB_SYNCHRONOUS | RB_USES_MPI};
    plugin->add_variant(
        plugin, adapter.built_in, variant, &adapter,
        (struct plugin_code){(plugin_function)setup_function, (plugin_function)run_function});
}
