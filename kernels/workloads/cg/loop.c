/* Gives cg's iterations to the solver: one at a time, or queued ahead with no host in the loop. */
#include "kernels/lib/gpu/graph.h"
#include "kernels/workloads/cg/cg.h"

/* An iteration on this many entries takes far longer than its launches. */
enum { BATCH_ENTRIES = 1 << 23 };

/* The iterations that the host queues between looks at the status, alike on all ranks. Up to two
 * batches follow the end of a solve, and cuSPARSE cannot skip its part of them. */
static int64_t batch_length(const struct trial *trial)
{
    const int64_t entries = system_matrix(trial)->shape.entries / trial->team->parts;
    const bool can_end_early = setting_count(trial->settings, "check_every") > 0 &&
                               setting_real(trial->settings, "tolerance") > 0;
    const int64_t length =
        can_end_early ? divide_up(BATCH_ENTRIES, max_i64(1, entries)) : QUEUE_AHEAD;
    /* A graph must end with the set that it began with. */
    return length < CG_SETS ? length : min_i64(length - length % CG_SETS, QUEUE_AHEAD);
}

/* The first iteration after `done` that recomputes its products. */
static int64_t next_recomputation(const struct cg_state *state, int64_t done)
{
    const int64_t every = state->recompute_every;
    return every ? (done / every + 1) * every : INT64_MAX;
}

struct cg_scalars cg_last_scalars(const struct cg_state *state)
{
    if (!state->control)
        return state->scalars;
    /* The host may have queued steps that the GPU did not take. */
    struct cg_scalars sets[CG_SETS];
    space_read(SPACE_GPU, sets, state->control->scalars, sizeof sets);
    return sets[sets[1].iteration > sets[0].iteration];
}

void cg_sweep(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct cg_state *state = trial->state;
    const int64_t done = temporal_block->range.done;
    cg_iterate(trial, next_recomputation(state, done) == done + 1);
    if (!temporal_block->norms)
        return;
    const struct cg_task task = cg_task_of(trial);
    if (task.partial_sums)
        cg_add_partial_sums(&task);
    double totals[CG_DOTS];
    space_read(state->control ? SPACE_GPU : SPACE_HOST, totals, task.totals, sizeof totals);
    *(double *)temporal_block->norms = cg_norm(&state->scalars, totals);
}

int cg_capture_graph(struct trial *trial)
{
    struct cg_state *state = trial->state;
    const int64_t length = batch_length(trial);
    if (length % CG_SETS)
        return 0;
    /* A library may set itself up in its first call, which a capture can forbid. */
    dist_spmv_run(&state->spmv, state->start, state->vectors.s);
    gpu_capture_begin();
    for (int64_t i = 0; i < length; i++)
        cg_iterate(trial, false);
    state->graph = gpu_capture_end(trial->scope);
    return error_status(trial->error);
}

/* Returns the last iteration that it queued. */
static int64_t queue_batch(struct trial *trial, int64_t length, int64_t done, int64_t last)
{
    const struct cg_state *state = trial->state;
    const int64_t recomputation = next_recomputation(state, done);
    last = min_i64(min_i64(last, recomputation), done + max_i64(1, length - state->set));
    if (state->graph && last == done + length && last < recomputation)
        gpu_graph_launch(state->graph);
    else
        for (int64_t iteration = done + 1; iteration <= last; iteration++)
            cg_iterate(trial, iteration == recomputation);
    return last;
}

void cg_run_loop(struct trial *trial, const struct sweep_loop *loop)
{
    const struct cg_state *state = trial->state;
    const int64_t length = batch_length(trial);
    cg_control_begin_loop(state->control, loop, state->solver.stopped_at);
    for (int64_t done = loop->done; done < loop->last;) {
        const int64_t checked = done - 1; /* an iteration checks the one before */
        done = queue_batch(trial, length, done, loop->last);
        if (solver_has_stopped(&state->solver, checked))
            break;
    }
    const struct cg_task task = cg_task_of(trial);
    cg_control_end_loop(&task, loop);
}
