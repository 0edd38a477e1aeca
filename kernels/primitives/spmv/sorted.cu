/* Builds the format of sorted.cuh, by one radix sort on (block, column). */
#include "kernels/primitives/spmv/sorted.cuh"

#include "kernels/primitives/spmv/csr.cuh"

/* The rest of an SM's memory is L1, which holds the loads in flight. */
constexpr double SHARED_MEMORY_SHARE = 0.7;
constexpr int SUM_INDEX_BITS = 16;

static void cut_long_rows(builder *builder, sorted *matrix, CsrPattern csr, size_t value_bytes)
{
    int64_t *first_piece = matrix->first_piece = kept_array<int64_t>(builder, csr.rows + 1);
    int *long_rows = matrix->long_rows = kept_array<int>(builder, csr.entries / MAX_PIECE_LENGTH);
    int *count = scratch_value<int>(builder);
    for_each(builder, csr.rows, [=] __device__(int64_t row) {
        const int length = csr.row_start[row + 1] - csr.row_start[row];
        first_piece[row] = length > MAX_PIECE_LENGTH ? divide_up(length, MAX_PIECE_LENGTH) : 0;
        if (length > MAX_PIECE_LENGTH)
            long_rows[atomicAdd(count, 1)] = int(row);
    });
    matrix->pieces = int(sizes_to_starts(builder, first_piece, csr.rows));
    matrix->long_row_count = read_value(builder, count);
    matrix->piece_sums = kept_array<char>(builder, matrix->pieces * value_bytes);
}

/* Whole waves of blocks, as few as shared memory allows. */
static void choose_blocks(const builder *builder, sorted *matrix, int rows, size_t value_bytes)
{
    const int64_t groups = divide_up(int64_t(rows) + matrix->pieces, WARP);
    matrix->max_sum_bytes = int(SHARED_MEMORY_SHARE * builder->max_shared_bytes);
    const int64_t max_sums = min_i64(matrix->max_sum_bytes / value_bytes, 1 << SUM_INDEX_BITS);
    const int64_t waves = divide_up(groups, max_sums / WARP * builder->sm_count);
    matrix->blocks = int(waves * builder->sm_count);
    matrix->sums_per_block = int(divide_up(groups, matrix->blocks) * WARP);
}

static int bits_for(int64_t count)
{
    return 64 - __builtin_clzll(uint64_t(count));
}

/* A key is block, column and sum index, from the high bits down; its value is the entry. */
static void make_keys(builder *builder, sorted matrix, CsrPattern csr, int column_bits,
                      key_value_arrays pairs)
{
    for_each(builder, csr.entries, [=] __device__(int64_t entry) {
        const int row = last_where(csr.rows, [&](int i) { return csr.row_start[i] <= entry; });
        const int64_t first_piece = matrix.first_piece[row];
        const int pieces = int(matrix.first_piece[row + 1] - first_piece);
        const int64_t sum =
            pieces ? csr.rows + first_piece + int(entry - csr.row_start[row]) % pieces : row;
        const int group = int(sum / WARP);
        const uint64_t block = group % matrix.blocks;
        const uint64_t sum_index = group / matrix.blocks * WARP + sum % WARP;
        pairs.keys[entry] =
            (block << column_bits | csr.column[entry]) << SUM_INDEX_BITS | sum_index;
        pairs.values[entry] = int(entry);
    });
}

static void unpack_keys(builder *builder, sorted matrix, int entries, int column_bits,
                        key_value_arrays pairs)
{
    for_each(builder, entries, [=] __device__(int64_t i) {
        matrix.sum_index[i] = uint16_t(pairs.keys[i]);
        matrix.column[i] =
            int(pairs.keys[i] >> SUM_INDEX_BITS & ((uint64_t(1) << column_bits) - 1));
        matrix.csr_entry[i] = pairs.values[i];
    });
    for_each(builder, matrix.blocks + 1, [=] __device__(int64_t block) {
        const uint64_t lowest = uint64_t(block) << (column_bits + SUM_INDEX_BITS);
        matrix.start[block] =
            last_where(entries, [&](int i) { return pairs.keys[i - 1] < lowest; });
    });
}

template <class T>
__global__ static void gather_values(Csr<T> csr, sorted matrix)
{
    if (const int64_t i = thread_index(); i < csr.entries)
        static_cast<T *>(matrix.value)[i] = csr.value[matrix.csr_entry[i]];
}

cudaError_t sorted_fill(const sorted *matrix, const rb_csr *csr, cudaStream_t stream)
{
    return with_real(csr->type, [&](auto real) {
        using T = decltype(real);
        return launch_on(stream, gather_values<T>, grid_over(csr->entries), Csr<T>(*csr), *matrix);
    });
}

bool sorted_build(builder *builder, sorted *matrix, const rb_csr *given)
{
    const CsrPattern csr(*given);
    const size_t value_bytes = type_size(given->type);
    cut_long_rows(builder, matrix, csr, value_bytes);
    choose_blocks(builder, matrix, csr.rows, value_bytes);
    const int column_bits = bits_for(max_i64(1, csr.columns));
    const int end_bit = SUM_INDEX_BITS + column_bits + bits_for(matrix->blocks);
    if (end_bit > 64)
        return false;

    const int64_t count = divide_up(csr.entries, WARP) * WARP;
    uint64_t *keys = scratch_array<uint64_t>(builder, 2 * count);
    int *entries = scratch_array<int>(builder, 2 * count);
    matrix->start = kept_array<int>(builder, matrix->blocks + 1);
    matrix->column = kept_array<int>(builder, csr.entries);
    matrix->sum_index = kept_array<uint16_t>(builder, csr.entries);
    matrix->value = kept_array<char>(builder, csr.entries * value_bytes);
    matrix->csr_entry = kept_array<int>(builder, csr.entries);
    if (builder->status != RB_SUCCESS)
        return false;
    make_keys(builder, *matrix, csr, column_bits, {keys, entries});
    const key_value_arrays pairs =
        sort_pairs(builder, {keys, entries}, {keys + count, entries + count}, csr.entries,
                   SUM_INDEX_BITS, end_bit);
    unpack_keys(builder, *matrix, csr.entries, column_bits, pairs);
    if (builder->status == RB_SUCCESS)
        builder_note(builder, sorted_fill(matrix, given, builder->stream));
    return true;
}
