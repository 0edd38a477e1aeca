/* A solve, and its loop where the host checks the residuals. gpu_loop.c has the other loops. */
#include "kernels/lib/solver/solver.h"

#include "kernels/lib/process_gpu.h"
#include "kernels/lib/solver/temporal_block.h"

int solver_resolve(struct settings *settings, struct error *error)
{
    (void)error;
    if (setting_count(settings, "check_every") == 0) /* there is no norm to compare or to sum */
        setting_edit(settings, "tolerance")->unused = setting_edit(settings, "allreduce")->unused =
            true;
    if (settings_dtype(settings) == DTYPE_F64 && setting_find(settings, "accumulator"))
        setting_edit(settings, "accumulator")->unused = true;
    return 0;
}

int solver_setup(struct trial *trial, const struct solver_ops *ops, struct stop_criterion criterion)
{
    struct solver *solver = trial->state;
    const int64_t check_every = setting_count(trial->settings, "check_every");
    criterion.tolerance = check_every ? setting_real(trial->settings, "tolerance") : 0;
    *solver = (struct solver){
        .ops = ops,
        .options = {criterion, setting_count(trial->settings, "max_iters"), check_every},
        .depth = 1,
        .norm_type = DTYPE_F64,
        .iterations = trial->share_iterations,
        .residuals = comm_alloc(trial->comm, trial->scope, 1, sizeof(struct residual_buffer)),
    };
    solver->global_norms = comm_alloc(trial->comm, trial->scope, GLOBAL_NORM_PLACES,
                                      sizeof solver->residuals->norms[0]);
    if (trial->gpu)
        solver->stopped_at = scope_alloc_pinned(trial->scope, 1, sizeof(int64_t));
    return trial_agree(trial);
}

void solver_use(struct trial *trial, void (*sweep)(struct trial *, const struct temporal_block *),
                enum norm_place place)
{
    struct solver *solver = trial->state;
    solver->sweep = sweep;
    solver->norm_place = place;
}

int solver_use_strategy(struct trial *trial,
                        void (*sweep)(struct trial *, const struct temporal_block *),
                        int64_t points)
{
    struct solver *solver = trial->state;
    solver_use(trial, sweep, NORM_IN_SPACE);
    solver->norm_type = strategy_accumulator(trial->settings, trial->dtype);
    return strategy_prepare(&solver->strategy, trial->settings->variant->method, trial->settings,
                            trial->dtype, points, 1, trial->scope);
}

struct iteration_range solver_range_after(const struct solve_options *options, int64_t done,
                                          int depth)
{
    struct iteration_range range = {done, (int)min_i64(depth, options->max_sweeps - done)};
    for (int i = 0; i < range.sweeps && options->check_every; i++)
        range.checked |= (unsigned)((done + i + 1) % options->check_every == 0) << i;
    return range;
}

void solver_check_on_host(struct solver *solver, const struct solve_options *options,
                          struct iteration_range range, const void *norms)
{
    for (int i = 0; i < range.sweeps && solver->convergence.state == SOLVE_RUNNING; i++) {
        if (!(range.checked >> i & 1))
            continue;
        solver->convergence = convergence_check(&options->criterion, range.done + i + 1,
                                                dtype_load(solver->norm_type, norms, i));
        if (solver->history)
            solver->history[solver->history_count++] =
                (struct residual_point){solver->convergence.sweep, solver->convergence.residual};
    }
}

/* The host waits for the norms of each temporal block that has any. */
static void iterate_on_host(struct trial *trial, const struct solve_options *options)
{
    struct solver *solver = trial->state;
    const bool on_host = solver->norm_place == NORM_ON_HOST;
    union number recvbuf[MAX_DEPTH] = {0};
    void *sendbuf = on_host ? (void *)recvbuf : solver->residuals;
    struct temporal_block temporal_block = {.from = 0};
    for (int64_t done = 0; done < options->max_sweeps && solver->convergence.state == SOLVE_RUNNING;
         done += solver->depth, temporal_block.from ^= 1) {
        temporal_block.range = solver_range_after(options, done, solver->depth);
        temporal_block.norms = temporal_block.range.checked ? sendbuf : NULL;
        if (temporal_block.norms && solver->norm_place == NORM_IN_RESIDUAL_BUFFER)
            gpu_set(gpu_current(), sendbuf, 0, sizeof solver->residuals->norms[0]);
        solver->sweep(trial, &temporal_block);
        if (!temporal_block.norms)
            continue;
        comm_allreduce_to_host(trial->comm,
                               &(struct reduction){sendbuf, recvbuf, temporal_block.range.sweeps,
                                                   solver->norm_type, options->criterion.norm},
                               on_host ? HOST : trial->gpu);
        solver_check_on_host(solver, options, temporal_block.range, recvbuf);
    }
}

/* The last temporal block may have gone past the sweep that met the criterion. Its input is still
 * there, so it is redone up to that sweep. */
static void undo_overshoot(struct trial *trial, const struct solve_options *options)
{
    struct solver *solver = trial->state;
    const int64_t needed = divide_up(solver->iterations, solver->depth);
    solver->current = (int)(needed % 2);
    if (solver->iterations == min_i64(needed * solver->depth, options->max_sweeps))
        return;
    const int64_t done = (needed - 1) * solver->depth;
    solver->sweep(trial, &(struct temporal_block){!solver->current,
                                                  {done, (int)(solver->iterations - done)}});
}

void solver_run(struct trial *trial)
{
    struct solver *solver = trial->state;
    struct solve_options options = solver->options;
    if (trial->is_muted) { /* a rank alone would stop elsewhere */
        options.max_sweeps = solver->iterations;
        options.criterion.tolerance = 0;
        options.criterion.limit = INFINITY;
    }
    solver->convergence = (struct convergence_status){0};
    if (solver->solve) {
        solver->solve(trial, &options);
        return;
    }
    solver->ops->restart(trial);
    if (resident_can_run(&solver->resident, trial->comm) && !solver->history)
        solver_iterate_resident(trial, &options);
    else if (solver->norm_place != NORM_IN_RESIDUAL_BUFFER || solver->history)
        iterate_on_host(trial, &options);
    else
        solver_iterate_on_gpu(trial, &options);
    solver->iterations =
        solver->convergence.state == SOLVE_RUNNING ? options.max_sweeps : solver->convergence.sweep;
    undo_overshoot(trial, &options);
    if (solver->iterations < trial->share_iterations)
        error_skip(trial->error, "a rank's share diverges without its neighbours");
}

int block_norms_prepare(struct block_norms *norms, enum dtype dtype, int64_t points,
                        struct scope *scope)
{
    const int64_t count = divide_up(points, TEXTBOOK_THREADS);
    *norms = (struct block_norms){dtype, count,
                                  scope_alloc(scope, gpu_current(), count, dtype_size(dtype)),
                                  scope_alloc_pinned(scope, count, dtype_size(dtype))};
    return error_status(scope->error);
}

double block_norms_finish(const struct block_norms *norms, enum comm_op op)
{
    memory_read(gpu_current(), norms->on_host, norms->on_gpu,
                (size_t)norms->count * dtype_size(norms->dtype));
    double total = 0;
    for (int64_t i = 0; i < norms->count; i++) {
        const double norm = dtype_load(norms->dtype, norms->on_host, i);
        total = op == COMM_SUM ? total + norm : max_or_nan(total, norm);
    }
    return total;
}
