/* reduce: one number from an array, by every strategy. */
#include "kernels/workloads/reduce/reduce.h"

static bool rounds(const struct settings *settings)
{
    return op_is_sum(settings_op(settings)) && settings_dtype(settings) != DTYPE_I32;
}

static int resolve(struct settings *settings, struct error *error)
{
    (void)error;
    if (!rounds(settings) || settings_dtype(settings) != DTYPE_F32)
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

static void alloc_indices(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    state->task.index = watch_alloc(
        trial, (struct watched){WATCH_OUTPUT, .bytes = sizeof(int64_t), FILLER_LOW, "the index"});
    if (!trial->comm->is_divided)
        return;
    state->offers = (struct reduction){.count = 1, DTYPE_I64, COMM_MIN};
    if (comm_alloc_reduction(trial->comm, trial->scope, &state->offers))
        return;
    watch(trial,
          (struct watched){WATCH_RECEIVED, state->offers.recvbuf, sizeof(int64_t), FILLER_LOW});
}

static int setup(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    struct reduce_task *task = &state->task;
    state->part = team_span(trial->team, settings_global_size(trial->settings));
    state->keeps_nan = true;
    *task = (struct reduce_task){
        .op = settings_op(trial->settings),
        .dtype = trial->dtype,
        .accumulator = strategy_accumulator(trial->settings, trial->dtype),
        .count = state->part.count,
    };
    const enum comm_op extreme = op_is_minimum(task->op) ? COMM_MIN : COMM_MAX;
    state->over_ranks =
        (struct reduction){.count = 1, task->accumulator, op_is_sum(task->op) ? COMM_SUM : extreme};
    alloc_results(trial);
    if (op_has_index(task->op)) /* also after a failure, since it is collective */
        alloc_indices(trial);
    task->result = state->over_ranks.sendbuf;

    task->x = input_alloc(trial, task->count, "x");
    if (task->op == RB_OP_DOT)
        task->y = input_alloc(trial, task->count, "y");
    if (error_status(trial->error))
        return -1;
    reduce_probes.load(trial, PROBE_TIMED, 0);
    return 0;
}

void reduce_index_over_ranks(struct trial *trial)
{
    const struct reduce_state *state = trial->state;
    const struct reduction *extreme = &state->over_ranks;
    if (!state->offers.sendbuf)
        return;
    (trial->gpu ? offer_index_on_gpu : offer_index)(
        (struct index_offer){extreme->dtype, extreme->sendbuf, extreme->recvbuf, state->task.index,
                             state->part, state->offers.sendbuf});
    comm_allreduce(trial->comm, &state->offers);
}

void reduce_over_ranks(struct trial *trial)
{
    comm_allreduce(trial->comm, &((const struct reduce_state *)trial->state)->over_ranks);
    reduce_index_over_ranks(trial);
}

static int prepare_strategy(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    const enum strategy_kind kind = trial->settings->variant->method;
    const bool has_index = op_has_index(state->task.op);
    if (has_index && strategy_has_atomics(kind))
        return error_skip(trial->error, "CUDA has no atomic for a value with its index");
    if (strategy_is_cub(kind) && reduce_cub_why_not(state->task.op))
        return error_skip(trial->error, "%s", reduce_cub_why_not(state->task.op));
    if (strategy_prepare(&state->strategy, kind, trial->settings, trial->dtype, state->task.count,
                         has_index ? INDEXED_WIDTH : 1, trial->scope))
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
    reduce_over_ranks(trial);
}

static void run_cub_with_determinism(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    reduce_cub_with_determinism(&state->task, &state->strategy);
    reduce_over_ranks(trial);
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
    reduce_over_ranks(trial);
}

const struct workload reduce_workload = {
    .name = "reduce",
    .help = "a sum, dot product or extreme of an array",
    .traits = TRAIT_COMMUNICATES | TRAIT_ERROR_VARIES,
    .params =
        (const struct param[]){
            SIZE_PARAM("2^24", "elements"),
            REDUCTION_DTYPE_PARAM,
            {"op", "what is reduced", PARAM_WORD, ROLE_PROBLEM, "sum", WORDS_OF(EACH_REDUCE_OP)},
            REDUCTION_DATA_PARAM,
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
    .make_problem = reduce_make_problem,
    .setup = setup,
    .verify = reduce_verify,
    .judge = reduce_judge,
    .probes = &reduce_probes,
};
