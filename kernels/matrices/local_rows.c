#include "kernels/matrices/matrix.h"

#include "kernels/matrices/source.h"

#include "kernels/core/scope.h"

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
        source->fill(matrix, source_block_rows(matrix->rows, blocks.first + i), target);
    }
    const int64_t first = source_block_rows(matrix->rows, blocks.first).first;
    const int64_t count = span_end(source_block_rows(matrix->rows, span_end(blocks) - 1)) - first;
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
    const struct row_source source = {matrix->row_layout,
                                      matrix->column_layout,
                                      matrix->entries,
                                      matrix->shape.entries / team->parts,
                                      matrix->column_range,
                                      chunk.rows,
                                      chunk.entries,
                                      visit_as_source,
                                      matrix};
    return split_build(split, scope, team, &source, options);
}
