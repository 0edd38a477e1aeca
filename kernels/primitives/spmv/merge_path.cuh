/*
 * Merge-path CSR (Merrill and Garland), for rows of any lengths. The merge path through rows and
 * entries is cut into tiles of equal work, a block to a tile. The block loads its entries
 * coalesced, puts their products in shared memory, and sums them by row. A cut moves back to the
 * start of a short row; a long row is shared between tiles.
 */
#pragma once

#include "kernels/primitives/reduce/block.cuh"
#include "kernels/primitives/reduce/single_pass.cuh"
#include "kernels/primitives/spmv/csr.cuh"

/*
 * Long rows that lie in several tiles, a block to a tile. Each tile publishes its part of the row
 * that goes on past its end, and the tile in which the row ends adds them up in a fixed order. As
 * in a decoupled look-back scan, a block waits only for blocks that started before it.
 */

inline uint64_t *shared_rows_build(builder *builder, int64_t tiles)
{
    const int64_t words = tiles * ResultSlot<double>::WORDS;
    uint64_t *slots = kept_array<uint64_t>(builder, words);
    builder_clear(builder, slots, words * sizeof *slots);
    return slots;
}

/* Brings the place of this block's part into L2, so that its reader need not wait for memory. */
template <class T>
__device__ inline void prefetch_part(uint64_t *slots)
{
    prefetch_to_l2(ResultSlot<T>(slots, blockIdx.x).words);
}

/* By one thread, before its warp waits for any part. */
template <class T>
__device__ inline void publish_part(uint64_t *slots, T part)
{
    ResultSlot<T>(slots, blockIdx.x).publish(part);
}

/* By a whole warp. */
template <class T>
__device__ inline T sum_of_earlier_parts(uint64_t *slots, unsigned first_tile)
{
    T sum = 0;
    for (unsigned tile = first_tile + threadIdx.x % WARP; tile < blockIdx.x; tile += WARP)
        sum += ResultSlot<T>(slots, tile).consume();
    return warp_reduce<Sum>(sum);
}

constexpr int TILE_THREADS = 256, TILE_ENTRIES_PER_THREAD = 6;
constexpr int TILE_CAPACITY = TILE_THREADS * TILE_ENTRIES_PER_THREAD;
constexpr int MAX_ROW_OF_THREAD = 48, MAX_UNCUT_ROW = 192;
constexpr int TILE_WORK = TILE_CAPACITY - MAX_UNCUT_ROW; /* in rows and entries */

struct alignas(8) path_point {
    int row, entry;
};

/* A gap after every 16 products keeps threads on rows of equal length in different banks. */
__host__ __device__ constexpr int padded(int index)
{
    return index + index / 16;
}

/* The rows of a tile that are too long for one thread. */
struct LongRows {
    static constexpr int CAPACITY = TILE_CAPACITY / MAX_ROW_OF_THREAD + 2;
    int count, row[CAPACITY];
    int2 entries[CAPACITY];
};

/* A warp to a row. One that began in an earlier tile comes last, because it waits for that tile. */
template <class T, class Epilogue>
__device__ inline void sum_long_rows(const merge_path &path, path_point from, path_point to,
                                     const T *products, const LongRows &rows, Epilogue &epilogue)
{
    const int lane = threadIdx.x % WARP;
    int first_tile = -1;
    T last_part = 0;
    for (int index = threadIdx.x / WARP; index < rows.count; index += TILE_THREADS / WARP) {
        const int row = rows.row[index];
        const int2 entries = rows.entries[index];
        T sum = 0;
#pragma unroll 4
        for (int i = max(entries.x, from.entry) + lane; i < min(entries.y, to.entry); i += WARP)
            sum += products[padded(i - from.entry)];
        sum = warp_reduce<Sum>(sum);
        if (row != to.row && entries.x < from.entry) {
            first_tile = int((int64_t(entries.x) + row) / TILE_WORK);
            last_part = sum;
        } else if (lane == 0 && row == to.row) {
            publish_part(path.parts, sum);
        } else if (lane == 0) {
            epilogue.row(row, sum);
        }
    }
    if (first_tile < 0)
        return;
    const T sum = sum_of_earlier_parts<T>(path.parts, first_tile) + last_part;
    if (lane == 0)
        epilogue.row(from.row, sum);
}

template <class T>
struct TiledCsr {
    Csr<T> csr;
    merge_path path;
};

template <class T, class Epilogue>
__device__ __forceinline__ void multiply_in_grid(const TiledCsr<T> &matrix, const T *x,
                                                 Epilogue &epilogue)
{
    const auto &[csr, path] = matrix;
    __shared__ T products[padded(TILE_CAPACITY)];
    __shared__ LongRows long_rows;
    const path_point from = path.cut[blockIdx.x], to = path.cut[blockIdx.x + 1];
    if (threadIdx.x == 0)
        long_rows.count = 0;
    if (!epilogue.begin())
        return;

    int row = from.row + threadIdx.x;
    int2 entries = row <= to.row ? csr.extent(row) : int2{};
    T value[TILE_ENTRIES_PER_THREAD];
    load_products(value, csr.column, csr.value, x, from.entry + threadIdx.x, TILE_THREADS,
                  to.entry);
#pragma unroll
    for (int i = 0; i < TILE_ENTRIES_PER_THREAD; i++)
        products[padded(i * TILE_THREADS + threadIdx.x)] = value[i];
    __syncthreads();

    while (row < to.row || (row == to.row && row < csr.rows && entries.x < to.entry)) {
        const int2 next = row + TILE_THREADS <= to.row ? csr.extent(row + TILE_THREADS) : int2{};
        if (entries.y - entries.x > MAX_ROW_OF_THREAD) {
            const int index = atomicAdd(&long_rows.count, 1);
            long_rows.row[index] = row;
            long_rows.entries[index] = entries;
        } else {
            T sum = 0;
#pragma unroll 4
            for (int i = entries.x; i < entries.y; i++)
                sum += products[padded(i - from.entry)];
            epilogue.row(row, sum);
        }
        row += TILE_THREADS;
        entries = next;
    }
    __syncthreads();
    sum_long_rows(path, from, to, products, long_rows, epilogue);
    epilogue.end();
}

template <class T, class Epilogue>
__global__ void __launch_bounds__(TILE_THREADS)
    multiply_merge_path(TiledCsr<T> matrix, const T *__restrict__ x, Epilogue epilogue)
{
    multiply_in_grid(matrix, x, epilogue);
}

template <class T, class Epilogue>
cudaError_t launch_merge_path(Csr<T> csr, const merge_path &path, const T *x, Epilogue epilogue,
                              cudaStream_t stream)
{
    return launch_on(stream, multiply_merge_path<T, Epilogue>, {unsigned(path.tiles), TILE_THREADS},
                     TiledCsr<T>{csr, path}, x, epilogue);
}
