/* What the workload's set-up and its checks share. */
#pragma once

#include <rankbench/plugin.h>

#include "kernels/lib/reduction/exact.h"
#include "kernels/lib/reduction/inputs.h"
#include "kernels/workload.h"
#include "kernels/workloads/reduce/kernels.h"

/* A result over all ranks, and over this rank's elements. */
struct reduce_values {
    double total, own;
};

struct reference {
    struct reduce_values value;
    struct reduce_values magnitude; /* the sum of the terms' absolute values */
    struct reduce_values index;     /* of an extreme, in the whole array */
};

struct reduce_problem {
    struct reference timed;
    struct reference integers[2 * MAX_WINDOWS]; /* of each round of a sum's PROBE_COVERAGE */
};

/* An exact sum keeps its sendbuf and recvbuf side by side, so that one kernel rounds both. */
enum { OWN_AND_TOTAL = 2 };

struct reduce_state {
    struct reduce_task task;
    struct span part;
    struct reduction over_ranks;
    struct reduction offers; /* of an index, on several ranks: see struct index_offer */
    struct sum_depth depth;
    bool adds_in_any_order; /* then `depth` is unknown */
    bool keeps_nan;
    struct strategy strategy;
    struct rb_workspace workspace;
    struct reduction superaccumulators; /* of an exact sum over several ranks */
    struct rb_reduce_args plugin;

    /* Of the inputs that are loaded: */
    enum probe probe;
    struct reference expected;
    struct reduce_values roundings; /* that are allowed, but for PROBE_TIMED */
    char inputs[128];               /* in words */
};

extern const struct probes reduce_probes;

/* The end of a run: the result of all ranks, from that of each. */
void reduce_over_ranks(struct trial *trial);

/* Its second step, which does nothing for an op without an index. */
void reduce_index_over_ranks(struct trial *trial);

int reduce_make_problem(struct trial *trial);
void reduce_judge(struct trial *trial, struct outcome *outcome);
int reduce_verify(struct trial *trial, struct outcome *outcome);

GPU_CODE int reduce_prepare_tuned(struct trial *trial);
GPU_CODE void reduce_run_tuned(struct trial *trial);
GPU_CODE int reduce_prepare_reproducible(struct trial *trial);
GPU_CODE void reduce_run_reproducible(struct trial *trial);
