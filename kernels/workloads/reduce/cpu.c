/* cpu: threads take pieces; a piece is reduced in vector lanes, and pieces in a wider type. */
#include <math.h>

#include "kernels/workloads/reduce/kernels.h"

enum {
    LANE_BYTES = 128, /* enough independent vectors to hide the latency of an addition */
    PIECE = 16384,    /* so short that a double holds the sum of its i32 terms exactly */
};

#define TYPED_FILE "kernels/workloads/reduce/cpu_typed.h"
#define TERM real
#include "kernels/core/each_real.h"
#undef TERM

#define real int32_t
#define TERM int64_t
#define TYPED(name) name##_i32
#include TYPED_FILE

static double reduce_piece(const struct reduce_task *task, int64_t first)
{
    const struct span piece = {first, min_i64(PIECE, task->count - first)};
    return (task->dtype == DTYPE_I32 ? reduce_piece_i32
                                     : BY_DTYPE(task->dtype, reduce_piece))(task, piece);
}

void reduce_cpu(const struct reduce_task *task)
{
    const double sign = task->op == RB_OP_MIN ? -1 : 1;
    double sum = 0, largest = task->dtype == DTYPE_I32 ? -0x1p62 : -INFINITY;
    int64_t whole_sum = 0;
#pragma omp parallel for schedule(static) if (task->count > PIECE) reduction(+ : sum, whole_sum)   \
    reduction(max_or_nan : largest)
    for (int64_t first = 0; first < task->count; first += PIECE) {
        const double value = reduce_piece(task, first);
        if (!op_is_sum(task->op))
            largest = max_or_nan(largest, sign * value);
        else if (task->dtype == DTYPE_I32)
            whole_sum += (int64_t)value;
        else
            sum += value;
    }
    if (op_is_sum(task->op) && task->dtype == DTYPE_I32)
        *(int64_t *)task->result = whole_sum;
    else
        dtype_store(task->accumulator, task->result, 0, op_is_sum(task->op) ? sum : sign * largest);
}

struct sum_depth reduce_cpu_depth(int64_t count)
{
    const int64_t min_lanes = LANE_BYTES / sizeof(double);
    return (struct sum_depth){PIECE / min_lanes + LANE_BYTES, divide_up(count, PIECE)};
}
