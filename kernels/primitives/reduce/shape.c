#include "kernels/primitives/reduce/shape.h"

enum {
    MIN_THREADS_OF_WORKER = 128,
    MAX_THREADS_OF_WORKER = 512,
    MAX_ONE_TRIP_BLOCKS = 2048,
    WANTED_TRIPS = 4, /* with more blocks than that, so that the collecting block keeps up */
    BATCH_TREE_DEPTH = 4,
    BLOCK_TREE_DEPTH = 10,
    MAX_WORK_OF_PART = 1 << 28, /* a warp counts in 32 bits */
};

struct reduce_shape reduce_shape_for(int64_t bytes)
{
    const int64_t batches = max_i64(1, divide_up(bytes, PACK_BYTES * LOADS_IN_FLIGHT));
    if (batches <= MAX_THREADS)
        return (struct reduce_shape){(int)divide_up(batches, WARP) * WARP, 1, 1, true};
    /* Small blocks finish sooner, as long as there are few results to collect. */
    int threads = MIN_THREADS_OF_WORKER;
    while (threads < MAX_THREADS_OF_WORKER && divide_up(batches, threads) > threads / 4)
        threads *= 2;
    const int64_t needed = divide_up(batches, threads);
    const int64_t wanted = max_i64(min_i64(needed, MAX_ONE_TRIP_BLOCKS), needed / WANTED_TRIPS);
    const int workers = (int)min_i64(wanted, SINGLE_PASS_MAX_BLOCKS - 1);
    return (struct reduce_shape){threads, workers, workers + 1, workers == needed};
}

struct sum_depth reduce_depth_for(int64_t bytes)
{
    const struct reduce_shape shape = reduce_shape_for(bytes);
    const int64_t all_threads = (int64_t)shape.workers * shape.threads;
    return (struct sum_depth){divide_up(divide_up(bytes, PACK_BYTES), all_threads) +
                                  BATCH_TREE_DEPTH + 1,
                              2 * BLOCK_TREE_DEPTH + divide_up(shape.workers, shape.threads)};
}

struct segments_grid segments_grid_for(const struct rb_segments *task, size_t element_size,
                                       int sm_count)
{
    const int64_t elements = task->offsets ? task->count : task->segments * task->length;
    const int64_t all = elements + SEGMENT_WEIGHT * task->segments;
    /* One wave of warps, since each must first search for its part. */
    const int64_t parts =
        min_i64(max_i64((int64_t)sm_count * SEGMENT_WARPS_OF_SM, all / MAX_WORK_OF_PART),
                SEGMENT_MAX_PARTS);
    /* A part fills whole tiles, of which the first starts a little before its elements. */
    const int64_t tile = SEGMENT_TILE_BYTES / (int64_t)element_size;
    const int64_t before = SEGMENT_TILE_ALIGNMENT / (int64_t)element_size;
    int64_t work = divide_up(divide_up(all, parts) + before, tile) * tile - before;
    /* Whole rows need no second kernel. That is worth a part that is a little longer. */
    const int64_t row = task->length + SEGMENT_WEIGHT;
    const int64_t whole = max_i64(divide_up(task->segments, parts), work / row) * row;
    const bool has_whole_rows = !task->offsets && whole <= work + work / 16;
    work = has_whole_rows ? whole : work;
    return (struct segments_grid){(int)divide_up(all, work), (int)work,
                                  !has_whole_rows && all > work};
}
