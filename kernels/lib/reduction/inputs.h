/*
 * The inputs that `reduce` and `segments` share.
 *
 *               A sum                                  An extreme
 *   coverage    integers so small that every partial   one winner, at each end and at seeded places
 *               sum is exact: positive, then mixed
 *   precision   three terms among zeros                a winner by one unit in the last place, at
 *                                                      the ends of the type's range too; a NaN
 *   repeats     those integers in turn                 a smaller winner at a new place
 *
 * For an op with an index, a winner may have a twin after it, and one round has only the identity.
 */
#pragma once

#include "kernels/lib/arrays.h"
#include "kernels/lib/checks.h"
#include "kernels/lib/reduction/places.h"
#include "kernels/lib/reduction/task.h"

/* Rows for a workload's parameter table. */
#define REDUCTION_DTYPE_PARAM DTYPE_PARAM("f32", "f64", "i32", "f16", "bf16")
#define REDUCTION_DATA_PARAM                                                                       \
    {                                                                                              \
        "data", "in [0, 1), or of mixed signs and magnitudes", PARAM_WORD, ROLE_PROBLEM,           \
            "uniform", WORDS("uniform", "wide")                                                    \
    }

enum input { INPUT_X, INPUT_Y, INPUT_PLACES, INPUT_LENGTHS }; /* the sequences of the seed */

enum {
    FEW_TERM_ROUNDS = 6,
    FEW_TERM_ROUNDINGS = FEW_TERMS + 2, /* adding a zero does not round */
    EDGE_ROUNDS = 4,
    WINNER_ROUNDS = EDGE_ROUNDS + 4, /* of coverage */
    CLOSE_CONTESTS = 4,
    /* A call shows only that its winner was read. So there is one for each element of a ragged
       case. */
    EXTREME_REPEATS = 1109,
    MAX_WINDOWS = 64,
};

#define TIMED_IN_WORDS "the timed inputs"
#define INTEGERS_IN_WORDS "integers whose sum is exact in any order"
#define FEW_TERMS_IN_WORDS "a few numbers that use all their bits, among zeros"

/* By word, since `segments` offers no `dot`. */
enum rb_op settings_op(const struct settings *settings);

/* Watched, with guards that hold a number which changes the result of the case's op. */
void *input_alloc(struct trial *trial, int64_t count, const char *name);

/* Writes those of the global `elements` that an array of the global indices `part` has. */
void input_fill(const struct trial *trial, void *array, struct span part, struct pattern pattern,
                struct span elements);

struct pattern input_timed(const struct trial *trial, enum input input);
struct pattern input_constant(const struct trial *trial, double value);
struct pattern input_few_terms(const struct trial *trial, enum input input, int round);

/* For sums of up to `longest` terms. There are two patterns, for even and for odd rounds. */
struct pattern input_integers(const struct trial *trial, enum input input, int64_t longest,
                              int round);

/* Up to here a sum of integers is exact. The result of an i32 sum is compared as a double. */
double max_exact_sum(enum dtype dtype);

/* A sum with more terms than an exact sum of ones can have takes them a window at a time, with
 * zeros elsewhere. Each window that is tried has two rounds. */
int64_t count_windows(enum dtype dtype, int64_t terms);
int count_integer_rounds(int64_t windows);
struct span window_at(struct span part, int64_t windows, int round);

/* All elements are `rest`, but for the winner. */
struct contest {
    double rest, winner;
};

/* In PROBE_PRECISION, the CLOSE_CONTESTS are followed by EDGE_ROUNDS that a NaN wins. */
static inline int count_contests(const struct trial *trial, enum probe probe, bool keeps_nan)
{
    if (probe == PROBE_COVERAGE)
        return WINNER_ROUNDS + op_has_index(settings_op(trial->settings));
    return CLOSE_CONTESTS + (keeps_nan && trial->dtype != DTYPE_I32 ? EDGE_ROUNDS : 0);
}

/* Which of the EDGE_ROUNDS this is, or -1. */
static inline int edge_of_round(enum probe probe, int round)
{
    const int edge = probe == PROBE_PRECISION ? round - CLOSE_CONTESTS : round;
    return probe != PROBE_REPEATS && edge >= 0 && edge < EDGE_ROUNDS ? edge : -1;
}

/* As in a row of masked logits: no element beats the start value, yet the index must be 0. */
static inline bool is_identity_round(enum probe probe, int round)
{
    return probe == PROBE_COVERAGE && round == WINNER_ROUNDS;
}

struct contest contest_at(const struct trial *trial, enum probe probe, int round);

/* A prime near `count` and below it, or 0. */
int64_t ragged_count_near(int64_t count);
