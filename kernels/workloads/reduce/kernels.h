#pragma once

#include "kernels/lib/reduction/strategy.h"

BEGIN_C

#define EACH_REDUCE_OP(X)                                                                          \
    X(RB_OP_SUM, "sum")                                                                            \
    X(RB_OP_SUMSQ, "sumsq")                                                                        \
    X(RB_OP_DOT, "dot") X(RB_OP_MIN, "min") X(RB_OP_MAX, "max") X(RB_OP_MAXABS, "maxabs")

struct reduce_task {
    enum rb_op op;
    enum dtype dtype, accumulator;
    int64_t count;
    void *x, *y;  /* y is for RB_OP_DOT */
    void *result; /* of the accumulator's type */
};

static inline struct rb_reduction reduction_public(const struct reduce_task *task)
{
    const struct rb_reduction same = {
        task->op,     type_of_dtype(task->dtype),      task->count, task->x, task->y,
        task->result, type_of_dtype(task->accumulator)};
    return same;
}

void reduce_cpu(const struct reduce_task *task);
struct sum_depth reduce_cpu_depth(int64_t count);

GPU_CODE void reduce_fused(const struct reduce_task *task, const struct strategy *strategy);
GPU_CODE void reduce_cub(const struct reduce_task *task, const struct strategy *strategy);
GPU_CODE void reduce_cub_with_determinism(const struct reduce_task *task,
                                          const struct strategy *strategy);
GPU_CODE const char *cub_determinism_why_absent(void);

END_C
