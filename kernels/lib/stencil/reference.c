#include "kernels/lib/stencil/stencil.h"

#include <string.h>

/* In updates of one point. */
static const double WHOLE_BOX_COST = 3e8, MAX_WINDOW_COST = 4e9;
enum { WINDOW_POINTS = 65536, WHOLE_BOX_POINTS = 1 << 23 };

double reference_sweep(const struct stencil *stencil, const double *in, double *out, int64_t pitch,
                       struct patch patch)
{
    const struct span rows = patch.rows, columns = patch.columns;
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (rows.count * columns.count > CPU_PARALLEL_POINTS)
    for (int64_t row = 0; row < rows.count; row++)
        for (int64_t column = 0; column < columns.count; column++) {
            const int64_t at = row * pitch + column;
            const double next = stencil->model->relax(stencil, in + at, pitch, rows.first + row,
                                                      columns.first + column);
            squares += (next - in[at]) * (next - in[at]);
            if (out)
                out[at] = next;
        }
    return squares;
}

static struct span widened(struct span span, int64_t by, int64_t total)
{
    return span_overlap((struct span){span.first - by, span.count + 2 * by},
                        (struct span){0, total});
}

/* The points that a window depends on, `sweeps` sweeps earlier. */
static struct patch dependency_cone(const struct mesh *mesh, struct span window, int64_t sweeps)
{
    return (struct patch){widened(window, sweeps, mesh->total_rows),
                          widened(mesh->columns, sweeps, mesh->total_columns)};
}

static double cost_of(const struct mesh *mesh, struct span window, int64_t sweeps)
{
    const struct patch cone = dependency_cone(mesh, window, sweeps);
    return (double)cone.rows.count * (double)cone.columns.count * (double)sweeps;
}

static void simulate(const struct trial *trial, const struct stencil_reference *reference,
                     struct span window, double *points)
{
    const struct stencil *stencil = trial->state;
    const struct mesh *mesh = &stencil->mesh;
    const struct patch base = dependency_cone(mesh, window, reference->sweeps);
    const int64_t top = base.rows.first - 1, left = base.columns.first;
    const int64_t pitch = base.columns.count + !mesh->has_ends; /* a zero between rows */
    const int64_t size = (base.rows.count + 2) * pitch;
    struct scope scope = {.error = trial->error};
    double *fields = scope_alloc(&scope, HOST, 2 * size, sizeof *fields);
    if (!fields)
        return;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < size; i++)
        fields[i] = fields[size + i] =
            mesh_start(mesh, reference->random ? START_RANDOM : START_ZERO, top + i / pitch,
                       i % pitch < base.columns.count ? left + i % pitch : -1);
    for (int64_t sweep = 1; sweep <= reference->sweeps; sweep++) {
        const struct patch cone = dependency_cone(mesh, window, reference->sweeps - sweep);
        double *first = fields + (cone.rows.first - top) * pitch + cone.columns.first - left;
        reference_sweep(stencil, first + (sweep - 1) % 2 * size, first + sweep % 2 * size, pitch,
                        cone);
    }
    const double *last = fields + reference->sweeps % 2 * size + mesh->columns.first - left;
    for (int64_t row = 0; row < window.count; row++)
        memcpy(points + row * mesh->pitch, last + (window.first + row - top) * pitch,
               (size_t)mesh->columns.count * sizeof *points);
    scope_close(&scope);
}

static void apply_closed_form(const struct stencil *stencil, int64_t sweeps, struct span window,
                              double *points)
{
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < window.count; row++)
        for (int64_t column = 0; column < stencil->mesh.columns.count; column++)
            points[row * stencil->mesh.pitch + column] = stencil->model->closed_form(
                stencil, sweeps, window.first + row, stencil->mesh.columns.first + column);
}

/* The host cannot afford to sweep a large box. It checks the first and last rows, which the halos
 * reach, and a seeded band between them. A window that would still cost too much is left out. */
static void choose_windows(const struct mesh *mesh, int64_t simulated_sweeps, struct span *windows)
{
    const struct span box = mesh->rows;
    const int64_t height = max_i64(2 * (int64_t)MAX_DEPTH, WINDOW_POINTS / mesh->columns.count);
    if (box.count <= WINDOWS * height || (cost_of(mesh, box, simulated_sweeps) <= WHOLE_BOX_COST &&
                                          box.count * mesh->pitch <= WHOLE_BOX_POINTS)) {
        windows[0] = box;
    } else {
        const int64_t inner =
            (int64_t)(random_bits(mesh->seed, box.first) % (uint64_t)(box.count - height));
        windows[0] = (struct span){box.first, height};
        windows[1] = (struct span){span_end(box) - height, height};
        windows[2] = (struct span){box.first + inner, height};
    }
    for (int i = 0; i < WINDOWS; i++)
        if (cost_of(mesh, windows[i], simulated_sweeps) > MAX_WINDOW_COST)
            windows[i].count = 0;
}

const struct stencil_reference *reference_for_last_solve(struct trial *trial)
{
    const struct stencil *stencil = trial->state;
    const int64_t sweeps = stencil->solver.iterations;
    const bool random = stencil->solver.options.random_start;
    struct stencil_problem *problem = trial->problem;
    struct stencil_reference *reference =
        &problem->references[sweeps != stencil->solver.ops->probe_sweeps];
    if (reference->sweeps == sweeps && reference->random == random)
        return reference;

    *reference = (struct stencil_reference){sweeps, random};
    const bool is_known = !random && stencil->model->closed_form;
    choose_windows(&stencil->mesh, is_known ? 0 : sweeps, reference->windows);
    for (int i = 0; i < WINDOWS; i++) {
        struct span *window = &reference->windows[i];
        double *points = reference->points[i] = scope_alloc(
            trial->problem_scope, HOST, window->count * stencil->mesh.pitch, sizeof *points);
        if (!points)
            window->count = 0;
        else if (is_known)
            apply_closed_form(stencil, sweeps, *window, points);
        else if (window->count > 0)
            simulate(trial, reference, *window, points);
    }
    return reference;
}
