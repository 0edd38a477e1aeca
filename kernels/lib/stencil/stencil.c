#include "kernels/lib/stencil/stencil.h"

#include "kernels/lib/checks.h"

/* The left and right edges of a box are nearly a tile wide, since a narrower one costs as much. */
enum { SIDE_COLUMNS = 96 };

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
    return ((const struct stencil *)trial->state)->is_mapped && comm_sends_directly(trial->comm);
}

/* The start is known everywhere, so it fills the halos too. */
static void restart(struct trial *trial)
{
    const struct stencil *stencil = trial->state;
    fill(trial, stencil->solver.options.random_start ? START_RANDOM : START_ZERO, 0);
    /* No kernel may read a neighbour's start before it is there. */
    if (is_kernel_initiated(trial)) {
        exchange_begin_by_kernel(stencil->halo.exchange);
        exchange_end(stencil->halo.exchange);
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

int stencil_setup(struct trial *trial, const struct stencil_model *model, struct mesh shape,
                  double norm_points, int tuned_depth)
{
    struct stencil *stencil = trial->state;
    if (solver_setup(trial, &stencil_ops,
                     (struct stop_criterion){COMM_SUM, norm_points, .limit = INFINITY}))
        return -1;
    stencil->solver.options.random_start = setting_is(trial->settings, "init", "random");
    stencil->split = mesh_split_of(trial->settings, &shape, trial->team->parts, tuned_depth);
    stencil->solver.depth = stencil->split.depth;
    if (stencil->split.grid.parts[0] > 1 &&
        team_takes_heaviest_part(trial->team, trial->team->rank))
        trial->part = grid_halo(&stencil->split.grid, 1, false).part;
    stencil->model = model;

    struct mesh *mesh = &stencil->mesh;
    *mesh = shape;
    mesh->dtype = trial->dtype;
    mesh->seed = trial->seed;
    mesh_take_box(mesh, &stencil->split, trial->part);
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
    mesh_halo_connect(&stencil->halo, trial, mesh, &stencil->split);
    return error_status(trial->error);
}

static struct stencil_launch launch_for(const struct trial *trial,
                                        const struct temporal_block *temporal_block,
                                        struct patch first, struct patch second)
{
    const struct stencil *stencil = trial->state;
    return (struct stencil_launch){
        stencil->mesh, *temporal_block,           {first, second},
        {0},           &stencil->solver.strategy, &stencil->solver.block_norms,
        trial->gpu};
}

static void sweep(const struct trial *trial, const struct temporal_block *temporal_block,
                  struct patch first, struct patch second)
{
    const struct stencil_launch launch = launch_for(trial, temporal_block, first, second);
    ((const struct stencil *)trial->state)->launcher(&launch);
}

/* Sweeps the last of the points that neighbours depend on, and starts sending them all. */
static void sweep_and_send(const struct trial *trial, const struct temporal_block *temporal_block,
                           struct patch first, struct patch second)
{
    const struct stencil *stencil = trial->state;
    if (is_kernel_initiated(trial)) {
        struct stencil_launch launch = launch_for(trial, temporal_block, first, second);
        launch.neighbours = stencil->neighbours;
        stencil->launcher(&launch);
        exchange_begin_by_kernel(stencil->halo.exchange);
        return;
    }
    sweep(trial, temporal_block, first, second);
    mesh_halo_begin(&stencil->halo, &stencil->mesh, stencil->mesh.field[!temporal_block->from]);
}

static void receive(const struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct stencil *stencil = trial->state;
    mesh_halo_end(&stencil->halo, &stencil->mesh, stencil->mesh.field[!temporal_block->from]);
}

static void sweep_whole(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct mesh *mesh = &((const struct stencil *)trial->state)->mesh;
    const struct patch box = {{0, mesh->rows.count}, {0, mesh->columns.count}};
    sweep_and_send(trial, temporal_block, box, (struct patch){0});
    receive(trial, temporal_block);
}

static void sweep_edges_first(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct stencil *stencil = trial->state;
    const int64_t height = stencil->mesh.rows.count, width = stencil->mesh.columns.count;
    const int64_t edge = stencil->solver.depth,
                  side = stencil->mesh.halo_columns ? SIDE_COLUMNS : 0;
    if (height == 0)
        temporal_block_without_points(temporal_block);
    if (!trial->comm->is_divided || height <= 2 * edge || width <= 3 * side) {
        sweep_whole(trial, temporal_block);
        return;
    }
    const int64_t right = side ? (width - side) / COLUMN_UNIT * COLUMN_UNIT : width;
    const struct span inner_rows = {edge, height - 2 * edge}, all_columns = {0, width};
    if (side)
        sweep(trial, temporal_block, (struct patch){inner_rows, {right, width - right}},
              (struct patch){inner_rows, {0, side}});
    sweep_and_send(trial, temporal_block, (struct patch){{0, edge}, all_columns},
                   (struct patch){{height - edge, edge}, all_columns});
    struct stencil_launch interior = launch_for(
        trial, temporal_block, (struct patch){inner_rows, {side, right - side}}, (struct patch){0});
    interior.overlaps_exchange = trial->comm->can_capture; /* MPI's copies need no SM */
    stencil->launcher(&interior);
    receive(trial, temporal_block);
}

/* For a slab, whose halos are whole rows. */
static void map_neighbours(struct stencil *stencil, struct rb_comm *comm)
{
    const struct mesh *mesh = &stencil->mesh;
    const struct exchange *exchange = stencil->halo.exchange;
    const size_t size = dtype_size(mesh->dtype);
    stencil->is_mapped = true;
    stencil->neighbours.count = exchange->count;
    for (int i = 0; i < exchange->count; i++) {
        const struct route *route = &exchange->routes[i];
        struct mapped_neighbour *neighbour = &stencil->neighbours.at[i];
        neighbour->sent =
            (struct span){(int64_t)(route->message.send_offset / size) - HALO_ROWS * mesh->pitch,
                          (int64_t)(route->message.send_bytes / size)};
        for (int iterate = 0; iterate < 2; iterate++) {
            const char *own = (char *)mesh->field[iterate] - HALO_ROWS * row_bytes(mesh);
            char *theirs = comm->direct.address_on(comm, own, route->message.peer);
            neighbour->halo[iterate] = theirs + route->peer_receive_offset;
            neighbour->edge[iterate] = theirs + route->peer_send_offset;
        }
    }
}

int stencil_use(struct trial *trial, stencil_launcher launcher, bool reaches_neighbours,
                enum norm_place place)
{
    struct stencil *stencil = trial->state;
    stencil->launcher = launcher;
    if (reaches_neighbours && !stencil->mesh.halo_columns && trial->comm->direct.has_halos &&
        comm_sends_directly(trial->comm))
        map_neighbours(stencil, trial->comm);
    solver_use(trial, place == NORM_IN_RESIDUAL_BUFFER ? sweep_edges_first : sweep_whole, place);
    return 0;
}

int stencil_use_strategy(struct trial *trial, stencil_launcher launcher)
{
    struct stencil *stencil = trial->state;
    stencil->launcher = launcher;
    return solver_use_strategy(trial, sweep_whole, mesh_points(&stencil->mesh));
}
