/* Finding the segments of a warp's part of the merge path, and going through them tile by tile. */
#pragma once

#include "kernels/primitives/reduce/segment_arrays.cuh"

__device__ inline int64_t clamped(int64_t value, int64_t low, int64_t high)
{
    return min_i64(max_i64(value, low), high);
}

/* The segments and the elements before a point of the path. */
struct Cut {
    int64_t segment, element;
};

/* The two ends of a part. The lanes try 32 segments at a time for each. On the path, a segment's
 * weight lies after its elements. An SpMV searches once, in its plan; here every call waits for the
 * search, so it takes few trips to memory. */
__device__ inline void find_cuts(Cut (&cuts)[2], const rb_segments &task, segments_grid grid,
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

/* Keeps a pointer to global memory in registers through a loop. The compiler would add it up anew
 * in each round. */
template <class T>
__device__ inline T *kept(T *pointer)
{
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/* Two walks over a lane's segments, 32 apart. They give places that count from `origin`. */

constexpr int OFFSETS_AHEAD = 4 * WARP;

struct ByOffsets {
    static constexpr int IN_FLIGHT = 4; /* very short segments would wait for each load in turn */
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
        prefetch_to_l2(offset + OFFSETS_AHEAD);
    }
    __device__ void next()
    {
        offset += WARP;
    }
};

/* A part is short, so 32 bits hold the places of its segments' ends. */
struct ByLength {
    static constexpr int IN_FLIGHT = 1;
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
        for (int left = count - ended - lane;;) {
            decltype(walk.end()) ends[Walk::IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < Walk::IN_FLIGHT; i++, walk.next()) {
                ends[i] = left > i * WARP ? walk.end() : FAR;
                if (left > i * WARP + OFFSETS_AHEAD)
                    walk.prefetch();
            }
#pragma unroll
            for (const auto end : ends) {
                const bool has_ended = end <= elements;
                if (has_ended)
                    tile.mark_end(unsigned(end));
                if (!__all_sync(ALL_LANES, has_ended)) {
                    const int lanes = leading_lanes(has_ended);
                    ended = count - left - lane + lanes;
                    next_end =
                        origin + __shfl_sync(ALL_LANES, end < FAR ? unsigned(end) : FAR, lanes);
                    return;
                }
                left -= WARP;
            }
        }
    }

    /* Of the segments from `first` on that have ended. Their ends are known to lie in the tile. */
    template <class Walk, class Tile>
    __device__ void write_results(Tile &tile, int first, int origin, int lane)
    {
        /* Many results are written in whole cache lines, so the first round has idle lanes. */
        const int idle = ended - first > WARP ? (first_segment + first) & (WARP - 1) : 0;
        const int64_t own = first_segment + first - idle + lane;
        Walk walk(task, own, base + origin);
        auto *result = kept(static_cast<typename Tile::Term *>(task.results) + own);
        int64_t *index = IS_INDEXED<typename Tile::Result> ? kept(task.indices + own) : nullptr;
        const auto places_of = [&](int segment) {
            return segment < ended ? int2{int(walk.start()), int(walk.end())} : int2{};
        };
        int2 ahead = places_of(first - idle + lane); /* so that no round waits for its offsets */
#pragma unroll 1
        for (int segment = first - idle + lane; segment < ended; segment += WARP) {
            const auto [own_start, end] = ahead;
            walk.next();
            ahead = places_of(segment + WARP);
            const int start = segment ? own_start : first_element - origin;
            const bool writes = segment >= first;
            const auto found = tile.result_at(writes ? max(end - 1, 0) : 0, origin);
            if (std::is_same_v<Walk, ByOffsets> && writes)
                least_length = min(least_length, end - start);
            if constexpr (IS_INDEXED<typename Tile::Result>) {
                if (writes) {
                    __stcs(result, start == end ? Tile::identity(0).value : found.value);
                    __stcs(index, int64_t(start == end ? -1 : found.index - origin - start));
                }
                index += WARP;
            } else if (writes) {
                __stcs(result, start == end ? Tile::identity(0) : found);
            }
            result += WARP;
        }
    }
};
