/* The inputs of reduce, and what each must give. lib/reduction/inputs.h lists them. */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/workloads/reduce/reduce.h"

static struct span own_part(const struct trial *trial)
{
    return team_span(trial->team, settings_global_size(trial->settings));
}

static void fill(struct trial *trial, enum input input, struct pattern pattern,
                 struct span elements)
{
    const struct reduce_state *state = trial->state;
    input_fill(trial, input == INPUT_X ? state->task.x : state->task.y, state->part, pattern,
               elements);
}

static void fill_x_with(struct trial *trial, double constant, struct span elements)
{
    fill(trial, INPUT_X, input_constant(trial, constant), elements);
}

static struct reference reference_of_sum(const struct trial *trial, struct exact own)
{
    return (struct reference){{dd_value(dd_total(trial->team, own.value)), dd_value(own.value)},
                              {team_sum(trial->team, own.magnitude), own.magnitude}};
}

static struct reference reference_of(const struct trial *trial, struct pattern x, struct pattern y,
                                     struct span part)
{
    const enum rb_op op = settings_op(trial->settings);
    const struct exact own = exact_of(op, &x, &y, part);
    if (op_is_sum(op))
        return reference_of_sum(trial, own);
    struct exact total = own;
    const double key = op_is_minimum(op) ? -own.value.high : own.value.high;
    team_broadcast_highest(trial->team, key, &total, sizeof total);
    return (struct reference){{total.value.high, own.value.high},
                              .index = {(double)total.index, (double)own.index}};
}

static const char *load_timed(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    fill(trial, INPUT_X, input_timed(trial, INPUT_X), state->part);
    fill(trial, INPUT_Y, input_timed(trial, INPUT_Y), state->part);
    state->expected = ((const struct reduce_problem *)trial->problem)->timed;
    return TIMED_IN_WORDS;
}

static struct pattern integers(const struct trial *trial, enum input input, int round)
{
    return input_integers(trial, input, settings_global_size(trial->settings), round);
}

static int64_t windows_of(const struct trial *trial)
{
    return count_windows(trial->dtype, settings_rank_size(trial->settings));
}

static struct span own_window(const struct trial *trial, int round)
{
    return window_at(own_part(trial), windows_of(trial), round);
}

static const char *load_integers(struct trial *trial, int round)
{
    const struct reduce_problem *problem = trial->problem;
    struct reduce_state *state = trial->state;
    if (windows_of(trial) > 1 && round % 2 == 0)
        fill_x_with(trial, 0, round == 0 ? state->part : own_window(trial, round - 1));
    fill(trial, INPUT_X, integers(trial, INPUT_X, round), own_window(trial, round));
    fill(trial, INPUT_Y, integers(trial, INPUT_Y, round), own_window(trial, round));
    state->expected = problem->integers[round % count_integer_rounds(windows_of(trial))];
    if (state->expected.magnitude.total > max_exact_sum(trial->dtype))
        state->roundings.total = trial->team->size;
    return INTEGERS_IN_WORDS;
}

static uint64_t seed_of_places(const struct trial *trial)
{
    return random_bits(trial->seed, INPUT_PLACES);
}

/* One in each third of the array, if it has that many. Every other round takes both ends. */
static struct span place_of_term(const struct trial *trial, int round, int term)
{
    return place_in_third(settings_global_size(trial->settings), term, round % 2 == 0,
                          random_bits(seed_of_places(trial), round * FEW_TERMS + term));
}

static const char *load_few_terms(struct trial *trial, int round)
{
    struct reduce_state *state = trial->state;
    const enum rb_op op = state->task.op;
    const struct pattern x = input_few_terms(trial, INPUT_X, round);
    const struct pattern y = input_few_terms(trial, INPUT_Y, 0);
    if (round == 0) {
        fill_x_with(trial, 0, state->part);
        fill(trial, INPUT_Y, y, state->part);
    }
    struct exact own = {{0}};
    for (int term = 0; term < FEW_TERMS; term++) {
        if (round > 0)
            fill_x_with(trial, 0, place_of_term(trial, round - 1, term));
        const struct span place = place_of_term(trial, round, term);
        fill(trial, INPUT_X, x, place);
        own = exact_join(op, own, exact_of(op, &x, &y, span_overlap(place, state->part)));
    }
    state->expected = reference_of_sum(trial, own);
    state->roundings = (struct reduce_values){FEW_TERM_ROUNDINGS, FEW_TERM_ROUNDINGS};
    return FEW_TERMS_IN_WORDS;
}

static const char *load_sum(struct trial *trial, enum probe probe, int round)
{
    if (probe == PROBE_PRECISION)
        return round < FEW_TERM_ROUNDS ? load_few_terms(trial, round) : NULL;
    const int rounds =
        probe == PROBE_REPEATS ? PROBE_USUAL_REPEATS : count_integer_rounds(windows_of(trial));
    return round < rounds ? load_integers(trial, round) : NULL;
}

/* Its multiples spread evenly over an array, and reach every element and so every lane. */
static int64_t golden_stride(int64_t size)
{
    for (int64_t stride = (int64_t)(0.618034 * (double)size);; stride++) {
        int64_t divisor = size;
        for (int64_t rest = stride; rest > 0;) {
            const int64_t next = divisor % rest;
            divisor = rest;
            rest = next;
        }
        if (divisor == 1)
            return stride;
    }
}

/* The first rounds take both ends of the array, and both sides of a boundary between ranks. */
static int64_t place_of_winner(const struct trial *trial, enum probe probe, int round)
{
    const int64_t size = settings_global_size(trial->settings);
    const int64_t busy_ranks = min_i64(trial->team->size, size);
    const int64_t boundary = span_part(size, trial->team->size, busy_ranks / 2).first;
    const int64_t edges[EDGE_ROUNDS] = {0, size - 1, boundary, max_i64(boundary - 1, 0)};
    const int edge = edge_of_round(probe, round);
    if (edge >= 0)
        return edges[edge];
    if (is_identity_round(probe, round))
        return 0;
    const int64_t start = (int64_t)(random_bits(seed_of_places(trial), probe) % (uint64_t)size);
    return (start + round * golden_stride(size)) % size;
}

/* The winner's own place, where it has no twin. */
static int64_t place_of_twin(const struct trial *trial, enum probe probe, int round)
{
    const int64_t place = place_of_winner(trial, probe, round);
    if (!op_has_index(settings_op(trial->settings)) || is_identity_round(probe, round))
        return place;
    return place_after(place, settings_global_size(trial->settings),
                       random_bits(~seed_of_places(trial), round * 4 + probe));
}

static void put_winners(struct trial *trial, enum probe probe, int round, double value)
{
    const int64_t place = place_of_winner(trial, probe, round);
    const int64_t twin = place_of_twin(trial, probe, round);
    fill_x_with(trial, value, (struct span){place, 1});
    fill_x_with(trial, value, (struct span){twin, twin != place});
}

static const char *load_extreme(struct trial *trial, enum probe probe, int round)
{
    struct reduce_state *state = trial->state;
    const int64_t size = settings_global_size(trial->settings);
    const int64_t repeats = max_i64(PROBE_USUAL_REPEATS, min_i64(size, EXTREME_REPEATS));
    if (round ==
        (probe == PROBE_REPEATS ? repeats : count_contests(trial, probe, state->keeps_nan)))
        return NULL;

    const struct contest contest = contest_at(trial, probe, round);
    if (round == 0 || is_identity_round(probe, round) ||
        (probe == PROBE_PRECISION && round <= CLOSE_CONTESTS))
        fill_x_with(trial, contest.rest, state->part);
    else
        put_winners(trial, probe, round - 1, contest.rest);
    put_winners(trial, probe, round, contest.winner);

    const int64_t place = place_of_winner(trial, probe, round);
    const int64_t twin = place_of_twin(trial, probe, round);
    const int64_t own_place = span_holds(state->part, place) ? place : twin;
    const bool has_winner = span_holds(state->part, own_place);
    const double own = has_winner ? contest.winner : contest.rest;
    const bool is_magnitude = state->task.op == RB_OP_MAXABS;
    state->expected = (struct reference){
        {is_magnitude ? fabs(contest.winner) : contest.winner, is_magnitude ? fabs(own) : own},
        .index = {(double)place, (double)(has_winner ? own_place : state->part.first)}};
    char also[32] = "";
    if (twin != place)
        snprintf(also, sizeof also, " and at %" PRId64 ",", twin);
    snprintf(state->inputs, sizeof state->inputs,
             "%.17g at element %" PRId64 "%s and %.17g elsewhere", contest.winner, place, also,
             contest.rest);
    return state->inputs;
}

static const char *load(struct trial *trial, enum probe probe, int round)
{
    struct reduce_state *state = trial->state;
    state->probe = probe;
    state->roundings = (struct reduce_values){0};
    if (probe == PROBE_TIMED)
        return load_timed(trial);
    return (op_is_sum(state->task.op) ? load_sum : load_extreme)(trial, probe, round);
}

int reduce_make_problem(struct trial *trial)
{
    struct reduce_problem *problem = trial->problem;
    problem->timed = reference_of(trial, input_timed(trial, INPUT_X), input_timed(trial, INPUT_Y),
                                  own_part(trial));
    if (!op_is_sum(settings_op(trial->settings)))
        return 0;
    for (int round = 0; round < count_integer_rounds(windows_of(trial)); round++)
        problem->integers[round] =
            reference_of(trial, integers(trial, INPUT_X, round), integers(trial, INPUT_Y, round),
                         own_window(trial, round));
    return 0;
}

/* The two small sizes leave one and two elements over. None is larger than the case's own, for
 * which a workspace may be made. */
static bool make_ragged(struct settings *settings, int index, char *keys, size_t size)
{
    const int64_t share = settings_rank_size(settings);
    int64_t count = index == 0 ? ragged_count_near(share) : index == 1 ? EXTREME_REPEATS : 6;
    if (count == 0 || count >= share)
        return false;
    if (settings_scaling(settings) == SCALING_STRONG)
        count *= setting_count(settings, "ranks");
    setting_edit(settings, "size")->count = count;
    snprintf(keys, size, "size: %" PRId64, count);
    return true;
}

const struct probes reduce_probes = {load, make_ragged};
