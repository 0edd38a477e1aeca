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
#include "kernels/primitives/reduce/scanned_tile.cuh"
#include "kernels/primitives/reduce/segments.cuh"

__device__ static int64_t clamped(int64_t value, int64_t low, int64_t high)
{
    return min_i64(max_i64(value, low), high);
}

__device__ static void report_offsets(const rb_segments &task)
{
    if (task.error)
        *task.error = RB_ERROR_SEGMENT_OFFSETS;
}

/* The segments and the elements before a point of the path. */
struct Cut {
    int64_t segment, element;
};

/* The two ends of a part. The lanes try 32 segments at a time for each. On the path, a segment's
 * weight lies after its elements. */
__device__ static void find_cuts(Cut (&cuts)[2], const rb_segments &task, segments_grid grid,
                                 int part, unsigned lane)
{
    int64_t work[2], low[2], high[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
        work[i] = int64_t(part + i) * grid.work;
        low[i] = part + i < grid.parts ? 0 : task.segments;
        high[i] = part + i > 0 ? task.segments : 0;
        if (!task.offsets)
            low[i] = high[i] =
                clamped(uint64_t(work[i] + SEGMENT_WEIGHT) / uint64_t(task.length + SEGMENT_WEIGHT),
                        low[i], high[i]);
    }
    while (low[0] < high[0] || low[1] < high[1]) {
        int64_t step[2];
        bool has_ended[2];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            step[i] = uint64_t(high[i] - low[i] + WARP - 1) / WARP;
            const int64_t tried = low[i] + (lane + 1) * step[i] - 1;
            has_ended[i] = (tried < high[i]) & (__ldg(task.offsets + min_i64(tried + 1, high[i])) <=
                                                work[i] - SEGMENT_WEIGHT * tried);
        }
#pragma unroll
        for (int i = 0; i < 2; i++) {
            low[i] += leading_lanes(has_ended[i]) * step[i];
            high[i] = clamped(low[i] + step[i] - 1, low[i], high[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const int64_t reached = low[i] < task.segments ? work[i] - SEGMENT_WEIGHT * low[i] : 0;
        cuts[i] = {low[i], clamped(max_i64(offset_of(task, low[i]), reached), 0, task.count)};
    }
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

    /* The places from `first` up to `last` are wanted, and those up to `end` exist. */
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
                packs[i] = LOAD(own + i * WARP);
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

/* Keeps a pointer in registers through a loop. The compiler would add it up anew in each round. */
template <class T>
__device__ static T *kept(T *pointer)
{
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/* Two walks over a lane's segments, 32 apart. They give places that count from `origin`. */

struct ByOffsets {
    const int64_t *offset;
    int64_t origin;

    __device__ ByOffsets(const rb_segments &task, int64_t segment, int64_t origin)
        : offset(kept(task.offsets + segment)), origin(origin)
    {
    }
    __device__ unsigned start() const
    {
        return unsigned(__ldg(offset) - origin);
    }
    __device__ uint64_t end() const
    {
        return __ldg(offset + 1) - origin;
    }
    __device__ void prefetch() const
    {
        prefetch_to_l2(offset + AHEAD);
    }
    __device__ void next()
    {
        offset += WARP;
    }
};

/* A part is short, so 32 bits hold the places of its segments' ends. */
struct ByLength {
    unsigned length, place;

    __device__ ByLength(const rb_segments &task, int64_t segment, int64_t origin)
        : length(task.length), place(unsigned(segment) * length - unsigned(origin))
    {
    }
    __device__ unsigned start() const
    {
        return place;
    }
    __device__ unsigned end() const
    {
        return place + length;
    }
    __device__ void prefetch() const
    {
    }
    __device__ void next()
    {
        place += WARP * length;
    }
};

/* The segments that end in a warp's part. They count from the first, and elements from `base`. */
struct OwnSegments {
    const rb_segments &task;
    int64_t first_segment, base;
    int count;
    int first_element;
    int ended = 0;
    unsigned next_end = 0; /* no segment ends before it */
    int least_length = 0;

    /* Of the segments that end in the first `elements` of the tile. */
    template <class Walk, class Tile>
    __device__ void mark_ends(Tile &tile, int origin, unsigned elements, int lane)
    {
        Walk walk(task, first_segment + ended + lane, base + origin);
        constexpr unsigned FAR = 1U << 30;
        for (int left = count - ended - lane;; left -= WARP, walk.next()) {
            const auto end = left > 0 ? walk.end() : FAR;
            if (AHEAD && left > AHEAD)
                walk.prefetch();
            const bool has_ended = end <= elements;
            if (has_ended)
                tile.mark_end(unsigned(end));
            if (!__all_sync(ALL_LANES, has_ended)) {
                const int lanes = leading_lanes(has_ended);
                ended = count - left - lane + lanes;
                next_end = origin + __shfl_sync(ALL_LANES, end < FAR ? unsigned(end) : FAR, lanes);
                return;
            }
        }
    }

    /* Of the segments from `first` on that have ended. Their ends are known to lie in the tile. */
    template <class Walk, class Tile>
    __device__ void write_results(Tile &tile, int first, int origin, int lane)
    {
        const int64_t own = first_segment + first + lane;
        Walk walk(task, own, base + origin);
        auto *result = kept(static_cast<typename Tile::Term *>(task.results) + own);
        int64_t *index = IS_INDEXED<typename Tile::Result> ? kept(task.indices + own) : nullptr;
#pragma unroll 1
        for (int segment = first + lane; segment < ended; segment += WARP) {
            const int end = int(walk.end()), own_start = int(walk.start());
            const int start = segment ? own_start : first_element - origin;
            const auto found = tile.result_at(max(end - 1, 0), origin);
            if constexpr (std::is_same_v<Walk, ByOffsets>)
                least_length = min(least_length, end - start);
            if constexpr (IS_INDEXED<typename Tile::Result>) {
                *result = start == end ? Tile::identity(0).value : found.value;
                *index = start == end ? -1 : found.index - origin - start;
                index += WARP;
            } else {
                *result = start == end ? Tile::identity(0) : found;
            }
            walk.next();
            result += WARP;
        }
    }
};

template <class Terms>
__global__ static void __launch_bounds__(SEGMENT_THREADS, MIN_BLOCKS)
    reduce_parts(const __grid_constant__ rb_segments task, segments_grid grid, segment_parts *parts)
{
    using Tile = ScannedTile<Terms>;
    using T = typename Terms::Data;
    __shared__ Tile tiles[SEGMENT_THREADS / WARP];
    const unsigned lane = threadIdx.x % WARP, warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
    const int part = blockIdx.x * (SEGMENT_THREADS / WARP) + warp;
    Tile &tile = tiles[warp];
    wait_for_last_kernel(EARLY);
    if (part >= grid.parts)
        return;
    if (PREF && task.offsets) {
        const int64_t guess =
            int64_t(float(task.count) / grid.parts * part) + lane * (PREF / sizeof(T));
        if (guess < task.count)
            prefetch_to_l2(static_cast<const T *>(task.x) + guess);
    }
    Cut cuts[2];
    find_cuts(cuts, task, grid, part, lane);
    const auto [from, to] = cuts;
    const int64_t start = offset_of(task, from.segment), open_start = offset_of(task, to.segment);
    const bool are_cuts_right = start >= 0 && uint64_t(to.segment - from.segment) <= grid.work &&
                                uint64_t(to.element - from.element) <= grid.work + SEGMENT_WEIGHT;
    if (lane == 0)
        parts->joined[part] =
            are_cuts_right && start < from.element && from.segment < to.segment ? from.segment : -1;
    if (!are_cuts_right)
        return report_offsets(task);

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
    auto *const last_results = reinterpret_cast<Placed<Terms> *>(parts->open);
    const auto result = tile.result_at(last - 1 - origin, origin);
    if constexpr (Terms::HAS_INDEX)
        last_results[part] = {result.value, base + result.index - open_start};
    else
        last_results[part] = result;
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
#ifdef PROBE
        if constexpr (!PROBE<Terms>)
            return cudaErrorInvalidValue;
        else {
#endif
            const int64_t threads = int64_t(grid.parts) * WARP;
            const cudaError_t error =
                launch_on(stream, reduce_parts<Terms>, grid_over(threads, SEGMENT_THREADS), *task,
                          grid, parts);
            if (error || !grid.cuts_segments)
                return error;
            const auto join = join_parts<typename Terms::Op, Placed<Terms>>;
            return launch_after(stream,
                                PDL && kernel_can_start_early(reinterpret_cast<const void *>(join)),
                                join, grid_over(threads, JOIN), *task, grid, parts);
#ifdef PROBE
        }
#endif
    });
}
