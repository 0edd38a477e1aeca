/* Finds out whether a matrix is a symmetric band, and stores it as one: see band.cuh. */
#include <algorithm>

#include "kernels/krylov/kernels.h"
#include "kernels/primitives/spmv/csr.cuh"

constexpr int MAX_UPPER_DIAGONALS = (MAX_BAND_DIAGONALS + 1) / 2;
/* The places of a band for each entry. With more, sliced DIA is as fast. */
constexpr double MAX_BAND_FILL = 1.5;

/* The main diagonal and those above it. */
struct UpperDiagonals {
    int count;
    bool is_unsuited; /* an entry differs from its mirror image, or columns are out of order */
    int offset[MAX_UPPER_DIAGONALS];
};

template <class T>
__device__ static bool has_mirror_image(const Csr<T> &matrix, int row, int entry)
{
    const int2 other = matrix.extent(matrix.column[entry]);
    const int *columns = matrix.column + other.x;
    const int before = last_where(other.y - other.x, [&](int n) { return columns[n - 1] < row; });
    return before < other.y - other.x && columns[before] == row &&
           matrix.value[other.x + before] == matrix.value[entry];
}

template <class T>
UpperDiagonals find_upper_diagonals(builder *builder, Csr<T> matrix)
{
    UpperDiagonals *found = scratch_value<UpperDiagonals>(builder);
    bool *is_used = scratch_array<bool>(builder, matrix.rows);
    builder_clear(builder, is_used, matrix.rows);
    for_each(builder, matrix.rows, [=] __device__(int64_t row) {
        const int2 entries = matrix.extent(row);
        for (int entry = entries.x; entry < entries.y; entry++) {
            const int column = matrix.column[entry];
            if ((entry > entries.x && column <= matrix.column[entry - 1]) ||
                !has_mirror_image(matrix, int(row), entry))
                found->is_unsuited = true;
            if (column >= row && !is_used[column - row])
                is_used[column - row] = true;
        }
    });
    for_each(builder, matrix.rows, [=] __device__(int64_t offset) {
        if (offset == 0 || is_used[offset])
            if (const int i = atomicAdd(&found->count, 1); i < MAX_UPPER_DIAGONALS)
                found->offset[i] = int(offset);
    });
    return read_value(builder, found);
}

/* Zeros come before each stored diagonal, for the first rows of its mirror image. */
static int64_t zeros_before(int offset)
{
    return divide_up(offset, WARP) * WARP;
}

template <class T>
void store_band(band *result, gpu *gpu, Csr<T> matrix, const UpperDiagonals &upper, scope *scope)
{
    const int64_t length = divide_up(matrix.rows, WARP) * WARP;
    int64_t values = 0;
    for (int i = 0; i < upper.count; i++)
        values += zeros_before(upper.offset[i]) + length;
    if (2 * values * int64_t(sizeof(T)) > gpu_part_of(gpu, gpu_free_bytes(gpu)))
        return; /* the caller needs memory too */
    T *next = static_cast<T *>(scope_alloc_zeroed(scope, gpu, values, sizeof(T)));
    if (!next)
        return;
    const int middle = upper.count - 1;
    band made = {matrix.rows, 2 * middle + 1};
    for (int i = 0; i < upper.count; i++, next += length) {
        const int offset = upper.offset[i];
        next += zeros_before(offset);
        made.diagonal[middle + i] = {next, offset};
        made.diagonal[middle - i] = {next - offset, -offset};
    }
    for_each(gpu, matrix.rows, [=] __device__(int64_t row) {
        int2 entries = matrix.extent(row);
        for (int i = made.count - 1; i >= middle && entries.y > entries.x; i--)
            if (matrix.column[entries.y - 1] == row + made.diagonal[i].offset)
                static_cast<T *>(made.diagonal[i].value)[row] = matrix.value[--entries.y];
    });
    *result = made;
}

void cg_store_band(band *result, const spmv *local, scope *scope)
{
    const rb_csr csr = csr_public(local->matrix);
    with_real(csr.type, [&](auto real) {
        const Csr<decltype(real)> matrix(csr);
        builder builder = builder_begin(local->gpu->streams[STREAM_COMPUTE]);
        UpperDiagonals upper = find_upper_diagonals(&builder, matrix);
        const rb_status status = builder_end(&builder);
        if (status != RB_ERROR_OUT_OF_MEMORY)
            error_from_status(scope->error, status);
        if (status != RB_SUCCESS || upper.is_unsuited || upper.count > MAX_UPPER_DIAGONALS ||
            (2.0 * upper.count - 1) * csr.rows > MAX_BAND_FILL * csr.entries)
            return;
        std::sort(upper.offset, upper.offset + upper.count);
        store_band(result, local->gpu, matrix, upper, scope);
    });
}
