/* One sum over a range of indices that needs no input: what the two pi workloads have in common. */
#pragma once

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/trial.h"

/* The first member of the workload's state. */
struct tally {
    struct tally_task task;
    void (*launcher)(struct tally_task *task);
    struct reduction over_ranks;
};

/* A workload's `resolve`, `footprint`, and every variant's `run`. */
int tally_resolve(struct settings *settings, struct error *error);
struct footprint tally_footprint(const struct settings *settings);
void tally_run(struct trial *trial);

int tally_setup(struct trial *trial, enum dtype dtype);

/* For a variant's `prepare`. A strategy's launcher reduces `terms` terms. */
int tally_use(struct trial *trial, void (*launcher)(struct tally_task *));
int tally_use_strategy(struct trial *trial, void (*launcher)(struct tally_task *), int64_t terms);

struct tally_sums {
    double own, total;
};

/* Of the last run. */
struct tally_sums tally_read(const struct trial *trial);

/* Collective: runs again on poisoned outputs. NaN after an error. */
struct tally_sums tally_rerun(struct trial *trial);
