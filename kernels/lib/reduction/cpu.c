/* cpu: threads take pieces; a piece is reduced in vector lanes, and pieces in a wider type. */
#include "kernels/lib/reduction/task.h"

enum { LANE_BYTES = 128 }; /* enough independent vectors to hide the latency of an addition */

#define TYPED_FILE "kernels/lib/reduction/cpu_typed.h"
#define TERM real
#define WIDEN(element) (element)
#include "kernels/core/each_real.h"
#undef TERM

#define real int32_t
#define TERM int64_t
#define TYPED(name) name##_i32
#include TYPED_FILE
#undef real
#undef TERM
#undef TYPED
#undef WIDEN

#define real uint16_t
#define TERM float
#define WIDEN f16_widen
#define TYPED(name) name##_f16
#include TYPED_FILE
#undef WIDEN
#undef TYPED

#define WIDEN bf16_widen
#define TYPED(name) name##_bf16
#include TYPED_FILE

static double reduce_piece(const struct reduce_task *task, struct span piece)
{
    static double (*const by_dtype[])(const struct reduce_task *, struct span) = {
        [DTYPE_F32] = reduce_piece_f32,   [DTYPE_F64] = reduce_piece_f64,
        [DTYPE_I32] = reduce_piece_i32,   [DTYPE_F16] = reduce_piece_f16,
        [DTYPE_BF16] = reduce_piece_bf16,
    };
    return by_dtype[task->dtype](task, piece);
}

/* Of some pieces. An extreme is kept as a maximum, with the first piece that has it. */
struct partial {
    double sum, largest;
    int64_t whole_sum;
    int64_t winning_piece; /* its first element */
};

static bool is_same_extreme(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static struct partial join(struct partial a, struct partial b)
{
    const double largest = max_or_nan(a.largest, b.largest);
    return (struct partial){
        a.sum + b.sum, largest, a.whole_sum + b.whole_sum,
        min_i64(is_same_extreme(a.largest, largest) ? a.winning_piece : INT64_MAX,
                is_same_extreme(b.largest, largest) ? b.winning_piece : INT64_MAX)};
}
#pragma omp declare reduction(join                                                                 \
                              : struct partial                                                     \
                              : omp_out = join(omp_out, omp_in)) initializer(omp_priv = omp_orig)

static struct partial partial_of(const struct reduce_task *task, int64_t first, int64_t end)
{
    const double value =
        reduce_piece(task, (struct span){first, min_i64(REDUCE_CPU_PIECE, end - first)});
    if (!op_is_sum(task->op))
        return (struct partial){.largest = op_is_minimum(task->op) ? -value : value,
                                .winning_piece = first};
    return task->dtype == DTYPE_I32 ? (struct partial){.whole_sum = (int64_t)value}
                                    : (struct partial){.sum = value};
}

static struct partial partial_by_threads(const struct reduce_task *task, struct span elements)
{
    struct partial all = {.largest = -INFINITY, .winning_piece = INT64_MAX};
#pragma omp parallel for schedule(static) reduction(join : all)
    for (int64_t first = elements.first; first < span_end(elements); first += REDUCE_CPU_PIECE)
        all = join(all, partial_of(task, first, span_end(elements)));
    return all;
}

static int64_t find(const struct reduce_task *task, double extreme, int64_t from, int64_t end)
{
    while (from < end - 1 && !is_same_extreme(element_load(task->dtype, task->x, from), extreme))
        from++;
    return from;
}

void reduce_cpu(const struct reduce_task *task, struct span elements, int64_t slot)
{
    if (elements.count == 0) {
        dtype_store(task->accumulator, task->result, slot, op_identity(task->op, task->dtype));
        if (op_has_index(task->op))
            task->index[slot] = NO_INDEX;
        return;
    }
    const int64_t end = span_end(elements);
    const struct partial all = elements.count > REDUCE_CPU_PIECE
                                   ? partial_by_threads(task, elements)
                                   : partial_of(task, elements.first, end);
    const double extreme = op_is_minimum(task->op) ? -all.largest : all.largest;
    if (op_is_sum(task->op) && task->dtype == DTYPE_I32)
        ((int64_t *)task->result)[slot] = all.whole_sum;
    else
        dtype_store(task->accumulator, task->result, slot, op_is_sum(task->op) ? all.sum : extreme);
    if (op_has_index(task->op))
        task->index[slot] = find(task, extreme, all.winning_piece, end) - elements.first;
}

struct sum_depth reduce_cpu_depth(int64_t count)
{
    const int64_t min_lanes = LANE_BYTES / sizeof(double);
    return (struct sum_depth){REDUCE_CPU_PIECE / min_lanes + LANE_BYTES,
                              divide_up(count, REDUCE_CPU_PIECE)};
}
