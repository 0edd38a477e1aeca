/*
 * A first visit sizes the two parts and finds the ghosts; a rank that owns all of its
 * column range skips it. A second fills the parts. Threads work on segments of a chunk: they count
 * what each segment adds, and so know where it goes.
 */
#include "kernels/distributed/split.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/core/error.h"

enum { SEGMENTS = 128, PARALLEL_ENTRIES = 1 << 15, PARALLEL_BYTES = 1 << 20, PAGE_BYTES = 4096 };

/* An array on the host or the GPU that host threads fill from front to back, a chunk at a time. */
struct staged_array {
    struct gpu *gpu;
    size_t element_size;
    char *array;
    char *staging; /* holds a chunk on its way to the GPU */
    int64_t filled;
};

/* Where the host writes the next chunk. */
static void *staged_next(const struct staged_array *staged)
{
    return staged->staging ? staged->staging
                           : staged->array + (size_t)staged->filled * staged->element_size;
}

static void staged_commit(struct staged_array *staged, int64_t count)
{
    const size_t size = staged->element_size;
    if (staged->staging)
        memory_write(staged->gpu, staged->array + (size_t)staged->filled * size, staged->staging,
                     (size_t)count * size);
    staged->filled += count;
}

struct counts {
    int64_t local, remote, boundary_rows;
};

struct staged_csr {
    struct staged_array row_start, column, value;
};

struct remote_entry {
    int32_t slot, given; /* its ghost, and its place among the chunk's remote entries */
    double value;
};

struct builder {
    const struct row_source *source;
    struct split_options options;
    const struct halo *halo;
    bool has_ghosts; /* possibly */
    struct index_set ghosts;
    int64_t rows_done; /* in this visit */
    struct counts total;
    struct staged_csr local, remote;
    struct staged_array boundary_rows, local_before, given_order, diagonal;
    struct remote_entry *remote_entries; /* of a chunk */
    struct scope *scope, scratch;
};

static void add_counts(struct counts *sum, struct counts more)
{
    sum->local += more.local;
    sum->remote += more.remote;
    sum->boundary_rows += more.boundary_rows;
}

static bool is_large(const struct row_chunk *chunk)
{
    return chunk->row_start[chunk->rows.count] > PARALLEL_ENTRIES;
}

/* The rows of a segment, counted from the chunk's first. Segments have about as many entries. */
static struct span segment_rows(const struct row_chunk *chunk, int segment)
{
    const int64_t rows = chunk->rows.count;
    const struct span entries = span_part(chunk->row_start[rows] + 1, SEGMENTS, segment);
    const int64_t first = sorted_count_below(chunk->row_start, rows, entries.first);
    const int64_t end = sorted_count_below(chunk->row_start, rows, span_end(entries));
    return (struct span){first, end - first};
}

static int64_t global_row_of(const struct builder *builder, int64_t row_in_chunk)
{
    return layout_global(&builder->source->rows, builder->rows_done + row_in_chunk);
}

/* Also adds the ghosts to `found`, unless that is NULL. */
static struct counts count_segment(const struct builder *builder, const struct row_chunk *chunk,
                                   struct span rows, const struct index_set *found)
{
    if (!builder->has_ghosts && !builder->options.diagonal_apart)
        return (struct counts){chunk->row_start[span_end(rows)] - chunk->row_start[rows.first]};
    const struct layout own = builder->source->columns;
    struct counts counts = {0};
    for (int64_t row = rows.first; row < span_end(rows); row++) {
        const int64_t apart = builder->options.diagonal_apart ? global_row_of(builder, row) : -1;
        const int64_t remote_before = counts.remote;
        for (int64_t i = chunk->row_start[row]; i < chunk->row_start[row + 1]; i++) {
            const int64_t column = chunk->column[i];
            if (column == apart)
                continue;
            const bool ghost = layout_local(&own, column) < 0;
            counts.local += !ghost;
            counts.remote += ghost;
            if (found && ghost)
                index_set_add(found, column);
        }
        counts.boundary_rows += counts.remote > remote_before;
    }
    return counts;
}

/* Fills `before` with what precedes each segment, and returns the chunk's total. */
static struct counts count_chunk(const struct builder *builder, const struct row_chunk *chunk,
                                 struct counts *before, const struct index_set *found)
{
#pragma omp parallel for schedule(dynamic) if (is_large(chunk))
    for (int segment = 0; segment < SEGMENTS; segment++)
        before[segment] = count_segment(builder, chunk, segment_rows(chunk, segment), found);
    struct counts total = {0};
    for (int segment = 0; segment < SEGMENTS; segment++) {
        const struct counts own = before[segment];
        before[segment] = total;
        add_counts(&total, own);
    }
    return total;
}

static void size_chunk(const struct row_chunk *chunk, void *visitor)
{
    struct builder *builder = visitor;
    struct counts before[SEGMENTS];
    add_counts(&builder->total, count_chunk(builder, chunk, before, &builder->ghosts));
    builder->rows_done += chunk->rows.count;
}

/* Where a chunk appends to a part. */
struct csr_tail {
    int32_t *row_start, *column;
    void *value;
    int64_t entries_before;
};

static struct csr_tail tail_of(const struct staged_csr *part)
{
    return (struct csr_tail){staged_next(&part->row_start), staged_next(&part->column),
                             staged_next(&part->value), part->column.filled};
}

static void commit_tail(struct staged_csr *part, int64_t rows, int64_t entries)
{
    staged_commit(&part->row_start, rows);
    staged_commit(&part->column, entries);
    staged_commit(&part->value, entries);
}

static int compare_remote_entries(const void *left, const void *right)
{
    const struct remote_entry *a = left, *b = right;
    return a->slot != b->slot ? (a->slot > b->slot) - (a->slot < b->slot) : a->given - b->given;
}

/* Ghosts lie by their owners, so a row's may come in any order. Kernels want ascending columns. */
static void store_remote_row(const struct builder *builder, struct span row)
{
    const struct csr_tail remote = tail_of(&builder->remote);
    struct remote_entry *entries = builder->remote_entries;
    int32_t *given_order = staged_next(&builder->given_order);
    bool ascends = true;
    for (int64_t i = row.first + 1; i < span_end(row); i++)
        ascends &= entries[i - 1].slot <= entries[i].slot;
    if (!ascends)
        qsort(entries + row.first, (size_t)row.count, sizeof *entries, compare_remote_entries);
    for (int64_t i = row.first; i < span_end(row); i++) {
        remote.column[i] = entries[i].slot;
        dtype_store(builder->options.dtype, remote.value, i, entries[i].value);
        given_order[entries[i].given] = (int32_t)(remote.entries_before + i);
    }
}

/* Returns the first global row with a value outside the range of the type, or INT64_MAX. */
static int64_t fill_segment(const struct builder *builder, const struct row_chunk *chunk,
                            struct span rows, struct counts at)
{
    const enum dtype dtype = builder->options.dtype == DTYPE_F32 ? DTYPE_F32 : DTYPE_F64;
    const struct layout own = builder->source->columns;
    const struct csr_tail local = tail_of(&builder->local);
    const struct csr_tail remote = tail_of(&builder->remote);
    int32_t *boundary_rows = staged_next(&builder->boundary_rows);
    int32_t *local_before = staged_next(&builder->local_before);
    for (int64_t row = rows.first; row < span_end(rows); row++) {
        const int64_t global_row = global_row_of(builder, row), remote_before = at.remote;
        const int64_t apart = builder->options.diagonal_apart ? global_row : -1;
        double diagonal = 0;
        local.row_start[row] = (int32_t)(local.entries_before + at.local);
        for (int64_t i = chunk->row_start[row], end = chunk->row_start[row + 1]; i < end; i++) {
            const int64_t column = chunk->column[i], own_column = layout_local(&own, column);
            const double value = chunk->value[i];
            if (dtype == DTYPE_F32 && isinf((float)value) && isfinite(value))
                return global_row;
            if (column == apart) {
                diagonal = value;
            } else if (own_column >= 0) {
                local.column[at.local] = (int32_t)own_column;
                dtype_store(dtype, local.value, at.local++, value);
            } else {
                const int32_t slot =
                    builder->halo->ghost_slots[index_set_position(&builder->ghosts, column)];
                builder->remote_entries[at.remote] =
                    (struct remote_entry){slot, (int32_t)at.remote, value};
                local_before[at.remote++] = (int32_t)(local.entries_before + at.local);
            }
        }
        if (apart >= 0)
            dtype_store(dtype, staged_next(&builder->diagonal), row, diagonal);
        if (at.remote > remote_before) {
            store_remote_row(builder, (struct span){remote_before, at.remote - remote_before});
            remote.row_start[at.boundary_rows] = (int32_t)(remote.entries_before + remote_before);
            boundary_rows[at.boundary_rows++] = (int32_t)(builder->rows_done + row);
        }
    }
    return INT64_MAX;
}

static void fill_chunk(const struct row_chunk *chunk, void *visitor)
{
    struct builder *builder = visitor;
    struct counts before[SEGMENTS];
    const struct counts added = count_chunk(builder, chunk, before, NULL);
    int64_t bad_row = INT64_MAX;
#pragma omp parallel for schedule(dynamic) reduction(min : bad_row) if (is_large(chunk))
    for (int segment = 0; segment < SEGMENTS; segment++)
        bad_row = min_i64(
            bad_row, fill_segment(builder, chunk, segment_rows(chunk, segment), before[segment]));
    if (bad_row != INT64_MAX) {
        range_skip(builder->scope->error, DTYPE_F32,
                   "row %" PRId64 " holds a value outside the range of f32", bad_row + 1);
        return;
    }
    commit_tail(&builder->local, chunk->rows.count, added.local);
    commit_tail(&builder->remote, added.boundary_rows, added.remote);
    staged_commit(&builder->boundary_rows, added.boundary_rows);
    staged_commit(&builder->local_before, added.remote);
    staged_commit(&builder->given_order, added.remote);
    builder->rows_done += chunk->rows.count;
    if (builder->options.diagonal_apart)
        staged_commit(&builder->diagonal, chunk->rows.count);
}

static int require_32_bits(int64_t count, const char *what, struct error *error)
{
    if (count <= RB_CSR_MAX)
        return 0;
    return error_skip(error_with(error, RB_ERROR_SIZE),
                      "a rank would hold %" PRId64 " %s, and the limit is %d; use more ranks",
                      count, what, RB_CSR_MAX);
}

static int visit_rows(struct builder *builder, chunk_visitor *visit)
{
    builder->rows_done = 0;
    return builder->source->visit(builder->source->state, visit, builder, builder->scope->error);
}

/* Sizes the parts, and finds the ghosts. The local entries may come out too many, by the diagonal.
 */
static void size_parts(struct split_matrix *split, struct builder *builder)
{
    const struct row_source *source = builder->source;
    const struct layout *columns = &source->columns;
    struct error *error = builder->scope->error;
    if (require_32_bits(source->rows.count, "rows", error) ||
        require_32_bits(columns->count, "columns", error))
        return;
    builder->has_ghosts =
        columns->range.count > columns->count ||
        span_overlap(columns->range, source->column_range).count < source->column_range.count;
    if (!builder->has_ghosts)
        builder->total.local = source->entries;
    else if (index_set_create(&builder->ghosts, &builder->scratch, source->column_range) ||
             visit_rows(builder, size_chunk))
        return;

    const struct counts total = builder->total;
    struct halo *halo = &split->halo;
    if (require_32_bits(max_i64(total.local, total.remote), "entries", error))
        return;
    halo->ghost_columns = index_set_finish(&builder->ghosts, builder->scope, &halo->ghost_count);
    const enum dtype dtype = builder->options.dtype;
    split->local = (struct csr){dtype, (int32_t)source->rows.count, (int32_t)columns->count,
                                (int32_t)total.local};
    split->remote = (struct csr){dtype, (int32_t)total.boundary_rows, (int32_t)halo->ghost_count,
                                 (int32_t)total.remote};
}

static void *stage(struct builder *builder, struct staged_array *staged, int64_t count,
                   int64_t max_chunk, size_t element_size)
{
    struct gpu *gpu = builder->options.gpu;
    const size_t bytes = (size_t)count * element_size, guard = builder->options.guard_bytes;
    void *block = scope_alloc(builder->scope, gpu, 1, bytes + 2 * guard);
    char *array = memory_guard(gpu, block, bytes, guard, 0xff);
    *staged = (struct staged_array){gpu, element_size, array};
    if (array && gpu && count > 0)
        staged->staging =
            scope_alloc_pinned(&builder->scratch, min_i64(count, max_chunk), element_size);
    if (!array || gpu)
        return array;
        /* A page lands on the NUMA node of the thread that touches it first. SpMV gives each thread
         * one even part of an array, while every chunk is filled by all threads. */
#pragma omp parallel for schedule(static) if (bytes > PARALLEL_BYTES)
    for (size_t at = 0; at < bytes; at += PAGE_BYTES)
        array[at] = 0;
    return array;
}

static void stage_part(struct builder *builder, struct csr *csr, struct staged_csr *part)
{
    const int64_t rows = builder->source->max_chunk_rows;
    const int64_t entries = builder->source->max_chunk_entries;
    csr->row_start = stage(builder, &part->row_start, csr->rows + 1, rows, sizeof(int32_t));
    csr->column = stage(builder, &part->column, csr->entries, entries, sizeof(int32_t));
    csr->value = stage(builder, &part->value, csr->entries, entries, dtype_size(csr->dtype));
}

static void finish_part(struct csr *csr, struct staged_csr *part)
{
    csr->entries = (int32_t)part->column.filled;
    *(int32_t *)staged_next(&part->row_start) = csr->entries;
    staged_commit(&part->row_start, 1);
}

static void fill(struct split_matrix *split, struct builder *builder)
{
    const struct row_source *source = builder->source;
    stage_part(builder, &split->local, &builder->local);
    stage_part(builder, &split->remote, &builder->remote);
    split->boundary_rows = stage(builder, &builder->boundary_rows, split->remote.rows,
                                 source->max_chunk_rows, sizeof(int32_t));
    split->local_before = stage(builder, &builder->local_before, split->remote.entries,
                                source->max_chunk_entries, sizeof(int32_t));
    split->given_order = stage(builder, &builder->given_order, split->remote.entries,
                               source->max_chunk_entries, sizeof(int32_t));
    builder->remote_entries = scope_alloc(&builder->scratch, HOST,
                                          min_i64(split->remote.entries, source->max_chunk_entries),
                                          sizeof *builder->remote_entries);
    if (builder->options.diagonal_apart)
        split->diagonal = stage(builder, &builder->diagonal, split->local.rows,
                                source->max_chunk_rows, dtype_size(split->local.dtype));
    if (error_status(builder->scope->error) || visit_rows(builder, fill_chunk))
        return;
    finish_part(&split->local, &builder->local);
    finish_part(&split->remote, &builder->remote);
}

int split_build(struct split_matrix *split, struct scope *scope, const struct team *team,
                const struct row_source *source, const struct split_options *options)
{
    *split = (struct split_matrix){.mean_entries = source->mean_entries};
    struct builder builder = {source, *options, &split->halo, .scope = scope,
                              .scratch.error = scope->error};
    size_parts(split, &builder);
    if (halo_plan(&split->halo, scope, team, &source->columns, options->gpu,
                  dtype_size(options->dtype)) == 0)
        fill(split, &builder);
    scope_close(&builder.scratch);
    return team_agree(team, scope->error);
}
