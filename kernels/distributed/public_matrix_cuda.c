/* The calls of rankbench/distributed.h on a matrix: reading a caller's rows, and the SpMV. */
#include <stdlib.h>

#include "kernels/core/status.h"
#include "kernels/distributed/connection.h"
#include "kernels/distributed/split.h"

enum { CHUNK_ROWS = 1 << 18, CHUNK_ENTRIES = 1 << 20 };

struct own_matrix {
    struct rb_dist_matrix matrix; /* first, so that a pointer to it is one to the whole */
    struct split_matrix split;
    struct scope scope;
};

/* Brings the caller's rows to the host a chunk at a time, with indices from 0. */
struct reader {
    const struct rb_dist_csr *csr;
    struct gpu *gpu;
    int32_t *offsets; /* of all rows */
    int64_t *row_start, *column;
    void *typed_values;
    double *value;
};

/* A chunk ends at either limit, but holds at least one row. */
static struct span chunk_at(const struct reader *reader, int64_t first)
{
    const int64_t last = min_i64(reader->csr->rows, first + CHUNK_ROWS);
    int64_t end = min_i64(first + 1, last);
    while (end < last && reader->offsets[end + 1] - reader->offsets[first] <= CHUNK_ENTRIES)
        end++;
    return (struct span){first, end - first};
}

static int visit_chunks(const void *state, chunk_visitor *visit, void *visitor, struct error *error)
{
    const struct reader *reader = state;
    const struct rb_dist_csr *csr = reader->csr;
    const size_t size = type_size(csr->type);
    for (struct span rows = chunk_at(reader, 0); rows.count;
         rows = chunk_at(reader, span_end(rows))) {
        for (int64_t i = 0; i <= rows.count; i++)
            reader->row_start[i] = reader->offsets[rows.first + i] - reader->offsets[rows.first];
        const size_t first = (size_t)(reader->offsets[rows.first] - csr->index_base);
        const size_t count = (size_t)reader->row_start[rows.count];
        memory_read(reader->gpu, reader->column, csr->column_indices + first,
                    count * sizeof(int64_t));
        memory_read(reader->gpu, reader->typed_values, (const char *)csr->values + first * size,
                    count * size);
        if (gpu_take_error(reader->gpu, error))
            return -1;
        for (int64_t i = 0; i < (int64_t)count; i++) {
            reader->column[i] = max_i64(reader->column[i], -1) - csr->index_base;
            reader->value[i] = dtype_load(dtype_of_type(csr->type), reader->typed_values, i);
        }
        visit(&(struct row_chunk){rows, reader->row_start, reader->column, reader->value}, visitor);
    }
    return error_status(error);
}

struct extremes {
    int64_t least, greatest;
};

static void find_extreme_columns(const struct row_chunk *chunk, void *visitor)
{
    struct extremes found = *(struct extremes *)visitor;
    for (int64_t i = 0; i < chunk->row_start[chunk->rows.count]; i++)
        found = (struct extremes){min_i64(found.least, chunk->column[i]),
                                  max_i64(found.greatest, chunk->column[i])};
    *(struct extremes *)visitor = found;
}

static void *read_array(struct reader *reader, struct scope *scope, const void *array,
                        int64_t count, size_t element_size)
{
    void *copy = scope_alloc_zeroed(scope, HOST, count, element_size);
    if (copy && array)
        memory_read(reader->gpu, copy, array, (size_t)count * element_size);
    return gpu_take_error(reader->gpu, scope->error) ? NULL : copy;
}

/* Checks the offsets and columns, and describes the rows. Not collective. */
static int open_reader(struct reader *reader, struct row_source *source, struct scope *scope)
{
    const struct rb_dist_csr *csr = reader->csr;
    const int32_t *offsets = reader->offsets = read_array(
        reader, scope, csr->rows ? csr->row_offsets : NULL, csr->rows + 1, sizeof(int32_t));
    if (!offsets)
        return -1;
    int64_t longest = 0;
    bool is_sound = csr->rows == 0 ? csr->entries == 0
                                   : offsets[0] == csr->index_base &&
                                         offsets[csr->rows] == csr->entries + csr->index_base;
    for (int32_t row = 0; row < csr->rows; row++) {
        is_sound &= offsets[row] <= offsets[row + 1];
        longest = max_i64(longest, (int64_t)offsets[row + 1] - offsets[row]);
    }
    if (!is_sound)
        return error_from_status(scope->error, RB_ERROR_ROW_OFFSETS);

    const int64_t rows = source->max_chunk_rows = min_i64(csr->rows, CHUNK_ROWS);
    const int64_t entries = source->max_chunk_entries =
        min_i64(csr->entries, max_i64(longest, CHUNK_ENTRIES));
    reader->row_start = scope_alloc(scope, HOST, rows + 1, sizeof(int64_t));
    reader->column = scope_alloc_pinned(scope, entries, sizeof(int64_t));
    reader->typed_values = scope_alloc_pinned(scope, entries, type_size(csr->type));
    reader->value = scope_alloc(scope, HOST, entries, sizeof(double));
    struct extremes columns = {source->columns.total, -1};
    if (error_status(scope->error) ||
        visit_chunks(reader, find_extreme_columns, &columns, scope->error))
        return -1;
    if (columns.least < 0 || columns.greatest >= source->columns.total)
        return error_from_status(scope->error, RB_ERROR_COLUMN_INDEX);
    source->column_range =
        (struct span){columns.least, max_i64(0, columns.greatest + 1 - columns.least)};
    return 0;
}

/* A rank that lists no rows has those that follow the rows of the ranks before it. */
static int find_layout(struct layout *layout, struct reader *reader, struct scope *scope,
                       const struct team *team)
{
    const struct rb_dist_csr *csr = reader->csr;
    const bool is_listed = team_any(team, csr->row_indices);
    const int64_t count = csr->rows;
    int64_t *starts = scope_alloc_zeroed(scope, HOST, team->size + 1, sizeof *starts);
    int64_t *global =
        read_array(reader, scope, csr->row_indices, is_listed ? count : 0, sizeof *global);
    if (team_agree(team, scope->error) || !global)
        return -1;
    MPI_Allgather(&count, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, team->comm);
    for (int rank = 0; rank < team->size; rank++)
        starts[rank + 1] += starts[rank];
    *layout = layout_consecutive(starts, team->size, team->rank);
    if (!is_listed)
        return 0;
    for (int64_t i = 0; i < count; i++)
        global[i] =
            csr->row_indices ? max_i64(global[i], -1) - csr->index_base : starts[team->rank] + i;
    return layout_from_list(layout, scope, team, global, count);
}

static void build(struct own_matrix *own, struct rb_comm *comm, const struct rb_dist_csr *csr)
{
    const struct team *team = connection_of(comm)->team;
    struct scope scratch = {.error = comm->error}, *scope = &own->scope;
    struct reader reader = {csr, comm->gpu};
    struct row_source source = {.entries = csr->entries,
                                .mean_entries = team_count(team, csr->entries) / team->size,
                                .visit = visit_chunks,
                                .state = &reader};
    if (find_layout(&source.rows, &reader, &scratch, team) == 0) {
        source.columns = source.rows;
        open_reader(&reader, &source, &scratch);
    }
    if (team_agree(team, comm->error) == 0)
        split_build(&own->split, scope, team, &source,
                    &(struct split_options){comm->gpu, dtype_of_type(csr->type)});
    scope_close(&scratch);
    if (error_status(comm->error))
        return;

    const struct halo *halo = &own->split.halo;
    struct rb_dist_matrix *matrix = &own->matrix;
    *matrix = (struct rb_dist_matrix){comm, &own->split};
    matrix->remote_sums = scope_alloc(scope, comm->gpu, own->split.remote.rows, halo->element_size);
    matrix->packed = comm_alloc(comm, scope, halo->send_count, halo->element_size);
    matrix->ghosts = comm_alloc(comm, scope, halo->ghost_count, halo->element_size);
    dist_matrix_connect(matrix, scope);
}

static rb_status check_rows(const struct rb_dist_csr *csr, rb_stream stream)
{
    RETURN_IF_FAILED(check_reserved(csr->reserved, COUNT_OF(csr->reserved)));
    if (!type_is_real(csr->type))
        return RB_ERROR_TYPE;
    if (max_i64(csr->rows, csr->entries) > RB_CSR_MAX)
        return RB_ERROR_SIZE;
    if (csr->index_base != 0 && csr->index_base != 1)
        return RB_ERROR_OPTION;
    RETURN_IF_FAILED(check_array(csr->row_offsets, csr->rows, sizeof(int32_t)));
    RETURN_IF_FAILED(check_array(csr->column_indices, csr->entries, sizeof(int64_t)));
    RETURN_IF_FAILED(check_array(csr->values, csr->entries, type_size(csr->type)));
    return check_not_capturing(stream);
}

rb_status rb_dist_matrix_create(struct rb_dist_matrix **matrix, struct rb_comm *comm,
                                const struct rb_dist_csr *rows, rb_stream stream)
{
    if (matrix)
        *matrix = NULL;
    if (!comm)
        return RB_ERROR_NULL_POINTER;
    comm_enter(comm, stream);
    struct own_matrix *own = calloc(1, sizeof *own);
    error_from_status(comm->error, !matrix || !rows ? RB_ERROR_NULL_POINTER
                                   : own            ? check_rows(rows, stream)
                                                    : RB_ERROR_OUT_OF_MEMORY);
    const double type = rows ? rows->type : 0;
    if (comm_require_alike(comm, &type, 1) == 0 && own && rows) {
        own->scope.error = comm->error;
        build(own, comm, rows);
    }
    const rb_status status = comm_leave(comm);
    if (status == RB_SUCCESS && matrix)
        *matrix = (struct rb_dist_matrix *)own;
    else
        rb_dist_matrix_destroy((struct rb_dist_matrix *)own);
    return status;
}

void rb_dist_matrix_destroy(struct rb_dist_matrix *matrix)
{
    if (matrix)
        scope_close(&((struct own_matrix *)matrix)->scope);
    free(matrix);
}

struct own_plan {
    struct rb_dist_spmv_plan plan; /* first, so that a pointer to it is one to the whole */
    struct scope scope;
};

rb_status rb_dist_spmv_plan_create(struct rb_dist_spmv_plan **plan, struct rb_dist_matrix *matrix,
                                   const struct rb_spmv_options *options, rb_stream stream)
{
    if (plan)
        *plan = NULL;
    if (!matrix)
        return RB_ERROR_NULL_POINTER;
    struct rb_comm *comm = matrix->comm;
    comm_enter(comm, stream);
    struct own_plan *own = calloc(1, sizeof *own);
    if (own && plan) {
        own->scope.error = comm->error;
        dist_spmv_use_tuned(&own->plan, matrix, &own->scope,
                            options ? *options : (struct rb_spmv_options){0}, false);
    } else {
        error_from_status(comm->error, plan ? RB_ERROR_OUT_OF_MEMORY : RB_ERROR_NULL_POINTER);
    }
    if (comm_agree(comm, NULL, 0) == 0 && plan)
        *plan = (struct rb_dist_spmv_plan *)own;
    else
        rb_dist_spmv_plan_destroy((struct rb_dist_spmv_plan *)own);
    return comm_leave(comm);
}

void rb_dist_spmv_plan_destroy(struct rb_dist_spmv_plan *plan)
{
    if (plan)
        scope_close(&((struct own_plan *)plan)->scope);
    free(plan);
}

rb_status rb_dist_spmv_plan_info(const struct rb_dist_spmv_plan *plan, struct rb_spmv_info *info)
{
    if (!plan || !info)
        return RB_ERROR_NULL_POINTER;
    *info = dist_spmv_info(plan, &((const struct own_plan *)plan)->scope);
    return RB_SUCCESS;
}

static rb_status check_vectors(const struct rb_dist_matrix *matrix, const void *x, const void *y,
                               rb_stream stream)
{
    const struct csr *local = &matrix->split->local;
    const size_t size = dtype_size(local->dtype);
    RETURN_IF_FAILED(check_array(x, local->columns, size));
    RETURN_IF_FAILED(check_array(y, local->rows, size));
    if (arrays_overlap(x, (size_t)local->columns * size, y, (size_t)local->rows * size))
        return RB_ERROR_OVERLAP;
    if (local->rows > 0 && !matrix->comm->trusts_arguments) {
        RETURN_IF_FAILED(check_gpu_can_reach(x));
        RETURN_IF_FAILED(check_gpu_can_reach(y));
    }
    return matrix->comm->can_capture ? RB_SUCCESS : check_not_capturing(stream);
}

rb_status rb_dist_spmv(struct rb_dist_spmv_plan *plan, const void *x, void *y, rb_stream stream)
{
    if (!plan)
        return RB_ERROR_NULL_POINTER;
    struct rb_comm *comm = plan->matrix->comm;
    comm_enter(comm, stream);
    if (comm_accept(comm, check_vectors(plan->matrix, x, y, stream), NULL, 0) == 0)
        dist_spmv_run(plan, x, y);
    return comm_leave(comm);
}
