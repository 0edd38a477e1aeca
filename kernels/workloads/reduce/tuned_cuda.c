/* tuned and reproducible: the calls of librankbench, as a user's program makes them. */
#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/reduce/reduce.h"

static void combine_ranks(struct trial *trial, const struct reduction *reduction)
{
    const enum rb_op ops[] = {
        [COMM_SUM] = RB_OP_SUM, [COMM_MIN] = RB_OP_MIN, [COMM_MAX] = RB_OP_MAX};
    rb_comm_allreduce(trial->comm, reduction->sendbuf, reduction->recvbuf, reduction->count,
                      type_of_dtype(reduction->dtype), ops[reduction->op], trial_stream(trial));
}

static void combine_results(struct trial *trial)
{
    combine_ranks(trial, &((const struct reduce_state *)trial->state)->over_ranks);
    reduce_index_over_ranks(trial);
}

int reduce_prepare_tuned(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    state->depth = reduce_depth_for(state->task.count * (int64_t)dtype_size(trial->dtype));
    return workspace_prepare(&state->workspace, trial->scope);
}

void reduce_run_tuned(struct trial *trial)
{
    const struct reduce_state *state = trial->state;
    const struct rb_reduction reduction = reduction_public(&state->task);
    RB_TRY(gpu_current(), rb_reduce(&reduction, &state->workspace, trial_stream(trial)));
    combine_results(trial);
}

int reduce_prepare_reproducible(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    const int status = reduce_prepare_tuned(trial);
    state->depth = (struct sum_depth){0};
    state->strategy.block_size = (int)setting_count(trial->settings, "block_size");
    if (!setting_is(trial->settings, "blocks", "auto"))
        state->strategy.blocks = (int)setting_count(trial->settings, "blocks");
    return status;
}

void reduce_run_reproducible(struct trial *trial)
{
    const struct reduce_state *state = trial->state;
    rb_stream stream = trial_stream(trial);
    struct rb_reduction reduction = reduction_public(&state->task);
    reduction.block_size = state->strategy.block_size;
    reduction.blocks = state->strategy.blocks;
    int64_t *superaccumulators = state->superaccumulators.sendbuf;
    if (!superaccumulators) {
        RB_TRY(gpu_current(), rb_reduce_exact(&reduction, &state->workspace, stream));
        combine_results(trial);
        return;
    }
    RB_TRY(gpu_current(), rb_superaccumulator_add(superaccumulators, &reduction, stream));
    combine_ranks(trial, &state->superaccumulators);
    RB_TRY(gpu_current(),
           rb_superaccumulator_round(superaccumulators, OWN_AND_TOTAL, reduction.result_type,
                                     reduction.result, stream));
}
