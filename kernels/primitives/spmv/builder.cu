/* The steps that all formats are built with, and the cuts of merge path, which copies nothing. */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/primitives/spmv/csr.cuh"
#include "kernels/primitives/spmv/merge_path.cuh"

/* CUB's two calls: one for the size of its temporary storage, and one for the work. */
template <class Call>
static void with_temporary_storage(builder *builder, Call call)
{
    size_t bytes = 0;
    builder_note(builder, call(nullptr, bytes));
    if (char *storage = scratch_array<char>(builder, int64_t(bytes)))
        builder_note(builder, call(storage, bytes));
}

int64_t sizes_to_starts(builder *builder, int64_t *sizes, int64_t count)
{
    if (builder->status != RB_SUCCESS)
        return 0;
    builder_clear(builder, sizes + count, sizeof *sizes);
    with_temporary_storage(builder, [&](void *storage, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(storage, bytes, sizes, sizes, int(count + 1),
                                             builder->stream);
    });
    return read_value(builder, sizes + count);
}

key_value_arrays sort_pairs(builder *builder, key_value_arrays pairs, key_value_arrays spare,
                            int count, int first_bit, int end_bit)
{
    cub::DoubleBuffer<uint64_t> keys(pairs.keys, spare.keys);
    cub::DoubleBuffer<int> values(pairs.values, spare.values);
    with_temporary_storage(builder, [&](void *storage, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(storage, bytes, keys, values, count, first_bit,
                                               end_bit, builder->stream);
    });
    return {keys.Current(), values.Current()};
}

csr_findings csr_inspect(builder *builder, const rb_csr *matrix)
{
    const rb_csr csr = *matrix;
    csr_findings *findings = scratch_value<csr_findings>(builder);
    for_each(builder, csr.rows, [=] __device__(int64_t row) {
        const int first = csr.row_offsets[row], end = csr.row_offsets[row + 1];
        if (first < 0 || end < first || (row == 0 && first != 0) ||
            (row == csr.rows - 1 && end != csr.entries))
            findings->bad_row_offsets = true;
        else if (end - first > __ldcg(&findings->longest_row))
            atomicMax(&findings->longest_row, end - first);
    });
    for_each(builder, csr.entries, [=] __device__(int64_t entry) {
        if (unsigned(csr.column_indices[entry]) >= unsigned(csr.columns))
            findings->bad_column_index = true;
    });
    return read_value(builder, findings);
}

void merge_path_cut(builder *builder, const merge_path *path, const rb_csr *matrix)
{
    const CsrPattern csr(*matrix);
    path_point *cut = path->cut;
    for_each(builder, path->tiles + 1, [=] __device__(int64_t tile) {
        /* The work before a row is its first entry's index plus its own. */
        const int64_t work = tile * TILE_WORK;
        const int row =
            last_where(csr.rows, [&](int i) { return int64_t(csr.row_start[i]) + i <= work; });
        const int2 entries = csr.extent(row);
        const bool is_cut = entries.y - entries.x > MAX_UNCUT_ROW;
        cut[tile] = {row, is_cut ? int(work - row) : csr.row_start[row]};
    });
}

bool merge_path_build(builder *builder, merge_path *path, const rb_csr *matrix)
{
    const int tiles = int(divide_up(int64_t(matrix->rows) + matrix->entries, TILE_WORK));
    *path = {tiles, kept_array<path_point>(builder, tiles + 1), shared_rows_build(builder, tiles)};
    merge_path_cut(builder, path, matrix);
    return true;
}
