#include "kernels/lib/reduction/strategy.h"

#include "kernels/core/element.h"
#include "kernels/lib/process_gpu.h"

enum {
    MAX_BLOCKS_PER_SM = 32,
    /* CUB keeps a partial sum for each block of five waves, and refuses a buffer too small. */
    CUB_PARTIALS_PER_SM = 8 * MAX_BLOCKS_PER_SM,
    CUB_BLOCK_SIZE = 128, /* the smallest that it uses */
    CUB_ITEMS = 32,       /* the most that a thread takes at a time */
    CUB_BINNED_WORDS = 6, /* of a reproducible partial sum */
    TREE_DEPTH = 12,      /* within a block */
};

enum dtype strategy_accumulator(const struct settings *settings, enum dtype terms)
{
    const bool is_widened = terms == DTYPE_F32 && setting_is(settings, "accumulator", "f64");
    return is_widened ? DTYPE_F64 : dtype_of_terms(terms);
}

static int fitting_blocks(int block_size, int64_t count)
{
    const struct gpu_info *gpu = &gpu_current()->info;
    const int64_t each = min_i64(gpu->threads_per_sm / block_size, MAX_BLOCKS_PER_SM);
    return (int)max_i64(1, min_i64(divide_up(count, block_size), each * gpu->sm_count));
}

static int64_t cub_partials(void)
{
    return (int64_t)CUB_PARTIALS_PER_SM * gpu_current()->info.sm_count;
}

/* In doubles. CUB's reproducible sum takes a grid for each 2^31 terms. */
static int64_t scratch_size(enum strategy_kind kind, int blocks, int64_t count)
{
    if (kind == STRATEGY_CUB_REPRODUCIBLE)
        return cub_partials() * CUB_BINNED_WORDS * (count / INT32_MAX + 1);
    return strategy_is_cub(kind) ? cub_partials() : blocks;
}

int strategy_prepare(struct strategy *strategy, enum strategy_kind kind,
                     const struct settings *settings, enum dtype terms, int64_t count, int width,
                     struct scope *scope)
{
    const int block_size = (int)setting_count(settings, "block_size");
    if (kind == STRATEGY_CUB_BLOCK && (block_size < 32 || (block_size & (block_size - 1))))
        return error_skip(scope->error, "cub::BlockReduce is compiled for each block size, and "
                                        "this build has the powers of two from 32 to 1024");
    const int blocks = setting_is(settings, "blocks", "auto")
                           ? fitting_blocks(block_size, count)
                           : (int)setting_count(settings, "blocks");
    const int64_t partials = width * scratch_size(kind, blocks, count);
    *strategy = (struct strategy){
        .kind = kind,
        .block_size = block_size,
        .blocks = blocks,
        .accumulator = strategy_accumulator(settings, terms),
        .scratch = scope_alloc(scope, gpu_current(), partials, sizeof(double)),
        .scratch_bytes = (size_t)partials * sizeof(double),
        .arrivals = scope_copy(scope, gpu_current(), &(unsigned){0}, 1, sizeof(unsigned)),
    };
    return error_status(scope->error);
}

int strategy_prepare_cub(struct strategy *strategy, struct scope *scope)
{
    const size_t bytes = (size_t)cub_partials() * INDEXED_WIDTH * sizeof(double);
    *strategy =
        (struct strategy){STRATEGY_CUB, .scratch = scope_alloc(scope, gpu_current(), 1, bytes),
                          .scratch_bytes = bytes};
    return error_status(scope->error);
}

int workspace_prepare(struct rb_workspace *workspace, struct scope *scope)
{
    struct gpu *gpu = gpu_current();
    const size_t bytes = rb_workspace_bytes();
    void *memory = scope_alloc(scope, gpu, 1, bytes);
    if (memory)
        RB_TRY(gpu, rb_workspace_init(workspace, memory, bytes, gpu->streams[STREAM_COMPUTE]));
    return error_status(scope->error);
}

struct sum_depth strategy_depth(const struct strategy *strategy, int64_t count)
{
    const int64_t blocks = strategy->blocks, threads = blocks * strategy->block_size;
    const int64_t in_cub_thread =
        divide_up(count, (int64_t)CUB_BLOCK_SIZE * gpu_current()->info.sm_count) + CUB_ITEMS;
    switch (strategy->kind) {
    case STRATEGY_ATOMIC:
        return (struct sum_depth){divide_up(count, threads), threads};
    case STRATEGY_CUB_BLOCK:
        return (struct sum_depth){divide_up(count, threads), TREE_DEPTH + blocks};
    case STRATEGY_CUB:
    case STRATEGY_CUB_REPRODUCIBLE:
        return (struct sum_depth){in_cub_thread, 2 * TREE_DEPTH + cub_partials() / CUB_BLOCK_SIZE};
    case STRATEGY_CUB_ATOMIC:
        return (struct sum_depth){in_cub_thread,
                                  2 * TREE_DEPTH +
                                      min_i64(cub_partials(), divide_up(count, CUB_BLOCK_SIZE))};
    default:
        return (struct sum_depth){divide_up(count, threads),
                                  2 * TREE_DEPTH + divide_up(blocks, strategy->block_size)};
    }
}
