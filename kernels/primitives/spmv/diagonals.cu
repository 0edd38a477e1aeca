/* Builds sliced DIA: one walk over the rows finds the slices' widths, and one writes their headers.
 */
#include "kernels/primitives/spmv/diagonals.cuh"

#include <climits>

#include "kernels/primitives/spmv/csr.cuh"

/* A slice is one warp's serial work, and beyond this it would hold the others up. */
constexpr int MAX_SLICE_WIDTH = 256;
/* Equal widths may cost this share more memory. */
constexpr double EVEN_WIDTH_ALLOWANCE = 1.03;

/* Calls emit(index, header) for each diagonal of the warp's slice. Returns their number, or one
 * more than MAX_SLICE_WIDTH. */
template <class Emit>
__device__ static int walk_slice(CsrPattern csr, int64_t row, Emit emit)
{
    int2 entries = csr.extent(row);
    for (int width = 0;; width++) {
        const bool has_more = entries.x < entries.y;
        const int key = has_more ? csr.column[entries.x] - int(row) : INT_MAX;
        const int offset = warp_reduce<Min>(key);
        if (offset == INT_MAX || width > MAX_SLICE_WIDTH)
            return width;
        const bool joins = has_more && key == offset;
        emit(width, diagonal_header{offset, __ballot_sync(ALL_LANES, joins)});
        entries.x += joins;
    }
}

__global__ static void measure_slices(CsrPattern csr, int64_t *widths, int *widest)
{
    const int64_t row = thread_index(), slice = row / WARP;
    const bool given_up = __any_sync(ALL_LANES, *(volatile int *)widest > MAX_SLICE_WIDTH);
    if (slice * WARP >= csr.rows || given_up)
        return;
    const int width = walk_slice(csr, row, [](int, diagonal_header) {});
    if (row % WARP == 0) {
        widths[slice] = width;
        if (width > *(volatile int *)widest)
            atomicMax(widest, width);
    }
}

__global__ static void write_headers(CsrPattern csr, diagonals matrix)
{
    const int64_t row = thread_index(), slice = row / WARP;
    if (slice * WARP >= csr.rows)
        return;
    diagonal_header *headers =
        matrix.header + (matrix.width ? slice * matrix.width : matrix.start[slice]);
    const auto store = [&](int index, diagonal_header header) {
        if (row % WARP == 0)
            headers[index] = header;
    };
    for (int index = walk_slice(csr, row, store); index < matrix.width; index++)
        store(index, diagonal_header{});
}

/* The headers tell which diagonals a row's entries are on, so it reads no columns. */
template <class T>
__global__ static void fill_slices(Csr<T> csr, diagonals matrix)
{
    constexpr int LOADS = DIAGONAL_LOADS_IN_FLIGHT;
    const int64_t row = thread_index(), slice = row / WARP;
    if (slice * WARP >= csr.rows)
        return;
    const int lane = threadIdx.x % WARP;
    const int64_t end = matrix.width ? (slice + 1) * matrix.width : matrix.start[slice + 1];
    const T *source = csr.value + csr.extent(row).x;
    for (int64_t first = matrix.width ? end - matrix.width : matrix.start[slice]; first < end;
         first += LOADS) {
        const int left = int(end - first);
        const unsigned lanes = lane < min(left, LOADS) ? matrix.header[first + lane].lanes : 0;
        T value[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            value[i] = __shfl_sync(ALL_LANES, lanes, i) >> lane & 1 ? *source++ : 0;
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            if (i < left)
                static_cast<T *>(matrix.value)[(first + i) * WARP + lane] = value[i];
    }
}

cudaError_t diagonals_fill(const diagonals *matrix, const rb_csr *csr, cudaStream_t stream)
{
    return with_real(csr->type, [&](auto real) {
        using T = decltype(real);
        return launch_on(stream, fill_slices<T>, grid_over(csr->rows), Csr<T>(*csr), *matrix);
    });
}

bool diagonals_build(builder *builder, diagonals *matrix, const rb_csr *csr, double max_bytes)
{
    const int64_t slices = divide_up(csr->rows, WARP);
    int64_t *start = kept_array<int64_t>(builder, slices + 1);
    int *widest_found = scratch_value<int>(builder);
    launch(builder, measure_slices, grid_over(csr->rows), CsrPattern(*csr), start, widest_found);
    const int widest = read_value(builder, widest_found);
    if (widest > MAX_SLICE_WIDTH)
        return false;

    int64_t count = sizes_to_starts(builder, start, slices);
    const size_t value_bytes = type_size(csr->type);
    const size_t diagonal_bytes = sizeof(diagonal_header) + WARP * value_bytes;
    if (double(count) * double(diagonal_bytes) > max_bytes)
        return false;
    const bool even = double(widest * slices) <= EVEN_WIDTH_ALLOWANCE * double(count);
    count = even ? widest * slices : count;

    *matrix = {csr->rows, even ? widest : 0, start, kept_array<diagonal_header>(builder, count),
               kept_array<char>(builder, count * WARP * value_bytes)};
    launch(builder, write_headers, grid_over(csr->rows), CsrPattern(*csr), *matrix);
    if (builder->status == RB_SUCCESS)
        builder_note(builder, diagonals_fill(matrix, csr, builder->stream));
    return true;
}
