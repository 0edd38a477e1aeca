/* A reduction of one array, as `reduce` and `segments` describe it to their variants. */
#pragma once

#include "kernels/core/element.h"
#include "kernels/primitives/reduce/shape.h"

BEGIN_C

/* clang-format off */
#define EACH_REDUCE_OP(X)                                                                          \
    X(RB_OP_SUM, "sum") X(RB_OP_SUMSQ, "sumsq") X(RB_OP_DOT, "dot")                                \
    X(RB_OP_MIN, "min") X(RB_OP_MAX, "max") X(RB_OP_MAXABS, "maxabs")                              \
    X(RB_OP_ARGMIN, "argmin") X(RB_OP_ARGMAX, "argmax")
/* clang-format on */

static inline bool op_is_minimum(enum rb_op op)
{
    return op == RB_OP_MIN || op == RB_OP_ARGMIN;
}

/* The result for no elements. */
static inline double op_identity(enum rb_op op, enum dtype dtype)
{
    if (op_is_sum(op) || op == RB_OP_MAXABS)
        return 0;
    if (dtype == DTYPE_I32)
        return op_is_minimum(op) ? INT32_MAX : INT32_MIN;
    return op_is_minimum(op) ? INFINITY : -INFINITY;
}

enum { NO_INDEX = -1 }; /* the index of the extreme of no elements */

struct reduce_task {
    enum rb_op op;
    enum dtype dtype, accumulator;
    int64_t count;
    void *x, *y;    /* y is for RB_OP_DOT */
    void *result;   /* of the accumulator's type */
    int64_t *index; /* of the result in x, or NULL if the op has none */
};

static inline struct rb_reduction reduction_public(const struct reduce_task *task)
{
    const struct rb_reduction same = {
        task->op,     type_of_dtype(task->dtype),       task->count, task->x, task->y,
        task->result, type_of_dtype(task->accumulator), 0,           0,       task->index};
    return same;
}

/* Where an array is cut into segments. */
struct cuts {
    int64_t length; /* of every segment, or 0 if there are offsets */
    const int64_t *offsets;
};

HOST_DEVICE struct span cuts_span(struct cuts cuts, int64_t segment)
{
    const int64_t first = cuts.offsets ? cuts.offsets[segment] : segment * cuts.length;
    const struct span span = {first,
                              cuts.offsets ? cuts.offsets[segment + 1] - first : cuts.length};
    return span;
}

struct strategy;
GPU_CODE void reduce_cub(const struct reduce_task *task, const struct strategy *strategy);

/* Why this build's CUB is too old for the op, or NULL. */
GPU_CODE const char *reduce_cub_why_not(enum rb_op op);

void reduce_cpu(const struct reduce_task *task);
struct sum_depth reduce_cpu_depth(int64_t count);

/* The task's result and index are arrays, and its accumulator is the type of its terms. Threads
 * share each long segment, unless a parallel region calls this. */
void reduce_segments_cpu(const struct reduce_task *task, struct cuts cuts, struct span segments);

END_C
