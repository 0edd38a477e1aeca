/* jacobi1d: steady heat in a rod whose ends are held at fixed temperatures. */
#include "kernels/lib/stencil/stencil.h"
#include "kernels/workload.h"
#include "kernels/workloads/jacobi1d/kernels.h"

#define TYPED_FILE "kernels/workloads/jacobi1d/cpu_typed.h"
#include "kernels/core/each_real.h"

static void jacobi1d_cpu(const struct stencil_launch *launch)
{
    const struct mesh *mesh = &launch->mesh;
    const void *in = mesh->field[launch->temporal_block.from];
    void *out = mesh->field[!launch->temporal_block.from];
    if (mesh->rows.count > 0) { /* for the mesh's ends, where this slab has them */
        dtype_store(mesh->dtype, out, 0, dtype_load(mesh->dtype, in, 0));
        dtype_store(mesh->dtype, out, mesh->rows.count - 1,
                    dtype_load(mesh->dtype, in, mesh->rows.count - 1));
    }
    const struct span inner =
        span_overlap((struct span){1 - mesh->rows.first, mesh->total_rows - 2},
                     (struct span){0, mesh->rows.count});
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (inner.count > CPU_PARALLEL_POINTS)
    for (int64_t first = inner.first; first < span_end(inner); first += MAX_SQUARES_IN_DATA_TYPE)
        squares += BY_DTYPE(mesh->dtype, sweep_run)(
            in, out, span_overlap((struct span){first, MAX_SQUARES_IN_DATA_TYPE}, inner));
    if (launch->temporal_block.norms)
        *(double *)launch->temporal_block.norms = squares;
}

static double relax(const struct stencil *stencil, const double *at, int64_t pitch, int64_t row,
                    int64_t column)
{
    (void)pitch;
    (void)column;
    return mesh_is_end(&stencil->mesh, row) ? *at : (at[-1] + at[1]) / 2;
}

static double temperature(const struct stencil *stencil, double point, int64_t row, int64_t column)
{
    (void)stencil, (void)row, (void)column;
    return point;
}

static const struct stencil_model model = {
    .relax = relax, .measure = temperature, .value_is = COMM_SUM, .arrays = 2, .flops = 5};

static struct footprint footprint(const struct settings *settings)
{
    return stencil_footprint(settings, settings_global_size(settings), 1, model.arrays);
}

/* The residual adds squares of changes, so it underflows long before the field does. */
static int require_range(const struct trial *trial, const struct mesh *shape)
{
    const double start = setting_is(trial->settings, "init", "random") ? 1 : 0;
    const double largest = fmax(fmax(fabs(shape->left), fabs(shape->right)), start);
    if (dtype_underflows(trial->dtype, largest))
        return range_skip(trial->error, trial->dtype, "left and right underflow");
    if (largest == 0 || setting_count(trial->settings, "check_every") == 0)
        return 0;
    const double tolerance = setting_real(trial->settings, "tolerance");
    const double resolved = fmax(tolerance, largest * dtype_roundoff(trial->dtype));
    const double deciding_change = tolerance > 0 ? fmin(largest, resolved) : largest;
    if (deciding_change < sqrt(dtype_min(trial->dtype)))
        return range_skip(trial->error, trial->dtype,
                          "with left and right this small, the squares in the residual underflow");
    return 0;
}

static int setup(struct trial *trial)
{
    const struct mesh shape = {
        .total_rows = settings_global_size(trial->settings),
        .total_columns = 1,
        .has_ends = true,
        .left = setting_real(trial->settings, "left"),
        .right = setting_real(trial->settings, "right"),
    };
    if (require_range(trial, &shape))
        return -1;
    return stencil_setup(trial, &model, shape, (double)shape.total_rows, JACOBI1D_DEPTH);
}

static int prepare_textbook(struct trial *trial)
{
    return stencil_use(trial, jacobi1d_textbook, true, NORM_IN_SPACE);
}

static int prepare_strategy(struct trial *trial)
{
    return stencil_use_strategy(trial, jacobi1d_strategy);
}

static int prepare_tuned(struct trial *trial)
{
    return stencil_use(trial, jacobi1d_tuned, true, NORM_IN_RESIDUAL_BUFFER);
}

static int prepare_cpu(struct trial *trial)
{
    return stencil_use(trial, jacobi1d_cpu, false, NORM_ON_HOST);
}

const struct workload jacobi1d_workload = {
    .name = "jacobi1d",
    .help = "steady heat in a rod, by Jacobi sweeps",
    .size_unit = "points",
    .traits = SOLVER_TRAITS,
    .params =
        (const struct param[]){
            SIZE_PARAM("4194304", "points, with both ends"),
            DTYPE_PARAM("f32", "f64"),
            {"left", "the first point's value", PARAM_REAL, ROLE_PROBLEM, "5", .min = -1e12,
             .max = 1e12},
            {"right", "the last point's value", PARAM_REAL, ROLE_PROBLEM, "10", .min = -1e12,
             .max = 1e12},
            INIT_PARAM,
            SOLVER_PARAMS("1e-4", "1000"),
            {0},
        },
    .variants =
        (const struct variant[]){
            {"textbook", "a thread for each point, and a wait for each sweep",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare_textbook, solver_run},
            STRATEGY_VARIANTS(prepare_strategy, solver_run),
            {"tuned",
             "temporal blocking in registers, 16 sweeps deep; convergence check on the GPU",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_KEEPS_INPUTS, prepare_tuned, solver_run},
            {"cpu", "OpenMP, vectorised", TRAIT_KEEPS_INPUTS, prepare_cpu, solver_run},
            {0},
        },
    .baseline = "textbook",
    .bound_by_memory = true,
    .problem_size = sizeof(struct stencil_problem),
    .state_size = sizeof(struct stencil),
    .resolve = solver_resolve,
    .footprint = footprint,
    .setup = setup,
    .judge = solver_judge,
    .verify = solver_verify,
};
