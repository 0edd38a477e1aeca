/* A system's matrix in the form that other solvers take, such as PETSc's and hypre's. */
#include "kernels/lib/solver/linear_system.h"

struct exporter {
    const struct trial *trial;
    const struct halo *halo;
    double *own_numbers, *ghost_numbers; /* the new index of each column; doubles hold it exactly */
    uint64_t *keys, *scratch;            /* for a row: its new columns, each with its old place */

    int32_t *row_offsets, *columns;
    void *values;
};

static void export_chunk(const struct row_chunk *chunk, void *visitor)
{
    const struct exporter *to = visitor;
    const struct layout *layout = &system_matrix(to->trial)->columns;
    int32_t *offset = to->row_offsets + chunk->rows.first;
    for (int64_t row = 0; row < chunk->rows.count; row++, offset++) {
        const int64_t first = chunk->row_start[row], length = chunk->row_start[row + 1] - first;
        for (int64_t i = 0; i < length; i++) {
            const double column = halo_entry(to->halo, layout, to->own_numbers, to->ghost_numbers,
                                             chunk->column[first + i]);
            to->keys[i] = (uint64_t)column << 32 | (uint64_t)i;
        }
        sort_keys(to->keys, to->scratch, length, 32);
        for (int64_t i = 0; i < length; i++) {
            to->columns[*offset + i] = (int32_t)(to->keys[i] >> 32);
            dtype_store(to->trial->dtype, to->values, *offset + i,
                        chunk->value[first + (uint32_t)to->keys[i]]);
        }
        offset[1] = offset[0] + (int32_t)length;
    }
}

static int fill_on_host(struct trial *trial, struct exporter *to, struct scope *scope,
                        int32_t first_row)
{
    const struct matrix *matrix = system_matrix(trial);
    const int64_t rows = matrix->rows.count, longest_row = rows + to->halo->ghost_count;
    to->own_numbers = scope_alloc(scope, HOST, rows, sizeof(double));
    to->ghost_numbers = scope_alloc(scope, HOST, to->halo->ghost_count, sizeof(double));
    to->keys = scope_alloc(scope, HOST, longest_row, sizeof(uint64_t));
    to->scratch = scope_alloc(scope, HOST, longest_row, sizeof(uint64_t));
    to->row_offsets = scope_alloc_zeroed(scope, HOST, rows + 1, sizeof(int32_t));
    to->columns = scope_alloc(scope, HOST, matrix->entries, sizeof(int32_t));
    to->values = scope_alloc(scope, HOST, matrix->entries, dtype_size(trial->dtype));
    if (trial_agree(trial))
        return -1;
    for (int64_t i = 0; i < rows; i++)
        to->own_numbers[i] = (double)(first_row + i);
    if (halo_fetch_ghosts(to->halo, &matrix->columns, trial->team, to->own_numbers,
                          to->ghost_numbers, trial->error))
        return -1;
    return matrix_visit(matrix, export_chunk, to, trial->error);
}

int system_export_rows(struct trial *trial, struct rb_csr *rows, int32_t *first_row)
{
    const struct case_matrix *input = &((const struct linear_system *)trial->problem)->input;
    const struct matrix *matrix = &input->matrix;
    if (team_any(trial->team, max_i64(matrix->shape.rows, matrix->entries) > RB_CSR_MAX))
        return error_skip(trial->error, "a plug-in's matrix has 32-bit indices, and this one has "
                                        "too many rows or entries for them");
    const int32_t count = (int32_t)matrix->rows.count, entries = (int32_t)matrix->entries;
    MPI_Scan(&count, first_row, 1, MPI_INT32_T, MPI_SUM, trial->team->comm);
    *first_row -= count;

    struct scope scope = {.error = trial->error};
    struct exporter host = {trial, &input->splits[trial->gpu != HOST].halo};
    if (!fill_on_host(trial, &host, &scope, *first_row))
        *rows = (struct rb_csr){
            type_of_dtype(trial->dtype),
            count,
            (int32_t)matrix->shape.rows,
            entries,
            scope_copy(trial->scope, trial->gpu, host.row_offsets, count + 1, sizeof(int32_t)),
            scope_copy(trial->scope, trial->gpu, host.columns, entries, sizeof(int32_t)),
            scope_copy(trial->scope, trial->gpu, host.values, entries, dtype_size(trial->dtype)),
        };
    scope_close(&scope);
    return trial_agree(trial);
}
