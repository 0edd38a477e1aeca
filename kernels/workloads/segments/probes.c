/* The inputs of segments, and what each must give: those of lib/reduction/inputs.h, in every
 * segment at once. */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/workloads/segments/segments.h"

/* By global indices. */
static struct span elements_of(const struct segment_list *list, int64_t segment)
{
    const struct span own = cuts_span(list->cuts, segment);
    return (struct span){list->elements.first + own.first, own.count};
}

/* The references of the patterns that fill the whole array. */

struct reference_job {
    enum rb_op op;
    const struct segment_list *list;
    struct pattern x;
    struct span window; /* a segment without an element in it gets no result */
    struct exact_results results;
};

static void compute_references(const void *context, struct span segments)
{
    const struct reference_job *job = context;
    for (int64_t i = segments.first; i < span_end(segments); i++) {
        const struct span elements = span_overlap(elements_of(job->list, i), job->window);
        if (elements.count == 0)
            continue;
        const struct exact exact = exact_of(job->op, &job->x, NULL, elements);
        job->results.values[i] = dd_value(exact.value);
        if (job->results.magnitudes)
            job->results.magnitudes[i] = exact.magnitude;
        if (job->results.indices)
            job->results.indices[i] = exact.index - elements.first;
    }
}

static struct pattern integers(const struct trial *trial, int round)
{
    const struct segments_problem *problem = trial->problem;
    return input_integers(trial, INPUT_X, problem->longest, round);
}

static void measure_segments(struct trial *trial)
{
    struct segments_problem *problem = trial->problem;
    int64_t longest = 0;
    for (int64_t i = 0; i < problem->list.segments.count; i++)
        longest = max_i64(longest, cuts_span(problem->list.cuts, i).count);
    problem->longest = max_i64((int64_t)team_max(trial->team, (double)longest), 1);
    const double most_elements = team_max(trial->team, (double)problem->list.elements.count);
    problem->windows = count_windows(trial->dtype, problem->longest) == 1
                           ? 1
                           : count_windows(trial->dtype, (int64_t)most_elements);
}

int segments_make_references(struct trial *trial)
{
    struct segments_problem *problem = trial->problem;
    const struct segment_list *list = &problem->list;
    const enum rb_op op = settings_op(trial->settings);
    const int64_t count = list->segments.count;
    struct scope *scope = trial->problem_scope;
    measure_segments(trial);
    problem->timed = (struct exact_results){
        scope_alloc(scope, HOST, count, sizeof(double)),
        op_is_sum(op) ? scope_alloc(scope, HOST, count, sizeof(double)) : NULL,
        op_has_index(op) ? scope_alloc(scope, HOST, count, sizeof(int64_t)) : NULL};
    for (int parity = 0; parity < 2 && op_is_sum(op); parity++)
        problem->integer_sums[parity] =
            scope_alloc(scope, HOST, count + MAX_WINDOWS, sizeof(double));
    if (error_status(trial->error))
        return -1;

    struct reference_job job = {op, list, input_timed(trial, INPUT_X), list->elements,
                                problem->timed};
    segment_list_each(list, compute_references, &job);
    for (int round = 0; op_is_sum(op) && round < count_integer_rounds(problem->windows); round++) {
        job.x = integers(trial, round);
        job.window = window_at(list->elements, problem->windows, round);
        job.results = (struct exact_results){problem->integer_sums[round % 2] + round / 2};
        segment_list_each(list, compute_references, &job);
    }
    return 0;
}

/* Loading the inputs. */

static void fill(struct trial *trial, struct pattern pattern, struct span elements)
{
    const struct segments_state *state = trial->state;
    input_fill(trial, state->task.x, state->list.elements, pattern, elements);
}

static void write_marks_on_host(const void *context, struct span segments)
{
    const struct segments_state *state = context;
    for (int64_t i = segments.first; i < span_end(segments); i++)
        marks_write(&state->marks, &state->list, i, state->task.x);
}

static void load_marks(struct trial *trial, struct marks marks, double rest)
{
    struct segments_state *state = trial->state;
    marks.seed =
        random_bits(random_bits(trial->seed, INPUT_PLACES), state->round * 4 + state->probe);
    state->marks = marks;
    state->rest = rest;
    fill(trial, input_constant(trial, rest), state->list.elements);
    if (trial->gpu)
        marks_write_on_gpu(marks, state->list, state->task.x);
    else
        segment_list_each(&state->list, write_marks_on_host, state);
}

static const char *load_sum(struct trial *trial, enum probe probe, int round)
{
    const struct segments_problem *problem = trial->problem;
    const struct span all = problem->list.elements;
    const int rounds[] = {[PROBE_COVERAGE] = count_integer_rounds(problem->windows),
                          [PROBE_PRECISION] = FEW_TERM_ROUNDS,
                          [PROBE_REPEATS] = PROBE_USUAL_REPEATS};
    if (round == rounds[probe])
        return NULL;
    if (probe == PROBE_PRECISION) {
        load_marks(trial,
                   (struct marks){round % 2 ? MARK_THIRDS : MARK_THIRDS_AND_ENDS, MARK_ALL,
                                  .values = input_few_terms(trial, INPUT_X, round)},
                   0);
        return FEW_TERMS_IN_WORDS;
    }
    if (problem->windows > 1)
        fill(trial, input_constant(trial, 0), all);
    struct segments_state *state = trial->state;
    const int turn = round % rounds[PROBE_COVERAGE];
    state->window = window_at(all, problem->windows, round);
    state->window_sums = problem->integer_sums[turn % 2] + turn / 2;
    fill(trial, integers(trial, round), state->window);
    return INTEGERS_IN_WORDS;
}

static const char *load_extreme(struct trial *trial, enum probe probe, int round)
{
    struct segments_state *state = trial->state;
    if (round ==
        (probe == PROBE_REPEATS ? EXTREME_REPEATS : count_contests(trial, probe, state->keeps_nan)))
        return NULL;

    const struct contest contest = contest_at(trial, probe, round);
    struct marks marks = {MARK_SEEDED, MARK_ALL, op_has_index(state->task.op),
                          .values = input_constant(trial, contest.winner)};
    const int edge = edge_of_round(probe, round);
    if (edge >= 0) {
        marks.kind = edge / 2 ? MARK_LAST : MARK_FIRST;
        marks.segments = edge % 2 ? MARK_ODD : MARK_EVEN;
    }
    if (is_identity_round(probe, round))
        marks.kind = MARK_FIRST;
    load_marks(trial, marks, contest.rest);
    const char *const places[] = {
        [MARK_FIRST] = "the first", [MARK_LAST] = "the last", [MARK_SEEDED] = "one"};
    snprintf(state->inputs, sizeof state->inputs,
             "%.17g at %s element of every %ssegment%s and %.17g elsewhere", contest.winner,
             places[marks.kind], marks.segments == MARK_ALL ? "" : "second ",
             marks.has_twin && marks.kind != MARK_LAST ? ", and at a later one," : "",
             contest.rest);
    return state->inputs;
}

static const char *load(struct trial *trial, enum probe probe, int round)
{
    struct segments_state *state = trial->state;
    state->probe = probe;
    state->round = round;
    if (probe != PROBE_TIMED)
        return (op_is_sum(state->task.op) ? load_sum : load_extreme)(trial, probe, round);
    fill(trial, input_timed(trial, INPUT_X), state->list.elements);
    return TIMED_IN_WORDS;
}

/* What the loaded inputs must give, in a segment that is not empty. */

static struct expected expected_of_timed(const struct trial *trial, int64_t segment, int64_t terms)
{
    const struct exact_results *timed = &((const struct segments_problem *)trial->problem)->timed;
    return (struct expected){
        timed->values[segment],
        timed->magnitudes ? any_order_bound(trial->dtype, terms) * timed->magnitudes[segment] : 0};
}

static struct expected expected_of_integers(const struct trial *trial, int64_t segment)
{
    const struct segments_problem *problem = trial->problem;
    const struct segments_state *state = trial->state;
    const bool meets_it =
        span_overlap(elements_of(&problem->list, segment), state->window).count > 0;
    return (struct expected){meets_it ? state->window_sums[segment] : 0};
}

static struct expected expected_of_marks(const struct trial *trial, int64_t segment)
{
    const struct segment_list *list = &((const struct segments_problem *)trial->problem)->list;
    const struct segments_state *state = trial->state;
    const enum rb_op op = state->task.op;
    if (!op_is_sum(op)) {
        const double value =
            marks_skip(&state->marks, list, segment) ? state->rest : state->marks.values.scale;
        return (struct expected){op == RB_OP_MAXABS ? fabs(value) : value};
    }
    const struct mark_places places = marks_in(&state->marks, list, segment);
    struct exact sum = {{0}};
    for (int i = 0; i < places.count; i++)
        exact_add(&sum, op,
                  pattern_value(&state->marks.values, list->elements.first + places.at[i]), 0);
    const double roundoff = dtype_roundoff(state->task.accumulator);
    return (struct expected){dd_value(sum.value), FEW_TERM_ROUNDINGS * roundoff * sum.magnitude};
}

struct expected segments_expected(const struct trial *trial, int64_t segment)
{
    const struct segments_problem *problem = trial->problem;
    const struct segments_state *state = trial->state;
    const int64_t terms = cuts_span(problem->list.cuts, segment).count;
    if (terms == 0)
        return (struct expected){op_identity(state->task.op, trial->dtype)};
    if (state->probe == PROBE_TIMED)
        return expected_of_timed(trial, segment, terms);
    return op_is_sum(state->task.op) && state->probe != PROBE_PRECISION
               ? expected_of_integers(trial, segment)
               : expected_of_marks(trial, segment);
}

int64_t segments_expected_index(const struct trial *trial, int64_t segment)
{
    const struct segments_problem *problem = trial->problem;
    const struct segments_state *state = trial->state;
    const struct segment_list *list = &problem->list;
    const int64_t count = cuts_span(list->cuts, segment).count;
    if (count == 0)
        return NO_INDEX;
    if (state->probe == PROBE_TIMED)
        return problem->timed.indices[segment];
    if (marks_skip(&state->marks, list, segment))
        return 0;
    return marks_single_place(&state->marks, marks_seed_of(&state->marks, list, segment), count);
}

/*
 * The first has a prime length near the case's own. The second has very short segments, of which
 * some are empty if there are offsets. The third keeps the length, for a kernel that takes no
 * other, and has fewer segments than a warp has threads. None has more elements than the case.
 */
static bool make_ragged(struct settings *settings, int index, char *keys, size_t size)
{
    const struct segments_shape own = segments_shape_of(settings);
    const int64_t share = settings_rank_size(settings);
    const int64_t lengths[] = {max_i64(ragged_count_near(min_i64(own.mean_length, share)), 1), 2,
                               own.mean_length};
    const int64_t length = lengths[index];
    const int64_t counts[] = {max_i64(ragged_count_near(min_i64(share, 1 << 22) / length), 1),
                              min_i64(EXTREME_REPEATS, share / 3), 7};
    int64_t elements = length * counts[index];
    if (elements == 0 || elements >= share || elements > 1 << 24)
        return false;
    if (settings_scaling(settings) == SCALING_STRONG)
        elements *= setting_count(settings, "ranks");
    const bool gets_empty_ones = index == 1 && own.lengths == LENGTHS_POWERLAW;
    setting_edit(settings, "size")->count = elements;
    setting_edit(settings, "length")->count = length;
    if (gets_empty_ones)
        setting_edit(settings, "lengths")->word = LENGTHS_UNIFORM;
    snprintf(keys, size, "size: %" PRId64 ", length: %" PRId64 "%s", elements, length,
             gets_empty_ones ? ", lengths: uniform" : "");
    return true;
}

const struct probes segments_probes = {load, make_ragged};
