/*
 * The inputs of reduce, and what each must give.
 *
 *               A sum                                  An extreme
 *   coverage    integers so small that every partial   one winner, at each end, at a rank's
 *               sum is exact: positive, then mixed     boundary and at seeded places
 *   precision   three terms among zeros                a winner by one unit in the last place, at
 *                                                      the ends of the type's range too; a NaN
 *   repeats     those integers in turn                 a smaller winner at a new place
 */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/lib/arrays.h"
#include "kernels/lib/double_double.h"
#include "kernels/workloads/reduce/reduce.h"

enum input { X, Y, PLACES }; /* the sequences of the seed */

enum {
    FEW_TERMS = 3,
    FEW_TERM_ROUNDS = 6,
    EDGES = 4,
    SEEDED_PLACES = 4,
    CONTESTS = 4,
    /* A call shows only that its winner was read. So there is one for each element of a ragged
       case. */
    EXTREME_REPEATS = 1109,
};

static enum rb_op op_of(const struct trial *trial)
{
    return setting_word(trial->settings, "op");
}

static struct span own_part(const struct trial *trial)
{
    return team_span(trial->team, settings_global_size(trial->settings));
}

static struct pattern pattern_of(const struct trial *trial, enum pattern_kind kind,
                                 enum input input, double scale)
{
    return (struct pattern){kind, trial->dtype, random_bits(trial->seed, input), scale};
}

/* Writes those of the global `elements` that this rank has. */
static void fill(struct trial *trial, enum input input, struct pattern pattern,
                 struct span elements)
{
    const struct reduce_state *state = trial->state;
    char *array = input == X ? state->task.x : state->task.y;
    const struct span own = span_overlap(elements, state->part);
    if (array && own.count > 0)
        pattern_fill(&pattern, trial->gpu,
                     array + (size_t)(own.first - state->part.first) * dtype_size(trial->dtype),
                     own);
}

static void fill_x_with(struct trial *trial, double constant, struct span elements)
{
    fill(trial, X, pattern_of(trial, PATTERN_CONSTANT, X, constant), elements);
}

/* This rank's terms so far. */
struct terms {
    struct double_double sum;
    double magnitude;
};

static inline void add_term(struct terms *terms, enum rb_op op, const struct pattern *x,
                            const struct pattern *y, int64_t index)
{
    const double a = pattern_value(x, index);
    const double b = op == RB_OP_SUM ? 1 : op == RB_OP_DOT ? pattern_value(y, index) : a;
    terms->sum = op == RB_OP_SUM ? dd_add(terms->sum, a) : dd_add_product(terms->sum, a, b);
    terms->magnitude += fabs(a * b);
}

static struct reference reference_of_terms(const struct trial *trial, struct terms own)
{
    return (struct reference){{dd_value(dd_total(trial->team, own.sum)), dd_value(own.sum)},
                              {team_sum(trial->team, own.magnitude), own.magnitude}};
}

/* From the patterns themselves, so that the host needs no copy of the data. */
static struct reference sum_of(const struct trial *trial, struct pattern x, struct pattern y,
                               struct span part)
{
    const enum rb_op op = op_of(trial);
    struct double_double sum = {0};
    double magnitude = 0;
#pragma omp parallel firstprivate(x, y) reduction(double_double : sum) reduction(+ : magnitude)
    {
        struct terms own = {{0}};
#pragma omp for nowait
        for (int64_t i = part.first; i < span_end(part); i++)
            add_term(&own, op, &x, &y, i);
        sum = own.sum;
        magnitude = own.magnitude;
    }
    return reference_of_terms(trial, (struct terms){sum, magnitude});
}

static struct reference extreme_of(const struct trial *trial, struct pattern x)
{
    const enum rb_op op = op_of(trial);
    const struct span part = own_part(trial);
    const double sign = op == RB_OP_MIN ? -1 : 1;
    double largest = -INFINITY;
#pragma omp parallel for firstprivate(x) reduction(max : largest)
    for (int64_t i = part.first; i < span_end(part); i++) {
        const double a = pattern_value(&x, i), candidate = op == RB_OP_MAXABS ? fabs(a) : sign * a;
        largest = candidate > largest ? candidate : largest;
    }
    return (struct reference){{sign * team_max(trial->team, largest), sign * largest}};
}

static struct pattern timed(const struct trial *trial, enum input input)
{
    const bool is_wide = setting_is(trial->settings, "data", "wide");
    return pattern_of(trial, is_wide ? PATTERN_WIDE : PATTERN_UNIFORM, input, 1);
}

static const char *load_timed(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    fill(trial, X, timed(trial, X), state->part);
    fill(trial, Y, timed(trial, Y), state->part);
    state->expected = ((const struct reduce_problem *)trial->problem)->timed;
    return "the timed inputs";
}

/* Up to here a sum of integers is exact. The result of an i32 sum is compared as a double. */
static double max_exact_sum(const struct trial *trial)
{
    return trial->dtype == DTYPE_F32 ? 0x1p24 : 0x1p53;
}

/*
 * As large as an exact sum allows. Even rounds are positive, so that lost elements cannot cancel.
 * In a long f32 sum they are all 1, and only the odd rounds show an element that is read in place
 * of another. Each size has other numbers, so a ragged case gives that a second chance.
 */
static struct pattern integers(const struct trial *trial, enum input input, int round)
{
    const int64_t size = settings_global_size(trial->settings);
    const double max_term = max_exact_sum(trial) / (double)size;
    struct pattern pattern = pattern_of(trial, PATTERN_INTEGERS, input, 1);
    pattern.seed = random_bits(pattern.seed, 2 * size + round % 2);
    pattern.max =
        fmin(fmax(floor(op_of(trial) == RB_OP_SUM ? max_term : sqrt(max_term)), 1), INT32_MAX);
    pattern.min = round % 2 ? -pattern.max : 1;
    return pattern;
}

/* A rank with more elements than an exact sum of ones can have takes them a window at a time. */
static int64_t count_windows(const struct trial *trial)
{
    return divide_up(settings_rank_size(trial->settings), (int64_t)max_exact_sum(trial));
}

static int count_integer_rounds(const struct trial *trial)
{
    return 2 * (int)min_i64(count_windows(trial), MAX_WINDOWS);
}

static struct span window_at(const struct trial *trial, int round)
{
    const struct span part = own_part(trial);
    const int64_t windows = count_windows(trial), tried = count_integer_rounds(trial) / 2;
    const int64_t index = round / 2 % tried * (windows - 1) / max_i64(tried - 1, 1);
    const struct span window = span_part(part.count, windows, index);
    return (struct span){part.first + window.first, window.count};
}

static const char *load_integers(struct trial *trial, int round)
{
    const struct reduce_problem *problem = trial->problem;
    struct reduce_state *state = trial->state;
    if (count_windows(trial) > 1 && round % 2 == 0)
        fill_x_with(trial, 0, round == 0 ? state->part : window_at(trial, round - 1));
    fill(trial, X, integers(trial, X, round), window_at(trial, round));
    fill(trial, Y, integers(trial, Y, round), window_at(trial, round));
    state->expected = problem->integers[round % count_integer_rounds(trial)];
    if (state->expected.magnitude.total > max_exact_sum(trial))
        state->roundings.total = trial->team->size;
    return "integers whose sum is exact in any order";
}

static int64_t seeded_place(const struct trial *trial, struct span within, int64_t draw)
{
    const uint64_t bits = random_bits(random_bits(trial->seed, PLACES), draw);
    return within.first + (int64_t)(bits % (uint64_t)max_i64(within.count, 1));
}

/* One in each third of the array, if it has that many. Every other round takes both ends. */
static struct span place_of_term(const struct trial *trial, int round, int term)
{
    const struct span third = span_part(settings_global_size(trial->settings), FEW_TERMS, term);
    int64_t index = seeded_place(trial, third, round * FEW_TERMS + term);
    if (round % 2 == 0 && term != 1)
        index = term == 0 ? third.first : span_end(third) - 1;
    return (struct span){index, third.count > 0};
}

/* Real terms span the range of `data: wide`. Products of integers must stay exact in a double. */
static double scale_of_terms(const struct trial *trial, int round)
{
    if (trial->dtype == DTYPE_I32)
        return op_of(trial) == RB_OP_SUM ? 0x1p30 : 0x1p24;
    const double large = trial->dtype == DTYPE_F32 ? 0x1p20 : 0x1p40;
    return round % 3 == 0 ? 1 : round % 3 == 1 ? large : 1 / large;
}

/* Adding a zero does not round, so the bound is that of a very short sum. */
static const char *load_few_terms(struct trial *trial, int round)
{
    struct reduce_state *state = trial->state;
    const struct pattern y = pattern_of(trial, PATTERN_ALL_BITS, Y, scale_of_terms(trial, 0));
    struct pattern x = pattern_of(trial, PATTERN_ALL_BITS, X, scale_of_terms(trial, round));
    x.seed = random_bits(x.seed, round);
    if (round == 0) {
        fill_x_with(trial, 0, state->part);
        fill(trial, Y, y, state->part);
    }
    struct terms own = {{0}};
    for (int term = 0; term < FEW_TERMS; term++) {
        if (round > 0)
            fill_x_with(trial, 0, place_of_term(trial, round - 1, term));
        const struct span place = place_of_term(trial, round, term);
        fill(trial, X, x, place);
        if (span_overlap(place, state->part).count > 0)
            add_term(&own, state->task.op, &x, &y, place.first);
    }
    state->expected = reference_of_terms(trial, own);
    state->roundings = (struct reduce_values){FEW_TERMS + 2, FEW_TERMS + 2};
    return "a few numbers that use all their bits, among zeros";
}

static const char *load_sum(struct trial *trial, enum probe probe, int round)
{
    if (probe == PROBE_PRECISION)
        return round < FEW_TERM_ROUNDS ? load_few_terms(trial, round) : NULL;
    const int rounds = probe == PROBE_REPEATS ? PROBE_USUAL_REPEATS : count_integer_rounds(trial);
    return round < rounds ? load_integers(trial, round) : NULL;
}

/* All elements are `rest`, but for one. */
struct contest {
    double rest, winner;
};

static double next_above(enum dtype dtype, double value)
{
    return dtype == DTYPE_I32   ? value + 1
           : dtype == DTYPE_F32 ? nextafterf((float)value, INFINITY)
                                : nextafter(value, INFINITY);
}

/* For the largest value or magnitude. Those for `min` are their negatives. */
static struct contest close_contest(const struct trial *trial, int index)
{
    const enum dtype dtype = trial->dtype;
    const bool is_whole = dtype == DTYPE_I32;
    const double usual = is_whole ? 0x1p30 : dtype_round(dtype, 4.0 / 3);
    const double huge = is_whole ? INT32_MAX : dtype_round(dtype, dtype_max(dtype) / 3);
    const double tiny = is_whole ? 1 : usual * dtype_min(dtype) * 2;
    const struct contest by_value[CONTESTS] = {{usual, next_above(dtype, usual)},
                                               {-huge, next_above(dtype, -huge)},
                                               {-huge, tiny},
                                               {-next_above(dtype, -huge), huge}};
    const struct contest by_magnitude[CONTESTS] = {{usual, -next_above(dtype, usual)},
                                                   {-usual, next_above(dtype, usual)},
                                                   {0, -tiny},
                                                   {huge, -next_above(dtype, huge)}};
    return (op_of(trial) == RB_OP_MAXABS ? by_magnitude : by_value)[index];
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

static int64_t place_of_winner(const struct trial *trial, enum probe probe, int round)
{
    const int64_t size = settings_global_size(trial->settings);
    const int64_t busy_ranks = min_i64(trial->team->size, size);
    const int64_t boundary = span_part(size, trial->team->size, busy_ranks / 2).first;
    const int64_t edges[EDGES] = {0, size - 1, boundary, max_i64(boundary - 1, 0)};
    const int edge = probe == PROBE_PRECISION ? round - CONTESTS : round;
    if (probe != PROBE_REPEATS && edge >= 0 && edge < EDGES)
        return edges[edge];
    return (seeded_place(trial, (struct span){0, size}, probe) + round * golden_stride(size)) %
           size;
}

static const char *load_extreme(struct trial *trial, enum probe probe, int round)
{
    struct reduce_state *state = trial->state;
    const bool takes_nan = state->keeps_nan && trial->dtype != DTYPE_I32;
    const int64_t size = settings_global_size(trial->settings);
    const int64_t rounds[] = {[PROBE_COVERAGE] = EDGES + SEEDED_PLACES,
                              [PROBE_PRECISION] = CONTESTS + (takes_nan ? EDGES : 0),
                              [PROBE_REPEATS] =
                                  max_i64(PROBE_USUAL_REPEATS, min_i64(size, EXTREME_REPEATS))};
    if (round == rounds[probe])
        return NULL;

    /* The winner falls from round to round, so that what a call leaves behind wins the next. */
    struct contest contest = {-3, 2 * EXTREME_REPEATS - round};
    if (probe == PROBE_PRECISION)
        contest = round < CONTESTS ? close_contest(trial, round) : (struct contest){-3, NAN};
    const bool is_magnitude = state->task.op == RB_OP_MAXABS;
    const double sign =
        state->task.op == RB_OP_MIN || (is_magnitude && probe != PROBE_PRECISION) ? -1 : 1;
    const double rest = sign * contest.rest, winner = sign * contest.winner;

    const bool has_new_rest = round == 0 || (probe == PROBE_PRECISION && round <= CONTESTS);
    fill_x_with(trial, rest,
                has_new_rest ? state->part
                             : (struct span){place_of_winner(trial, probe, round - 1), 1});
    const int64_t place = place_of_winner(trial, probe, round);
    fill_x_with(trial, winner, (struct span){place, 1});

    const double own = span_holds(state->part, place) ? winner : rest;
    state->expected =
        (struct reference){{is_magnitude ? fabs(winner) : winner, is_magnitude ? fabs(own) : own}};
    snprintf(state->inputs, sizeof state->inputs,
             "%.17g at element %" PRId64 " and %.17g elsewhere", winner, place, rest);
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

int reduce_pose(struct trial *trial)
{
    struct reduce_problem *problem = trial->problem;
    if (!op_is_sum(op_of(trial))) {
        problem->timed = extreme_of(trial, timed(trial, X));
        return 0;
    }
    problem->timed = sum_of(trial, timed(trial, X), timed(trial, Y), own_part(trial));
    for (int round = 0; round < count_integer_rounds(trial); round++)
        problem->integers[round] = sum_of(trial, integers(trial, X, round),
                                          integers(trial, Y, round), window_at(trial, round));
    return 0;
}

static bool is_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

/* A prime, with three elements left over after vectors of four. It is near the case's own size,
 * since kernels change their method with the size, but has another number of blocks. */
static int64_t ragged_count_near(int64_t share)
{
    int64_t count = min_i64(share, 1 << 24) * 7 / 10;
    while (count > 0 && (count % 4 != 3 || !is_prime(count)))
        count--;
    return count;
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
