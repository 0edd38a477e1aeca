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

constexpr int SKEW_FACTOR = 8;
/* A run has about as many entries as L1 has cache lines, twice over. */
constexpr int SAMPLED_RUNS = 256, SAMPLED_RUN_LENGTH = 4096, LINE_BYTES = 128;
constexpr double SCATTERED_SHARE = 0.5;

csr_findings csr_inspect(builder *builder, const rb_csr *matrix)
{
    const rb_csr csr = *matrix;
    const int mean = csr.entries / csr.rows;
    csr_findings *findings = scratch_value<csr_findings>(builder);
    for_each(builder, csr.rows, [=] __device__(int64_t row) {
        const int first = csr.row_offsets[row], end = csr.row_offsets[row + 1];
        if (first < 0 || end < first || (row == 0 && first != 0) ||
            (row == csr.rows - 1 && end != csr.entries))
            findings->bad_row_offsets = true;
        else if ((end - first) / SKEW_FACTOR > mean)
            findings->skewed = true;
    });
    for_each(builder, csr.entries, [=] __device__(int64_t entry) {
        if (unsigned(csr.column_indices[entry]) >= unsigned(csr.columns))
            findings->bad_column_index = true;
    });
    return read_value(builder, findings);
}

/* Counts, in runs of consecutive entries, those that are the first on their cache line of x. */
__global__ static void count_lines(rb_csr csr, int columns_per_line, unsigned *lines)
{
    constexpr int WORDS = 4096; /* a bit for each line, modulo 16 MiB of x */
    __shared__ unsigned seen[WORDS];
    for (int i = threadIdx.x; i < WORDS; i += blockDim.x)
        seen[i] = 0;
    __syncthreads();
    const int64_t first = int64_t(csr.entries - SAMPLED_RUN_LENGTH) * blockIdx.x / gridDim.x;
    unsigned count = 0;
    for (int i = threadIdx.x; i < SAMPLED_RUN_LENGTH; i += blockDim.x) {
        const int line = csr.column_indices[first + i] / columns_per_line;
        count += !(atomicOr(seen + line / 32 % WORDS, 1U << line % 32) >> line % 32 & 1);
    }
    count = block_reduce<Sum>(count);
    if (threadIdx.x == 0)
        atomicAdd(lines, count);
}

bool csr_is_scattered(builder *builder, const rb_csr *csr)
{
    unsigned *lines = scratch_value<unsigned>(builder);
    launch(builder, count_lines, {SAMPLED_RUNS, DEFAULT_THREADS}, *csr,
           int(LINE_BYTES / type_size(csr->type)), lines);
    return read_value(builder, lines) > SCATTERED_SHARE * SAMPLED_RUNS * SAMPLED_RUN_LENGTH;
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
