/* One sum over a range of indices that needs no input: what the two pi workloads have in common. */
#pragma once

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/trial.h"

/* The first member of the workload's state. */
struct range_sum {
    struct range_sum_task task;
    void (*launcher)(struct range_sum_task *task);
    struct reduction over_ranks;
};

/* A workload's `resolve`, `footprint`, and every variant's `run`. */
int range_sum_resolve(struct settings *settings, struct error *error);
struct footprint range_sum_footprint(const struct settings *settings);
void range_sum_run(struct trial *trial);

int range_sum_setup(struct trial *trial, enum dtype dtype);

/* For a variant's `prepare`. A strategy's launcher reduces `terms` terms. */
int range_sum_use(struct trial *trial, void (*launcher)(struct range_sum_task *));
int range_sum_use_strategy(struct trial *trial, void (*launcher)(struct range_sum_task *),
                           int64_t terms);

struct range_sums {
    double own, total;
};

/* Of the last run. */
struct range_sums range_sum_read(const struct trial *trial);

/* Collective: runs again on poisoned outputs. NaN after an error. */
struct range_sums range_sum_rerun(struct trial *trial);
