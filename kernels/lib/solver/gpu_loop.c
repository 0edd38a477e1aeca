/* The loops of a solve in which the GPU checks the residuals, and the host only queues ahead. */
#include "kernels/lib/solver/solver.h"

enum {
    /* The temporal blocks after which the iterates and the slots repeat. */
    CYCLE = 2 * RESIDUAL_SLOTS,
    MAX_CHECK_PERIOD = 10, /* in temporal blocks, for a graph */
};

/* What the host has queued. */
struct cursor {
    int64_t blocks, sums;
    struct iteration_range last;
    double *last_norms; /* over all ranks, if `last` has any */
};

/* Sums a slot's norms over all ranks, and returns where. A one-sided transport may deliver a sum to
 * a rank that still reads the one before, so consecutive sums take different places. The first of a
 * solve has two of its own, since the last solve may have ended in any of the others. */
static double *reduce_norms(const struct trial *trial, struct cursor *cursor, double *norms,
                            enum comm_op op)
{
    struct solver *solver = trial->state;
    if (trial->team->parts == 1 || (solver->sweep_reduces && trial->comm->direct.has_sums))
        return norms;
    const int64_t place =
        cursor->sums ? cursor->sums % RESIDUAL_SLOTS : RESIDUAL_SLOTS + solver->solves++ % 2;
    cursor->sums++;
    return comm_allreduce(trial->comm,
                          &(struct reduction){norms, solver->global_norms + place * MAX_DEPTH,
                                              cursor->last.sweeps, DTYPE_F64, op});
}

static void queue_block(struct trial *trial, const struct solve_options *options,
                        struct cursor *cursor)
{
    struct solver *solver = trial->state;
    struct residual_buffer *residuals = solver->residuals;
    const int64_t before = cursor->blocks % RESIDUAL_SLOTS, slot = (before + 1) % RESIDUAL_SLOTS;
    struct temporal_block temporal_block = {
        .from = (int)(cursor->blocks % 2),
        .range = solver_range_after(options, cursor->blocks * solver->depth, solver->depth),
        .check = {options->criterion, cursor->last.sweeps, cursor->last.checked, cursor->last_norms,
                  &residuals->progress[before], &residuals->progress[slot],
                  residuals->norms[(slot + 1) % RESIDUAL_SLOTS], solver->stopped_at},
    };
    cursor->blocks++;
    cursor->last = temporal_block.range;
    temporal_block.norms = cursor->last.checked ? residuals->norms[slot] : NULL;
    solver->sweep(trial, &temporal_block);
    if (temporal_block.norms)
        cursor->last_norms =
            reduce_norms(trial, cursor, temporal_block.norms, options->criterion.norm);
}

/* The temporal blocks after which the same sweeps are checked again; or 0, for too many. */
static int64_t check_period(const struct solve_options *options, int depth)
{
    for (int64_t period = 1; period <= MAX_CHECK_PERIOD; period++)
        if (options->check_every == 0 || period * depth % options->check_every == 0)
            return period;
    return 0;
}

static bool holds_graph_for(const struct sweep_graph *kept, const struct rb_comm *comm,
                            const struct solve_options *options)
{
    return kept->graph && kept->captured_with == comm->allreduce &&
           kept->options.check_every == options->check_every &&
           kept->options.criterion.tolerance == options->criterion.tolerance &&
           kept->options.criterion.limit == options->criterion.limit;
}

static void drop_graph(void *object)
{
    struct sweep_graph *kept = object;
    if (kept->graph)
        gpu_graph_destroy(kept->graph);
    kept->graph = NULL;
}

/* The next `length` temporal blocks, after which the kernels' arguments repeat. */
static void queue_graph(struct trial *trial, const struct solve_options *options,
                        struct cursor *cursor, int64_t length)
{
    struct solver *solver = trial->state;
    struct sweep_graph *kept = &solver->graph;
    if (!holds_graph_for(kept, trial->comm, options)) {
        if (!kept->captured_with) /* only now, so that it goes before the buffers that it uses */
            scope_defer(trial->scope, drop_graph, kept);
        drop_graph(kept);
        struct cursor recording = *cursor;
        gpu_capture_begin(trial->gpu);
        for (int64_t i = 0; i < length; i++)
            queue_block(trial, options, &recording);
        *kept = (struct sweep_graph){gpu_capture_end(trial->gpu), trial->comm->allreduce, *options};
    }
    if (kept->graph)
        gpu_graph_launch(trial->gpu, kept->graph);
    cursor->blocks += length;
    cursor->last.done += length * solver->depth;
}

void solver_iterate_on_gpu(struct trial *trial, const struct solve_options *options)
{
    struct solver *solver = trial->state;
    struct residual_buffer *residuals = solver->residuals;
    gpu_set(trial->gpu, residuals, 0, sizeof *residuals);
    *solver->stopped_at = 0;

    /* The first batch is no graph. It gets past the first sum, and lets a library set itself up. */
    const int64_t period = check_period(options, solver->depth);
    const int64_t length = CYCLE * max_i64(1, period);
    const int64_t blocks = divide_up(options->max_sweeps, solver->depth);
    struct cursor cursor = {.last_norms = residuals->norms[0]};
    while (cursor.blocks < blocks) {
        const int64_t before = cursor.blocks;
        if (before > 0 && period > 0 && trial->comm->can_capture &&
            (before + length) * solver->depth <= options->max_sweeps)
            queue_graph(trial, options, &cursor, length);
        else
            while (cursor.blocks < min_i64(before + length, blocks))
                queue_block(trial, options, &cursor);
        if (cursor.blocks < blocks &&
            gpu_has_stopped(trial->gpu, solver->stopped_at, (before - 1) * solver->depth))
            break;
    }

    double norms[MAX_DEPTH];
    memory_read(trial->gpu, &solver->convergence,
                &residuals->progress[cursor.blocks % RESIDUAL_SLOTS].status,
                sizeof solver->convergence);
    if (solver->convergence.state == SOLVE_RUNNING && cursor.last.checked) {
        memory_read(trial->gpu, norms, cursor.last_norms,
                    (size_t)cursor.last.sweeps * sizeof *norms);
        solver_check_on_host(solver, options, cursor.last, norms);
    }
}

void solver_iterate_resident(struct trial *trial, const struct solve_options *options)
{
    struct solver *solver = trial->state;
    struct sweep_loop loop = {options->criterion, .check_every = options->check_every,
                              .status = &solver->residuals->progress[0].status};
    gpu_set(trial->gpu, loop.status, 0, sizeof *loop.status);
    while (loop.last < options->max_sweeps && solver->convergence.state == SOLVE_RUNNING) {
        loop.done = loop.last;
        loop.last = min_i64(loop.done + MAX_RESIDENT_ITERATIONS, options->max_sweeps);
        solver->run_resident(trial, &loop);
        memory_read(trial->gpu, &solver->convergence, loop.status, sizeof solver->convergence);
    }
}
