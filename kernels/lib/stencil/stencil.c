#include "kernels/lib/stencil/stencil.h"

#include "kernels/lib/checks.h"

/* Rows start on a cache line, and end in at least one zero, which is the boundary. */
static int64_t pitch_of(int64_t width, bool is_line)
{
    return is_line ? 1 : divide_up(width + 1, 32) * 32;
}

struct footprint stencil_footprint(const struct settings *settings, int64_t total_rows,
                                   int64_t width, int arrays)
{
    const int64_t rows =
        divide_up(total_rows, setting_count(settings, "ranks")) + 2 * (int64_t)HALO_ROWS;
    return (struct footprint){(double)rows * (double)width * arrays *
                              (double)dtype_size(settings_dtype(settings))};
}

static void fill(const struct trial *trial, enum start start, int iterate)
{
    const struct mesh mesh = ((const struct stencil *)trial->state)->mesh;
    if (trial->gpu) {
        mesh_fill_gpu(mesh, start, mesh.field[iterate]);
        return;
    }
#pragma omp parallel for schedule(static) firstprivate(mesh)
    for (int64_t i = 0; i < mesh_elements(&mesh); i++)
        mesh_fill_one(&mesh, start, mesh.field[iterate], i);
}

static bool is_kernel_initiated(const struct trial *trial)
{
    return ((const struct stencil *)trial->state)->remote_launcher &&
           trial->comm->halo->begin_by_kernel;
}

/* The start is known everywhere, so it fills the halos too. */
static void restart(struct trial *trial)
{
    const struct stencil *stencil = trial->state;
    fill(trial, stencil->solver.options.random_start ? START_RANDOM : START_ZERO, 0);
    if (is_kernel_initiated(
            trial)) { /* no kernel may read a neighbour's start before it is there */
        exchange_begin_by_kernel(stencil->exchange);
        exchange_end(stencil->exchange);
    }
}

static void poison(struct trial *trial)
{
    fill(trial, START_POISON, 0);
    fill(trial, START_POISON, 1);
}

static const struct solver_ops stencil_ops = {
    restart,
    poison,
    stencil_verify,
    stencil_report,
    .probe_sweeps = 2 * MAX_DEPTH + 3, /* both iterates' halos, and a short last temporal block */
};

static size_t row_bytes(const struct mesh *mesh)
{
    return (size_t)mesh->pitch * dtype_size(mesh->dtype);
}

static void connect_neighbours(struct trial *trial)
{
    struct stencil *stencil = trial->state;
    const int64_t rows = stencil->mesh.rows.count, depth = stencil->solver.depth;
    const int64_t busy_ranks = min_i64(trial->team->parts, stencil->mesh.total_rows);
    const int64_t sent_row[] = {0, rows - depth}, received_row[] = {-depth, rows};
    const size_t row = row_bytes(&stencil->mesh);
    struct message messages[2];
    int count = 0;
    for (int side = 0; side < 2; side++) {
        const int peer = team_part(trial->team) + (side ? 1 : -1);
        const bool exists = rows > 0 && peer >= 0 && peer < busy_ranks;
        stencil->neighbours[side] = exists ? peer : MPI_PROC_NULL;
        if (exists)
            messages[count++] = (struct message){
                peer, (size_t)(HALO_ROWS + sent_row[side]) * row, (size_t)depth * row,
                (size_t)(HALO_ROWS + received_row[side]) * row, (size_t)depth * row};
    }
    stencil->exchange = exchange_create(trial->comm, trial->scope, messages, count);
}

int stencil_setup(struct trial *trial, const struct stencil_model *model, struct mesh shape,
                  double norm_points, int tuned_depth)
{
    struct stencil *stencil = trial->state;
    if (solver_setup(trial, &stencil_ops,
                     (struct stop_criterion){COMM_SUM, norm_points, .limit = INFINITY}))
        return -1;
    stencil->solver.options.random_start = setting_is(trial->settings, "init", "random");
    if (trial->settings->variant->traits & TRAIT_TUNED)
        stencil->solver.depth =
            trial->team->size == 1
                ? tuned_depth
                : (int)min_i64(tuned_depth, max_i64(1, shape.total_rows / trial->team->parts));
    stencil->model = model;

    struct mesh *mesh = &stencil->mesh;
    *mesh = shape;
    mesh->dtype = trial->dtype;
    mesh->seed = trial->seed;
    mesh->rows = team_span(trial->team, shape.total_rows);
    mesh->pitch = pitch_of(shape.width, shape.has_ends);
    for (int iterate = 0; iterate < 2; iterate++) {
        char *buffer =
            comm_alloc(trial->comm, trial->scope, mesh_elements(mesh), dtype_size(mesh->dtype));
        if (!buffer)
            return -1;
        mesh->field[iterate] = buffer + HALO_ROWS * row_bytes(mesh);
        fill(trial, START_ZERO, iterate);
        watch(trial, (struct watched){WATCH_STATE, mesh->field[iterate],
                                      (size_t)mesh->rows.count * row_bytes(mesh)});
    }
    connect_neighbours(trial);
    return error_status(trial->error);
}

static struct stencil_launch launch_for(const struct trial *trial,
                                        const struct temporal_block *temporal_block,
                                        struct span first, struct span second)
{
    const struct stencil *stencil = trial->state;
    return (struct stencil_launch){
        stencil->mesh,  *temporal_block,           {first, second},
        stencil->peers, &stencil->solver.strategy, &stencil->solver.block_norms,
        trial->gpu};
}

/* Sweeps rows that neighbours depend on, and starts sending them. */
static void sweep_and_send(const struct trial *trial, const struct temporal_block *temporal_block,
                           struct span first, struct span second)
{
    const struct stencil *stencil = trial->state;
    const struct stencil_launch launch = launch_for(trial, temporal_block, first, second);
    if (is_kernel_initiated(trial)) {
        stencil->remote_launcher(&launch);
        exchange_begin_by_kernel(stencil->exchange);
        return;
    }
    stencil->launcher(&launch);
    char *buffer =
        (char *)stencil->mesh.field[!temporal_block->from] - HALO_ROWS * row_bytes(&stencil->mesh);
    exchange_begin(stencil->exchange, buffer, buffer);
}

static void sweep_whole(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct stencil *stencil = trial->state;
    sweep_and_send(trial, temporal_block, (struct span){0, stencil->mesh.rows.count},
                   (struct span){0});
    exchange_end(stencil->exchange);
}

static void sweep_edges_first(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct stencil *stencil = trial->state;
    const int64_t rows = stencil->mesh.rows.count, edge = stencil->solver.depth;
    if (rows == 0)
        temporal_block_without_points(temporal_block);
    if (trial->team->size == 1 || rows <= 2 * edge) {
        sweep_whole(trial, temporal_block);
        return;
    }
    sweep_and_send(trial, temporal_block, (struct span){0, edge}, (struct span){rows - edge, edge});
    const struct stencil_launch interior =
        launch_for(trial, temporal_block, (struct span){edge, rows - 2 * edge}, (struct span){0});
    stencil->launcher(&interior);
    exchange_end(stencil->exchange);
}

int stencil_use(struct trial *trial, stencil_launcher launcher, const char *remote_name,
                enum norm_place place)
{
    struct stencil *stencil = trial->state;
    stencil->launcher = launcher;
    if (remote_name)
        stencil->remote_launcher =
            (stencil_launcher)exchange_offer(stencil->exchange, remote_name, &stencil->peers);
    solver_use(trial, place == NORM_IN_RESIDUAL_BUFFER ? sweep_edges_first : sweep_whole, place);
    return 0;
}

int stencil_use_strategy(struct trial *trial, stencil_launcher launcher)
{
    struct stencil *stencil = trial->state;
    stencil->launcher = launcher;
    return solver_use_strategy(trial, sweep_whole, stencil->mesh.rows.count * stencil->mesh.width);
}
