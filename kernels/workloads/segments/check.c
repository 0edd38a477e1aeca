/* The verdict on the results of segments, for the inputs that probes.c has loaded. */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/workloads/segments/segments.h"

enum { MIN_SHARED_SEGMENTS = 1 << 12 };

static const struct segment_list *list_of(const struct trial *trial)
{
    return &((const struct segments_problem *)trial->problem)->list;
}

/* Says more than outcome_require_elements would: most mistakes go with a segment's length. */
static void reject_worst(struct trial *trial, struct outcome *outcome, struct deviation worst)
{
    const struct reduce_task *task = &((const struct segments_state *)trial->state)->task;
    const struct segment_list *list = list_of(trial);
    const bool is_wrong = deviation_ratio(worst) > 1;
    char cause[192] = "";
    if (is_wrong) {
        const int64_t segment = worst.index - list->segments.first;
        const double found = memory_number(trial->gpu, task->accumulator,
                                           (const char *)task->result +
                                               (size_t)segment * dtype_size(task->accumulator));
        const int length = snprintf(cause, sizeof cause,
                                    "the result of segment %" PRId64 ", of length %" PRId64 ", ",
                                    worst.index, cuts_span(list->cuts, segment).count);
        if (result_is_poison(task->accumulator, found))
            snprintf(cause + length, sizeof cause - (size_t)length, POISON_IN_WORDS);
        else
            snprintf(cause + length, sizeof cause - (size_t)length,
                     "is %.17g, and must be within %.3g of %.17g", found, worst.bound,
                     segments_expected(trial, segment).value);
    }
    outcome_reject_ranks(outcome, trial, is_wrong ? deviation_ratio(worst) : 0, "%s", cause);
}

/* The identity of an empty segment may be infinite, so the case's value leaves those out. */
static void require_values(struct trial *trial, struct outcome *outcome)
{
    const struct reduce_task *task = &((const struct segments_state *)trial->state)->task;
    const struct segment_list *list = list_of(trial);
    struct deviation worst = {0};
    double sum = 0;
    struct readback results = {trial->gpu, task->result, list->segments.count,
                               dtype_size(task->accumulator), trial->error};
    while (readback_next(&results)) {
#pragma omp parallel for reduction(worse : worst) reduction(+ : sum) if (results.piece.count > MIN_SHARED_SEGMENTS)
        for (int64_t i = results.piece.first; i < span_end(results.piece); i++) {
            const double found =
                dtype_load(task->accumulator, results.data, i - results.piece.first);
            const struct expected expected = segments_expected(trial, i);
            worst = deviation_worse(worst, result_deviation(found, expected.value, expected.bound,
                                                            list->segments.first + i));
            sum += cuts_span(list->cuts, i).count > 0 ? found : 0;
        }
    }
    outcome->own_value = sum;
    outcome->value = team_sum(trial->team, sum);
    reject_worst(trial, outcome, worst);
    outcome_require_elements(outcome, trial, "the results", worst);
}

static void require_indices(struct trial *trial, struct outcome *outcome)
{
    const struct segments_state *state = trial->state;
    const struct span segments = list_of(trial)->segments;
    int64_t first_wrong = segments.count, found = 0, expected = 0;
    struct readback indices = {trial->gpu, state->task.index, segments.count, sizeof(int64_t),
                               trial->error};
    while (readback_next(&indices)) {
        const int64_t *piece = indices.data;
#pragma omp parallel for reduction(min : first_wrong) if (indices.piece.count > MIN_SHARED_SEGMENTS)
        for (int64_t i = indices.piece.first; i < span_end(indices.piece); i++)
            if (piece[i - indices.piece.first] != segments_expected_index(trial, i))
                first_wrong = min_i64(first_wrong, i);
        if (span_holds(indices.piece, first_wrong)) {
            found = piece[first_wrong - indices.piece.first];
            expected = segments_expected_index(trial, first_wrong);
        }
    }
    outcome_reject_ranks(outcome, trial, found != expected,
                         "the index in segment %" PRId64 " is %" PRId64 ", and must be %" PRId64,
                         segments.first + first_wrong, found, expected);
}

void segments_judge(struct trial *trial, struct outcome *outcome)
{
    const struct segments_state *state = trial->state;
    if (state->probe == PROBE_TIMED)
        outcome_reject_ranks(outcome, trial,
                             watch_fingerprint(trial, WATCH_SHARED) != state->offsets_fingerprint,
                             "it wrote to the offsets");
    require_values(trial, outcome);
    if (op_has_index(state->task.op))
        require_indices(trial, outcome);
}

int segments_verify(struct trial *trial, struct outcome *outcome)
{
    const struct segments_shape shape = segments_shape_of(trial->settings);
    outcome->global_size = shape.segments * shape.mean_length;
    const double elements = (double)outcome->global_size;
    outcome->bytes = elements * (double)dtype_size(trial->dtype) +
                     (double)shape.segments * (double)segments_bytes_of_each(trial->settings);
    outcome->flops = elements * (settings_op(trial->settings) == RB_OP_SUMSQ ? 2 : 1);
    return probes_run(trial, outcome);
}
