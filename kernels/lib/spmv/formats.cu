/* Converts CSR to the sliced ELL and the BSR that cuSPARSE takes. */
#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/spmv/spmv.h"
#include "kernels/primitives/spmv/csr.cuh"

/* With fewer rows than this, slices are evened out, lest the last one be mostly padding. */
constexpr int FEW_ROWS = 8 * WARP;

static int64_t *measure_padded_slices(builder *builder, CsrPattern matrix, int height,
                                      int64_t slices)
{
    int64_t *sizes = scratch_array<int64_t>(builder, slices + 1);
    for_each(builder, slices, [=] __device__(int64_t slice) {
        int longest = 0;
        for (int i = 0; i < height; i++) {
            const int2 entries = matrix.extent(slice * height + i);
            longest = max(longest, entries.y - entries.x);
        }
        sizes[slice] = int64_t(longest) * height;
    });
    return sizes;
}

template <class T>
void fill_padded_slices(sell sell, Csr<T> matrix, const int64_t *starts, int64_t slices)
{
    const int height = sell.slice_height;
    for_each(gpu_current(), slices + 1,
             [=] __device__(int64_t slice) { sell.slice_start[slice] = int(starts[slice]); });
    for_each(gpu_current(), slices * height, [=] __device__(int64_t row) {
        int2 entries = matrix.extent(row);
        const int64_t slice = row / height;
        for (int64_t at = starts[slice] + row % height; at < starts[slice + 1]; at += height) {
            const bool is_entry = entries.x < entries.y;
            sell.column[at] = is_entry ? matrix.column[entries.x] : -1;
            static_cast<T *>(sell.value)[at] = is_entry ? matrix.value[entries.x++] : 0;
        }
    });
}

static void build_sell(builder *builder, sell *sell, const csr *matrix, int64_t max_padding,
                       scope *scope)
{
    const rb_csr csr = csr_public(matrix);
    const int height =
        csr.rows < FEW_ROWS ? int(divide_up(csr.rows, divide_up(csr.rows, WARP))) : WARP;
    const int64_t slices = divide_up(csr.rows, height);
    int64_t *starts = measure_padded_slices(builder, CsrPattern(csr), height, slices);
    const int64_t padded = sizes_to_starts(builder, starts, slices);
    if (padded - csr.entries > max_padding || padded > RB_CSR_MAX) {
        error_skip(scope->error, "padding to sliced ELL would more than double the matrix, or pass "
                                 "32-bit indices");
        return;
    }
    *sell = {height, padded,
             static_cast<int *>(scope_alloc(scope, gpu_current(), slices + 1, sizeof(int))),
             static_cast<int *>(scope_alloc(scope, gpu_current(), padded, sizeof(int))),
             scope_alloc(scope, gpu_current(), padded, dtype_size(matrix->dtype))};
    if (builder->status == RB_SUCCESS && !error_status(scope->error))
        with_real(csr.type, [&](auto real) {
            fill_padded_slices(*sell, Csr<decltype(real)>(csr), starts, slices);
        });
}

int sell_build(sell *sell, const csr *matrix, int64_t max_padding, scope *scope)
{
    builder builder = builder_begin(gpu_current()->streams[STREAM_COMPUTE]);
    build_sell(&builder, sell, matrix, max_padding, scope);
    if (const rb_status status = builder_end(&builder))
        error_set(scope->error, "cannot build sliced ELL: %s", rb_status_message(status));
    return error_status(scope->error);
}

/* The entries in the order of their blocks. A key counts the matrix's blocks row by row. */
struct EntriesByBlock {
    int64_t blocks, keys_in_row;
    key_value_arrays sorted;
    int64_t *blocks_before; /* that start before each entry */
};

__device__ static int row_of_entry(const CsrPattern &matrix, int64_t entry)
{
    return last_where(matrix.rows - 1, [&](int row) { return matrix.row_start[row] <= entry; });
}

static EntriesByBlock sort_by_block(builder *builder, CsrPattern matrix, int side)
{
    const int count = matrix.entries;
    const auto new_pairs = [&] {
        return key_value_arrays{scratch_array<uint64_t>(builder, count),
                                scratch_array<int>(builder, count)};
    };
    const key_value_arrays pairs = new_pairs();
    const int64_t keys_in_row = matrix.columns / side;
    for_each(builder, count, [=] __device__(int64_t entry) {
        pairs.keys[entry] =
            row_of_entry(matrix, entry) / side * keys_in_row + matrix.column[entry] / side;
        pairs.values[entry] = int(entry);
    });
    const int key_bits = 64 - __builtin_clzll(matrix.rows / side * keys_in_row);
    const key_value_arrays sorted = sort_pairs(builder, pairs, new_pairs(), count, 0, key_bits);
    int64_t *starts = scratch_array<int64_t>(builder, count + 1);
    for_each(builder, count, [=] __device__(int64_t i) {
        starts[i] = i == 0 || sorted.keys[i] != sorted.keys[i - 1];
    });
    return {sizes_to_starts(builder, starts, count), keys_in_row, sorted, starts};
}

template <class T>
void fill_blocks(bsr bsr, Csr<T> matrix, EntriesByBlock order)
{
    const int side = bsr.side;
    gpu_set(gpu_current(), bsr.value, 0, bsr.blocks * side * side * sizeof(T));
    for_each(gpu_current(), matrix.rows / side + 1, [=] __device__(int64_t row) {
        const int entries_before = last_where(matrix.entries, [&](int count) {
            return int64_t(order.sorted.keys[count - 1]) < row * order.keys_in_row;
        });
        bsr.row_start[row] = int(order.blocks_before[entries_before]);
    });
    for_each(gpu_current(), matrix.entries, [=] __device__(int64_t i) {
        const int entry = order.sorted.values[i], column = matrix.column[entry];
        const int64_t block = order.blocks_before[i + 1] - 1;
        const int64_t block_column = block * side + column % side;
        bsr.column[block] = column / side;
        static_cast<T *>(bsr.value)[block_column * side + row_of_entry(matrix, entry) % side] =
            matrix.value[entry];
    });
}

static void build_bsr(builder *builder, bsr *bsr, const rb_csr &csr, int side, int64_t max_padding,
                      scope *scope)
{
    const EntriesByBlock order = sort_by_block(builder, CsrPattern(csr), side);
    const int64_t padded = order.blocks * side * side;
    if (padded - csr.entries > max_padding || padded > RB_CSR_MAX) {
        error_skip(scope->error, "padding to BSR would more than double the matrix");
        return;
    }
    *bsr = {side, order.blocks,
            static_cast<int *>(scope_alloc(scope, gpu_current(), csr.rows / side + 1, sizeof(int))),
            static_cast<int *>(scope_alloc(scope, gpu_current(), order.blocks, sizeof(int))),
            scope_alloc(scope, gpu_current(), padded, type_size(csr.type))};
    if (builder->status == RB_SUCCESS && !error_status(scope->error))
        with_real(csr.type, [&](auto real) { fill_blocks(*bsr, Csr<decltype(real)>(csr), order); });
}

int bsr_build(bsr *bsr, const csr *matrix, int side, int64_t max_padding, scope *scope)
{
    builder builder = builder_begin(gpu_current()->streams[STREAM_COMPUTE]);
    build_bsr(&builder, bsr, csr_public(matrix), side, max_padding, scope);
    gpu_current()->freed_bytes += builder.scratch.bytes;
    if (const rb_status status = builder_end(&builder)) {
        error_set(scope->error, "cannot build BSR: %s", rb_status_message(status));
        if (status != RB_ERROR_OUT_OF_MEMORY) /* which only rules out this block size */
            gpu_note_status(gpu_current(), status, "the conversion to BSR");
    }
    return error_status(scope->error);
}
