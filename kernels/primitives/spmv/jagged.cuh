/*
 * Jagged diagonals in tiles: sliced ELL without its padding. A thread sums a row in the
 * order of its entries, with the same bits as by Csr::row_dot.
 *
 * A tile is a range of rows, sorted by length. A block copies it to shared memory at once, and with
 * it the distinct elements of x that it needs, each into a slot. So an entry needs only the number
 * of its slot, and a long row does not wait for memory at every step.
 *
 * A slice is 32 rows of a tile. It holds the first group of four entries of each row, then the
 * second group of each row that has one, and so on. What is left of a row is its tail. Rows with
 * the same columns, such as the unknowns of one node, share the slot numbers of the first of them,
 * their leader.
 */
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/primitives/spmv/csr.cuh"

/* A tile begins with its values. The places of its other parts count units of 16 bytes, and their
 * numbers are strings of bits, each as narrow as the tile allows. */
struct alignas(16) jagged_header {
    unsigned start;
    int first_row, first_column; /* that the tile's columns count from */
    uint16_t rows, slots;

    uint16_t slices_at;  /* a SliceStarts for each slice */
    uint16_t records_at; /* for each row: is it a leader, its number, and its length */
    uint16_t codes_at;   /* four slots for each group and each tail of a leader */
    uint16_t columns_at; /* of the slots; in shared memory, the slots themselves are here */
    uint8_t record_bits, row_bits, slot_bits, column_bits;
};

namespace jagged_tile
{

constexpr int THREADS = 128, BLOCKS_PER_SM = 8;
constexpr int GROUP = 4;
using Unit = int4;
constexpr int UNIT_BITS = 8 * sizeof(Unit);

struct alignas(8) SliceStarts {
    uint16_t groups; /* in units */
    uint16_t tails;  /* in values */
    uint16_t codes;
};

/* For a `count` below 32. */
__device__ inline unsigned low_bits(uint64_t bits, int count)
{
    return unsigned(bits) & ((1U << count) - 1);
}

/* The bits from `first` to the end of the next word. */
__device__ inline uint64_t bits_from(const Unit *string, unsigned first)
{
    const unsigned *words = reinterpret_cast<const unsigned *>(string) + first / 32;
    return (uint64_t(words[1]) << 32 | words[0]) >> first % 32;
}

/* Which of the leaders is this lane's. */
__device__ inline int leader_index(unsigned leaders)
{
    return __popc(leaders << (WARP - 1 - threadIdx.x % WARP)) - 1;
}

/* A lane's part of a slice. Past the tile's last row it has no entries. */
struct Lane {
    bool has_row, is_leader;
    unsigned row; /* within the tile */
    unsigned length;
    SliceStarts starts;
};

__device__ inline Lane read_lane(const jagged_header &header, const Unit *tile, int index)
{
    const bool has_row = index < header.rows;
    const int bits = header.record_bits;
    const unsigned record =
        has_row ? low_bits(bits_from(tile + header.records_at, index * bits), bits) : 0;
    return {has_row, bool(record & 1), low_bits(record >> 1, header.row_bits),
            record >> 1 >> header.row_bits,
            reinterpret_cast<const SliceStarts *>(tile + header.slices_at)[index / WARP]};
}

/* Calls visit(index) for the rows of a tile, and for the other lanes of their warps. */
template <class Visit>
__device__ __forceinline__ void for_each_lane(int rows, Visit visit)
{
    for (int index = threadIdx.x; (index & -WARP) < rows; index += blockDim.x)
        visit(index);
}

/* By a whole warp. Calls visit(i, position) for the values of the lane's tail. */
template <class Visit>
__device__ __forceinline__ void walk_tail(const Lane &lane, Visit visit)
{
    int first = lane.starts.tails;
#pragma unroll
    for (unsigned i = 0; i < GROUP - 1; i++) {
        const unsigned active = __ballot_sync(ALL_LANES, i < lane.length % GROUP);
        if (i < lane.length % GROUP)
            visit(i, first + lanes_before(active));
        first += __popc(active);
    }
}

/* By a whole warp. A group of f64 is two units: all lanes' first, and then all lanes' second. */
template <class T>
__device__ __forceinline__ T sum_row(const jagged_header &header, const Unit *tile,
                                     const Lane &lane)
{
    const T *slots = reinterpret_cast<const T *>(tile + header.columns_at);
    constexpr int PACK = Pack<T>::SIZE, UNITS = GROUP / PACK, IN_FLIGHT = 2;
    const Unit *codes = tile + header.codes_at;
    const int slot_bits = header.slot_bits, code_bits = GROUP * slot_bits;
    const auto factor_of = [&](uint64_t code, int i) {
        return slots[low_bits(code >> i * slot_bits, slot_bits)];
    };
    const unsigned leaders = __ballot_sync(ALL_LANES, lane.is_leader);
    const int groups = lane.length / GROUP, most = __shfl_sync(ALL_LANES, groups, 0);
    const auto *units =
        reinterpret_cast<const Pack<T> *>(tile) + lane.starts.groups + threadIdx.x % WARP;
    int first_code = lane.starts.codes;
    T sum = 0;
    for (int group = 0; group < most; group += IN_FLIGHT) {
        Pack<T> values[IN_FLIGHT][UNITS];
        uint64_t code[IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const unsigned active = __ballot_sync(ALL_LANES, group + i < groups);
            if (group + i < groups) {
                code[i] = bits_from(codes, (first_code + leader_index(leaders)) * code_bits);
#pragma unroll
                for (int j = 0; j < UNITS; j++)
                    values[i][j] = units[j * __popc(active)];
            }
            units += UNITS * __popc(active);
            first_code += __popc(active & leaders);
        }
        T factor[IN_FLIGHT * GROUP];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * GROUP; i++)
            factor[i] = factor_of(code[i / GROUP], i % GROUP);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * GROUP; i++)
            if (group + i / GROUP < groups)
                sum = fma(values[i / GROUP][i % GROUP / PACK].at[i % PACK], factor[i], sum);
    }

    const bool has_tail = lane.length % GROUP;
    first_code += leader_index(leaders & __ballot_sync(ALL_LANES, has_tail));
    const uint64_t code = has_tail ? bits_from(codes, first_code * code_bits) : 0;
    walk_tail(lane, [&](int i, int position) {
        sum = fma(reinterpret_cast<const T *>(tile)[position], factor_of(code, i), sum);
    });
    return sum;
}

/* To shared memory, by the whole block. */
__device__ inline void start_copy(Unit *target, const Unit *source, int units,
                                  [[maybe_unused]] bool stays_in_l2)
{
#if __CUDA_ARCH__ >= 800
    uint64_t policy;
    if (stays_in_l2)
        asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    else
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    for (int i = threadIdx.x; i < units; i += THREADS)
        asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(
                         unsigned(__cvta_generic_to_shared(target + i))),
                     "l"(source + i), "l"(policy)
                     : "memory");
#else
#pragma unroll 4
    for (int i = threadIdx.x; i < units; i += THREADS)
        target[i] = __ldcs(source + i);
#endif
    __pipeline_commit();
}

/* With two words more, for bits_from. */
__device__ inline int column_units(const jagged_header &header)
{
    return (header.slots * header.column_bits + 64 + UNIT_BITS - 1) / UNIT_BITS;
}

/* A block's walk over its tiles. The grid has no more blocks than there are tiles. A tile's columns
 * arrive while the tile before is summed, so its values and its x take one trip to memory together.
 */
template <class T>
struct Walk {
    const jagged &matrix;
    jagged_header *headers; /* of this tile and the next, in turns */
    T *sums;
    Unit *columns, *tile;

    /* It reads only the matrix, so it may come before the kernel waits for the one before. */
    __device__ explicit Walk(const jagged &matrix) : matrix(matrix)
    {
        extern __shared__ Unit jagged_storage[];
        __shared__ jagged_header both[2];
        headers = both;
        sums = reinterpret_cast<T *>(jagged_storage);
        columns = jagged_storage + matrix.sum_units;
        tile = columns + matrix.column_units;
        if (threadIdx.x == 0)
            headers[0] = matrix.header[blockIdx.x];
        __syncthreads();
        copy_columns(headers[0]);
        copy_tile(blockIdx.x, 0);
        __pipeline_wait_prior(1);
        __syncthreads();
    }

    /* The block may end without multiplying. */
    __device__ ~Walk()
    {
        __pipeline_wait_prior(0);
    }

    __device__ const Unit *source_of(const jagged_header &header) const
    {
        return static_cast<const Unit *>(matrix.data) + header.start;
    }

    __device__ void copy_columns(const jagged_header &header) const
    {
        start_copy(columns, source_of(header) + header.columns_at, column_units(header),
                   matrix.fits_l2);
    }

    /* With the header of the block's next tile. */
    __device__ void copy_tile(int index, int turn) const
    {
        const int next = index + gridDim.x;
        if (next < matrix.tiles && threadIdx.x < sizeof(jagged_header) / sizeof(Unit))
            __pipeline_memcpy_async(
                reinterpret_cast<Unit *>(headers + (turn ^ 1)) + threadIdx.x,
                reinterpret_cast<const Unit *>(matrix.header + next) + threadIdx.x, sizeof(Unit));
        start_copy(tile, source_of(headers[turn]), headers[turn].columns_at, matrix.fits_l2);
    }

    __device__ void copy_slots(const jagged_header &header, const T *x) const
    {
        T *slots = reinterpret_cast<T *>(tile + header.columns_at);
        const int bits = header.column_bits;
        x += header.first_column;
#pragma unroll 2
        for (int slot = threadIdx.x, end = header.slots; slot < end; slot += THREADS)
            __pipeline_memcpy_async(slots + slot,
                                    x + low_bits(bits_from(columns, slot * bits), bits), sizeof(T));
        __pipeline_commit();
    }

    /* One tile's sums go to the epilogue while the next tile arrives. */
    template <class Epilogue>
    __device__ __forceinline__ void multiply(const T *x, Epilogue &epilogue) const
    {
        if (!epilogue.begin())
            return;
        copy_slots(headers[0], x);
        for (int index = blockIdx.x, turn = 0; index < matrix.tiles;) {
            __pipeline_wait_prior(0);
            __syncthreads();
            const jagged_header &header = headers[turn];
            const int first_row = header.first_row, rows = header.rows;
            index += gridDim.x, turn ^= 1;
            if (index < matrix.tiles)
                copy_columns(headers[turn]);
            for_each_lane(rows, [&](int lane_index) {
                const Lane lane = read_lane(header, tile, lane_index);
                const T sum = sum_row<T>(header, tile, lane);
                if (lane.has_row)
                    sums[lane.row] = sum;
            });
            __pipeline_wait_prior(0);
            __syncthreads();
            if (index < matrix.tiles) {
                copy_slots(headers[turn], x);
                copy_tile(index, turn);
            }
#pragma unroll 1
            for (int i = threadIdx.x; i < rows; i += THREADS)
                epilogue.row(first_row + i, sums[i]);
        }
        epilogue.end();
    }
};

} // namespace jagged_tile

template <class T, class Epilogue>
__global__ void __launch_bounds__(jagged_tile::THREADS, jagged_tile::BLOCKS_PER_SM)
    multiply_jagged(const jagged matrix, const T *__restrict__ x, Epilogue epilogue)
{
    jagged_tile::Walk<T>(matrix).multiply(x, epilogue);
}

/* Once for a kernel that makes a Walk. Its limit depends on the GPU alone, since other
 * plans have the same kernel. */
template <class Kernel>
cudaError_t configure_jagged(const rb_spmv_plan *plan, Kernel kernel, int *resident_blocks)
{
    const jagged &matrix = plan->jagged;
    if (const cudaError_t error = cudaFuncSetAttribute(
            kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, matrix.max_shared_bytes))
        return error;
    const cudaError_t error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        resident_blocks, kernel, jagged_tile::THREADS, matrix.shared_bytes);
    *resident_blocks = min(*resident_blocks, jagged_tile::BLOCKS_PER_SM) * plan->sm_count;
    return error;
}

inline Grid jagged_grid(const jagged &matrix, int resident_blocks)
{
    return {unsigned(min(matrix.tiles, resident_blocks)), jagged_tile::THREADS,
            size_t(matrix.shared_bytes)};
}
