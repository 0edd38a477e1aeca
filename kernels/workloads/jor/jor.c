/* jor: Jacobi over-relaxation for A x = b, with A split into diagonal and off-diagonal parts. */
#include "kernels/workloads/jor/jor.h"

#include "kernels/lib/arrays.h"
#include "kernels/lib/solver/linear_system.h"
#include "kernels/lib/spmv/cpu_rows.h"
#include "kernels/workload.h"
#include "kernels/workloads/jor/kernels.h"

#define TYPED_FILE "kernels/workloads/jor/cpu_typed.h"
#include "kernels/core/each_real.h"

static void jor_cpu(const struct jor_task *task, const struct temporal_block *temporal_block)
{
    double largest = 0;
#pragma omp parallel if (task->off_diagonal->entries > CSR_PARALLEL_ENTRIES) reduction(max_or_nan  \
                                                                                       : largest)
    largest =
        BY_DTYPE(task->off_diagonal->dtype, sweep_rows)(task, csr_thread_rows(task->off_diagonal));
    if (temporal_block->norms)
        *(double *)temporal_block->norms = largest;
}

/* A change this many times the first means divergence. */
static const double DIVERGENCE_FACTOR = 1e10;

static int check_inputs(const struct settings *settings, struct error *error)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    return matrix_check(&spec, true, error) ? -1 : system_check_vectors(settings, error);
}

static struct footprint footprint(const struct settings *settings)
{
    return case_matrix_footprint(settings, 6, 7);
}

static int make_problem(struct trial *trial)
{
    struct jor_problem *problem = trial->problem;
    struct linear_system *system = &problem->system;
    if (case_matrix_open(&system->input, trial))
        return -1;
    const bool homogeneous = setting_is(trial->settings, "rhs", "zero");
    /* The relative criterion asks for the digits of every element of x, however small. */
    const bool relative = setting_is(trial->settings, "criterion", "relative");
    const double rows = (double)system->input.matrix.shape.rows;
    problem->first_change = NAN;
    return system_read_vectors(trial, homogeneous ? 0 : 1, homogeneous ? 1 / rows : 0, relative);
}

static void restart(struct trial *trial)
{
    const struct jor_state *state = trial->state;

    if (state->solver.options.random_start)
        pattern_fill_layout(trial, &(struct pattern){PATTERN_UNIFORM, trial->dtype, trial->seed},
                            state->x[0], &system_matrix(trial)->rows);
    else
        memory_copy(trial->gpu, state->x[0], state->start, system_vector_bytes(trial));
}

static void poison(struct trial *trial)
{
    const struct jor_state *state = trial->state;
    memory_poison(trial->gpu, state->x[0], system_vector_bytes(trial));
    memory_poison(trial->gpu, state->x[1], system_vector_bytes(trial));
    watch_poison(trial, WATCH_POISONED);
}

static const struct solver_ops jor_ops = {restart,           poison,
                                          jor_verify,        jor_report,
                                          jor_diagnose,      jor_fetch_solution,
                                          .probe_sweeps = 3, .can_diverge = true};

static int setup(struct trial *trial)
{
    struct jor_problem *problem = trial->problem;
    struct jor_state *state = trial->state;
    const bool relative = setting_is(trial->settings, "criterion", "relative");
    if (solver_setup(trial, &jor_ops, (struct stop_criterion){COMM_MAX, .is_relative = relative}) ||
        case_spmv_setup(&state->spmv, &problem->system.input, trial, true))
        return -1;
    if (isnan(problem->first_change)) {
        if (jor_require_system_range(trial))
            return -1;
        problem->first_change = jor_first_change(trial);
    }
    state->solver.options.criterion.limit = DIVERGENCE_FACTOR * problem->first_change;

    state->task = (struct jor_task){
        .off_diagonal = &state->spmv.matrix.split->local,
        .diagonal = state->spmv.matrix.split->diagonal,
        .b = system_place(trial, problem->system.b),
        .omega = setting_real(trial->settings, "omega"),
        .relative = relative,
    };
    state->reduced_b = system_place(trial, problem->system.b);
    state->start = system_place(trial, problem->system.start);
    for (int i = 0; i < 2; i++) {
        state->x[i] = system_place(trial, NULL);
        watch(trial, (struct watched){WATCH_STATE, state->x[i], system_vector_bytes(trial)});
    }
    return error_status(trial->error);
}

static struct jor_task task_for(const struct jor_state *state,
                                const struct temporal_block *temporal_block)
{
    struct jor_task task = state->task;
    task.x = state->x[temporal_block->from];
    task.next = state->x[!temporal_block->from];
    task.limit = state->solver.options.criterion.limit;
    return task;
}

/* Waits for the other ranks, and folds their part of the SpMV into b. */
static struct jor_task task_after_exchange(const struct jor_state *state,
                                           const struct temporal_block *temporal_block)
{
    struct jor_task task = task_for(state, temporal_block);
    dist_spmv_begin_remote(&state->spmv.plan, task.x);
    dist_spmv_end_remote(&state->spmv.plan);
    dist_spmv_add_remote(&state->spmv.plan, task.b, -1, state->reduced_b);
    task.b = state->reduced_b;
    return task;
}

static int prepare_spmv(struct trial *trial, enum spmv_method kind)
{
    struct jor_state *state = trial->state;
    return case_spmv_prepare(&state->spmv, trial, kind, true, state->x[0], state->x[1]);
}

static void sweep_textbook(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct jor_state *state = trial->state;
    const struct jor_task task = task_after_exchange(state, temporal_block);
    jor_textbook(&task, temporal_block, &state->spmv.plan.local, &state->solver.block_norms);
}

static int prepare_textbook(struct trial *trial)
{
    struct jor_state *state = trial->state;
    solver_use(trial, sweep_textbook, NORM_ON_HOST);
    if (block_norms_prepare(&state->solver.block_norms, trial->dtype,
                            state->task.off_diagonal->rows, trial->scope))
        return -1;
    return prepare_spmv(trial, SPMV_CUSPARSE_ALG1);
}

static void sweep_strategy(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct jor_state *state = trial->state;
    const struct jor_task task = task_after_exchange(state, temporal_block);
    jor_strategy(&task, temporal_block, &state->solver.strategy);
}

static int prepare_strategy(struct trial *trial)
{
    const struct jor_state *state = trial->state;
    if (solver_use_strategy(trial, sweep_strategy, state->task.off_diagonal->rows))
        return -1;
    return prepare_spmv(trial, SPMV_CSR_SCALAR);
}

static void sweep_tuned(struct trial *trial, const struct temporal_block *temporal_block)
{
    struct jor_state *state = trial->state;
    const struct jor_task task = task_for(state, temporal_block);
    state->boundary.rows = dist_spmv_boundary(&state->spmv.plan);
    if (!state->boundary.rows.flagged.inbox)
        dist_spmv_begin_remote(&state->spmv.plan, task.x);
    if (task.off_diagonal->rows > 0)
        jor_tuned_local(&task, temporal_block, &state->spmv.plan.local, &state->boundary);
    else
        temporal_block_without_points(temporal_block);
    dist_spmv_end_remote(&state->spmv.plan);
    jor_tuned_boundary(&task, temporal_block, trial->comm, &state->boundary);
}

static void sweep_resident(struct trial *trial, const struct sweep_loop *loop)
{
    const struct jor_state *state = trial->state;
    const struct jor_resident_run run = {task_for(state, &(struct temporal_block){.from = 0}),
                                         *loop};
    resident_launch(&state->solver.resident, &state->spmv.matrix, jor_resident_kernel(trial->dtype),
                    &run);
}

static int prepare_tuned(struct trial *trial)
{
    struct jor_state *state = trial->state;
    struct solver *solver = &state->solver;
    const struct split_matrix *split = state->spmv.matrix.split;
    solver_use(trial, sweep_tuned, NORM_IN_RESIDUAL_BUFFER);
    solver->sweep_reduces = true;
    solver->run_resident = sweep_resident;
    if (prepare_spmv(trial, SPMV_TUNED) == 0 && trial->comm->is_divided) {
        const int64_t words = divide_up(split->local.rows, 32);
        uint32_t *mask = scope_alloc_zeroed(trial->scope, trial->gpu, words + 1, sizeof *mask);
        state->boundary = (struct jor_boundary){split->remote.rows > 0 ? mask : NULL,
                                                dist_spmv_boundary(&state->spmv.plan),
                                                mask ? mask + words : NULL};
        if (mask)
            jor_mark_boundary(&state->boundary, mask);
    }
    if (trial_agree(trial))
        return -1;
    if (settings_format(trial->settings) == RB_SPMV_AUTO)
        resident_plan(&solver->resident, &state->spmv.plan, trial->scope,
                      jor_resident_kernel(trial->dtype), JOR_RESIDENT_VECTORS);
    state->spmv.is_resident = solver->resident.blocks > 0;
    return error_status(trial->error);
}

static void sweep_cpu(struct trial *trial, const struct temporal_block *temporal_block)
{
    const struct jor_task task = task_after_exchange(trial->state, temporal_block);
    jor_cpu(&task, temporal_block);
}

static int prepare_cpu(struct trial *trial)
{
    solver_use(trial, sweep_cpu, NORM_ON_HOST);
    return prepare_spmv(trial, SPMV_CPU);
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    return solver_verify(trial, outcome) ? -1 : solution_file_save(trial, outcome);
}

const struct workload jor_workload = {
    .name = "jor",
    .help = "a sparse linear system, by Jacobi over-relaxation",
    .size_unit = "rows",
    .traits = SOLVER_TRAITS,
    .params =
        (const struct param[]){
            MATRIX_PARAMS("1024"),
            STORAGE_PARAM,
            PARTITION_PARAM,
            {"transpose", "solve with the transposed matrix", PARAM_FLAG, ROLE_PROBLEM, "false"},
            {"rhs", "b: all ones, zero for a steady state, or a Matrix Market vector", PARAM_SOURCE,
             ROLE_PROBLEM, "ones", WORDS("ones", "zero")},
            INITIAL_PARAM,
            {"omega", "the relaxation factor", PARAM_REAL, ROLE_PROBLEM, "1", .min = 0, .max = 2,
             .exclusive = true},
            {"criterion", "the change that the residual is the largest of", PARAM_WORD,
             ROLE_PROBLEM, "absolute", WORDS("absolute", "relative")},
            SOLUTION_PARAM,
            SOLVER_PARAMS("1e-8", "100000"),
            {0},
        },
    .variants =
        (const struct variant[]){
            {"textbook", "a copy, cuSPARSE, an update kernel, and a maximum on the host",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare_textbook, solver_run},
            STRATEGY_VARIANTS(prepare_strategy, solver_run),
            {"tuned",
             "the tuned SpMV with the update as its epilogue; convergence check on the GPU",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_KEEPS_INPUTS | TRAIT_COPIES_MATRIX, prepare_tuned,
             solver_run},
            {"cpu", "OpenMP, rows shared by entries", TRAIT_KEEPS_INPUTS, prepare_cpu, solver_run},
            {0},
        },
    .baseline = "textbook",
    .bound_by_memory = true,
    .problem_size = sizeof(struct jor_problem),
    .state_size = sizeof(struct jor_state),
    .resolve = system_resolve,
    .check_inputs = check_inputs,
    .footprint = footprint,
    .describe_split = case_matrix_describe_split,
    .make_problem = make_problem,
    .setup = setup,
    .judge = solver_judge,
    .verify = verify,
};
