/* reduce: one number from an array, by every strategy. */
#include "kernels/workloads/reduce/reduce.h"

static bool rounds(const struct settings *settings)
{
    return op_is_sum(setting_word(settings, "op")) && settings_dtype(settings) != DTYPE_I32;
}

static int resolve(struct settings *settings, struct error *error)
{
    (void)error;
    if (!rounds(settings) || settings_dtype(settings) == DTYPE_F64)
        setting_edit(settings, "accumulator")->unused = true;
    return 0;
}

static struct footprint footprint(const struct settings *settings)
{
    const int inputs = setting_is(settings, "op", "dot") ? 2 : 1;
    return (struct footprint){(double)settings_rank_size(settings) * inputs *
                              (double)dtype_size(settings_dtype(settings))};
}

static int alloc_side_by_side(struct trial *trial, struct reduction *reduction)
{
    const size_t bytes = reduction_bytes(reduction);
    if (!(reduction->sendbuf = comm_alloc(trial->comm, trial->scope, OWN_AND_TOTAL, bytes)))
        return -1;
    reduction->recvbuf = (char *)reduction->sendbuf + bytes;
    memory_set(trial->gpu, reduction->sendbuf, 0, OWN_AND_TOTAL * bytes);
    return 0;
}

/* A NaN would pass the probe that expects one, so results are poisoned with a low number. */
static int alloc_results(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    struct reduction *result = &state->over_ranks;
    const size_t bytes = dtype_size(result->dtype);
    /* What does not round is the same in any order, and needs no superaccumulator. */
    if (trial->settings->variant->run == reduce_run_reproducible && trial->team->size > 1 &&
        rounds(trial->settings)) {
        state->superaccumulators =
            (struct reduction){.count = RB_SUPERACCUMULATOR_WORDS, DTYPE_I64, COMM_SUM};
        if (alloc_side_by_side(trial, result))
            return -1;
        watch(trial,
              (struct watched){WATCH_OUTPUT, result->sendbuf, OWN_AND_TOTAL * bytes, FILLER_LOW});
        return alloc_side_by_side(trial, &state->superaccumulators);
    }
    result->sendbuf = result->recvbuf = watch_alloc_comm(
        trial, (struct watched){WATCH_OUTPUT, .bytes = bytes, FILLER_LOW, "the result"});
    if (result->sendbuf && trial->team->size > 1) {
        result->recvbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
        watch(trial, (struct watched){WATCH_RECEIVED, result->recvbuf, bytes, FILLER_LOW});
    }
    return error_status(trial->error);
}

/* Its guards hold a number that changes the result of this operator. */
static void *alloc_input(struct trial *trial, const char *name)
{
    const struct reduce_task *task = &((const struct reduce_state *)trial->state)->task;
    const enum filler extreme = task->op == RB_OP_MIN ? FILLER_LOW : FILLER_HIGH;
    return watch_alloc(
        trial, (struct watched){WATCH_INPUT, .bytes = (size_t)task->count * dtype_size(task->dtype),
                                op_is_sum(task->op) ? FILLER_NAN : extreme, name});
}

static int setup(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    struct reduce_task *task = &state->task;
    state->part = team_span(trial->team, settings_global_size(trial->settings));
    state->keeps_nan = true;
    *task = (struct reduce_task){
        .op = setting_word(trial->settings, "op"),
        .dtype = trial->dtype,
        .accumulator = strategy_accumulator(trial->settings, trial->dtype),
        .count = state->part.count,
    };
    const enum comm_op extreme = task->op == RB_OP_MIN ? COMM_MIN : COMM_MAX;
    state->over_ranks =
        (struct reduction){.count = 1, task->accumulator, op_is_sum(task->op) ? COMM_SUM : extreme};
    if (alloc_results(trial))
        return -1;
    task->result = state->over_ranks.sendbuf;

    task->x = alloc_input(trial, "x");
    if (task->op == RB_OP_DOT)
        task->y = alloc_input(trial, "y");
    if (error_status(trial->error))
        return -1;
    reduce_probes.load(trial, PROBE_TIMED, 0);
    return 0;
}

static int prepare_strategy(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    if (strategy_prepare(&state->strategy, trial->settings->variant->method, trial->settings,
                         trial->dtype, state->task.count, 1, trial->scope))
        return -1;
    state->depth = strategy_depth(&state->strategy, state->task.count);
    state->keeps_nan = !strategy_is_cub(state->strategy.kind);
    return 0;
}

static void run_strategy(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    (state->strategy.kind == STRATEGY_CUB ? reduce_cub : reduce_fused)(&state->task,
                                                                       &state->strategy);
    comm_allreduce(trial->comm, &state->over_ranks);
}

static void run_cub_with_determinism(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    reduce_cub_with_determinism(&state->task, &state->strategy);
    comm_allreduce(trial->comm, &state->over_ranks);
}

static int prepare_cpu(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    state->depth = reduce_cpu_depth(state->task.count);
    return 0;
}

static void run_cpu(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    reduce_cpu(&state->task);
    comm_allreduce(trial->comm, &state->over_ranks);
}

const struct workload reduce_workload = {
    .name = "reduce",
    .help = "a sum, dot product, minimum or maximum of an array",
    .traits = TRAIT_COMMUNICATES | TRAIT_ERROR_VARIES,
    .params =
        (const struct param[]){
            SIZE_PARAM("2^24", "elements"),
            DTYPE_PARAM("f32", "f64", "i32"),
            {"op", "what is reduced", PARAM_WORD, ROLE_PROBLEM, "sum", WORDS_OF(EACH_REDUCE_OP)},
            {"data", "in [0, 1), or of mixed signs and magnitudes", PARAM_WORD, ROLE_PROBLEM,
             "uniform", WORDS("uniform", "wide")},
            STRATEGY_PARAMS("same"),
            {0},
        },
    .variants =
        (const struct variant[]){
            STRATEGY_VARIANTS(prepare_strategy, run_strategy),
            {"cub-atomic", "cub::DeviceReduce with atomics, in no fixed order",
             TRAIT_GPU | TRAIT_ACCUMULATOR | TRAIT_KEEPS_INPUTS, prepare_strategy,
             run_cub_with_determinism, STRATEGY_CUB_ATOMIC, cub_determinism_why_absent},
            {"cub-reproducible", "cub::DeviceReduce with the same bits on every GPU",
             TRAIT_GPU | TRAIT_ACCUMULATOR | TRAIT_KEEPS_INPUTS, prepare_strategy,
             run_cub_with_determinism, STRATEGY_CUB_REPRODUCIBLE, cub_determinism_why_absent},
            {"tuned", "rb_reduce: a single-pass grid reduction with wide loads",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_ACCUMULATOR | TRAIT_KEEPS_INPUTS, reduce_prepare_tuned,
             reduce_run_tuned},
            {"reproducible", "rb_reduce_exact: the same bits on any ranks, shape and transport",
             TRAIT_GPU | TRAIT_LAUNCH_SHAPE | TRAIT_KEEPS_INPUTS, reduce_prepare_reproducible,
             reduce_run_reproducible},
            {"cpu", "OpenMP, vectorised", TRAIT_KEEPS_INPUTS, prepare_cpu, run_cpu},
            {0},
        },
    .baseline = "cub",
    .bound_by_memory = true,
    .problem_size = sizeof(struct reduce_problem),
    .state_size = sizeof(struct reduce_state),
    .resolve = resolve,
    .footprint = footprint,
    .make_problem = reduce_pose,
    .setup = setup,
    .verify = reduce_verify,
    .judge = reduce_judge,
    .probes = &reduce_probes,
};
