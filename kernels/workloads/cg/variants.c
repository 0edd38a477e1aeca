/*
 * The variants of cg. `tuned` and `reproducible` make the public calls, as a user's program does.
 * The others run the same algorithms of kernels/krylov with their own SpMV and passes.
 */
#include <omp.h>

#include "kernels/workloads/cg/cg.h"

#define TYPED_FILE "kernels/workloads/cg/cpu_typed.h"
#include "kernels/core/each_real.h"

/* Below this many rows, waking the threads costs more than they save. */
enum { PARALLEL_ROWS = 4096 };

void cg_pass_cpu(const struct cg_task *task, enum cg_pass pass)
{
    const struct cg_vectors *vectors = &task->vectors;
    const int parts = vectors->count > PARALLEL_ROWS ? omp_get_max_threads() : 1;
    double of_part[parts][CG_DOTS];
#pragma omp parallel for schedule(static) if (parts > 1)
    for (int part = 0; part < parts; part++) {
        const struct span rows = span_part(vectors->count, parts, part);
        BY_DTYPE(task->dtype, pass_over_rows)(pass, vectors, &task->scalars, rows, of_part[part]);
    }

    /* In a fixed order, unlike OpenMP's reduction: every sample must take the same iterations. */
    for (int dot = 0; dot < CG_DOTS; dot++) {
        if (!cg_makes_dot(pass, vectors->preconditioner, dot))
            continue;
        task->sums[dot] = 0;
        for (int part = 0; part < parts; part++)
            task->sums[dot] += of_part[part][dot];
    }
}

static struct rb_cg_options options_of(const struct trial *trial)
{
    const struct cg_state *state = trial->state;
    const int64_t recompute_every = setting_count(trial->settings, "recompute_every");
    return (struct rb_cg_options){
        .algorithm = state->algorithm,
        .preconditioner = state->inverse_diagonal ? RB_CG_JACOBI : RB_CG_NONE,
        .recompute_every = recompute_every ? recompute_every : RB_CG_NEVER,
        .inverse_diagonal = state->inverse_diagonal,
    };
}

static void take_result(struct solver *solver, const struct rb_cg_plan *plan,
                        struct rb_cg_result result)
{
    const struct cg_status last_check = plan->report->control.status;
    solver->iterations = result.iterations;
    solver->convergence = (struct convergence_status){
        result.stop == RB_CG_CONVERGED ? SOLVE_CONVERGED
        : last_check.stop              ? SOLVE_DIVERGED
                                       : SOLVE_RUNNING,
        last_check.iteration,
        last_check.iteration == result.iterations ? result.residual : last_check.residual};
}

static struct rb_cg_result call_solver(struct trial *trial, const struct rb_cg_system *system)
{
    const struct cg_state *state = trial->state;
    struct rb_cg_result result = {0};
    if (trial->gpu && state->is_public) {
        error_from_status(trial->error,
                          rb_cg_solve(state->plan, system, &result, trial_stream(trial)));
        return result;
    }
    cg_solve(state->plan, system, true);
    if (trial->gpu)
        gpu_synchronize(trial->gpu, STREAM_COMPUTE);
    return cg_result(state->plan);
}

static void solve(struct trial *trial, const struct solve_options *options)
{
    struct cg_state *state = trial->state;
    struct solver *solver = &state->solver;
    /* A muted rank's sums mean nothing, and must not stop its solve. */
    const int64_t every = trial->is_muted ? 0 : options->check_every;
    struct rb_cg_system system = {state->b,
                                  state->x,
                                  options->criterion.tolerance,
                                  max_i64(1, options->max_sweeps),
                                  options->random_start ? state->random_start : state->start,
                                  every ? every : RB_CG_NEVER};
    if (solver->history && every) {
        const int64_t checks = options->max_sweeps / every;
        system.history = trial->gpu ? scope_alloc_pinned(trial->scope, checks, sizeof(double))
                                    : scope_alloc(trial->scope, HOST, checks, sizeof(double));
    }
    const double min_residual = state->plan->min_residual;
    if (state->halts_at_goal && !options->random_start)
        state->plan->min_residual = solver_goal(trial);
    take_result(solver, state->plan, call_solver(trial, &system));
    state->plan->min_residual = min_residual;

    for (int64_t i = 0; system.history && i < solver->convergence.sweep / every; i++)
        solver->history[solver->history_count++] =
            (struct residual_point){(i + 1) * every, system.history[i]};
}

static void destroy_plan(void *plan)
{
    rb_cg_plan_destroy(plan);
}

static int prepare_public(struct trial *trial)
{
    struct cg_state *state = trial->state;
    struct rb_cg_options options = options_of(trial);
    options.reproducible = !(trial->settings->variant->traits & TRAIT_TUNED);
    options.format = settings_format(trial->settings);
    const struct rb_csr whole = csr_public(&state->spmv.matrix.split->local);
    const rb_status status =
        trial->comm->is_divided
            ? rb_dist_cg_plan_create(&state->plan, &state->spmv.matrix, &options,
                                     trial_stream(trial))
            : rb_cg_plan_create(&state->plan, &whole, &options, trial_stream(trial));
    if (spmv_plan_error(trial->error, status))
        return -1;
    struct rb_spmv_info info;
    rb_cg_plan_info(state->plan, &info);
    note_plan_memory(trial, info);
    state->spmv.format = info.format;
    state->spmv.is_resident = state->plan->resident.blocks > 0;
    state->is_public = true;
    state->solver.solve = solve;
    return scope_defer(trial->scope, destroy_plan, state->plan) ? 0 : -1;
}

static int prepare_with(struct trial *trial, enum spmv_method method, struct cg_kernels kernels)
{
    struct cg_state *state = trial->state;
    const struct rb_cg_options options = options_of(trial);
    state->solver.solve = solve;
    state->plan = scope_new(trial->scope, sizeof *state->plan);
    if (!error_status(trial->error))
        case_spmv_prepare(&state->spmv, trial, method, false, state->start, state->x);
    if (trial_agree(trial) || !state->plan)
        return -1;
    state->plan->spmv = state->spmv.plan;
    state->plan->given_rows = state->spmv.given_rows;
    return cg_init(state->plan, trial->scope, kernels, &options);
}

static int prepare_textbook(struct trial *trial)
{
    blas_open(trial->error);
    return prepare_with(trial, SPMV_CUSPARSE_ALG1,
                        (struct cg_kernels){cg_pass_textbook, DOTS_FROM_BLAS});
}

enum dtype cg_dot_dtype(const struct trial *trial)
{
    return trial->settings->variant->prepare == prepare_textbook ? trial->dtype : DTYPE_F64;
}

static int prepare_library(struct trial *trial)
{
    return prepare_with(trial, SPMV_CUSPARSE_FASTEST,
                        (struct cg_kernels){cg_pass_fused, DOTS_ON_GPU});
}

static int prepare_strategy(struct trial *trial)
{
    struct strategy *strategy = &((struct solver *)trial->state)->strategy;
    strategy_prepare(strategy, trial->settings->variant->method, trial->settings, DTYPE_F64,
                     system_matrix(trial)->rows.count, CG_DOTS, trial->scope);
    return prepare_with(trial, SPMV_CUSPARSE_ALG1,
                        (struct cg_kernels){cg_pass_strategy, DOTS_TO_HOST, .pass_data = strategy});
}

static int prepare_cpu(struct trial *trial)
{
    return prepare_with(trial, SPMV_CPU, (struct cg_kernels){cg_pass_cpu, DOTS_ON_HOST});
}

#define GPU_TRAITS (TRAIT_GPU | TRAIT_KEEPS_INPUTS)

const struct variant cg_variants[] = {
    {"textbook", "cuSPARSE, a cuBLAS call for each vector operation, and the scalars on the host",
     GPU_TRAITS, prepare_textbook, solver_run},
    {"library", "cuSPARSE's fastest SpMV, fused updates, the scalars on the GPU, and a CUDA graph",
     GPU_TRAITS | TRAIT_COPIES_MATRIX, prepare_library, solver_run},
    STRATEGY_VARIANTS_WITH(0, prepare_strategy, solver_run),
    {"tuned", "rb_cg_solve: as `library`, with the dot product in the tuned SpMV",
     GPU_TRAITS | TRAIT_TUNED | TRAIT_COPIES_MATRIX, prepare_public, solver_run},
    {"reproducible", "exact dot products and ordered rows: the same x on any ranks and transport",
     GPU_TRAITS | TRAIT_COPIES_MATRIX, prepare_public, solver_run},
    {"cpu", "OpenMP, with the vector updates fused", TRAIT_KEEPS_INPUTS, prepare_cpu, solver_run},
    {0},
};
