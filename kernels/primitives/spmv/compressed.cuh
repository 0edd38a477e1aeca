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
 * Consecutive rows with the same columns, such as the unknowns of one node, form a bundle. A team
 * of threads, one for each row, then has the same entries of all these rows, and shares their
 * indices. Without bundles, a team is one thread.
 *
 * The rows may be stored in a better order than the caller's. x and y keep the caller's order.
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
    int entries;    /* of one row of each bundle */
};

namespace compressed_tile
{

constexpr int THREADS = 256, ENTRIES = 16, MIN_BLOCKS_PER_SM = 4;
constexpr int WARPS = THREADS / WARP, CAPACITY = THREADS * ENTRIES;
constexpr int MAX_WHOLE_ROW = 64, MAX_HEIGHT = WARPS;
constexpr int ZERO_SLOT = CAPACITY - 1; /* a tile has fewer columns than CAPACITY */

/* A team's code is a string of bits: for each entry whether it starts a row, as the first entry
 * of the padding does too; the number of such starts in earlier teams; and the entries' slots. */
constexpr int SLOT_BITS = 12;
constexpr int ROWS_BEFORE_BIT = ENTRIES, FIRST_SLOT_BIT = ROWS_BEFORE_BIT + SLOT_BITS;
constexpr int CODE_WORDS = (FIRST_SLOT_BIT + ENTRIES * SLOT_BITS + 31) / 32;
static_assert(CAPACITY <= 1 << SLOT_BITS);

/* A chunk has the columns of 128 slots, and a lane loads its four at once. */
constexpr int LANE_SLOTS = 4, CHUNK_SLOTS = LANE_SLOTS * WARP, CHUNKS_IN_FLIGHT = 2;

/* A block's teams. None lies in two warps, so a warp may have idle lanes at its end. */
struct Teams {
    static constexpr int FRACTION_BITS = 16;
    int height, inverse_height;

    __host__ __device__ static constexpr int inverse_of(int height)
    {
        return ((1 << FRACTION_BITS) + height - 1) / height;
    }
    __host__ __device__ explicit Teams(const compressed &matrix)
        : height(matrix.height), inverse_height(matrix.inverse_height)
    {
    }
    /* A division would delay the loads. */
    __host__ __device__ int whole_teams_in(int threads) const
    {
        return threads * inverse_height >> FRACTION_BITS;
    }
    __host__ __device__ int in_warp() const
    {
        return whole_teams_in(WARP);
    }
    __host__ __device__ int count() const
    {
        return WARPS * in_warp();
    }
    __host__ __device__ int threads() const
    {
        return count() * height;
    }
    /* The entries between the cuts of two tiles. */
    __host__ __device__ int stride() const
    {
        return count() * ENTRIES - MAX_WHOLE_ROW;
    }
};

/* Each of a tile's `owners` has `count` items in an array. This is the index of an owner's first,
 * and the others follow `owners` apart. */
__device__ inline int64_t first_item(int count, int owners, int owner)
{
    return int64_t(blockIdx.x) * count * owners + owner;
}

/* The row of the matrix at a place in a bundle, as counted over all bundles; or -1. */
__device__ inline int row_at(const compressed &matrix, int place)
{
    return matrix.row_of ? matrix.row_of[place] : place;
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
__device__ __forceinline__ T sum_of_earlier_threads(Teams teams, int member, T tail,
                                                    bool starts_row)
{
    __shared__ T warp_tail[WARPS][MAX_HEIGHT];
    __shared__ bool warp_starts_row[WARPS];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, height = teams.height;
    const unsigned alike = height > 1 ? __ballot_sync(ALL_LANES, member == 0) << member : ALL_LANES;
    const unsigned starting = __ballot_sync(ALL_LANES, starts_row) & alike,
                   lower = (1U << lane) - 1;
    tail = warp_segmented_scan<Sum>(tail, starting | 1U << member, height);
    if (lane - member == (teams.in_warp() - 1) * height) {
        warp_tail[warp][member] = tail;
        if (member == 0)
            warp_starts_row[warp] = starting;
    }
    T sum = __shfl_up_sync(ALL_LANES, tail, height);
    sum = lane >= height ? sum : 0;
    __syncthreads();
    bool open = starts_row && !(starting & lower);
#pragma unroll 1
    for (int earlier = warp - 1; open && earlier >= 0; earlier--) {
        sum += warp_tail[earlier][member];
        open = !warp_starts_row[earlier];
    }
    return sum;
}

/* The parts of the shared rows, for one member of their bundles. */
__device__ inline uint64_t *parts_of(const compressed &matrix, int member)
{
    return matrix.parts + int64_t(member) * matrix.tiles * ResultSlot<double>::WORDS;
}

template <class T, class Epilogue>
__device__ __forceinline__ void finish_rows(const compressed &matrix, tile_header tile,
                                            const T *sums, Epilogue &epilogue)
{
    const int height = matrix.height;
    const auto finish = [&](int index, T sum) {
        const int row = row_at(matrix, tile.first_row * height + index);
        if (!matrix.row_of || row >= 0)
            epilogue.row(row, sum);
    };
    if (const int member = THREADS - 1 - threadIdx.x; tile.cuts_a_row && member < height)
        publish_part(parts_of(matrix, member), sums[tile.rows * height + member]);
    const bool ends_cut_row = tile.first_tile < int(blockIdx.x) && tile.rows > 0;
#pragma unroll 2
    for (int i = threadIdx.x + ends_cut_row * height; i < tile.rows * height; i += THREADS)
        finish(i, sums[i]);
    if (const int member = threadIdx.x / WARP; ends_cut_row && member < height) {
        const T sum =
            sum_of_earlier_parts<T>(parts_of(matrix, member), tile.first_tile) + sums[member];
        if (threadIdx.x % WARP == 0)
            finish(member, sum);
    }
}

/* By one warp. */
template <class T>
__device__ inline void prefetch_range(const T *first, int count)
{
    constexpr int SECTOR = 32 / sizeof(T);
#pragma unroll 1
    for (int i = threadIdx.x % WARP * SECTOR; i < count; i += WARP * SECTOR)
        prefetch_to_l2(first + i);
}

/* By one warp. It brings into L2 what this block reads last, and what a block of the next wave
 * reads first. Each would be one more trip to memory during which a block has no values on their
 * way. */
template <class T, class Epilogue>
__device__ __forceinline__ void prefetch_for_later(const compressed &matrix,
                                                   const Epilogue &epilogue)
{
    const int last = matrix.tiles - 1;
    const tile_header own = matrix.tile[blockIdx.x];
    const tile_header next = matrix.tile[min(int(blockIdx.x) + matrix.lookahead, last)];
    prefetch_to_l2(matrix.tile + min(int(blockIdx.x) + 2 * matrix.lookahead, last));
    if (int(blockIdx.x) + matrix.lookahead <= last)
        prefetch_range(matrix.column + int64_t(next.first_chunk) * CHUNK_SLOTS,
                       next.chunks * CHUNK_SLOTS * (next.first_column >= 0 ? 1 : 2));
    const int first = own.first_row * matrix.height, count = own.rows * matrix.height;
    if (matrix.row_of)
        prefetch_range(matrix.row_of + first, count);
    else if (const void *vector = vector_read_by(epilogue))
        prefetch_range(static_cast<const T *>(vector) + first, count);
}

template <class T, bool HasBundles, class Epilogue>
__global__ void __launch_bounds__(THREADS, MIN_BLOCKS_PER_SM)
    multiply_compressed(compressed matrix, const T *__restrict__ x, Epilogue epilogue)
{
    constexpr int PACK = Pack<T>::SIZE;
    __shared__ T staged[CAPACITY]; /* x, and later the rows' sums */
    if (!HasBundles)               /* which the compiler can then use */
        matrix.height = 1, matrix.inverse_height = Teams::inverse_of(1), matrix.row_of = nullptr;
    const tile_header *header = matrix.tile + blockIdx.x;
    const int first_chunk = __ldg(&header->first_chunk), count = __ldg(&header->chunks);
    const int first_column = __ldg(&header->first_column), entries = __ldg(&header->entries);
    if (threadIdx.x >= THREADS - WARP)
        prefetch_for_later<T>(matrix, epilogue);
    if (!epilogue.begin())
        return;

    /* First, since x takes two more trips to memory, which would queue behind the values. */
    const uint16_t *chunks = matrix.column + int64_t(first_chunk) * CHUNK_SLOTS;
    if (first_column >= 0)
        start_staging<uint16_t>(staged, count, chunks, x + first_column);
    else
        start_staging<int>(staged, count, chunks, x);
    const Teams teams(matrix);
    const int height = teams.height, lane = threadIdx.x % WARP;
    /* An idle lane loads nothing, and starts no row. */
    const int in_warp = teams.whole_teams_in(lane), member = lane - in_warp * height;
    const int team = threadIdx.x / WARP * teams.in_warp() + in_warp;
    const bool has_work = !HasBundles || (in_warp < teams.in_warp() && team * ENTRIES <= entries);
    unsigned code[CODE_WORDS] = {};
    Pack<T> values[ENTRIES / PACK] = {};
    const auto load_tile = [&](auto load_word, auto load_pack) {
        const unsigned *words = matrix.code + first_item(CODE_WORDS, teams.count(), team);
        const auto *packs = static_cast<const Pack<T> *>(matrix.value) +
                            first_item(ENTRIES / PACK, teams.threads(), team * height + member);
#pragma unroll
        for (int i = 0; i < CODE_WORDS; i++)
            code[i] = load_word(words + i * teams.count());
#pragma unroll
        for (int i = 0; i < ENTRIES / PACK; i++)
            values[i] = load_pack(packs + i * teams.threads());
    };
    if (has_work && matrix.fits_l2)
        load_tile([](auto *word) { return *word; }, [](auto *pack) { return *pack; });
    else if (has_work)
        load_tile([](auto *word) { return __ldcs(word); },
                  [](auto *pack) { return load_once(pack); });
    if (int(threadIdx.x) < height)
        prefetch_part<T>(parts_of(matrix, threadIdx.x));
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
    const T earlier = sum_of_earlier_threads(teams, member, sum[ENTRIES - 1], starts);
    T *const first_sum = staged + bits_at(code, ROWS_BEFORE_BIT, SLOT_BITS) * height + member;
    T *row_sum = first_sum;
#pragma unroll
    for (int i = 0; i < ENTRIES; i++)
        if (starts >> i & 1) {
            *row_sum = i ? sum[i - 1] : 0;
            row_sum += height;
        }
    if (starts)
        *first_sum += earlier;
    const tile_header tile = *header;
    __syncthreads();
    finish_rows(matrix, tile, staged, epilogue);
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
        return launch_on(stream,
                         matrix.height > 1 || matrix.row_of
                             ? multiply_compressed<T, true, Epilogue>
                             : multiply_compressed<T, false, Epilogue>,
                         grid, matrix, x, epilogue);
    if (const cudaError_t error =
            launch_on(stream, multiply_compressed<T, false, KeepSums<T>>, grid, matrix, x,
                      KeepSums<T>{static_cast<T *>(matrix.panel_sums)}))
        return error;
    return launch_on(stream, join_panels<T, Epilogue>,
                     {unsigned(divide_up(matrix.rows, WARP)), WARP * WARP}, matrix, epilogue);
}
