/* cg: conjugate gradients for A x = b, where A is symmetric and definite. */
#include "kernels/workloads/cg/cg.h"

#include "kernels/lib/solver/linear_system.h"
#include "kernels/workload.h"

enum {
    MAX_VECTORS = 14,
    HOST_VECTORS = 22,
    /* The plain iteration, with its updates fused, moves this many vectors. */
    VECTORS_MOVED = 11,
    VECTOR_FLOPS = 10,
};

static int resolve(struct settings *settings, struct error *error)
{
    if (setting_word(settings, "algorithm") != RB_CG_PIPELINED)
        setting_edit(settings, "recompute_every")->unused = true;
    const int status = system_resolve(settings, error);
    /* Its dot products are summed also where no residual is checked. */
    setting_edit(settings, "allreduce")->unused = setting_find(settings, "comm")->unused;
    if (settings_traits(settings) & TRAIT_PLUGIN)
        cg_plugin_resolve(settings);
    return status;
}

static int check_inputs(const struct settings *settings, struct error *error)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    return matrix_check_symmetric(&spec, settings_dtype(settings), error)
               ? -1
               : system_check_vectors(settings, error);
}

static struct footprint footprint(const struct settings *settings)
{
    return case_matrix_footprint(settings, MAX_VECTORS, HOST_VECTORS);
}

static int make_problem(struct trial *trial)
{
    struct cg_problem *problem = trial->problem;
    struct linear_system *system = &problem->system;
    if (case_matrix_open(&system->input, trial) || system_read_vectors(trial, 1, 0, false) ||
        (setting_path(trial->settings, "matrix") && cg_choose_sign(trial)))
        return -1;
    if (system_largest(trial, system->b) == 0)
        return error_skip(trial->error, "rhs is zero, so x is zero and there is nothing to solve");
    problem->b_squared = cg_host_dot(trial, system->b, system->b);
    return 0;
}

static void poison(struct trial *trial)
{
    struct cg_state *state = trial->state;
    struct rb_cg_plan *plan = state->plan;
    const struct cg_vectors *all = &plan->task.vectors;
    void *const written[] = {state->x, all->x, all->r, all->u, all->p,
                             all->s,   all->w, all->m, all->n, all->z};
    for (size_t i = 0; i < COUNT_OF(written); i++)
        if (written[i])
            memory_poison(trial->gpu, written[i], system_vector_bytes(trial));
    const struct reduction *const dots[] = {&plan->dots.rounded, &plan->dots.exact};
    for (size_t i = 0; i < COUNT_OF(dots) && dots[i]->sendbuf; i++) {
        memory_poison(trial->gpu, dots[i]->sendbuf, reduction_bytes(dots[i]));
        memory_poison(trial->gpu, dots[i]->recvbuf, reduction_bytes(dots[i]));
    }
    memory_poison(HOST, plan->dots.on_host, sizeof plan->dots.on_host);
    if (plan->task.partial_sums)
        memory_poison(trial->gpu, plan->task.partial_sums,
                      sizeof plan->task.workspace->partial_sums);
    watch_poison(trial, WATCH_POISONED);
}

static double *fetch_solution(struct trial *trial, struct scope *scope)
{
    double *x = system_fetch(trial, ((const struct cg_state *)trial->state)->x, scope);
    for (int64_t i = 0; x && i < system_matrix(trial)->rows.count; i++)
        x[i] += 0.0; /* no -0: the sign of a zero may depend on the storage of the matrix */
    return x;
}

static void report(struct trial *trial, struct outcome *outcome)
{
    system_report(trial, outcome, &((const struct cg_state *)trial->state)->spmv, fetch_solution);
    const double rows = (double)outcome->rows, entries = (double)outcome->nnz;
    const double size = (double)dtype_size(trial->dtype), iterations = (double)outcome->iterations;
    outcome->bytes = iterations * (entries * (size + sizeof(int32_t)) +
                                   rows * (VECTORS_MOVED * size + sizeof(int32_t)));
    outcome->flops = iterations * (2 * entries + VECTOR_FLOPS * rows);
}

static void place_vectors(struct trial *trial)
{
    const struct linear_system *system = trial->problem;
    struct cg_state *state = trial->state;
    const double *inverse_diagonal = state->reference->inverse_diagonal;
    state->start = system_place(trial, system->start);
    state->random_start = system_place(trial, state->reference->random_start);
    state->b = system_place(trial, system->b);
    state->inverse_diagonal = inverse_diagonal ? system_place(trial, inverse_diagonal) : NULL;
    state->x = system_place(trial, NULL);
    watch(trial, (struct watched){WATCH_STATE, state->x, system_vector_bytes(trial)});
}

static int setup(struct trial *trial)
{
    struct cg_problem *problem = trial->problem;
    struct cg_state *state = trial->state;
    const bool is_preconditioned = setting_is(trial->settings, "preconditioner", "jacobi");
    struct cg_reference *reference = &problem->references[is_preconditioned];
    const bool is_known = reference->probe_iterations > 0;
    state->reference = reference;
    state->algorithm = setting_word(trial->settings, "algorithm");
    if (solver_setup(trial, &state->ops, (struct stop_criterion){0}) ||
        case_spmv_setup(&state->spmv, &problem->system.input, trial, false) ||

        (!is_known && cg_scale_system(trial, reference, is_preconditioned)) ||
        cg_require_range(trial) || (!is_known && cg_solve_on_host(trial, reference)))
        return -1;
    state->ops = (struct solver_ops){NULL,
                                     poison,
                                     cg_verify,
                                     report,
                                     .fetch_solution = fetch_solution,
                                     .probe_sweeps = reference->probe_iterations};
    place_vectors(trial);
    return error_status(trial->error);
}

/* Repeats the solve with steps of length 0 from its goal on. That outcome counts if it is `ok`, and
 * clearly the better one. */
static int verify_halted_at_goal(struct trial *trial, struct outcome *outcome,
                                 struct outcome halted)
{
    struct cg_state *state = trial->state;
    const double *solution = state->solver.solution;
    if (trial_rerun(trial))
        return -1;
    if (!team_any(trial->team, cg_last_scalars(state->plan).halted_at > 0))
        return 0; /* it has not reached the goal, so it is the same solve */
    if (solver_verify(trial, &halted))
        return -1;
    if (halted.status == STATUS_OK &&
        (outcome->status != STATUS_OK || TOLERANCE_MARGIN * halted.error < outcome->error))
        *outcome = halted;
    else
        state->solver.solution = solution;
    return 0;
}

/*
 * Fixed iterations go on past the solution. In a singular system, rounding leaves a part of r in
 * the null space, and the steps that try to remove it can ruin x. Those steps are there only to be
 * timed, so a solve that ends badly is judged by the x that it had at its goal.
 */
static int verify_solve(struct trial *trial, struct outcome *outcome)
{
    struct cg_state *state = trial->state;
    const struct solve_options options = state->solver.options;
    const struct outcome fresh = *outcome;
    if (solver_verify(trial, outcome))
        return -1;
    if (options.criterion.tolerance > 0 || team_any(trial->team, outcome->status == STATUS_WRONG) ||
        state->has_drifted ||
        (outcome->status == STATUS_OK && outcome->error <= TOLERANCE_MARGIN * solver_goal(trial)))
        return 0;
    state->solver.options = options;
    state->solver.options.max_sweeps = outcome->iterations; /* fewer after an overflow */
    state->halts_at_goal = true;
    const int status = verify_halted_at_goal(trial, outcome, fresh);
    state->halts_at_goal = false;
    state->solver.options = options;
    return status;
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    const int status = (trial->plugin_case ? cg_plugin_verify : verify_solve)(trial, outcome);
    return status ? -1 : solution_file_save(trial, outcome);
}

static void judge(struct trial *trial, struct outcome *outcome)
{
    (trial->plugin_case ? cg_plugin_judge : solver_judge)(trial, outcome);
}

const struct workload cg_workload = {
    .name = "cg",
    .help = "a symmetric definite or semidefinite system, by conjugate gradients",
    .size_unit = "rows",
    .iteration_name = "iteration",
    .traits = SOLVER_TRAITS | TRAIT_ITERATIONS_VARY | TRAIT_REUSES_SETUP,
    .params =
        (const struct param[]){
            MATRIX_PARAMS("4096"),
            STORAGE_PARAM,
            PARTITION_PARAM,
            {"algorithm", "two allreduces an iteration, one, or one during the SpMV", PARAM_WORD,
             ROLE_METHOD, "classic", WORDS("classic", "single-reduction", "pipelined")},
            {"recompute_every", "iterations until `pipelined` recomputes its products; 0 is never",
             PARAM_COUNT, ROLE_METHOD, "50", .min = 0, .max = 1e12},
            {"preconditioner", "none, or a division by the diagonal", PARAM_WORD, ROLE_METHOD,
             "none", WORDS("none", "jacobi")},
            {"rhs", "b: all ones, or a Matrix Market vector", PARAM_SOURCE, ROLE_PROBLEM, "ones",
             WORDS("ones")},
            INITIAL_PARAM,
            SOLUTION_PARAM,
            CONVERGENCE_PARAMS("iterations", "1e-8", "100000"),
            LAUNCH_SHAPE_PARAMS,
            {0},
        },
    .variants = cg_variants,
    .baseline = "library",
    .bound_by_memory = true,
    .problem_size = sizeof(struct cg_problem),
    .state_size = sizeof(struct cg_state),
    .resolve = resolve,
    .check_inputs = check_inputs,
    .footprint = footprint,
    .describe_split = case_matrix_describe_split,
    .make_problem = make_problem,
    .setup = setup,
    .judge = judge,
    .verify = verify,
};
