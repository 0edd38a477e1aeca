/*
 * CSR in tiles of equal size with compressed indices, for rows of any lengths whose columns are
 * near those of their neighbours: meshes, blocks, circuits and most graphs.
 *
 * A block copies the distinct entries of x that its tile needs into slots in shared memory. So each
 * is fetched once, in the order of the columns, and an entry of the matrix needs only the 12 bits
 * of its slot.
 *
 * A thread has consecutive entries, stored so that a warp loads them coalesced, and a segmented
 * scan sums the rows, as in CSR5 (Liu and Vinter). A tile ends between rows unless the row is long.
 * An empty row holds one zero.
 *
 * Long rows with scattered columns share no entries of x within a tile. Such a matrix is cut into
 * panels of columns, whose parts of the rows are stored as rows, one panel after the other. A
 * second kernel adds up each row's parts.
 */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/primitives/spmv/csr.cuh"
#include "kernels/primitives/spmv/merge_path.cuh"

struct alignas(32) tile_header {
    int first_chunk;  /* of its columns, in units of a narrow chunk */
    int first_column; /* that narrow columns count from; or -1, where they need 32 bits */
    int first_row;
    int first_tile; /* that has a part of that row */
    int chunks;
    int rows;       /* that end in it */
    int cuts_a_row; /* at its end */
};

namespace compressed_tile
{

constexpr int THREADS = 256, ENTRIES = 16, MIN_BLOCKS_PER_SM = 4;
constexpr int WARPS = THREADS / WARP, CAPACITY = THREADS * ENTRIES;
constexpr int MAX_WHOLE_ROW = 64, STRIDE = CAPACITY - MAX_WHOLE_ROW;
constexpr int ZERO_SLOT = CAPACITY - 1; /* a tile has fewer columns than CAPACITY */

/* A thread's code is a string of bits: for each entry whether it starts a row, as the first entry
 * of the padding does too; the number of such starts in earlier threads; and the entries' slots. */
constexpr int SLOT_BITS = 12;
constexpr int ROWS_BEFORE_BIT = ENTRIES, FIRST_SLOT_BIT = ROWS_BEFORE_BIT + SLOT_BITS;
constexpr int CODE_WORDS = (FIRST_SLOT_BIT + ENTRIES * SLOT_BITS + 31) / 32;
static_assert(CAPACITY <= 1 << SLOT_BITS);

/* A chunk has the columns of 128 slots, and a lane loads its four at once. */
constexpr int LANE_SLOTS = 4, CHUNK_SLOTS = LANE_SLOTS * WARP, CHUNKS_IN_FLIGHT = 2;

/* A thread's first item of the `count` that it has in an array. The others follow THREADS apart. */
__device__ inline int64_t first_item(int count)
{
    return int64_t(blockIdx.x) * count * THREADS + threadIdx.x;
}

/* Where a slot is. Threads on a dense row would otherwise all read from one bank. */
__host__ __device__ constexpr int swizzled(int slot)
{
    return slot ^ (slot / 16 % 16);
}

__device__ inline unsigned bits_at(const unsigned (&code)[CODE_WORDS], int first, int count)
{
    const int word = first / 32, shift = first % 32;
    const unsigned bits = shift + count <= 32 ? code[word] >> shift
                                              : __funnelshift_r(code[word], code[word + 1], shift);
    return bits & ((1U << count) - 1);
}

template <class Column, class T>
__device__ inline void start_staging(T *staged, unsigned count, const void *chunks, const T *x)
{
    using Columns = Pack<Column, LANE_SLOTS>;
    const Columns *source = static_cast<const Columns *>(chunks) + threadIdx.x;
    T *target = staged + threadIdx.x / WARP * CHUNK_SLOTS + threadIdx.x % WARP;
#pragma unroll
    for (int first = 0; first < CAPACITY / CHUNK_SLOTS; first += CHUNKS_IN_FLIGHT * WARPS) {
        const int left = int(count) - first - int(threadIdx.x / WARP);
        if (left <= 0)
            break;
        Columns columns[CHUNKS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < CHUNKS_IN_FLIGHT; i++)
            if (i * WARPS < left)
                columns[i] = load_once(source + (first + i * WARPS) * WARP);
#pragma unroll
        for (int i = 0; i < CHUNKS_IN_FLIGHT; i++)
#pragma unroll
            for (int j = 0; j < LANE_SLOTS && i * WARPS < left; j++)
                __pipeline_memcpy_async(target + (first + i * WARPS) * CHUNK_SLOTS + j * WARP,
                                        x + columns[i].at[j], sizeof(T));
    }
    __pipeline_commit();
}

/* A segmented scan over the block. From each thread's sum since its last start of a row, it gives
 * what earlier threads have of the row that ends first in this one. */
template <class T>
__device__ inline T sum_of_earlier_threads(T tail, bool starts_row)
{
    __shared__ T warp_tail[WARPS];
    __shared__ bool warp_starts_row[WARPS];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const unsigned starting = __ballot_sync(ALL_LANES, starts_row), lower = (1U << lane) - 1;
    const int reach = lane - (31 - __clz((starting & (lower << 1 | 1)) | 1));
#pragma unroll
    for (int step = 1; step < WARP; step *= 2)
        if (const T earlier = __shfl_up_sync(ALL_LANES, tail, step); step <= reach)
            tail += earlier;
    if (lane == WARP - 1) {
        warp_tail[warp] = tail;
        warp_starts_row[warp] = starting;
    }
    T sum = __shfl_up_sync(ALL_LANES, tail, 1);
    sum = lane ? sum : 0;
    __syncthreads();
    bool open = starts_row && !(starting & lower);
#pragma unroll 1
    for (int earlier = warp - 1; open && earlier >= 0; earlier--) {
        sum += warp_tail[earlier];
        open = !warp_starts_row[earlier];
    }
    return sum;
}

template <class T, class Epilogue>
__device__ inline void finish_rows(uint64_t *parts, tile_header tile, const T *sums,
                                   Epilogue &epilogue)
{
    if (tile.cuts_a_row && threadIdx.x == THREADS - 1)
        publish_part(parts, sums[tile.rows]);
    const bool ends_cut_row = tile.first_tile < int(blockIdx.x) && tile.rows > 0;
#pragma unroll 2
    for (int i = threadIdx.x + ends_cut_row; i < tile.rows; i += THREADS)
        epilogue.row(tile.first_row + i, sums[i]);
    if (ends_cut_row && threadIdx.x < WARP) {
        const T sum = sum_of_earlier_parts<T>(parts, tile.first_tile) + sums[0];
        if (threadIdx.x == 0)
            epilogue.row(tile.first_row, sum);
    }
}

template <class T, class Epilogue>
__global__ void __launch_bounds__(THREADS, MIN_BLOCKS_PER_SM)
    multiply_compressed(compressed matrix, const T *__restrict__ x, Epilogue epilogue)
{
    constexpr int PACK = Pack<T>::SIZE;
    __shared__ T staged[CAPACITY]; /* x, and later the rows' sums */
    const tile_header *header = matrix.tile + blockIdx.x;
    const int first_chunk = __ldg(&header->first_chunk), count = __ldg(&header->chunks);
    const int first_column = __ldg(&header->first_column);
    if (!epilogue.begin())
        return;

    /* First, since x takes two more trips to memory, which would queue behind the values. */
    const uint16_t *chunks = matrix.column + int64_t(first_chunk) * CHUNK_SLOTS;
    if (first_column >= 0)
        start_staging<uint16_t>(staged, count, chunks, x + first_column);
    else
        start_staging<int>(staged, count, chunks, x);
    if (threadIdx.x == 0)
        prefetch_part<T>(matrix.parts);
    unsigned code[CODE_WORDS];
#pragma unroll
    for (int i = 0; i < CODE_WORDS; i++)
        code[i] = __ldcs(matrix.code + first_item(CODE_WORDS) + i * THREADS);
    Pack<T> values[ENTRIES / PACK];
#pragma unroll
    for (int i = 0; i < ENTRIES / PACK; i++)
        values[i] = load_once(static_cast<const Pack<T> *>(matrix.value) +
                              first_item(ENTRIES / PACK) + i * THREADS);
    __pipeline_wait_prior(0);
    /* This thread's own copy may have filled that slot: any other's store would race with it. */
    if (threadIdx.x == THREADS - WARP + swizzled(ZERO_SLOT) % WARP)
        staged[swizzled(ZERO_SLOT)] = 0;
    __syncthreads();

    const unsigned starts = bits_at(code, 0, ENTRIES);
    T sum[ENTRIES];
#pragma unroll
    for (int i = 0; i < ENTRIES; i++) {
        const T factor = staged[bits_at(code, FIRST_SLOT_BIT + i * SLOT_BITS, SLOT_BITS)];
        sum[i] =
            values[i / PACK].at[i % PACK] * factor + (i == 0 || starts >> i & 1 ? 0 : sum[i - 1]);
    }
    const T earlier = sum_of_earlier_threads(sum[ENTRIES - 1], starts);
    T *const first_sum = staged + bits_at(code, ROWS_BEFORE_BIT, SLOT_BITS);
    T *row_sum = first_sum;
#pragma unroll
    for (int i = 0; i < ENTRIES; i++)
        if (starts >> i & 1)
            *row_sum++ = i ? sum[i - 1] : 0;
    if (starts)
        *first_sum += earlier;
    const tile_header tile = *header;
    __syncthreads();
    finish_rows(matrix.parts, tile, staged, epilogue);
    epilogue.end();
}

/* The epilogue that keeps the panels' sums. It also runs where the caller's would not begin. */
template <class T>
struct KeepSums {
    T *sums;

    __device__ bool begin() const
    {
        return true;
    }
    __device__ void row(int row, T sum) const
    {
        sums[row] = sum;
    }
    __device__ void end() const
    {
    }
};

/* A block has 32 rows, and each of its 32 warps every 32nd panel. */
template <class T, class Epilogue>
__global__ void __launch_bounds__(WARP *WARP) join_panels(compressed matrix, Epilogue epilogue)
{
    __shared__ T sum_of_warp[WARP][WARP + 1];
    if (!epilogue.begin())
        return;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, first_row = blockIdx.x * WARP;
    const T *sums = static_cast<const T *>(matrix.panel_sums) + first_row + lane;
    T sum = 0;
    if (first_row + lane < matrix.rows)
#pragma unroll 4
        for (int panel = warp; panel < matrix.panels; panel += WARP)
            sum += sums[panel * matrix.rows];
    sum_of_warp[lane][warp] = sum;
    __syncthreads();
    sum = warp_reduce<Sum>(sum_of_warp[warp][lane]);
    if (lane == 0 && first_row + warp < matrix.rows)
        epilogue.row(first_row + warp, sum);
    epilogue.end();
}

} // namespace compressed_tile

template <class T, class Epilogue>
cudaError_t launch_compressed(const compressed &matrix, const T *x, Epilogue epilogue,
                              cudaStream_t stream)
{
    using namespace compressed_tile;
    const Grid grid = {unsigned(matrix.tiles), THREADS};
    if (matrix.panels == 1)
        return launch_on(stream, multiply_compressed<T, Epilogue>, grid, matrix, x, epilogue);
    if (const cudaError_t error =
            launch_on(stream, multiply_compressed<T, KeepSums<T>>, grid, matrix, x,
                      KeepSums<T>{static_cast<T *>(matrix.panel_sums)}))
        return error;
    return launch_on(stream, join_panels<T, Epilogue>,
                     {unsigned(divide_up(matrix.rows, WARP)), WARP * WARP}, matrix, epilogue);
}
