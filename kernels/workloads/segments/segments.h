/* What the workload's set-up, its probes and its check share. */
#pragma once

#include <rankbench/plugin.h>

#include "kernels/lib/reduction/exact.h"
#include "kernels/lib/reduction/inputs.h"
#include "kernels/workload.h"
#include "kernels/workloads/segments/kernels.h"
#include "kernels/workloads/segments/marks.h"

/* The exact results of a pattern, by segment. An array that the op has no use for is NULL. */
struct exact_results {
    double *values, *magnitudes;
    int64_t *indices;
};

struct segments_problem {
    struct segment_list list;
    int64_t longest; /* segment, on any rank */
    struct exact_results timed;

    /* Of a sum's even and odd rounds of integers. A segment has a sum for each window that it
     * meets, at its own number plus that of the window. */
    int64_t windows;
    double *integer_sums[2];
};

struct cub_segments {
    enum cub_way way;
    void *scratch;
    size_t scratch_bytes;
    struct strategy whole;
};

struct segments_state {
    struct reduce_task task;  /* its result and index are arrays */
    struct segment_list list; /* with the offsets in the variant's space */
    uint64_t offsets_fingerprint;
    bool keeps_nan;
    struct rb_workspace workspace;
    struct cub_segments cub;
    struct rb_segments_args plugin;

    /* Of the inputs that are loaded: */
    enum probe probe;
    int round;
    struct marks marks;
    double rest;               /* every element without a mark */
    struct span window;        /* of the integers of a sum; all other elements are 0 */
    const double *window_sums; /* by segment */
    char inputs[192];          /* in words */
};

static inline struct rb_segments segments_public(const struct segments_state *state)
{
    const struct reduce_task *task = &state->task;
    return (struct rb_segments){task->op,
                                type_of_dtype(task->dtype),
                                task->count,
                                task->x,
                                state->list.segments.count,
                                state->list.cuts.length,
                                state->list.cuts.offsets,
                                task->result,
                                task->index};
}

GPU_CODE int segments_prepare_tuned(struct trial *trial);
GPU_CODE void segments_run_tuned(struct trial *trial);
GPU_CODE int segments_prepare_cub(struct trial *trial);
GPU_CODE void segments_run_cub(struct trial *trial);
GPU_CODE void segments_run_groups(struct trial *trial);

struct segments_shape segments_shape_of(const struct settings *settings);

extern const struct probes segments_probes;

/* For a problem that has its list. */
int segments_make_references(struct trial *trial);

/* What a segment of this rank must give for the inputs that are loaded. */
struct expected {
    double value, bound;
};
struct expected segments_expected(const struct trial *trial, int64_t segment);
int64_t segments_expected_index(const struct trial *trial, int64_t segment);

void segments_judge(struct trial *trial, struct outcome *outcome);
int segments_verify(struct trial *trial, struct outcome *outcome);

/* What a run must move for each segment, besides its elements. */
size_t segments_bytes_of_each(const struct settings *settings);
