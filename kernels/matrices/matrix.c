#include "kernels/matrices/matrix.h"

#include <inttypes.h>

#include "kernels/core/scope.h"

static const struct source_kind *kind_of(const struct matrix_spec *spec)
{
    return spec->path ? &file_source : &generated_source;
}

static const char *name_of(const struct matrix_spec *spec)
{
    return spec->path ? spec->path : GENERATOR_WORDS[spec->generator];
}

static int require_square(const struct matrix_spec *spec, struct error *error)
{
    const struct matrix_shape shape = matrix_estimate(spec);
    if (shape.rows == shape.columns)
        return 0;
    return error_skip(error, "%s: solving needs a square matrix, not %" PRId64 " x %" PRId64,
                      name_of(spec), shape.rows, shape.columns);
}

int matrix_check(const struct matrix_spec *spec, bool for_solving, struct error *error)
{
    int64_t zero_diagonal = -1;
    if (kind_of(spec)->check(spec, for_solving ? &zero_diagonal : NULL, error) ||
        (for_solving && require_square(spec, error)))
        return -1;
    if (zero_diagonal >= 0)
        return error_skip(error,
                          "%s: row %" PRId64 " has a zero on the diagonal, and the solver "
                          "divides by it",
                          name_of(spec), zero_diagonal + 1);
    return 0;
}

int matrix_check_symmetric(const struct matrix_spec *spec, enum dtype dtype, struct error *error)
{
    if (matrix_check(spec, false, error) || require_square(spec, error))
        return -1;
    if (kind_of(spec)->require_symmetric(spec, dtype, error))
        return error_prefix(error, "%s: ", name_of(spec));
    return 0;
}

int matrix_open(struct matrix *matrix, struct scope *scope, const struct team *team,
                const struct matrix_spec *spec)
{
    *matrix = (struct matrix){{0}};
    if (partition_open(&matrix->partition, &matrix->rows, scope, team, spec) ||
        kind_of(spec)->open(matrix, scope, team, spec))
        return -1;
    matrix->columns = matrix->rows;
    if (matrix->shape.rows == matrix->shape.columns)
        return 0;
    int64_t *starts = scope_alloc(scope, HOST, team->parts + 1, sizeof *starts);
    if (team_agree(team, scope->error))
        return -1;
    for (int part = 0; part <= team->parts; part++)
        starts[part] = span_part(matrix->shape.columns, team->parts, part).first;
    matrix->columns = layout_consecutive(starts, team->parts, matrix->rows.part);
    return 0;
}

static int64_t weight_of(const struct row_bound *bound)
{
    return bound[1].entries - bound->entries + bound[1].rows - bound->rows;
}

/* One long row can make a part many times slower than the rest, and a prediction must see it. */
static int heaviest_part(const struct row_bound *bounds, int parts)
{
    int heaviest = 0;
    for (int part = 1; part < parts; part++)
        if (weight_of(&bounds[part]) > weight_of(&bounds[heaviest]))
            heaviest = part;
    return heaviest;
}

int partition_rows(struct matrix *matrix, struct scope *scope, const struct team *team,
                   rows_before_function *rows_before, const void *counted)
{
    const struct matrix_shape shape = matrix->shape;
    struct row_bound *bounds = scope_alloc(scope, HOST, team->parts + 1, sizeof *bounds);
    int64_t *starts = scope_alloc(scope, HOST, team->parts + 1, sizeof *starts);
    if (team_agree(team, scope->error))
        return -1;
    if (shape.entries == 0) {
        for (int part = 0; part < team->parts; part++)
            bounds[part] = (struct row_bound){span_part(shape.rows, team->parts, part).first};
    } else {
        for (int part = 0; part < team->parts; part++)
            bounds[part] = rows_before(counted, span_part(shape.entries, team->parts, part).first);
        MPI_Allreduce(MPI_IN_PLACE, bounds, 2 * team->parts, MPI_INT64_T, MPI_SUM, team->comm);
    }
    bounds[team->parts] = (struct row_bound){shape.rows, shape.entries};

    const bool takes_heaviest = team_takes_heaviest_part(team, team->rank);
    matrix->bounds = bounds;
    const int own = takes_heaviest ? heaviest_part(bounds, team->parts) : team_part(team);
    for (int part = 0; part <= team->parts; part++)
        starts[part] = bounds[part].rows;
    matrix->rows = layout_consecutive(starts, team->parts, own);
    matrix->entries = bounds[own + 1].entries - bounds[own].entries;
    return 0;
}

/* A chunk ends at either limit, but holds at least one block. */
enum { CHUNK_ENTRIES = 1 << 20, CHUNK_BLOCKS = 1024, PARALLEL_ENTRIES = 1 << 15 };

/* The blocks of the chunk that starts at block `first`; none after the last. */
static struct span chunk_at(const struct matrix *matrix, int64_t first)
{
    const int64_t *start = matrix->source->block_start + first;
    const int64_t max_blocks =
        min_i64(divide_up(matrix->rows.count, BLOCK_ROWS) - first, CHUNK_BLOCKS);
    const int64_t fitting = sorted_count_below(start + 1, max_blocks, start[0] + CHUNK_ENTRIES + 1);
    return (struct span){first, min_i64(max_i64(fitting, 1), max_blocks)};
}

static int64_t entries_in(const struct matrix *matrix, struct span blocks)
{
    return matrix->source->block_start[span_end(blocks)] -
           matrix->source->block_start[blocks.first];
}

static struct matrix_shape matrix_largest_chunk(const struct matrix *matrix)
{
    struct matrix_shape largest = {min_i64(matrix->rows.count, (int64_t)CHUNK_BLOCKS * BLOCK_ROWS),
                                   matrix->shape.columns, 0};
    for (struct span blocks = chunk_at(matrix, 0); blocks.count;
         blocks = chunk_at(matrix, span_end(blocks)))
        largest.entries = max_i64(largest.entries, entries_in(matrix, blocks));
    return largest;
}

static struct row_chunk fill_chunk(const struct matrix *matrix, struct span blocks,
                                   struct block_target chunk)
{
    const struct matrix_source *source = matrix->source;
    const int64_t entries = entries_in(matrix, blocks);
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(source->threads) if (entries > PARALLEL_ENTRIES)
    for (int64_t i = 0; i < blocks.count; i++) {
        struct block_target target = chunk;
        target.row_start += i * BLOCK_ROWS;
        target.first_entry = entries_in(matrix, (struct span){blocks.first, i});
        source->fill(matrix, source_block_rows(matrix->rows.count, blocks.first + i), target);
    }
    const int64_t first = source_block_rows(matrix->rows.count, blocks.first).first;
    const int64_t count =
        span_end(source_block_rows(matrix->rows.count, span_end(blocks) - 1)) - first;
    chunk.row_start[count] = entries;
    for (int64_t i = 0; matrix->is_negated && i < entries; i++)
        chunk.value[i] = -chunk.value[i];
    return (struct row_chunk){{first, count}, chunk.row_start, chunk.column, chunk.value};
}

int matrix_visit(const struct matrix *matrix, chunk_visitor *visit, void *visitor,
                 struct error *error)
{
    const struct matrix_shape largest = matrix_largest_chunk(matrix);
    struct scope scope = {.error = error};
    const struct block_target buffers = {
        scope_alloc(&scope, HOST, largest.rows + 1, sizeof(int64_t)),
        scope_alloc(&scope, HOST, largest.entries, sizeof(int64_t)),
        scope_alloc(&scope, HOST, largest.entries, sizeof(double)),
    };
    for (struct span blocks = chunk_at(matrix, 0); blocks.count && !error_status(error);
         blocks = chunk_at(matrix, span_end(blocks))) {
        const struct row_chunk chunk = fill_chunk(matrix, blocks, buffers);
        visit(&chunk, visitor);
    }
    scope_close(&scope);
    return error_status(error);
}

static int visit_as_source(const void *matrix, chunk_visitor *visit, void *visitor,
                           struct error *error)
{
    return matrix_visit(matrix, visit, visitor, error);
}

int matrix_split(const struct matrix *matrix, struct split_matrix *split, struct scope *scope,
                 const struct team *team, const struct split_options *options)
{
    const struct matrix_shape chunk = matrix_largest_chunk(matrix);
    const struct row_source source = {matrix->rows,
                                      matrix->columns,
                                      matrix->entries,
                                      matrix->shape.entries / team->parts,
                                      matrix->column_range,
                                      chunk.rows,
                                      chunk.entries,
                                      visit_as_source,
                                      matrix};
    return split_build(split, scope, team, &source, options);
}
