/* jacobi2d: Poisson's equation on a square, with a solution that is known at every sweep. */
#include "kernels/lib/stencil/stencil.h"
#include "kernels/workload.h"
#include "kernels/workloads/jacobi2d/kernels.h"

#define TYPED_FILE "kernels/workloads/jacobi2d/cpu_typed.h"
#include "kernels/core/each_real.h"

static void jacobi2d_cpu(const struct stencil_launch *launch)
{
    const struct mesh *mesh = &launch->mesh;
    double squares = 0;
#pragma omp parallel for schedule(static) reduction(+ : squares) if (mesh->rows.count * mesh->columns.count > CPU_PARALLEL_POINTS)
    for (int64_t row = 0; row < mesh->rows.count; row++)
        for (int64_t column = 0; column < mesh->columns.count; column += MAX_SQUARES_IN_DATA_TYPE) {
            const struct span run = {
                row * mesh->pitch + column,
                min_i64(MAX_SQUARES_IN_DATA_TYPE, mesh->columns.count - column)};
            squares += BY_DTYPE(mesh->dtype, sweep_run)(mesh, launch->temporal_block.from, run);
        }
    if (launch->temporal_block.norms)
        *(double *)launch->temporal_block.norms = squares;
}

struct poisson {
    struct stencil stencil;
    double h;
    double *sines; /* h sin(pi x) at each column, and so at each row */
};

static double source_at(const struct stencil *stencil, int64_t row, int64_t column)
{
    const double *sines = ((const struct poisson *)stencil)->sines;
    return sines[row] * sines[column];
}

static double relax(const struct stencil *stencil, const double *at, int64_t pitch, int64_t row,
                    int64_t column)
{
    return (source_at(stencil, row, column) + at[-pitch] + at[pitch] + at[-1] + at[1]) / 4;
}

/* The source is an eigenvector of the sweep, with eigenvalue 1 - gap. */
static double closed_form(const struct stencil *stencil, int64_t sweeps, int64_t row,
                          int64_t column)
{
    const double half_angle = sin(M_PI * ((const struct poisson *)stencil)->h / 2);
    const double gap = 2 * half_angle * half_angle;
    const double reached =
        gap < 0.5 ? -expm1((double)sweeps * log1p(-gap)) : 1 - pow(1 - gap, (double)sweeps);
    return reached * source_at(stencil, row, column) / (4 * gap);
}

static double distance_from_solution(const struct stencil *stencil, double point, int64_t row,
                                     int64_t column)
{
    const double h = ((const struct poisson *)stencil)->h;
    return fabs(point - source_at(stencil, row, column) / (h * h * 2 * M_PI * M_PI));
}

static const struct stencil_model model = {relax,    closed_form, distance_from_solution,
                                           COMM_MAX, .arrays = 3, .flops = 8};

static int64_t side_of(const struct settings *settings)
{
    const double growth =
        setting_is(settings, "scaling", "weak") ? (double)setting_count(settings, "ranks") : 1;
    return llround((double)setting_count(settings, "size") * sqrt(growth));
}

static struct mesh shape_of(const struct settings *settings)
{
    return (struct mesh){.total_rows = side_of(settings), .total_columns = side_of(settings)};
}

static int tuned_depth(const struct settings *settings)
{
    return settings_dtype(settings) == DTYPE_F32 ? JACOBI2D_DEPTH_F32 : JACOBI2D_DEPTH_F64;
}

static int describe_split(const struct settings *settings, struct split_facts *facts,
                          struct error *error)
{
    (void)error;
    const struct mesh shape = shape_of(settings);
    const struct mesh_split split = mesh_split_of(
        settings, &shape, (int)setting_count(settings, "ranks"), tuned_depth(settings));
    *facts = mesh_split_facts(&split, settings_dtype(settings));
    return 0;
}

static struct footprint footprint(const struct settings *settings)
{
    return stencil_footprint(settings, side_of(settings), side_of(settings), model.arrays);
}

static int fill_source(struct trial *trial)
{
    struct poisson *poisson = trial->state;
    struct mesh *mesh = &poisson->stencil.mesh;
    const size_t size = dtype_size(mesh->dtype);
    char *buffer = scope_alloc(trial->scope, trial->gpu, mesh_elements(mesh), size);
    const double *sines =
        scope_copy(trial->scope, trial->gpu, poisson->sines, mesh->total_columns, sizeof *sines);
    if (error_status(trial->error))
        return -1;
    mesh->source = buffer + (size_t)(HALO_ROWS * mesh->pitch) * size;
    if (trial->gpu) {
        jacobi2d_fill_source_gpu(*mesh, sines);
        return 0;
    }
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < mesh_elements(mesh); i++)
        jacobi2d_fill_source_one(mesh, sines, i);
    return 0;
}

static int setup(struct trial *trial)
{
    struct poisson *poisson = trial->state;
    const int64_t side = side_of(trial->settings);
    if (stencil_setup(trial, &model, shape_of(trial->settings), 1, tuned_depth(trial->settings)) ||
        !(poisson->sines = scope_alloc(trial->scope, HOST, side, sizeof(double))))
        return -1;
    poisson->h = 2 / (double)(side + 1);
    for (int64_t i = 0; i < side; i++)
        poisson->sines[i] = poisson->h * sin(M_PI * ((double)(i + 1) * poisson->h - 1));
    return fill_source(trial);
}

static int prepare_textbook(struct trial *trial)
{
    struct stencil *stencil = trial->state;
    stencil_use(trial, jacobi2d_textbook, false, NORM_ON_HOST);
    return block_norms_prepare(&stencil->solver.block_norms, trial->dtype,
                               stencil->mesh.rows.count * stencil->mesh.pitch, trial->scope);
}

static int prepare_strategy(struct trial *trial)
{
    return stencil_use_strategy(trial, jacobi2d_strategy);
}

static int prepare_tuned(struct trial *trial)
{
    return stencil_use(trial, jacobi2d_tuned, true, NORM_IN_RESIDUAL_BUFFER);
}

static int prepare_cpu(struct trial *trial)
{
    return stencil_use(trial, jacobi2d_cpu, false, NORM_ON_HOST);
}

const struct workload jacobi2d_workload = {
    .name = "jacobi2d",
    .help = "Poisson's equation on a square, by Jacobi sweeps",
    .size_unit = "points a side",
    .traits = SOLVER_TRAITS | TRAIT_SQUARE_MESH,
    .params =
        (const struct param[]){
            {"size", "inner points along one side", PARAM_COUNT, ROLE_PROBLEM, "64", .min = 1,
             .max = 0x1p24},
            DTYPE_PARAM("f32", "f64"),
            INIT_PARAM,
            {"partition", "how ranks split the square", PARAM_WORD, ROLE_METHOD, "auto",
             WORDS("auto", "rows", "blocks"), .splits_problem = true},
            SOLVER_PARAMS("1e-6", "100000"),
            {0},
        },
    .variants =
        (const struct variant[]){
            {"textbook", "a sweep, a second kernel for the norm, and a sum on the host",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare_textbook, solver_run},
            STRATEGY_VARIANTS(prepare_strategy, solver_run),
            {"tuned",
             "temporal blocking in registers, 8 or 12 sweeps deep; convergence check on the GPU",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_KEEPS_INPUTS, prepare_tuned, solver_run},
            {"cpu", "OpenMP, vectorised", TRAIT_KEEPS_INPUTS, prepare_cpu, solver_run},
            {0},
        },
    .baseline = "textbook",
    .bound_by_memory = true,
    .problem_size = sizeof(struct stencil_problem),
    .state_size = sizeof(struct poisson),
    .resolve = solver_resolve,
    .footprint = footprint,
    .describe_split = describe_split,
    .setup = setup,
    .judge = solver_judge,
    .verify = solver_verify,
};
