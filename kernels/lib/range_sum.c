#include "kernels/lib/range_sum.h"

#include "kernels/lib/checks.h"

int range_sum_resolve(struct settings *settings, struct error *error)
{
    (void)error;
    setting_edit(settings, "accumulator")->unused = true; /* the terms have 64 bits already */
    return 0;
}

struct footprint range_sum_footprint(const struct settings *settings)
{
    (void)settings;
    return (struct footprint){0};
}

int range_sum_setup(struct trial *trial, enum dtype dtype)
{
    struct range_sum *sum = trial->state;
    sum->over_ranks = (struct reduction){.count = 1, dtype, COMM_SUM};
    if (comm_alloc_reduction(trial->comm, trial->scope, &sum->over_ranks))
        return -1;
    watch(trial, (struct watched){WATCH_OUTPUT, sum->over_ranks.sendbuf, dtype_size(dtype)});
    watch(trial, (struct watched){WATCH_RECEIVED, sum->over_ranks.recvbuf, dtype_size(dtype)});
    const int64_t size = settings_global_size(trial->settings);
    sum->task = (struct range_sum_task){team_span(trial->team, size), size, trial->seed,
                                        sum->over_ranks.sendbuf};
    return 0;
}

int range_sum_use(struct trial *trial, void (*launcher)(struct range_sum_task *))
{
    struct range_sum *sum = trial->state;
    sum->launcher = launcher;
    if (!trial->gpu || !(trial->settings->variant->traits & TRAIT_TUNED))
        return 0;
    sum->task.block_results =
        scope_alloc_zeroed(trial->scope, gpu_current(), 1, sizeof *sum->task.block_results);
    return sum->task.block_results ? 0 : -1;
}

int range_sum_use_strategy(struct trial *trial, void (*launcher)(struct range_sum_task *),
                           int64_t terms)
{
    struct range_sum *sum = trial->state;
    sum->launcher = launcher;
    return strategy_prepare(&sum->task.strategy, trial->settings->variant->method, trial->settings,
                            sum->over_ranks.dtype, terms, 1, trial->scope);
}

void range_sum_run(struct trial *trial)
{
    struct range_sum *sum = trial->state;
    sum->launcher(&sum->task);
    comm_allreduce(trial->comm, &sum->over_ranks);
}

struct range_sums range_sum_read(const struct trial *trial)
{
    const struct reduction *sums = &((const struct range_sum *)trial->state)->over_ranks;
    return (struct range_sums){memory_number(trial->gpu, sums->dtype, sums->sendbuf),
                               memory_number(trial->gpu, sums->dtype, sums->recvbuf)};
}

struct range_sums range_sum_rerun(struct trial *trial)
{
    watch_poison(trial, WATCH_POISONED);
    return trial_rerun(trial) ? (struct range_sums){NAN, NAN} : range_sum_read(trial);
}
