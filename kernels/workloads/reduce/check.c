/* The verdict on a result of reduce, for the inputs that probes.c has loaded. */
#include "kernels/workloads/reduce/reduce.h"

/*
 * As a share of the terms' magnitudes. Each addition that a term passes through can round it once,
 * as can a product and the result.
 */
static double bound_of_timed_inputs(const struct trial *trial)
{
    const struct reduce_state *state = trial->state;
    const int64_t count = state->task.count;
    const int64_t in_thread = min_i64(state->depth.in_thread, count) + 2;
    const int64_t after = min_i64(state->depth.across_threads, count) + trial->team->size;
    const double roundings = (double)in_thread * dtype_roundoff(dtype_of_terms(trial->dtype)) +
                             (double)after * dtype_roundoff(state->task.accumulator);
    const double by_depth = expm1(team_max(trial->team, roundings));
    return team_any(trial->team, state->adds_in_any_order)
               ? any_order_bound(trial->dtype, settings_global_size(trial->settings))
               : fmin(by_depth, PROBE_MAX_ERROR);
}

static struct reduce_values error_bound(const struct trial *trial)
{
    const struct reduce_state *state = trial->state;
    const struct reduce_values magnitude = state->expected.magnitude;
    if (state->probe == PROBE_TIMED) {
        const double relative = bound_of_timed_inputs(trial);
        return (struct reduce_values){relative * magnitude.total, relative * magnitude.own};
    }
    const double roundoff = dtype_roundoff(dtype_of_terms(trial->dtype));
    return (struct reduce_values){state->roundings.total * roundoff * magnitude.total,
                                  state->roundings.own * roundoff * magnitude.own};
}

static void require_index(struct trial *trial, struct outcome *outcome)
{
    const struct reduce_state *state = trial->state;
    const struct reduce_values expected = state->expected.index;
    const double own = memory_number(trial->gpu, DTYPE_I64, state->task.index);
    const double own_expected = expected.own - (double)state->part.first;
    outcome_reject_ranks(outcome, trial, state->part.count > 0 && own != own_expected,
                         "the index is %.0f, and must be %.0f", own, own_expected);
    if (!state->offers.recvbuf)
        return;
    const double total = memory_number(trial->gpu, DTYPE_I64, state->offers.recvbuf);
    outcome_reject_ranks(outcome, trial, total != expected.total,
                         "the index over all ranks is %.0f, and must be %.0f", total,
                         expected.total);
}

void reduce_judge(struct trial *trial, struct outcome *outcome)
{
    const struct reduce_state *state = trial->state;
    const struct reduction *result = &state->over_ranks;
    const struct reduce_values expected = state->expected.value, bound = error_bound(trial);
    const bool has_elements = state->part.count > 0;
    outcome->value = memory_number(trial->gpu, result->dtype, result->recvbuf);
    outcome->own_value =
        has_elements ? memory_number(trial->gpu, result->dtype, result->sendbuf) : NAN;
    outcome->error = team_max(trial->team, fabs(outcome->value - expected.total));
    outcome->error_bound = bound.total;
    if (trial->plugin_case)
        outcome_reject_ranks(outcome, trial, result_is_poison(result->dtype, outcome->own_value),
                             "the result " POISON_IN_WORDS);

    const struct deviation own =
        result_deviation(outcome->own_value, has_elements ? expected.own : NAN, bound.own, 0);
    const bool is_capped =
        bound.total > 0 && bound.total == PROBE_MAX_ERROR * state->expected.magnitude.total;
    outcome_require_total(outcome, trial,
                          is_capped
                              ? "the result, which must be right to 1% in any order of addition,"
                              : "the result",
                          result_deviation(outcome->value, expected.total, bound.total, 0), own);
    /* The total can hide a wrong part: it may round, or take another rank's extreme. */
    outcome_require_on_ranks(outcome, trial, "a rank's part of the result", own);
    if (op_has_index(state->task.op))
        require_index(trial, outcome);
}

int reduce_verify(struct trial *trial, struct outcome *outcome)
{
    const enum rb_op op = ((const struct reduce_state *)trial->state)->task.op;
    outcome->global_size = settings_global_size(trial->settings);
    const double size = (double)outcome->global_size;
    outcome->bytes = size * (op == RB_OP_DOT ? 2 : 1) * (double)dtype_size(trial->dtype);
    outcome->flops = size * (op == RB_OP_DOT || op == RB_OP_SUMSQ ? 2 : 1);
    return probes_run(trial, outcome);
}
