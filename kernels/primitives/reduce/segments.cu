/*
 * rb_reduce_segments. As in the merge-path SpMV, the path through the elements and the ends of the
 * segments is cut into equal parts, here one for each warp. So the lengths do not change its work.
 *
 * A warp goes through its elements in tiles. For each, it marks where segments end, scans the tile
 * (scanned_tile.cuh), and writes the results of those segments.
 *
 * A second kernel joins the segments that lie in several parts. No warp waits for another, so wrong
 * offsets cannot make one hang.
 */
#include "kernels/primitives/reduce/launchers.h"
#include "kernels/primitives/reduce/own_segments.cuh"
#include "kernels/primitives/reduce/scanned_tile.cuh"

constexpr int WARPS_OF_BLOCK = SEGMENT_THREADS / WARP;

__device__ static void report_offsets(const rb_segments &task)
{
    if (task.error)
        *task.error = RB_ERROR_SEGMENT_OFFSETS;
}

/* The elements leave L1 to the offsets, which are read twice. */
__device__ static PackBits load_past_l1(const PackBits *pack)
{
    PackBits bits;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(bits.at[0]), "=r"(bits.at[1]), "=r"(bits.at[2]), "=r"(bits.at[3])
                 : "l"(pack));
    return bits;
}

/* Loads a warp's tiles in whole packs, and nothing outside the array. Places count from `x`. */
template <class Tile>
struct TileLoader {
    using T = typename Tile::T;
    const T *x;
    int lane_first; /* of this lane's first pack, from the first whole one */
    unsigned whole; /* elements in whole packs */
    int loose;      /* an element that this lane loads alone, or -1 */
    PackBits packs[LOADS_IN_FLIGHT] = {};

    /* The places from `first` up to `last` are wanted, and those up to `end` exist. With
     * `may_round_down`, so do those of the pack that holds `first`. */
    __device__ TileLoader(const T *x, int first, int last, int64_t end, bool may_round_down,
                          int lane)
        : x(x)
    {
        constexpr int PACK = Tile::PACK;
        const int from = (first + (may_round_down ? 0 : PACK - 1)) & -PACK;
        const int to = max(from, int(min_i64(last + PACK - 1, end)) & -PACK);
        lane_first = lane * PACK - from;
        whole = to - from;
        loose = lane < PACK ? from - 1 - lane : to + lane - PACK;
        loose = loose >= first && loose < last ? loose : -1;
    }

    __device__ void load(int origin, unsigned lane)
    {
        const PackBits *own = reinterpret_cast<const PackBits *>(x + origin) + lane;
#pragma unroll
        for (int i = 0; i < LOADS_IN_FLIGHT; i++)
            if (unsigned(origin + lane_first + i * WARP * Tile::PACK) < whole)
                packs[i] = load_past_l1(own + i * WARP);
    }

    __device__ void deliver(Tile &tile, int origin, unsigned lane) const
    {
        tile.store(packs, lane);
        __syncwarp();
        if (const bool is_here = unsigned(loose - origin) < Tile::ELEMENTS;
            __any_sync(ALL_LANES, is_here)) {
            if (is_here)
                tile.template at<T>(loose - origin) = x[loose];
            __syncwarp();
        }
    }
};

template <class Terms>
__global__ static void __launch_bounds__(SEGMENT_THREADS, SEGMENT_WARPS_OF_SM / WARPS_OF_BLOCK)
    reduce_parts(const __grid_constant__ rb_segments task, segments_grid grid, segment_parts *parts)
{
    using Tile = ScannedTile<Terms>;
    using T = typename Terms::Data;
    __shared__ Tile tiles[WARPS_OF_BLOCK];
    /* The shuffle tells the compiler that all lanes have the same value, which saves registers. */
    const unsigned lane = threadIdx.x % WARP, warp = shuffle_from(threadIdx.x / WARP, 0);
    const int part = blockIdx.x * WARPS_OF_BLOCK + warp;
    Tile &tile = tiles[warp];
    if (part >= grid.parts)
        return;
    Cut cuts[2];
    find_cuts(cuts, task, grid, part, lane);
    const auto [from, to] = cuts;
    const int64_t start = offset_of(task, from.segment), open_start = offset_of(task, to.segment);
    const bool are_cuts_right = uint64_t(start) <= uint64_t(from.element) &&
                                uint64_t(to.segment - from.segment) <= grid.work &&
                                uint64_t(to.element - from.element) <= grid.work + SEGMENT_WEIGHT;
    if (lane == 0)
        parts->joined[part] =
            are_cuts_right && start < from.element && from.segment < to.segment ? from.segment : -1;
    if (!are_cuts_right)
        return report_offsets(task);

    /* From here on, elements count from the aligned start of the first tile. */
    const T *x = static_cast<const T *>(task.x) + from.element;
    const int first = uintptr_t(x) % SEGMENT_TILE_ALIGNMENT / sizeof(T);
    const int64_t base = from.element - first;
    const int last = int(to.element - base);
    TileLoader<Tile> loader(x - first, first, last, task.count - base, from.element >= Tile::PACK,
                            lane);
    OwnSegments segments = {task, from.segment, base, int(to.segment - from.segment), first};
    auto open = Tile::identity(0);
    loader.load(0, lane);
    /* What lies before and after the part belongs to none of its segments. */
    const int bound = lane == 0 ? first : lane == 1 ? last : -1;
    int origin = 0;
    for (;; origin += Tile::ELEMENTS) {
        loader.deliver(tile, origin, lane);
        loader.load(origin + Tile::ELEMENTS, lane);
        const int limit = min(origin + Tile::ELEMENTS, last), written = segments.ended;
        if (segments.next_end <= limit && task.offsets)
            segments.mark_ends<ByOffsets>(tile, origin, limit - origin, lane);
        else if (segments.next_end <= limit)
            segments.mark_ends<ByLength>(tile, origin, limit - origin, lane);
        if (unsigned(bound - origin) <= Tile::ELEMENTS)
            tile.mark_end(bound - origin);
        __syncwarp();
        open = tile.scan(open, origin, lane);
        __syncwarp();
        if (written < segments.ended && task.offsets)
            segments.write_results<ByOffsets>(tile, written, origin, lane);
        else if (written < segments.ended)
            segments.write_results<ByLength>(tile, written, origin, lane);
        if (limit == last)
            break;
        __syncwarp();
    }
    if (segments.least_length < 0 || segments.ended < segments.count)
        report_offsets(task);
    if (lane > 0 || last == first)
        return;
    auto *const open_results = reinterpret_cast<Placed<Terms> *>(parts->open);
    const auto result = tile.result_at(last - 1 - origin, origin);
    if constexpr (Terms::HAS_INDEX)
        open_results[part] = {result.value, base + result.index - open_start};
    else
        open_results[part] = result;
}

/* A warp for each part. If the part ends a segment that began in an earlier one, it has written the
 * result of its own elements only. */
template <class Op, class Result>
__global__ static void join_parts(const rb_segments task, segments_grid grid,
                                  const segment_parts *parts)
{
    const int part = int(thread_index() / WARP), lane = threadIdx.x % WARP;
    wait_for_last_kernel(false);
    const int64_t segment = part < grid.parts ? parts->joined[part] : -1;
    if (segment < 0)
        return;
    const int64_t place = offset_of(task, segment) + SEGMENT_WEIGHT * segment;
    Result result = Op::template identity<Result>();
    if constexpr (IS_INDEXED<Result>) {
        if (lane == 0)
            result = {static_cast<decltype(result.value) *>(task.results)[segment],
                      task.indices[segment] + int64_t(part) * grid.work - place};
    } else if (lane == 0) {
        result = static_cast<Result *>(task.results)[segment];
    }
#pragma unroll 16
    for (int earlier = int(place / grid.work) + lane; earlier < part; earlier += WARP)
        result = Op()(result, reinterpret_cast<const Result *>(parts->open)[earlier]);
    result = warp_reduce<Op>(result);
    if (lane == 0)
        store_result(task, segment, result);
}

cudaError_t launch_segments(const rb_segments *task, segments_grid grid, segment_parts *parts,
                            cudaStream_t stream)
{
    return with_terms(*task, [&](auto terms) {
        using Terms = decltype(terms);
        const int64_t threads = int64_t(grid.parts) * WARP;
        const cudaError_t error = launch_on(
            stream, reduce_parts<Terms>, grid_over(threads, SEGMENT_THREADS), *task, grid, parts);
        if (error || !grid.cuts_segments)
            return error;
        const auto join = join_parts<typename Terms::Op, Placed<Terms>>;
        return launch_after(stream, kernel_can_start_early(reinterpret_cast<const void *>(join)),
                            join, grid_over(threads), *task, grid, parts);
    });
}
