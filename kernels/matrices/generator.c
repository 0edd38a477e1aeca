#include "kernels/matrices/generator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/core/random.h"
#include "kernels/matrices/spec.h"

enum { RANDOM_ROW = 16, MIN_POWERLAW_ROW = 3, MAX_POWERLAW_ROW = 200000 };
enum { RAGGED_BANDWIDTH = 4096, RAGGED_EXTRA_COLUMNS = 5 };
static const double POWERLAW_EXPONENT = 1.2;

enum sequence { SEQUENCE_LENGTHS, SEQUENCE_COLUMNS, SEQUENCE_VALUES };

static void lay_out_grid(struct generator_plan *plan)
{
    const enum generator generator = plan->spec.generator;
    const bool flat = generator == GENERATOR_LAPLACE2D;
    const double size = (double)plan->spec.size;
    const int64_t side = max_i64(llround(flat ? sqrt(size) : cbrt(size)), 1);
    plan->side = side;
    plan->layers = flat ? 1 : side;
    plan->rows = plan->columns = side * side * plan->layers;
    for (int cell = 0; cell < 27; cell++) {
        const int x = cell % 3 - 1, y = cell / 3 % 3 - 1, z = cell / 9 - 1;
        if ((flat && z) || (generator != GENERATOR_LAPLACE3D27 && abs(x) + abs(y) + abs(z) > 1))
            continue;
        const int64_t offset = (z * side + y) * side + x;
        plan->points[plan->point_count++] = (struct stencil_point){x, y, z, offset};
        plan->bandwidth = offset;
    }
    plan->max_row_length = plan->point_count;
}

/* Its band keeps the neighbours of a rank few. */
static void lay_out_ragged(struct generator_plan *plan)
{
    plan->columns += RAGGED_EXTRA_COLUMNS;
    plan->bandwidth = RAGGED_BANDWIDTH;
    plan->max_row_length = 2 * RAGGED_BANDWIDTH;
}

struct generator_plan generator_make_plan(const struct matrix_spec *spec)
{
    struct generator_plan plan = {*spec, .rows = spec->size, .columns = spec->size,
                                  .bandwidth = spec->size};
    if (generator_is_laplacian(spec->generator))
        lay_out_grid(&plan);
    else if (spec->generator == GENERATOR_RANDOM)
        plan.max_row_length = RANDOM_ROW;
    else if (spec->generator == GENERATOR_RAGGED)
        lay_out_ragged(&plan);
    else
        plan.max_row_length = min_i64(MAX_POWERLAW_ROW, spec->size);
    return plan;
}

int64_t generator_estimate(const struct generator_plan *plan)
{
    double mean = (double)plan->max_row_length;
    if (plan->spec.generator >= GENERATOR_POWERLAW && plan->max_row_length > MIN_POWERLAW_ROW) {
        /* A row reaches length k with probability (minimum / k)^exponent; sum that over k. */
        const double tail = 1 - POWERLAW_EXPONENT;
        mean = MIN_POWERLAW_ROW + pow(MIN_POWERLAW_ROW, POWERLAW_EXPONENT) / tail *
                                      (pow(mean + 0.5, tail) - pow(MIN_POWERLAW_ROW + 0.5, tail));
    }
    return llround(fmin((double)plan->rows * fmin(mean, (double)plan->columns), 0x1p62));
}

static uint64_t row_seed(const struct generator_plan *plan, enum sequence sequence, int64_t row)
{
    return random_bits(random_bits(plan->spec.seed, sequence), row);
}

/* Either sign and a magnitude in [0.5, 2): no entry is so small that a check misses its loss. */
static double random_value(uint64_t bits)
{
    const uint64_t sign = UINT64_C(1) << 63, half = UINT64_C(1022) << 52;
    bits = (bits & sign) | half | bits % (UINT64_C(1) << 53);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void set_grid_values(const struct generator_plan *plan, int64_t row, int64_t length,
                            const int64_t *column, double *value)
{
    if (!plan->spec.random_values) {
        for (int64_t i = 0; i < length; i++)
            value[i] = column[i] == row ? plan->point_count - 1 : -1;
    } else if (plan->spec.transpose) {
        for (int64_t i = 0; i < length; i++)
            value[i] = random_value(random_bits(row_seed(plan, SEQUENCE_VALUES, column[i]), row));
    } else {
        const uint64_t seed = row_seed(plan, SEQUENCE_VALUES, row);
        for (int64_t i = 0; i < length; i++)
            value[i] = random_value(random_bits(seed, column[i]));
    }
}

static int64_t grid_row(const struct generator_plan *plan, int64_t row, int64_t *column,
                        double *value)
{
    const uint64_t side = (uint64_t)plan->side, layers = (uint64_t)plan->layers;
    const uint64_t x = (uint64_t)row % side, line = (uint64_t)row / side;
    const uint64_t y = line % side, z = line / side;
    int64_t length = 0;
    for (int i = 0; i < plan->point_count; i++) {
        const struct stencil_point *point = &plan->points[i];
        /* A step below 0 wraps around, and so lies outside too. */
        if (x + point->x < side && y + point->y < side && z + point->z < layers) {
            if (column)
                column[length] = row + point->offset;
            length++;
        }
    }
    if (column)
        set_grid_values(plan, row, length, column, value);
    return length;
}

int64_t generator_powerlaw_length(uint64_t bits)
{
    const double u = 1 - random_unit(DTYPE_F64, bits);
    return (int64_t)fmin(MIN_POWERLAW_ROW * pow(u, -1 / POWERLAW_EXPONENT), MAX_POWERLAW_ROW);
}

static int64_t count_draws(const struct generator_plan *plan, int64_t row)
{
    if (plan->spec.generator == GENERATOR_RANDOM)
        return RANDOM_ROW;
    const int64_t draws = min_i64(generator_powerlaw_length(row_seed(plan, SEQUENCE_LENGTHS, row)),
                                  plan->max_row_length);
    if (plan->spec.generator == GENERATOR_POWERLAW)
        return draws;
    /* Whatever the seed, some rows are very long, and the first and the last are empty. */
    if (row == 0 || row == plan->rows - 1)
        return 0;
    return row % RAGGED_BANDWIDTH == RAGGED_BANDWIDTH / 2 ? plan->max_row_length
                                                          : draws - MIN_POWERLAW_ROW;
}

static int64_t scattered_row(const struct generator_plan *plan, int64_t row, uint64_t *drawn,
                             int64_t *column, double *value)
{
    const int64_t draws = count_draws(plan, row);
    const uint64_t seed = row_seed(plan, SEQUENCE_COLUMNS, row);
    const struct span band = span_overlap((struct span){row - plan->bandwidth, 2 * plan->bandwidth},
                                          (struct span){0, plan->columns});
    for (int64_t i = 0; i < draws; i++)
        drawn[i] = (uint64_t)band.first +
                   (uint64_t)((unsigned __int128)random_bits(seed, i) * (uint64_t)band.count >> 64);
    sort_keys(drawn, drawn + draws, draws, 0);

    const uint64_t value_seed = row_seed(plan, SEQUENCE_VALUES, row);
    int64_t length = 0;
    for (int64_t i = 0; i < draws; i++) {
        const bool repeated = i > 0 && drawn[i] == drawn[i - 1];
        length += !repeated;
        if (column) {
            column[length - 1] = (int64_t)drawn[i];
            value[length - 1] =
                (repeated ? value[length - 1] : 0) + random_value(random_bits(value_seed, i));
        }
    }
    return length;
}

int64_t generator_row(const struct generator_plan *plan, int64_t row, uint64_t *scratch,
                      int64_t *column, double *value)
{
    return generator_is_laplacian(plan->spec.generator)
               ? grid_row(plan, row, column, value)
               : scattered_row(plan, row, scratch, column, value);
}
