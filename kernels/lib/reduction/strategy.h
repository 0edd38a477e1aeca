/* The launch shape and scratch memory of a reduction strategy; strategies.cuh has the kernels. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/lib/param.h"
#include "kernels/primitives/reduce/shape.h"

BEGIN_C

enum strategy_kind {
    STRATEGY_ATOMIC,
    STRATEGY_SHARED,
    STRATEGY_SHUFFLE,
    STRATEGY_CUB_BLOCK,
    STRATEGY_CUB,
    /* CUB's other two determinism levels, which only `reduce` offers. */
    STRATEGY_CUB_ATOMIC,
    STRATEGY_CUB_REPRODUCIBLE,
};

static inline bool strategy_is_cub(enum strategy_kind kind)
{
    return kind >= STRATEGY_CUB;
}

static inline bool strategy_has_atomics(enum strategy_kind kind)
{
    return kind == STRATEGY_ATOMIC || kind == STRATEGY_CUB_BLOCK;
}

struct strategy {
    enum strategy_kind kind;
    int block_size, blocks;
    enum dtype accumulator; /* the type of the result too */
    void *scratch;
    size_t scratch_bytes;
    unsigned *arrivals;
};

/* `accumulator` as a type, for terms of type `terms`. */
enum dtype strategy_accumulator(const struct settings *settings, enum dtype terms);

enum { INDEXED_WIDTH = 2 }; /* of a term with its index */

/* For `count` terms on this rank, each of up to `width` values of type `terms`. */
int strategy_prepare(struct strategy *strategy, enum strategy_kind kind,
                     const struct settings *settings, enum dtype terms, int64_t count, int width,
                     struct scope *scope);

/* For a workload without the keys of a strategy. */
int strategy_prepare_cub(struct strategy *strategy, struct scope *scope);

/* For the calls of rankbench/reduce.h. */
int workspace_prepare(struct rb_workspace *workspace, struct scope *scope);

struct sum_depth strategy_depth(const struct strategy *strategy, int64_t count);

/* clang-format off */
#define LAUNCH_SHAPE_PARAMS                                                                        \
    {"block_size", "threads in a block", PARAM_COUNT, ROLE_METHOD, "256", .min = 1, .max = 1024,   \
     .needs = TRAIT_LAUNCH_SHAPE},                                                                 \
    {"blocks", "blocks in the grid; auto fills the GPU once", PARAM_COUNT, ROLE_METHOD, "auto",    \
     WORDS("auto"), .min = 1, .max = 0x1p24, .needs = TRAIT_LAUNCH_SHAPE}
#define STRATEGY_PARAMS(default_accumulator)                                                       \
    LAUNCH_SHAPE_PARAMS,                                                                           \
    {"accumulator", "type in which threads' partial sums are combined", PARAM_WORD, ROLE_METHOD,   \
     default_accumulator, WORDS("same", "f64"), .needs = TRAIT_ACCUMULATOR}

#define STRATEGY_TRAITS (TRAIT_GPU | TRAIT_STRATEGY | TRAIT_KEEPS_INPUTS)
#define FUSED_TRAITS (STRATEGY_TRAITS | TRAIT_LAUNCH_SHAPE)
#define STRATEGY_VARIANTS_WITH(traits, prepare, run)                                               \
    {"atomic", "an atomic from each thread", FUSED_TRAITS | (traits), prepare, run,                \
     STRATEGY_ATOMIC},                                                                             \
    {"shared", "a tree in shared memory, then a second kernel", FUSED_TRAITS | (traits), prepare,  \
     run, STRATEGY_SHARED},                                                                        \
    {"shuffle", "warp shuffles, then the last block to finish", FUSED_TRAITS | (traits), prepare,  \
     run, STRATEGY_SHUFFLE},                                                                       \
    {"cub-block", "cub::BlockReduce, then an atomic from each block", FUSED_TRAITS | (traits),     \
     prepare, run, STRATEGY_CUB_BLOCK},                                                            \
    {"cub", "a separate pass by cub::DeviceReduce", STRATEGY_TRAITS | (traits), prepare, run,      \
     STRATEGY_CUB}
#define STRATEGY_VARIANTS(prepare, run) STRATEGY_VARIANTS_WITH(TRAIT_ACCUMULATOR, prepare, run)
/* clang-format on */

END_C

/* What the kernels of range_sum.h are launched with. */

struct range_sum_task {
    struct span part; /* this rank's indices */
    int64_t size;     /* of all ranks */
    uint64_t seed;
    void *sum;
    struct strategy strategy;
    struct block_results *block_results; /* for a tuned variant */
};
