#include "kernels/lib/reduction/inputs.h"

enum rb_op settings_op(const struct settings *settings)
{
    return (enum rb_op)setting_word_among(settings, "op", WORDS_OF(EACH_REDUCE_OP));
}

void *input_alloc(struct trial *trial, int64_t count, const char *name)
{
    const enum rb_op op = settings_op(trial->settings);
    enum filler extreme = op_is_minimum(op) ? FILLER_LOW : FILLER_HIGH;
    if (trial->dtype == DTYPE_F16)
        extreme = op_is_minimum(op) ? FILLER_LOW_F16 : FILLER_HIGH_F16;
    return watch_alloc(trial, (struct watched){WATCH_INPUT,
                                               .bytes = (size_t)count * dtype_size(trial->dtype),
                                               op_is_sum(op) ? FILLER_NAN : extreme, name});
}

void input_fill(const struct trial *trial, void *array, struct span part, struct pattern pattern,
                struct span elements)
{
    const struct span own = span_overlap(elements, part);
    if (array && own.count > 0)
        pattern_fill(&pattern, trial->gpu,
                     (char *)array + (size_t)(own.first - part.first) * dtype_size(trial->dtype),
                     own);
}

static struct pattern pattern_of(const struct trial *trial, enum pattern_kind kind,
                                 enum input input, double scale)
{
    return (struct pattern){kind, trial->dtype, random_bits(trial->seed, input), scale};
}

struct pattern input_timed(const struct trial *trial, enum input input)
{
    const bool is_wide = setting_is(trial->settings, "data", "wide");
    return pattern_of(trial, is_wide ? PATTERN_WIDE : PATTERN_UNIFORM, input, 1);
}

struct pattern input_constant(const struct trial *trial, double value)
{
    return pattern_of(trial, PATTERN_CONSTANT, INPUT_X, value);
}

/* Real terms span the range of `data: wide`. Products of integers must stay exact in a double. */
static double scale_of_terms(const struct trial *trial, int round)
{
    if (trial->dtype == DTYPE_I32)
        return settings_op(trial->settings) == RB_OP_SUM ? 0x1p30 : 0x1p24;
    const double large = ldexp(1, (int)pattern_wide_exponent(trial->dtype));
    return round % 3 == 0 ? 1 : round % 3 == 1 ? large : 1 / large;
}

struct pattern input_few_terms(const struct trial *trial, enum input input, int round)
{
    struct pattern terms = pattern_of(trial, PATTERN_ALL_BITS, input, scale_of_terms(trial, round));
    terms.seed = random_bits(terms.seed, round);
    return terms;
}

double max_exact_sum(enum dtype dtype)
{
    return dtype_of_terms(dtype) == DTYPE_F32 ? 0x1p24 : 0x1p53;
}

/* In 16 bits, half of an exact sum is left for the spikes. */
static int64_t max_window(enum dtype dtype)
{
    return (int64_t)max_exact_sum(dtype) / (dtype_has_16_bits(dtype) ? 2 : 1);
}

/* Ones, and terms so large that a sum in 16 bits loses a 1 beside them. So even a thread with only
 * two terms shows that it adds in the type of the data. */
static struct pattern spikes(const struct trial *trial, int64_t longest, bool has_products)
{
    const int digits = element_digits(trial->dtype);
    const int exponent = has_products ? (digits + 1) / 2 : digits;
    const int64_t window = max_window(trial->dtype), terms = min_i64(longest, window);
    const int64_t period = (terms << (has_products ? 2 * exponent : exponent)) / (window / 2);
    return (struct pattern){PATTERN_SPIKES, trial->dtype, .scale = (double)max_i64(period | 1, 3),
                            .max = ldexp(1, exponent)};
}

/*
 * As large as an exact sum allows. Even rounds are positive, so that lost elements cannot cancel.
 * In a long f32 sum they are all 1, and only the odd rounds show an element that is read in place
 * of another. Each size has other numbers, so a ragged case gives that a second chance.
 */
struct pattern input_integers(const struct trial *trial, enum input input, int64_t longest,
                              int round)
{
    const double max_term = max_exact_sum(trial->dtype) / (double)longest;
    const bool has_products = settings_op(trial->settings) != RB_OP_SUM;
    if (dtype_has_16_bits(trial->dtype) && round % 2 == 0)
        return spikes(trial, longest, has_products);
    const double max_element = fmin(ldexp(1, element_digits(trial->dtype)), INT32_MAX);
    struct pattern pattern = pattern_of(trial, PATTERN_INTEGERS, input, 1);
    pattern.seed = random_bits(pattern.seed, 2 * longest + round % 2);
    pattern.max = fmin(fmax(floor(has_products ? sqrt(max_term) : max_term), 1), max_element);
    pattern.min = round % 2 ? -pattern.max : 1;
    return pattern;
}

int64_t count_windows(enum dtype dtype, int64_t terms)
{
    return divide_up(terms, max_window(dtype));
}

int count_integer_rounds(int64_t windows)
{
    return 2 * (int)min_i64(windows, MAX_WINDOWS);
}

struct span window_at(struct span part, int64_t windows, int round)
{
    const int64_t tried = count_integer_rounds(windows) / 2;
    const int64_t index = round / 2 % tried * (windows - 1) / max_i64(tried - 1, 1);
    const struct span window = span_part(part.count, windows, index);
    return (struct span){part.first + window.first, window.count};
}

/* For a normal number that is no power of two. */
static double next_above(enum dtype dtype, double value)
{
    return value + (dtype == DTYPE_I32 ? 1 : ldexp(1, ilogb(value) + 1 - element_digits(dtype)));
}

/* For the largest value or magnitude. Those for a minimum are their negatives. */
static struct contest close_contest(enum dtype dtype, enum rb_op op, int index)
{
    const bool is_whole = dtype == DTYPE_I32;
    const double usual = is_whole ? 0x1p30 : element_round(dtype, 4.0 / 3);
    const double huge = is_whole ? INT32_MAX : element_round(dtype, element_max(dtype) / 3);
    const double tiny = is_whole ? 1 : usual * element_min(dtype) * 2;
    const struct contest by_value[CLOSE_CONTESTS] = {{usual, next_above(dtype, usual)},
                                                     {-huge, next_above(dtype, -huge)},
                                                     {-huge, tiny},
                                                     {-next_above(dtype, -huge), huge}};
    const struct contest by_magnitude[CLOSE_CONTESTS] = {{usual, -next_above(dtype, usual)},
                                                         {-usual, next_above(dtype, usual)},
                                                         {0, -tiny},
                                                         {huge, -next_above(dtype, huge)}};
    return (op == RB_OP_MAXABS ? by_magnitude : by_value)[index];
}

/* The winner falls from round to round, so that what a call leaves behind wins the next. A type of
 * 16 bits has too few integers for that, so there its bits count down. */
static double falling_winner(enum dtype dtype, int round)
{
    const uint16_t bits = (uint16_t)(0x4800 + EXTREME_REPEATS - round);
    return dtype_has_16_bits(dtype) ? (double)half_widen(dtype, bits) : 2 * EXTREME_REPEATS - round;
}

struct contest contest_at(const struct trial *trial, enum probe probe, int round)
{
    const enum rb_op op = settings_op(trial->settings);
    if (is_identity_round(probe, round))
        return (struct contest){op_identity(op, trial->dtype), op_identity(op, trial->dtype)};
    struct contest contest = {-3, falling_winner(trial->dtype, round)};
    if (probe == PROBE_PRECISION)
        contest = round < CLOSE_CONTESTS ? close_contest(trial->dtype, op, round)
                                         : (struct contest){-3, NAN};
    const bool is_negated = op_is_minimum(op) || (op == RB_OP_MAXABS && probe != PROBE_PRECISION);
    return is_negated ? (struct contest){-contest.rest, -contest.winner} : contest;
}

static bool is_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

/* Three elements are left over after vectors of four. It is near the case's own size, since kernels
 * change their method with the size, but has another number of blocks. */
int64_t ragged_count_near(int64_t count)
{
    int64_t prime = min_i64(count, 1 << 24) * 7 / 10;
    while (prime > 0 && (prime % 4 != 3 || !is_prime(prime)))
        prime--;
    return prime;
}
