/* Compares a stencil's field and residual with the reference, and reports on them. */
#include <string.h>

#include "kernels/lib/arrays.h"
#include "kernels/lib/double_double.h"
#include "kernels/lib/stencil/stencil.h"

/* A sweep rounds a point at most four times, and so may the reference. */
enum { ROUNDINGS_IN_SWEEP = 8, BAND_POINTS = 1 << 21 };

static struct readback read_rows(const struct trial *trial, struct span local_rows)
{
    const struct stencil *stencil = trial->state;
    const size_t row_bytes = (size_t)stencil->mesh.pitch * dtype_size(trial->dtype);
    const char *field = stencil->mesh.field[stencil->solver.current];
    return (struct readback){trial->gpu, field + (size_t)local_rows.first * row_bytes,
                             local_rows.count, row_bytes, trial->error};
}

/* No point grows past the ends and the start, but for the source, which adds less than 1. */
static double largest_point(const struct mesh *mesh)
{
    return fmax(fmax(fabs(mesh->left), fabs(mesh->right)), 1) + (mesh->source ? 1 : 0);
}

static struct deviation compare_window(const struct trial *trial, struct span window,
                                       const double *expected, double bound)
{
    const struct mesh *mesh = &((const struct stencil *)trial->state)->mesh;
    struct deviation worst = {0};
    struct readback rows =
        read_rows(trial, (struct span){window.first - mesh->rows.first, window.count});
    while (readback_next(&rows)) {
#pragma omp parallel for reduction(worse : worst)
        for (int64_t row = rows.piece.first; row < span_end(rows.piece); row++)
            for (int64_t column = 0; column < mesh->columns.count; column++) {
                const double found = dtype_load(mesh->dtype, rows.data,
                                                (row - rows.piece.first) * mesh->pitch + column);
                worst = deviation_worse(
                    worst, deviation_of(found, expected[row * mesh->pitch + column], bound,
                                        (window.first + row) * mesh->total_columns +
                                            mesh->columns.first + column));
            }
    }
    return worst;
}

/* The points along one side of the box. `row` has room for a row. */
static void read_side(const struct trial *trial, int axis, bool is_last, double *row, double *side)
{
    const struct mesh *mesh = &((const struct stencil *)trial->state)->mesh;
    if (axis == 1) {
        readback_doubles(read_rows(trial, (struct span){is_last ? mesh->rows.count - 1 : 0, 1}),
                         trial->dtype, row);
        memcpy(side, row, (size_t)mesh->columns.count * sizeof *side);
        return;
    }
    const int64_t column = is_last ? mesh->columns.count - 1 : 0;
    struct readback rows = read_rows(trial, (struct span){0, mesh->rows.count});
    while (readback_next(&rows))
        for (int64_t i = 0; i < rows.piece.count; i++)
            side[rows.piece.first + i] =
                dtype_load(mesh->dtype, rows.data, i * mesh->pitch + column);
}

/* The points before and after the box along each axis, which stay 0 outside the mesh. */
struct ghosts {
    double *along[2][2];
};

/* By plain MPI: the halos are what is being verified. */
static int fetch_ghosts(struct trial *trial, struct scope *scope, struct ghosts *ghosts)
{
    const struct stencil *stencil = trial->state;
    const struct mesh *mesh = &stencil->mesh;
    const int64_t lengths[] = {mesh->halo_columns ? mesh->rows.count : 0, mesh->columns.count};
    double *row = scope_alloc(scope, HOST, mesh->pitch, sizeof *row);
    double *own = scope_alloc(scope, HOST, max_i64(lengths[0], lengths[1]), sizeof *own);
    for (int i = 0; i < 4; i++)
        ghosts->along[i / 2][i % 2] = scope_alloc_zeroed(scope, HOST, lengths[i / 2], sizeof *own);
    if (trial_agree(trial))
        return -1;
    for (int i = 0; i < 4; i++) {
        const int axis = i / 2, is_last = i % 2, step = (axis ? 3 : 1) * (is_last ? 1 : -1);
        const int to =
            grid_neighbour(&stencil->split.grid, trial->part, NO_DIRECTION + step, false);
        const int from =
            grid_neighbour(&stencil->split.grid, trial->part, NO_DIRECTION - step, false);
        if (to >= 0)
            read_side(trial, axis, is_last, row, own);
        MPI_Sendrecv(own, (int)lengths[axis], MPI_DOUBLE, to < 0 ? MPI_PROC_NULL : to, 0,
                     ghosts->along[axis][!is_last], (int)lengths[axis], MPI_DOUBLE,
                     from < 0 ? MPI_PROC_NULL : from, 0, trial->team->comm, MPI_STATUS_IGNORE);
    }
    return 0;
}

/* Over all ranks: the squared changes of one more sweep. */
static double next_norm(struct trial *trial)
{
    const struct stencil *stencil = trial->state;
    const struct mesh *mesh = &stencil->mesh;
    const int64_t pitch = mesh->pitch, width = mesh->columns.count,
                  height = min_i64(divide_up(BAND_POINTS, pitch), mesh->rows.count);
    struct scope scope = {.error = trial->error};
    struct ghosts ghosts;
    double *before_band = scope_alloc_zeroed(&scope, HOST, (height + 2) * pitch, sizeof(double));
    if (fetch_ghosts(trial, &scope, &ghosts)) {
        scope_close(&scope);
        return NAN;
    }
    double *band = before_band + pitch, squares = 0; /* with a row before and after it */
    for (int64_t first = 0; first < mesh->rows.count; first += height) {
        const int64_t count = min_i64(height, mesh->rows.count - first);
        memcpy(before_band, ghosts.along[1][0], (size_t)width * sizeof *band);
        memcpy(band + count * pitch, ghosts.along[1][1], (size_t)width * sizeof *band);
        const struct span own =
            span_overlap((struct span){first - 1, count + 2}, (struct span){0, mesh->rows.count});
        readback_doubles(read_rows(trial, own), trial->dtype, band + (own.first - first) * pitch);
        for (int64_t row = 0; mesh->halo_columns && row < count; row++) {
            band[row * pitch - 1] = ghosts.along[0][0][first + row];
            band[row * pitch + width] = ghosts.along[0][1][first + row];
        }
        squares +=
            reference_sweep(stencil, band, NULL, pitch,
                            (struct patch){{mesh->rows.first + first, count}, mesh->columns});
    }
    scope_close(&scope);
    return team_sum(trial->team, squares);
}

/* The relative error of summing the squares, which depends on how the variant does it. */
static double summing_error(const struct trial *trial)
{
    const struct stencil *stencil = trial->state;
    const struct solver *solver = &stencil->solver;
    const int64_t points = mesh_points(&stencil->mesh);
    const struct sum_depth depth = solver->strategy.blocks
                                       ? strategy_depth(&solver->strategy, points)
                                       : (struct sum_depth){MAX_SQUARES_IN_DATA_TYPE, points};
    const double roundings =
        (double)(min_i64(depth.in_thread, points) + 2) * dtype_roundoff(trial->dtype) +
        (double)(min_i64(depth.across_threads, points) + trial->team->size) *
            dtype_roundoff(solver->norm_type) +
        (double)points * dtype_roundoff(DTYPE_F64);
    return expm1(team_max(trial->team, roundings));
}

struct expected_residual stencil_verify(struct trial *trial, struct outcome *outcome)
{
    const struct stencil *stencil = trial->state;
    const struct mesh *mesh = &stencil->mesh;
    const struct stop_criterion criterion = stencil->solver.options.criterion;
    const struct stencil_reference *reference = reference_for_last_solve(trial);
    const double sweep_bound =
        deviation_bound(mesh->dtype, ROUNDINGS_IN_SWEEP, largest_point(mesh));
    struct deviation worst = {0};
    for (int i = 0; i < WINDOWS; i++)
        if (reference->windows[i].count > 0)
            worst = deviation_worse(worst, compare_window(trial, reference->windows[i],
                                                          reference->points[i],
                                                          (double)reference->sweeps * sweep_bound));
    outcome_require_elements(
        outcome, trial, reference->random ? "the field from a random start" : "the field", worst);

    /* Each change can be off by one sweep's rounding. */
    const double points = (double)mesh->total_rows * (double)mesh->total_columns;
    const double from_points = sweep_bound * sqrt(points / criterion.scale),
                 summing = summing_error(trial);
    if (solver_rewind(trial, outcome, summing * criterion.tolerance))
        return (struct expected_residual){NAN, 0};
    const double residual = sqrt(next_norm(trial) / criterion.scale);
    return (struct expected_residual){residual, from_points + summing * (residual + from_points)};
}

void stencil_report(struct trial *trial, struct outcome *outcome)
{
    const struct stencil *stencil = trial->state;
    const struct mesh *mesh = &stencil->mesh;
    const struct stencil_model *model = stencil->model;
    struct double_double sum = {0};
    double largest = 0;
    struct readback rows = read_rows(trial, (struct span){0, mesh->rows.count});
    while (readback_next(&rows)) {
#pragma omp parallel for reduction(double_double : sum) reduction(max_or_nan : largest)
        for (int64_t row = 0; row < rows.piece.count; row++)
            for (int64_t column = 0; column < mesh->columns.count; column++) {
                const double term = model->measure(
                    stencil, dtype_load(mesh->dtype, rows.data, row * mesh->pitch + column),
                    mesh->rows.first + rows.piece.first + row, mesh->columns.first + column);
                sum = dd_add(sum, term);
                largest = max_or_nan(largest, term);
            }
    }
    const double total = dd_value(dd_total(trial->team, sum));
    const bool is_sum = model->value_is == COMM_SUM;
    outcome->own_value = is_sum ? dd_value(sum) : largest;
    outcome->value = is_sum ? total : team_max(trial->team, largest);
    outcome_reject_ranks(outcome, trial, !isfinite(dd_value(sum)),
                         "the field holds a value that is not finite");

    if (!mesh->has_ends)
        outcome->split = mesh_split_facts(&stencil->split, mesh->dtype);
    outcome->global_size = mesh->total_rows * mesh->total_columns;
    const double updates = (double)outcome->global_size * (double)outcome->iterations;
    outcome->bytes = updates * model->arrays * (double)dtype_size(mesh->dtype);
    outcome->flops = updates * model->flops;
}
