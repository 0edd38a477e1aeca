/*
 * The inputs of spmv, and what each must give. A variant may have copied the matrix, so the probes
 * change only x, and the ragged cases bring other matrices.
 *
 *   timed       1 + (j mod 7) / 8
 *   coverage    seeded eighths, with which a row of integers is exact in any order
 *   precision   seeded numbers of both signs that use all their bits
 *   repeats     the last two in turn
 *
 * The last three are at most 1/2, so that no row overflows unless it does with the timed x.
 */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/lib/arrays.h"
#include "kernels/lib/double_double.h"
#include "kernels/workloads/spmv/spmv.h"

enum { RAGGED_ROWS = 4099, PARALLEL_ROWS = 1 << 14 };
static const double EIGHTH = 0.125;

static struct pattern vector_of(const struct trial *trial, enum probe probe)
{
    /* The generators take the first sequences of the seed. */
    const uint64_t seed = random_bits(trial->seed, -(int64_t)probe);
    if (probe == PROBE_COVERAGE)
        return (struct pattern){PATTERN_INTEGERS, trial->dtype, seed, EIGHTH, 1, 4};
    return (struct pattern){probe == PROBE_TIMED ? PATTERN_RAMP : PATTERN_ALL_BITS, trial->dtype,
                            seed, 0.25};
}

struct row_sum {
    struct expected_row expected;
    double magnitude;
};

static inline struct row_sum sum_row(const struct row_chunk *chunk, int64_t row,
                                     const struct pattern *x)
{
    const enum dtype dtype = x->dtype;
    const int64_t first = chunk->row_start[row], end = chunk->row_start[row + 1];
    struct double_double sum = {0};
    double magnitude = 0;
    bool is_exact = x->kind == PATTERN_INTEGERS;
    for (int64_t i = first; i < end; i++) {
        const double value = dtype_round(dtype, chunk->value[i]);
        const double term = value * pattern_value(x, chunk->column[i]);
        sum = dd_add(sum, term);
        magnitude += fabs(term);
        is_exact = is_exact && fabs(value) < 0x1p53 && value == (double)(int64_t)value;
    }
    const int64_t roundings = end - first + 2;
    const double for_underflow = deviation_bound(dtype, roundings, 0);
    const double bound = fmin(deviation_bound(dtype, roundings, magnitude),
                              PROBE_MAX_ERROR * magnitude + for_underflow);
    is_exact = is_exact && magnitude < EIGHTH / dtype_roundoff(dtype);
    return (struct row_sum){{dd_value(sum), is_exact ? 0 : bound}, magnitude};
}

static void multiply_for_reference(const struct row_chunk *chunk, void *visitor)
{
    const struct trial *trial = visitor;
    struct spmv_problem *problem = trial->problem;
    const int64_t offset = chunk->rows.first;
    const struct pattern timed = vector_of(trial, PROBE_TIMED),
                         coverage = vector_of(trial, PROBE_COVERAGE),
                         precision = vector_of(trial, PROBE_PRECISION);
    int64_t overflow_row = problem->overflow_row, underflow_row = problem->underflow_row;
#pragma omp parallel for schedule(dynamic, 256) reduction(min : overflow_row, underflow_row)
    for (int64_t row = 0; row < chunk->rows.count; row++) {
        const struct row_sum sum = sum_row(chunk, row, &timed);
        problem->expected[PROBE_TIMED][offset + row] = sum.expected;
        problem->expected[PROBE_COVERAGE][offset + row] = sum_row(chunk, row, &coverage).expected;
        problem->expected[PROBE_PRECISION][offset + row] = sum_row(chunk, row, &precision).expected;

        /* A variant may add all terms of one sign first. */
        const double largest_partial_sum =
            sum.magnitude / 2 + fabs(sum.expected.value) / 2 + sum.expected.bound;
        if (!(largest_partial_sum <= dtype_max(trial->dtype)))
            overflow_row = min_i64(overflow_row, matrix_row(&problem->input.matrix, offset + row));
        double magnitude_as_given = 0;
        for (int64_t i = chunk->row_start[row]; i < chunk->row_start[row + 1]; i++)
            magnitude_as_given += fabs(chunk->value[i]);
        if (dtype_underflows(trial->dtype, magnitude_as_given))
            underflow_row =
                min_i64(underflow_row, matrix_row(&problem->input.matrix, offset + row));
    }
    problem->overflow_row = overflow_row;
    problem->underflow_row = underflow_row;
}

int spmv_make_problem(struct trial *trial)
{
    struct spmv_problem *problem = trial->problem;
    if (case_matrix_open(&problem->input, trial))
        return -1;
    problem->overflow_row = problem->underflow_row = INT64_MAX;
    for (int i = 0; i < SPMV_VECTORS; i++)
        problem->expected[i] =
            scope_alloc(trial->problem_scope, HOST, problem->input.matrix.rows.count,
                        sizeof(struct expected_row));
    if (error_status(trial->error))
        return -1;
    return matrix_visit(&problem->input.matrix, multiply_for_reference, trial, trial->error);
}

static const char *load(struct trial *trial, enum probe probe, int round)
{
    struct spmv_state *state = trial->state;
    if (round == (probe == PROBE_REPEATS ? PROBE_USUAL_REPEATS : 1))
        return NULL;
    state->vector = probe != PROBE_REPEATS ? probe : round % 2 ? PROBE_PRECISION : PROBE_COVERAGE;
    const struct pattern x = vector_of(trial, state->vector);
    pattern_fill_layout(trial, &x, state->x,
                        &((const struct spmv_problem *)trial->problem)->input.matrix.columns);
    return state->vector == PROBE_COVERAGE ? "a seeded x" : "an x whose numbers use all their bits";
}

void spmv_judge(struct trial *trial, struct outcome *outcome)
{
    const struct spmv_problem *problem = trial->problem;
    const struct spmv_state *state = trial->state;
    const struct expected_row *expected = problem->expected[state->vector];
    const struct layout rows = problem->input.matrix.rows;
    struct deviation worst = {0};
    struct double_double sum = {0};
    struct readback y = {trial->gpu, state->y, rows.count, dtype_size(trial->dtype), trial->error};
    while (readback_next(&y)) {
#pragma omp parallel for reduction(worse                                                           \
                                   : worst) reduction(double_double                                \
                                                      : sum) if (y.piece.count > PARALLEL_ROWS)
        for (int64_t i = 0; i < y.piece.count; i++) {
            const int64_t row = y.piece.first + i;
            const double found = dtype_load(trial->dtype, y.data, i);
            worst =
                deviation_worse(worst, deviation_of(found, expected[row].value, expected[row].bound,
                                                    layout_global(&rows, row)));
            sum = dd_add(sum, found);
        }
    }
    outcome_require_elements(outcome, trial, "y", worst);
    outcome->own_value = dd_value(sum);
    outcome->value = dd_value(dd_total(trial->team, sum));
}

/* A grid with an odd side, which suits most formats, and then a matrix with all that a variant must
 * be ready for. Both have values that use all their bits, and a few thousand rows on each rank. */
static bool make_ragged(struct settings *settings, int index, char *keys, size_t size)
{
    if (index > 1)
        return false;
    const enum generator generator = index == 0 ? GENERATOR_LAPLACE2D : GENERATOR_RAGGED;
    const int64_t wanted = RAGGED_ROWS * setting_count(settings, "ranks");
    const int64_t side = (int64_t)sqrt((double)wanted) | 1;
    const int64_t rows = generator == GENERATOR_LAPLACE2D ? side * side : wanted;
    struct setting *matrix = setting_edit(settings, "matrix");
    *matrix = (struct setting){matrix->param, .word = generator};
    /* The grid has boxes unless the case asks for rows. */
    struct setting *partition = setting_edit(settings, "partition");
    *partition = (struct setting){partition->param, .word = partition->word == PARTITION_ROWS
                                                                ? PARTITION_ROWS
                                                                : PARTITION_AUTO};
    setting_edit(settings, "size")->count = rows;
    setting_edit(settings, "scaling")->word = SCALING_STRONG;
    setting_edit(settings, "matrix_values")->word = VALUES_RANDOM;
    snprintf(keys, size, "matrix: %s, matrix_values: random, size: %" PRId64,
             GENERATOR_WORDS[generator], rows);
    return true;
}

const struct probes spmv_probes = {load, make_ragged};
