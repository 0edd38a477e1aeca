/* A plan's memory, and the loop of a solve: an iteration at a time, or queued ahead in batches. */
#include "kernels/krylov/cg.h"

enum {
    DEFAULT_RECOMPUTE_EVERY = 50,
    SMALL_ALIGNMENT = 512,
    LARGE_ALIGNMENT = 2 << 20, /* both as cudaMalloc would place a vector */
    MAX_BATCH = 8,
    BATCH_ENTRIES = 1 << 23, /* an iteration on this many takes far longer than its launches */
};

/* From a caller's vector to one of the plan. */
static void take_vector(const struct rb_cg_plan *cg, void *own, const void *given)
{
    if (cg->given_rows)
        indexed_move_gpu(cg->comm->gpu, (struct indexed){cg->task.dtype, cg->given_rows,
                                                         cg->task.vectors.count, own, given});
    else
        memory_copy(cg->comm->gpu, own, given, cg->vector_bytes);
}

/* One allocation holds the vectors and the workspace: each takes longer than a small solve. */
static void place_vectors(struct rb_cg_plan *cg, struct scope *scope)
{
    struct cg_vectors *v = &cg->task.vectors;
    const struct rb_cg_options *options = &cg->options;
    const bool is_pipelined = options->algorithm == RB_CG_PIPELINED,
               has_m = options->preconditioner;
    const bool has_workspace = cg->kernels.route >= DOTS_ON_GPU;
    void *own_inverse = NULL;
    const struct {
        void **vector;
        bool is_needed;
    } all[] = {
        {&v->x, true},
        {&v->r, true},
        {&v->p, true},
        {&v->s, true},
        {&v->u, has_m},
        {&v->w, options->algorithm != RB_CG_CLASSIC},
        {&v->m, is_pipelined && has_m},
        {&v->n, is_pipelined},
        {&v->z, is_pipelined},
        {&v->q, is_pipelined && options->preconditioner == RB_CG_CUSTOM},
        {&own_inverse,
         options->preconditioner == RB_CG_JACOBI && (!options->inverse_diagonal || cg->given_rows)},
    };
    const int64_t alignment =
        cg->comm->gpu && cg->vector_bytes > LARGE_ALIGNMENT / 2 ? LARGE_ALIGNMENT : SMALL_ALIGNMENT;
    const size_t stride =
        (size_t)(divide_up(max_i64(1, (int64_t)cg->vector_bytes), alignment) * alignment);
    size_t bytes = has_workspace ? sizeof(struct cg_workspace) : 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        bytes += all[i].is_needed * stride;
    char *next = cg->comm->gpu ? scope_alloc_zeroed(scope, cg->comm->gpu, 1, bytes)
                               : scope_alloc(scope, HOST, 1, bytes);
    if (!next)
        return;
    for (size_t i = 0; i < COUNT_OF(all); next += all[i++].is_needed * stride)
        *all[i].vector = all[i].is_needed ? next : NULL;
    v->u = has_m ? v->u : v->r;
    v->m = has_m ? v->m : v->w;
    v->inverse_diagonal = own_inverse ? own_inverse : options->inverse_diagonal;
    cg->task.workspace = has_workspace ? (struct cg_workspace *)next : NULL;
    if (!own_inverse || options->inverse_diagonal)
        return;
    cg_invert_diagonal(cg->comm->gpu, cg->spmv.local.matrix, own_inverse,
                       &cg->report->has_bad_diagonal);
    gpu_synchronize(cg->comm->gpu, STREAM_COMPUTE);
    if (cg->report->has_bad_diagonal)
        error_from_status(scope->error, RB_ERROR_DIAGONAL);
}

/* For a rank that is alone. An open sum must be cleared by a kernel between two steps, which the
 * pipelined algorithm lacks. With a caller's preconditioner, (r, r) would be added to it twice. */
static void leave_sums_open(struct rb_cg_plan *cg)
{
    if (cg->kernels.route == DOTS_ON_GPU)
        cg->task.partial_sums = cg->task.workspace->partial_sums;
    else if (cg->options.algorithm != RB_CG_PIPELINED && cg->options.preconditioner != RB_CG_CUSTOM)
        cg->task.open_sums = cg->task.workspace->open_sums;
}

/* Exact sums over several ranks need whole rows, and the epilogue has only a rank's own columns. */
static bool can_fuse_product(const struct rb_cg_plan *cg)
{
    return cg->kernels.fuses_product && cg->options.algorithm != RB_CG_PIPELINED &&
           cg->task.vectors.count > 0 &&
           (cg->kernels.route != DOTS_EXACT || (cg->task.open_sums && cg->spmv.local.plan));
}

static void fuse_product(struct rb_cg_plan *cg, struct scope *scope)
{
    const struct spmv *local = &cg->spmv.local;
    const bool has_diagonals = local->info.format == RB_SPMV_DIA;
    struct cg_product *product = &cg->product;
    *product = (struct cg_product){
        .is_fused = true,
        .forms_direction = cg->options.algorithm == RB_CG_CLASSIC && has_diagonals,
    };
    if (has_diagonals && !cg->resident.blocks)
        cg_store_band(&cg->band, local, scope);
    const int64_t blocks = cg_product_block_sums(local, &cg->band, product,
                                                 cg->spmv.matrix->split->halo.message_count > 0);
    if (blocks > 0 && cg_leaves_sums_open(&cg->task)) {
        cg->task.open_sums = cg->task.workspace->open_sums;
    } else if (blocks > 0) {
        product->blocks = blocks;
        product->block_sums = scope_alloc_zeroed(scope, cg->comm->gpu, blocks, sizeof(double));
    }
}

/* The length is alike on all ranks. Up to two batches follow the stop of a solve, and neither
 * cuSPARSE nor a caller's preconditioner can skip its part of them. */
static int64_t batch_length(const struct rb_cg_plan *cg, bool can_stop_early)
{
    if (!can_stop_early)
        return MAX_BATCH;
    if (cg->options.preconditioner == RB_CG_CUSTOM)
        return 1;
    const int64_t length =
        divide_up(BATCH_ENTRIES, max_i64(1, cg->spmv.matrix->split->mean_entries));
    /* A graph must end with the set that it began with. */
    return length < CG_SETS ? length : min_i64(length - length % CG_SETS, MAX_BATCH);
}

/* On the GPU's own stream, since the legacy default stream cannot be captured. */
static void *capture(struct rb_cg_plan *cg, int64_t length)
{
    struct gpu *gpu = cg->comm->gpu;
    rb_stream callers = gpu->streams[STREAM_COMPUTE];
    gpu->streams[STREAM_COMPUTE] = gpu->own_streams[STREAM_COMPUTE];
    gpu_capture_begin(gpu);
    for (int64_t i = 0; i < length; i++)
        cg_iterate(cg, false);
    void *graph = gpu_capture_end(gpu);
    gpu->streams[STREAM_COMPUTE] = callers;
    return graph ? scope_defer(&cg->graphs, gpu_graph_destroy, graph) : NULL;
}

static void drop_graphs(void *cg)
{
    scope_close(&((struct rb_cg_plan *)cg)->graphs);
}

/* Collective. A caller's preconditioner may need the host, so it allows no graph. */
static void plan_batches(struct rb_cg_plan *cg)
{
    const bool has_graphs =
        cg->comm->can_capture && !cg->resident.blocks && cg->options.preconditioner != RB_CG_CUSTOM;
    drop_graphs(cg);
    cg->captured_with = has_graphs ? cg->comm->allreduce : NULL;
    /* The start of a solve leaves the totals where an iteration expects them. It also lets a
     * library set itself up in its first call, which a capture can forbid. */
    if (has_graphs) {
        gpu_set(cg->comm->gpu, cg->task.control, 0, sizeof *cg->task.control);
        cg->task.vectors.b = cg->task.vectors.x;
        cg_start(cg);
    }
    for (int can_stop_early = 0; can_stop_early < 2; can_stop_early++) {
        struct cg_batch *batch = &cg->batches[can_stop_early];
        *batch = (struct cg_batch){batch_length(cg, can_stop_early)};
        if (can_stop_early && batch->length == cg->batches[0].length)
            batch->graph = cg->batches[0].graph;
        else if (has_graphs && batch->length % CG_SETS == 0)
            batch->graph = capture(cg, batch->length);
    }
}

int cg_init(struct rb_cg_plan *cg, struct scope *scope, struct cg_kernels kernels,
            const struct rb_cg_options *options)
{
    struct rb_comm *comm = cg->comm = cg->spmv.matrix->comm;
    const struct csr *matrix = cg->spmv.local.matrix;
    const int64_t every =
        options->recompute_every ? options->recompute_every : DEFAULT_RECOMPUTE_EVERY;
    cg->kernels = kernels;
    cg->options = *options;
    cg->options.recompute_every = options->algorithm == RB_CG_PIPELINED ? max_i64(every, 0) : 0;
    cg->min_residual = dtype_roundoff(matrix->dtype) * dtype_roundoff(matrix->dtype);
    cg->vector_bytes = (size_t)matrix->rows * dtype_size(matrix->dtype);
    cg->task = (struct cg_task){matrix->dtype, .vectors = {matrix->rows, options->preconditioner},
                                .gpu = comm->gpu, .pass_data = kernels.pass_data};
    cg->report = kernels.route >= DOTS_ON_GPU ? scope_alloc_pinned(scope, 1, sizeof *cg->report)
                                              : scope_new(scope, sizeof *cg->report);
    if (cg->report) {
        *cg->report = (struct cg_report){0};
        place_vectors(cg, scope);
    }
    if (comm_agree(comm, NULL, 0) || dots_init(&cg->dots, comm, scope, kernels.route))
        return -1;
    cg->task.sums = cg->dots.sums;
    cg->task.exact_sums = cg->dots.exact.sendbuf;

    struct cg_workspace *workspace = cg->task.workspace;
    if (workspace) {
        cg->task.control = &workspace->control;
        if (kernels.may_stay_resident && options->preconditioner != RB_CG_CUSTOM &&
            resident_plan(&cg->resident, &cg->spmv, scope,
                          cg_resident_kernel(matrix->dtype, options->algorithm),
                          cg_resident_vectors(options)))
            return -1;
        cg->task.keeps_x_current = cg->resident.blocks > 0;
        if (!comm->is_divided && matrix->rows > 0 && !cg->resident.blocks)
            leave_sums_open(cg);
        if (can_fuse_product(cg))
            fuse_product(cg, scope);
        const bool sets_all_grids =
            !cg->product.is_fused || cg_product_has_own_kernel(&cg->product, &cg->band);
        cg->task.max_blocks = cg->task.partial_sums && sets_all_grids
                                  ? cg_fewest_blocks(&cg->task, options->algorithm)
                                  : CG_MAX_BLOCKS;
        cg->graphs.error = scope->error;
        scope_defer(scope, drop_graphs, cg);
        if (comm_agree(comm, NULL, 0) == 0)
            plan_batches(cg);
    }
    if (comm->gpu) /* the first solve may come on another stream */
        gpu_synchronize(comm->gpu, STREAM_COMPUTE);
    return comm_agree(comm, NULL, 0);
}

/* The first iteration after `done` that recomputes its products. */
static int64_t next_recomputation(const struct rb_cg_plan *cg, int64_t done)
{
    const int64_t every = cg->options.recompute_every;
    return every ? (done / every + 1) * every : INT64_MAX;
}

static void iterate_on_host(struct rb_cg_plan *cg, int64_t max_iterations)
{
    struct cg_control *control = &cg->report->control;
    for (int64_t iteration = 1; iteration <= max_iterations && !control->status.stop; iteration++) {
        cg_iterate(cg, iteration == next_recomputation(cg, iteration - 1));
        if (cg_is_checked(control, iteration))
            cg_record(control, cg_check(control, iteration, cg->dots.totals[DOT_RR]));
    }
    cg->report->rr = cg->dots.totals[DOT_RR];
}

/* Returns the last iteration that it queued. */
static int64_t queue_batch(struct rb_cg_plan *cg, struct cg_batch batch, int64_t done, int64_t last)
{
    const int64_t recomputation = next_recomputation(cg, done);
    last = min_i64(min_i64(last, recomputation), done + max_i64(1, batch.length - cg->task.set));
    if (batch.graph && last == done + batch.length && last < recomputation)
        gpu_graph_launch(cg->comm->gpu, batch.graph);
    else
        for (int64_t iteration = done + 1; iteration <= last; iteration++)
            cg_iterate(cg, iteration == recomputation);
    return last;
}

/* The same, by the resident kernel. An iteration that recomputes takes the other kernels. */
static int64_t queue_resident(struct rb_cg_plan *cg, int64_t done, int64_t last)
{
    const int64_t recomputation = next_recomputation(cg, done);
    last = min_i64(min_i64(last, recomputation), done + MAX_RESIDENT_ITERATIONS);
    const struct cg_resident_run run = {cg_task_of(cg),
                                        (int)(last - done - (last == recomputation))};
    if (run.iterations > 0)
        resident_launch(&cg->resident, cg->spmv.matrix,
                        cg_resident_kernel(cg->task.dtype, cg->options.algorithm), &run);
    if (last == recomputation)
        cg_iterate(cg, true);
    return last;
}

static void iterate_on_gpu(struct rb_cg_plan *cg, int64_t max_iterations, bool can_stop_early,
                           bool may_wait)
{
    struct cg_batch batch = cg->batches[can_stop_early];
    /* Without a wait the stream may be captured, and a capture takes no launch of a graph. */
    if (!may_wait || !cg->comm->can_capture)
        batch.graph = NULL;
    for (int64_t done = 0; done < max_iterations && !error_status(&cg->comm->gpu->first_error);) {
        const int64_t checked = done - 1; /* an iteration checks the one before */
        done = resident_can_run(&cg->resident, cg->comm)
                   ? queue_resident(cg, done, max_iterations)
                   : queue_batch(cg, batch, done, max_iterations);
        if (may_wait && done < max_iterations &&
            gpu_has_stopped(cg->comm->gpu, &cg->report->stopped_at, checked))
            break;
    }
}

/* Its limits of (r, r) are still relative to (b, b). */
static struct cg_control first_control(const struct rb_cg_plan *cg,
                                       const struct rb_cg_system *system)
{
    const int64_t check_every = system->check_every ? max_i64(system->check_every, 0) : 1;
    const double tolerance = check_every ? system->tolerance : 0;
    const struct cg_scalars scalars = {
        .min_rr = cg->min_residual * cg->min_residual,
        /* Without a tolerance, a solve makes all its iterations, also after a halt. */
        .enough_rr = tolerance > 0 ? tolerance * tolerance : INFINITY,
        .is_preconditioned = cg->options.preconditioner != RB_CG_NONE,
    };
    return (struct cg_control){{scalars},
                               tolerance,
                               .check_every = check_every,
                               .history = system->history,
                               .stopped_at = &cg->report->stopped_at};
}

void cg_solve(struct rb_cg_plan *cg, const struct rb_cg_system *system, bool may_wait)
{
    struct gpu *gpu = cg->comm->gpu;
    const struct cg_control control = first_control(cg, system);
    void *x = cg->task.vectors.x; /* the graphs hold its address, so it is the plan's own */
    if (cg->captured_with && cg->captured_with != cg->comm->allreduce && cg->comm->can_capture)
        plan_batches(cg);
    cg->task.vectors.b = cg->given_rows ? cg->task.vectors.r : system->b;
    if (cg->given_rows) /* the first residual then replaces b */
        take_vector(cg, cg->task.vectors.r, system->b);
    if (cg->given_rows && cg->options.inverse_diagonal) /* the caller may have changed it */
        take_vector(cg, (void *)cg->task.vectors.inverse_diagonal, cg->options.inverse_diagonal);
    cg->task.set = 0;
    cg->has_solved = true;
    cg->preconditioner_has_failed = false;

    cg_measure_b(cg);
    struct cg_task task = cg_task_of(cg);
    if (task.control)
        cg_begin_on_gpu(&task, control);
    else
        cg->report->control = cg_control_for(control, task.totals[DOT_DELTA]);
    if (system->start)
        take_vector(cg, x, system->start);
    else
        memory_set(gpu, x, 0, cg->vector_bytes);
    cg_start(cg);

    if (task.control) {
        iterate_on_gpu(cg, system->max_iterations, control.tolerance > 0, may_wait);
        task = cg_task_of(cg);
        cg_end_on_gpu(&task, cg->report, system->x, cg->given_rows);
        return;
    }
    iterate_on_host(cg, system->max_iterations);
    if (cg_x_is_zero(&cg->report->control))
        memory_set(gpu, system->x, 0, cg->vector_bytes);
    else
        memory_copy(gpu, system->x, x, cg->vector_bytes);
}

struct cg_scalars cg_last_scalars(const struct rb_cg_plan *cg)
{
    return cg_last_step(&cg->report->control);
}

struct rb_cg_result cg_result(const struct rb_cg_plan *cg)
{
    const struct cg_control *control = &cg->report->control;
    const struct cg_scalars last = cg_last_scalars(cg);
    struct cg_status status = control->status;
    if (!status.stop) {
        const double rr = cg->report->rr;
        status = (struct cg_status){isfinite(rr) ? RB_CG_MAX_ITERATIONS : RB_CG_NOT_FINITE,
                                    last.iteration, rr == 0 ? 0 : sqrt(rr / control->b_squared)};
    }
    if (status.stop != RB_CG_CONVERGED && (last.has_broken_down || last.halted_rr > last.min_rr))
        return (struct rb_cg_result){RB_CG_BREAKDOWN, status.iteration,
                                     sqrt(last.halted_rr / control->b_squared)};
    return (struct rb_cg_result){status.stop, status.iteration, status.residual};
}
