/* Converts CSR to the sliced ELL and the BSR that cuSPARSE takes. */
#include "kernels/core/launch.cuh"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/spmv/spmv.h"
#include "kernels/primitives/spmv/csr.cuh"

/* With fewer rows than this, slices are evened out, lest the last one be mostly padding. */
constexpr int FEW_ROWS = 8 * WARP;

constexpr int TALL_SLICE = 256; /* rows, where other slices have 32 */
/* A row stays this near its place, so that the rows of a slice still share elements of x. */
constexpr int SORTED_WINDOW = 512;

/* Ends a builder. Memory that is out only rules out one format; the GPU keeps any other failure. */
static int end_conversion(builder *builder, const char *format, error *error)
{
    gpu_current()->freed_bytes += builder->scratch.bytes;
    if (const rb_status status = builder_end(builder)) {
        error_set(error, "cannot build %s: %s", format, rb_status_message(status));
        if (status != RB_ERROR_OUT_OF_MEMORY)
            gpu_note_status(gpu_current(), status, "a conversion for cuSPARSE");
    }
    return error_status(error);
}

static builder begin_conversion()
{
    return builder_begin(gpu_current()->streams[STREAM_COMPUTE]);
}

static key_value_arrays scratch_pairs(builder *builder, int count)
{
    return {scratch_array<uint64_t>(builder, count), scratch_array<int>(builder, count)};
}

static int *new_indices(scope *scope, int64_t count)
{
    return static_cast<int *>(scope_alloc(scope, gpu_current(), count, sizeof(int)));
}

static row_order sort_rows(builder *builder, CsrPattern matrix, scope *scope)
{
    const row_order order = {new_indices(scope, matrix.rows), new_indices(scope, matrix.rows)};
    if (error_status(scope->error))
        return {};
    const key_value_arrays pairs = scratch_pairs(builder, matrix.rows);
    for_each(builder, matrix.rows, [=] __device__(int64_t row) {
        const int2 entries = matrix.extent(row);
        pairs.keys[row] = row / SORTED_WINDOW << 32 | ~unsigned(entries.y - entries.x);
        pairs.values[row] = int(row);
    });
    const key_value_arrays sorted =
        sort_pairs(builder, pairs, scratch_pairs(builder, matrix.rows), matrix.rows, 0, 64);
    for_each(builder, matrix.rows, [=] __device__(int64_t place) {
        order.given_row[place] = sorted.values[place];
        order.place[sorted.values[place]] = int(place);
    });
    return order;
}

int32_t *row_order_places(row_order order, const int32_t *rows, int64_t count, scope *scope)
{
    int *places = new_indices(scope, count);
    for_each(gpu_current(), places ? count : 0,
             [=] __device__(int64_t i) { places[i] = order.place[rows[i]]; });
    return places;
}

row_order row_order_after(const int32_t *first_given_row, row_order second, int64_t rows,
                          scope *scope)
{
    const row_order both = {new_indices(scope, rows), new_indices(scope, rows)};
    for_each(gpu_current(), error_status(scope->error) ? 0 : rows, [=] __device__(int64_t place) {
        const int row = first_given_row[second.given_row ? second.given_row[place] : place];
        both.given_row[place] = row;
        both.place[row] = int(place);
    });
    return both;
}

struct Slices {
    int height;
    int64_t count, padded_entries;
    int64_t *start;
};

__device__ static int2 extent_at(const CsrPattern &matrix, const int *given_row, int64_t place)
{
    return matrix.extent(given_row && place < matrix.rows ? given_row[place] : place);
}

static Slices measure_padded_slices(builder *builder, CsrPattern matrix, const int *given_row,
                                    int most_rows)
{
    const int height = matrix.rows < FEW_ROWS
                           ? int(divide_up(matrix.rows, divide_up(matrix.rows, WARP)))
                           : most_rows;
    const int64_t count = divide_up(matrix.rows, height);
    int64_t *sizes = scratch_array<int64_t>(builder, count + 1);
    for_each(builder, count, [=] __device__(int64_t slice) {
        int longest = 0;
        for (int i = 0; i < height; i++) {
            const int2 entries = extent_at(matrix, given_row, slice * height + i);
            longest = max(longest, entries.y - entries.x);
        }
        sizes[slice] = int64_t(longest) * height;
    });
    return {height, count, sizes_to_starts(builder, sizes, count), sizes};
}

int64_t sell_padding(const csr *matrix)
{
    builder builder = begin_conversion();
    const Slices slices =
        measure_padded_slices(&builder, CsrPattern(csr_public(matrix)), nullptr, WARP);
    error ignored = {}; /* sell_build then fails too */
    end_conversion(&builder, "sliced ELL", &ignored);
    return slices.padded_entries - matrix->entries;
}

/* With a `new_column` for each column, or NULL. */
template <class T>
void fill_padded_slices(sell sell, Csr<T> matrix, Slices slices, const int *given_row,
                        const int *new_column)
{
    const int height = slices.height;
    const int64_t *starts = slices.start;
    for_each(gpu_current(), slices.count + 1,
             [=] __device__(int64_t slice) { sell.slice_start[slice] = int(starts[slice]); });
    for_each(gpu_current(), slices.count * height, [=] __device__(int64_t place) {
        int2 entries = extent_at(matrix, given_row, place);
        const int64_t slice = place / height;
        for (int64_t at = starts[slice] + place % height; at < starts[slice + 1]; at += height) {
            const bool is_entry = entries.x < entries.y;
            const int column = is_entry ? matrix.column[entries.x] : -1;
            sell.column[at] = is_entry && new_column ? new_column[column] : column;
            static_cast<T *>(sell.value)[at] = is_entry ? matrix.value[entries.x++] : 0;
        }
    });
}

static void build_sell(builder *builder, sell *sell, const rb_csr &csr, cusparse_choice *choice,
                       scope *scope)
{
    const row_order order = choice->order =
        choice->sorts_rows ? sort_rows(builder, CsrPattern(csr), scope) : row_order{};
    const Slices slices = measure_padded_slices(builder, CsrPattern(csr), order.given_row,
                                                choice->has_tall_slices ? TALL_SLICE : WARP);
    const int64_t padded = slices.padded_entries;
    if (padded - csr.entries > choice->max_padding || padded > RB_CSR_MAX) {
        error_skip(scope->error, "padding to sliced ELL would more than double the matrix, or pass "
                                 "32-bit indices");
        return;
    }
    *sell = {slices.height, padded, new_indices(scope, slices.count + 1),
             new_indices(scope, padded),
             scope_alloc(scope, gpu_current(), padded, type_size(csr.type))};
    if (builder->status == RB_SUCCESS && !error_status(scope->error))
        with_real(csr.type, [&](auto real) {
            fill_padded_slices(*sell, Csr<decltype(real)>(csr), slices, order.given_row,
                               choice->may_reorder_vectors ? order.place : nullptr);
        });
}

int sell_build(sell *sell, const csr *matrix, cusparse_choice *choice, scope *scope)
{
    builder builder = begin_conversion();
    build_sell(&builder, sell, csr_public(matrix), choice, scope);
    return end_conversion(&builder, "sliced ELL", scope->error);
}

/* The rows of such a group have one length and begin in one column. */
bool bsr_seems_to_suit(const csr *csr, int side)
{
    builder builder = begin_conversion();
    const CsrPattern matrix(csr_public(csr));
    const int64_t groups = matrix.rows / side;
    int64_t *entries = scratch_array<int64_t>(&builder, groups + 1);
    for_each(&builder, groups, [=] __device__(int64_t group) {
        const int2 first = matrix.extent(group * side);
        int length = first.y - first.x;
        for (int i = 1; i < side && length > 0; i++)
            if (const int2 other = matrix.extent(group * side + i);
                other.y - other.x != length || matrix.column[other.x] != matrix.column[first.x])
                length = 0;
        entries[group] = int64_t(length) * side;
    });
    const int64_t in_blocks = sizes_to_starts(&builder, entries, groups);
    error ignored = {};
    end_conversion(&builder, "BSR", &ignored);
    return 4 * in_blocks >= 3 * int64_t(matrix.entries);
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
    const key_value_arrays pairs = scratch_pairs(builder, count);
    const int64_t keys_in_row = matrix.columns / side;
    for_each(builder, count, [=] __device__(int64_t entry) {
        pairs.keys[entry] =
            row_of_entry(matrix, entry) / side * keys_in_row + matrix.column[entry] / side;
        pairs.values[entry] = int(entry);
    });
    const int key_bits = 64 - __builtin_clzll(matrix.rows / side * keys_in_row);
    const key_value_arrays sorted =
        sort_pairs(builder, pairs, scratch_pairs(builder, count), count, 0, key_bits);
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
    *bsr = {side, order.blocks, new_indices(scope, csr.rows / side + 1),
            new_indices(scope, order.blocks),
            scope_alloc(scope, gpu_current(), padded, type_size(csr.type))};
    if (builder->status == RB_SUCCESS && !error_status(scope->error))
        with_real(csr.type, [&](auto real) { fill_blocks(*bsr, Csr<decltype(real)>(csr), order); });
}

int bsr_build(bsr *bsr, const csr *matrix, int side, int64_t max_padding, scope *scope)
{
    builder builder = begin_conversion();
    build_bsr(&builder, bsr, csr_public(matrix), side, max_padding, scope);
    return end_conversion(&builder, "BSR", scope->error);
}
