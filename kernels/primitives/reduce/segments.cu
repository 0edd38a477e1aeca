/*
 * rb_reduce_segments. As in the merge-path SpMV, the path through the elements and the ends of the
 * segments is cut into equal parts, one for each block. So the lengths do not change a block's
 * work.
 *
 * A block goes through its elements in tiles, and builds a tree over each (range_tree.cuh). Its
 * threads take the segments in turn. A thread keeps its segment's result from tile to tile, and
 * moves on when the segment ends.
 *
 * A second kernel joins the parts of the segments that lie in several blocks. No block waits for
 * another, so wrong offsets cannot make one hang.
 */
#include "kernels/primitives/reduce/launchers.h"
#include "kernels/primitives/reduce/range_tree.cuh"
#include "kernels/primitives/reduce/segments.cuh"

#ifndef MIN_BLOCKS
#define MIN_BLOCKS 4
#endif
#ifndef PDL
#define PDL 1
#endif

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

/* By a whole warp, which tries 32 segments at a time. A segment's weight lies after its elements.
 */
__device__ static Cut cut_at(const rb_segments &task, int64_t work)
{
    int64_t low = 0, high = work > 0 ? task.segments : 0;
    if (!task.offsets)
        low = high = min_i64(high, (work + SEGMENT_WEIGHT - 1) / (task.length + SEGMENT_WEIGHT));
    while (low < high) {
        const int64_t step = divide_up(high - low, WARP);
        const int64_t tried = low + (threadIdx.x % WARP + 1) * step - 1;
        const bool has_ended =
            tried < high && __ldg(task.offsets + tried + 1) < work - SEGMENT_WEIGHT * tried;
        low += (__ffsll(~uint64_t(__ballot_sync(ALL_LANES, has_ended))) - 1) * step;
        high = min_i64(high, low + step - 1);
    }
    const int64_t start = offset_of(task, low);
    const int64_t element =
        low < task.segments ? max_i64(start, work - SEGMENT_WEIGHT * low) : start;
    return {low, clamped(element, 0, task.count)};
}

/* A pack that reaches past an end of the array, with other values there. All types load it as
 * pairs of bytes, in a loop: one register for each element would slow the usual path. */
__device__ static PackBits load_at_edge(const void *array, int64_t bytes, int64_t first_byte)
{
    unsigned __int128 bits = 0;
#pragma unroll 1
    for (int64_t at = first_byte + PACK_BYTES - 2; at >= first_byte; at -= 2)
        bits = bits << 16 | static_cast<const uint16_t *>(array)[clamped(at, 0, bytes - 2) / 2];
    return same_bits<PackBits>(bits);
}

/* Loads the packs of a tile that hold some of the `elements` from its first on. */
template <class Tree, class T = typename Tree::T>
__device__ static void load_tile(PackBits (&packs)[LOADS_IN_FLIGHT], const rb_segments &task,
                                 int64_t first, int elements)
{
    const T *tile = static_cast<const T *>(task.x) + first;
    const bool is_inside =
        first >= 0 && first + min(elements, Tree::ELEMENTS) + Tree::PACK <= task.count;
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++)
        if (const int at = Tree::pack_of_thread(i) * Tree::PACK;
            at < elements &&
            (is_inside || uint64_t(first + at) < max_i64(task.count - Tree::PACK + 1, 0)))
            packs[i] = load_once(reinterpret_cast<const PackBits *>(tile + at));
    if (is_inside)
        return;
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++)
        if (const int at = Tree::pack_of_thread(i) * Tree::PACK;
            at < elements && uint64_t(first + at) >= max_i64(task.count - Tree::PACK + 1, 0))
            packs[i] = load_at_edge(task.x, task.count * sizeof(T), (first + at) * int(sizeof(T)));
}

template <class Result>
__device__ static Result &part_in(uint64_t (&words)[2])
{
    static_assert(sizeof(Result) <= sizeof words);
    return reinterpret_cast<Result &>(words);
}

template <class Terms>
__global__ static void __launch_bounds__(SEGMENT_THREADS, MIN_BLOCKS)
    reduce_segments(const rb_segments task, int work, segment_parts *all_parts)
{
    using Tree = RangeTree<Terms>;
    using T = typename Terms::Data;
    using Result = Placed<Terms>;
    __shared__ Tree tree;
    __shared__ Cut cuts[2];
    segment_parts &parts = all_parts[blockIdx.x];
#if PDL
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    if (const int side = threadIdx.x / WARP; side < 2) {
        const Cut cut = cut_at(task, int64_t(blockIdx.x + side) * work);
        if (threadIdx.x % WARP == 0)
            cuts[side] = cut;
    }
    if (threadIdx.x == 0)
        parts.first_block = blockIdx.x;
    __syncthreads();
    const Cut from = cuts[0], to = cuts[1];
    if (uint64_t(to.segment - from.segment) > work || uint64_t(to.element - from.element) > work)
        return report_offsets(task);

    /* From here on, elements count from `base`, and segments from the block's first. */
    const int first = uintptr_t(static_cast<const T *>(task.x) + from.element) %
                      SEGMENT_TILE_ALIGNMENT / sizeof(T);
    const int64_t base = from.element - first;
    const int last = int(to.element - base), ending = int(to.segment - from.segment);
    const int segments = ending + (to.segment < task.segments);
    PackBits packs[LOADS_IN_FLIGHT] = {};
    load_tile<Tree>(packs, task, base, last > first ? last : 0);

    /* A thread loads the offsets of its next segment while it works on the one before. */
    int segment = threadIdx.x - SEGMENT_THREADS, start = 0, end = 0;
    int64_t next_start = 0, next_end = 0;
    typename Tree::Node value = {};
    const auto move_on = [&] {
        segment += SEGMENT_THREADS;
        if (uint64_t(next_start) > uint64_t(next_end) || uint64_t(next_end) > task.count)
            report_offsets(task);
        start = int(clamped(next_start - base, first, last));
        end = int(clamped(next_end - base, start, last));
        value = Tree::identity(start);
        if (segment + SEGMENT_THREADS < segments) {
            next_start = offset_of(task, from.segment + segment + SEGMENT_THREADS);
            next_end = offset_of(task, from.segment + segment + SEGMENT_THREADS + 1);
        }
    };
    if (int(threadIdx.x) < segments) {
        next_start = offset_of(task, from.segment + threadIdx.x);
        next_end = offset_of(task, from.segment + threadIdx.x + 1);
    }
    /* Of the block's first segment, which only its first thread has. */
    int64_t earlier = threadIdx.x == 0 ? from.element - clamped(next_start, 0, from.element) : 0;
    move_on();

    for (int tile = 0;; tile += Tree::ELEMENTS) {
        const int tile_end = tile + Tree::ELEMENTS;
        tree.store(packs, tile);
        load_tile<Tree>(packs, task, base + tile_end, last - tile_end);
        tree.build();
        __syncthreads();
        while (segment < segments && start <= tile_end) {
            value = in_order<typename Terms::Op>(
                value,
                tree.reduce(max(start - tile, 0), clamped(end - tile, 0, Tree::ELEMENTS), tile));
            if (end > tile_end)
                break;
            Result result;
            if constexpr (Terms::HAS_INDEX)
                result = {value.value, start < end || earlier ? value.index - start + earlier : -1};
            else
                result = value;
            if (segment == ending) {
                part_in<Result>(parts.last) = result;
            } else if (earlier) {
                part_in<Result>(parts.first) = result;
                parts.first_segment = from.segment;
                parts.first_block = min_i64(
                    (from.element - earlier + SEGMENT_WEIGHT * from.segment) / work, blockIdx.x);
            } else {
                store_result(task, from.segment + segment, result);
            }
            earlier = 0;
            move_on();
        }
        if (tile_end >= last)
            return;
        __syncthreads();
    }
}

/* A warp for each block of the kernel before. */
template <class Op, class Result>
__global__ static void join_parts(const rb_segments task, int blocks, segment_parts *parts)
{
    const int block = int(thread_index() / WARP), lane = threadIdx.x % WARP;
    wait_for_last_kernel(false);
    if (block >= blocks)
        return;
    const int first_block = int(parts[block].first_block);
    const int64_t segment = parts[block].first_segment;
    Result result = lane ? Op::template identity<Result>() : part_in<Result>(parts[block].first);
    if (first_block == block)
        return;
#pragma unroll 8
    for (int earlier = first_block + lane; earlier < block; earlier += WARP)
        result = Op()(result, part_in<Result>(parts[earlier].last));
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
            const cudaError_t error =
                launch_on(stream, reduce_segments<Terms>, {unsigned(grid.blocks), SEGMENT_THREADS},
                          *task, grid.work, parts);
            if (error || !grid.cuts_segments)
                return error;
            const Grid g = grid_over(int64_t(grid.blocks) * WARP);
            cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
            early.val.programmaticStreamSerializationAllowed = 1;
            const cudaLaunchConfig_t config = {g.blocks, g.threads, 0, stream, &early, PDL};
            return cudaLaunchKernelEx(&config, join_parts<typename Terms::Op, Placed<Terms>>, *task,
                                      grid.blocks, parts);
#ifdef PROBE
        }
#endif
    });
}
