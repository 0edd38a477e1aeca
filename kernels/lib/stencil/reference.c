#include "kernels/lib/stencil/stencil.h"

#include <string.h>

/* In updates of one point. */
static const double WHOLE_SLAB_COST = 3e8, MAX_WINDOW_COST = 4e9;
enum { WINDOW_POINTS = 65536, WHOLE_SLAB_POINTS = 1 << 23 };

double reference_sweep(const struct stencil *stencil, const double *in, double *out,
                       struct span rows)
{
    const struct mesh *mesh = &stencil->mesh;
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (rows.count * mesh->width > CPU_PARALLEL_POINTS)
    for (int64_t row = 0; row < rows.count; row++)
        for (int64_t column = 0; column < mesh->width; column++) {
            const int64_t at = row * mesh->pitch + column;
            const double next = stencil->model->relax(stencil, in + at, rows.first + row, column);
            squares += (next - in[at]) * (next - in[at]);
            if (out)
                out[at] = next;
        }
    return squares;
}

/* The rows that a window depends on, `sweeps` sweeps earlier. */
static struct span dependency_cone(const struct mesh *mesh, struct span window, int64_t sweeps)
{
    return span_overlap((struct span){window.first - sweeps, window.count + 2 * sweeps},
                        (struct span){0, mesh->total_rows});
}

static double cost_of(const struct mesh *mesh, struct span window, int64_t sweeps)
{
    return (double)dependency_cone(mesh, window, sweeps).count * (double)mesh->width *
           (double)sweeps;
}

static void simulate(const struct trial *trial, const struct stencil_reference *reference,
                     struct span window, double *points)
{
    const struct stencil *stencil = trial->state;
    const struct mesh *mesh = &stencil->mesh;
    const int64_t top = dependency_cone(mesh, window, reference->sweeps).first - 1;
    const int64_t size = (dependency_cone(mesh, window, reference->sweeps).count + 2) * mesh->pitch;
    struct scope scope = {.error = trial->error};
    double *fields = scope_alloc(&scope, HOST, 2 * size, sizeof *fields);
    if (!fields)
        return;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < size; i++)
        fields[i] = fields[size + i] =
            mesh_start(mesh, reference->random ? START_RANDOM : START_ZERO, top + i / mesh->pitch,
                       i % mesh->pitch);
    for (int64_t sweep = 1; sweep <= reference->sweeps; sweep++) {
        const struct span rows = dependency_cone(mesh, window, reference->sweeps - sweep);
        double *first = fields + (rows.first - top) * mesh->pitch;
        reference_sweep(stencil, first + (sweep - 1) % 2 * size, first + sweep % 2 * size, rows);
    }
    memcpy(points, fields + reference->sweeps % 2 * size + (window.first - top) * mesh->pitch,
           (size_t)(window.count * mesh->pitch) * sizeof *points);
    scope_close(&scope);
}

static void apply_closed_form(const struct stencil *stencil, int64_t sweeps, struct span window,
                              double *points)
{
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < window.count; row++)
        for (int64_t column = 0; column < stencil->mesh.width; column++)
            points[row * stencil->mesh.pitch + column] =
                stencil->model->closed_form(stencil, sweeps, window.first + row, column);
}

static void choose_windows(const struct mesh *mesh, int64_t simulated_sweeps, struct span *windows)
{
    const struct span slab = mesh->rows;
    const int64_t height = max_i64(2 * (int64_t)MAX_DEPTH, WINDOW_POINTS / mesh->width);
    if (slab.count <= WINDOWS * height ||
        (cost_of(mesh, slab, simulated_sweeps) <= WHOLE_SLAB_COST &&
         slab.count * mesh->pitch <= WHOLE_SLAB_POINTS)) {
        windows[0] = slab;
    } else {
        const int64_t inner =
            (int64_t)(random_bits(mesh->seed, slab.first) % (uint64_t)(slab.count - height));
        windows[0] = (struct span){slab.first, height};
        windows[1] = (struct span){span_end(slab) - height, height};
        windows[2] = (struct span){slab.first + inner, height};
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
