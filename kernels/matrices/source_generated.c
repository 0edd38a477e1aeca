/* A rank keeps only a count of entries for each block of its rows. To split consecutive rows by
 * their entries, each first counts an even part of them. */
#include <omp.h>

#include "kernels/matrices/generator.h"
#include "kernels/matrices/matrix.h"
#include "kernels/matrices/spec.h"

enum { OMP_CHUNK_BLOCKS = 16, THREAD_PADDING_WORDS = 32 };
static const double MAX_COUNTED_ENTRIES = 0x1p31; /* by one thread, which takes up to a minute */

struct generated {
    struct generator_plan plan;
    int threads;
    uint64_t *scratch; /* for each thread */
    /* The rows that were counted last: */
    struct span rows;
    int64_t blocks, *block_start;
    int64_t entries_before;
};

static int64_t scratch_stride(const struct generated *generated)
{
    return generator_scratch_words(&generated->plan) + THREAD_PADDING_WORDS;
}

static uint64_t *own_scratch(const struct generated *generated)
{
    return generated->scratch + omp_get_thread_num() * scratch_stride(generated);
}

/* Stops at once in all but tiny matrices: a random row seldom hits its own column. */
static int find_zero_diagonal(const struct generator_plan *plan, int64_t *zero_row,
                              struct error *error)
{
    struct scope scope = {.error = error};
    uint64_t *scratch = scope_alloc(&scope, HOST, generator_scratch_words(plan), sizeof *scratch);
    int64_t *column = scope_alloc(&scope, HOST, plan->max_row_length, sizeof *column);
    double *value = scope_alloc(&scope, HOST, plan->max_row_length, sizeof *value);
    for (int64_t row = 0; row < plan->rows && *zero_row < 0 && !error_status(error); row++) {
        const int64_t length = generator_row(plan, row, scratch, column, value);
        const int64_t at = sorted_count_below(column, length, row);
        if (at == length || column[at] != row || value[at] == 0)
            *zero_row = row;
    }
    scope_close(&scope);
    return error_status(error);
}

static int check(const struct matrix_spec *spec, int64_t *zero_diagonal, struct error *error)
{
    if (zero_diagonal)
        *zero_diagonal = -1;
    if (generator_is_laplacian(spec->generator))
        return 0;
    if (spec->transpose)
        return error_set(error, "%s cannot be transposed: it is generated row by row",
                         GENERATOR_WORDS[spec->generator]);
    const struct generator_plan plan = generator_make_plan(spec);
    return zero_diagonal ? find_zero_diagonal(&plan, zero_diagonal, error) : 0;
}

static int require_symmetric(const struct matrix_spec *spec, enum dtype dtype, struct error *error)
{
    (void)dtype;
    if (generator_is_laplacian(spec->generator) && !spec->random_values)
        return 0;
    return error_skip(error, "the matrix is not symmetric, since its entries are random");
}

static void fill(const struct matrix *matrix, struct span rows, struct block_target target)
{
    const struct generated *generated = matrix->source->state;
    uint64_t *scratch = own_scratch(generated);
    for (int64_t i = 0, at = target.first_entry; i < rows.count; i++) {
        target.row_start[i] = at;
        at += generator_row(&generated->plan, matrix_row(matrix, rows.first + i), scratch,
                            target.column + at, target.value + at);
    }
}

static int count_rows(struct generated *generated, struct scope *scope, const struct layout *rows)
{
    const int64_t blocks = divide_up(rows->count, BLOCK_ROWS);
    int64_t *start = scope_alloc(scope, HOST, blocks + 1, sizeof *start);
    if (error_status(scope->error))
        return -1;
#pragma omp parallel for schedule(dynamic, OMP_CHUNK_BLOCKS) if (blocks > OMP_CHUNK_BLOCKS)
    for (int64_t block = 0; block < blocks; block++) {
        const struct span some = source_block_rows(rows->count, block);
        uint64_t *scratch = own_scratch(generated);
        int64_t entries = 0;
        for (int64_t row = some.first; row < span_end(some); row++)
            entries +=
                generator_row(&generated->plan, layout_global(rows, row), scratch, NULL, NULL);
        start[block + 1] = entries;
    }
    start[0] = 0;
    for (int64_t block = 0; block < blocks; block++)
        start[block + 1] += start[block];
    generated->rows = rows->range;
    generated->blocks = blocks;
    generated->block_start = start;
    return 0;
}

static struct row_bound rows_before(const void *counted, int64_t entry)
{
    const struct generated *generated = counted;
    entry -= generated->entries_before;
    const int64_t block =
        sorted_count_below(generated->block_start, generated->blocks + 1, entry) - 1;
    if (block < 0)
        return (struct row_bound){0};
    struct row_bound before = {min_i64(block * BLOCK_ROWS, generated->rows.count),
                               generated->block_start[block]};
    for (; block < generated->blocks && before.entries < entry; before.rows++)
        before.entries += generator_row(&generated->plan, generated->rows.first + before.rows,
                                        generated->scratch, NULL, NULL);
    return before;
}

/* Under weak scaling, a prediction's few ranks must count the rows of all its parts. */
static void require_countable(const struct generated *generated, const struct team *team,
                              struct error *error)
{
    const double entries = (double)generator_estimate(&generated->plan);
    if (!team_has_all_parts(team) &&
        entries / team->size / generated->threads > MAX_COUNTED_ENTRIES)
        error_skip(error,
                   "the matrix would have %.3g entries, too many to compute its partition on these "
                   "cores",
                   entries);
}

static int split_into_rows(struct matrix *matrix, struct generated *generated, struct scope *scope,
                           const struct team *team)
{
    const struct span even = span_part(generated->plan.rows, team->size, team->rank);
    const struct layout counted_rows =
        layout_consecutive((const int64_t[]){even.first, span_end(even)}, 1, 0);
    require_countable(generated, team, scope->error);
    const int status = count_rows(generated, scope, &counted_rows);
    if (team_agree(team, scope->error) || status)
        return -1;

    const int64_t counted = generated->block_start[generated->blocks];
    MPI_Scan(&counted, &generated->entries_before, 1, MPI_INT64_T, MPI_SUM, team->comm);
    generated->entries_before -= counted;
    matrix->shape = (struct matrix_shape){generated->plan.rows, generated->plan.columns,
                                          team_count(team, counted)};
    if (partition_rows(matrix, scope, team, rows_before, generated))
        return -1;
    const bool is_counted =
        matrix->rows.range.first == even.first && matrix->rows.count == even.count;
    return is_counted ? 0 : count_rows(generated, scope, &matrix->rows);
}

static int open_generated(struct matrix *matrix, struct scope *scope, const struct team *team,
                          const struct matrix_spec *spec)
{
    struct generated generated = {generator_make_plan(spec), omp_get_max_threads()};
    generated.scratch = scope_alloc(scope, HOST, generated.threads * scratch_stride(&generated),
                                    sizeof *generated.scratch);
    check(spec, NULL, scope->error);
    matrix->shape = matrix->partition.shape;
    if (matrix->partition.kind == PARTITION_ROWS ? split_into_rows(matrix, &generated, scope, team)
                                                 : count_rows(&generated, scope, &matrix->rows))
        return team_agree(team, scope->error);

    const struct span own = matrix->rows.range;
    const int64_t bandwidth = generated.plan.bandwidth;
    matrix->entries = generated.block_start[generated.blocks];
    matrix->column_range =
        span_overlap((struct span){own.first - bandwidth, own.count + 2 * bandwidth},
                     (struct span){0, generated.plan.columns});
    const struct matrix_source source = {generated.block_start, fill,
                                         scope_copy(scope, HOST, &generated, 1, sizeof generated),
                                         generated.threads};
    matrix->source = scope_copy(scope, HOST, &source, 1, sizeof source);
    return team_agree(team, scope->error);
}

const struct source_kind generated_source = {check, require_symmetric, open_generated};
