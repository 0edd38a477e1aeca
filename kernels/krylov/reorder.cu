#include "kernels/krylov/reorder.h"

#include "kernels/primitives/spmv/csr.cuh"

rb_status has_poor_order(bool *is_poor, const rb_csr *csr, cudaStream_t stream)
{
    *is_poor = false;
    if (csr->rows <= 0 || csr_check_arrays(csr, stream) != RB_SUCCESS)
        return RB_SUCCESS;
    builder builder = builder_begin(stream);
    const csr_findings findings = csr_inspect(&builder, csr);
    *is_poor = !findings.bad_row_offsets && !findings.bad_column_index &&
               csr_gains_from_order(&builder, csr, findings.longest_row, false);
    return builder_end(&builder);
}

/* With few allocations, since each takes as long as several iterations. */
template <class T>
static void copy_in_order(builder *builder, reordered *system, const rb_csr *matrix,
                          const int *order)
{
    constexpr int LANES = 8;
    const Csr<T> csr(*matrix);
    const int64_t rows = csr.rows;
    T *value = kept_array<T>(builder, csr.entries);
    const int64_t columns = divide_up(csr.entries, WARP) * WARP; /* aligns the array after them */
    int *column = kept_array<int>(builder, columns + 2 * rows + 1);
    int64_t *starts = scratch_array<int64_t>(builder, rows + 1 + divide_up(rows, 2));
    if (builder->status != RB_SUCCESS)
        return;
    int *row_start = column + columns, *given_rows = row_start + rows + 1;
    int *place_of = reinterpret_cast<int *>(starts + rows + 1);
    for_each(builder, rows, [=] __device__(int64_t place) {
        const int row = given_rows[place] = order[place];
        place_of[row] = int(place);
        starts[place] = csr.row_start[row + 1] - csr.row_start[row];
    });
    sizes_to_starts(builder, starts, rows);
    for_each(builder, (rows + 1) * LANES, [=] __device__(int64_t item) {
        const int place = int(item / LANES), lane = int(item % LANES), first = int(starts[place]);
        if (lane == 0)
            row_start[place] = first;
        const int2 entries = place < rows ? csr.extent(order[place]) : int2{};
        for (int i = lane; i < entries.y - entries.x; i += LANES) {
            column[first + i] = place_of[csr.column[entries.x + i]];
            value[first + i] = csr.value[entries.x + i];
        }
    });
    *system = {given_rows,
               {matrix->type, csr.rows, csr.rows, csr.entries, row_start, column, value}};
}

/* The copy must leave room for what the plan needs more: the SpMV's storage and the vectors. */
static bool has_room(builder *builder, const rb_csr *csr)
{
    constexpr int COPIES = 2, VECTORS = 12;
    size_t free_bytes = 0, total_bytes = 0;
    builder_note(builder, cudaMemGetInfo(&free_bytes, &total_bytes));
    return (COPIES * size_t(csr->entries) + VECTORS * size_t(csr->rows)) *
               (type_size(csr->type) + sizeof(int32_t)) <=
           free_bytes;
}

rb_status reorder_system(reordered *system, const rb_csr *csr, cudaStream_t stream)
{
    builder builder = builder_begin(stream);
    if (!has_room(&builder, csr))
        return builder_end(&builder);
    const int *order = csr_find_order(&builder, csr);
    with_real(csr->type,
              [&](auto real) { copy_in_order<decltype(real)>(&builder, system, csr, order); });
    system->memory = builder.kept;
    system->scratch_bytes = builder.scratch.bytes;
    const rb_status status = builder_end(&builder);
    if (status != RB_SUCCESS) {
        allocations_free(&system->memory);
        *system = {};
    }
    return status == RB_ERROR_OUT_OF_MEMORY ? RB_SUCCESS : status;
}
