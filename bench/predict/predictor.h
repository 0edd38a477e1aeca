/* The part of a run that measures the terms of its predictions, after its cases. */
#pragma once

#include "bench/measure/runner.h"
#include "bench/predict/targets.h"
#include "bench/record/crash_record.h"
#include "bench/record/pending.h"
#include "bench/record/terms.h"
#include "bench/run/progress.h"

/* Rank 0's. */
struct predictor {
    const struct record *record;
    struct error *error; /* why the terms cannot be written */
    struct scope pool;
    struct pending pending;
    struct terms terms;
    struct crash_record crash; /* that ended the last attempt */
    struct target_list targets;
    size_t next;
    size_t unfilled; /* the shares that had too few stand-ins */
    struct progress progress;
};

/* Before the crash record is cleared. predictor_close is due after a failure too. */
int predictor_open(struct predictor *predictor, const struct record *record,
                   const struct rank_counts *counts, struct error *error);
void predictor_close(struct predictor *predictor);

static inline bool predictor_has_work(const struct predictor *predictor)
{
    return predictor->pending.counts.count > 0;
}

enum prediction_end { PREDICTION_DONE, PREDICTION_STOPPED, PREDICTION_FAILED };

/* Collective over the job, once all cases are finished. `predictor` is NULL but on rank 0. */
enum prediction_end predictor_run(struct predictor *predictor, struct runner *runner,
                                  const struct plan *plan);

/* For guard_options. */
#define PREDICTOR_ADVICE "this was in a prediction; --resume refuses it and measures the rest"
void predictor_hang(void *context, const char *reason);
