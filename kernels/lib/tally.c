#include "kernels/lib/tally.h"

#include "kernels/lib/checks.h"

int tally_resolve(struct settings *settings, struct error *error)
{
    (void)error;
    setting_edit(settings, "accumulator")->unused = true; /* the terms have 64 bits already */
    return 0;
}

struct footprint tally_footprint(const struct settings *settings)
{
    (void)settings;
    return (struct footprint){0};
}

int tally_setup(struct trial *trial, enum dtype dtype)
{
    struct tally *tally = trial->state;
    tally->over_ranks = (struct reduction){.count = 1, dtype, COMM_SUM};
    if (comm_alloc_reduction(trial->comm, trial->scope, &tally->over_ranks))
        return -1;
    watch(trial, (struct watched){WATCH_OUTPUT, tally->over_ranks.sendbuf, dtype_size(dtype)});
    watch(trial, (struct watched){WATCH_RECEIVED, tally->over_ranks.recvbuf, dtype_size(dtype)});
    const int64_t size = settings_global_size(trial->settings);
    tally->task = (struct tally_task){team_share(trial->team, size), size, trial->seed,
                                      tally->over_ranks.sendbuf};
    return 0;
}

int tally_use(struct trial *trial, void (*launcher)(struct tally_task *))
{
    struct tally *tally = trial->state;
    tally->launcher = launcher;
    if (!trial->gpu || !(trial->settings->variant->traits & TRAIT_TUNED))
        return 0;
    tally->task.block_results =
        scope_alloc_zeroed(trial->scope, gpu_current(), 1, sizeof *tally->task.block_results);
    return tally->task.block_results ? 0 : -1;
}

int tally_use_strategy(struct trial *trial, void (*launcher)(struct tally_task *), int64_t terms)
{
    struct tally *tally = trial->state;
    tally->launcher = launcher;
    return strategy_prepare(&tally->task.strategy, trial->settings->variant->method,
                            trial->settings, tally->over_ranks.dtype, terms, 1, trial->scope);
}

void tally_run(struct trial *trial)
{
    struct tally *tally = trial->state;
    tally->launcher(&tally->task);
    comm_allreduce(trial->comm, &tally->over_ranks);
}

struct tally_sums tally_read(const struct trial *trial)
{
    const struct reduction *sums = &((const struct tally *)trial->state)->over_ranks;
    return (struct tally_sums){memory_number(trial->gpu, sums->dtype, sums->sendbuf),
                               memory_number(trial->gpu, sums->dtype, sums->recvbuf)};
}

struct tally_sums tally_rerun(struct trial *trial)
{
    watch_poison(trial, WATCH_POISONED);
    return trial_rerun(trial) ? (struct tally_sums){NAN, NAN} : tally_read(trial);
}
