/* cpu: threads take pieces; a piece is reduced in vector lanes, and pieces in a wider type. */
#include "kernels/lib/reduction/task.h"

enum {
    LANE_BYTES = 128, /* enough independent vectors to hide the latency of an addition */
    PIECE = 16384,    /* so short that a double holds the sum of its i32 terms exactly */
};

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

/* Writes results in the type of the terms, up to a segment that is empty or longer than a piece.
 * Returns the number of that segment. */
static int64_t reduce_pieces(const struct reduce_task *task, struct cuts cuts, struct span which)
{
    static int64_t (*const by_dtype[])(const struct reduce_task *, struct cuts, struct span) = {
        [DTYPE_F32] = reduce_pieces_f32,   [DTYPE_F64] = reduce_pieces_f64,
        [DTYPE_I32] = reduce_pieces_i32,   [DTYPE_F16] = reduce_pieces_f16,
        [DTYPE_BF16] = reduce_pieces_bf16,
    };
    return by_dtype[task->dtype](task, cuts, which);
}

/* Of some pieces. An extreme is kept as a maximum, with the first piece that has it. */
struct partial {
    double sum, largest;
    int64_t whole_sum;
    int64_t winning_piece; /* its first element */
};

static int64_t piece_with(struct partial partial, double largest)
{
    return partial.largest == largest || isnan(partial.largest) ? partial.winning_piece : INT64_MAX;
}

static struct partial join(struct partial a, struct partial b)
{
    const double largest = max_or_nan(a.largest, b.largest);
    return (struct partial){a.sum + b.sum, largest, a.whole_sum + b.whole_sum,
                            min_i64(piece_with(a, largest), piece_with(b, largest))};
}
#pragma omp declare reduction(join                                                                 \
                              : struct partial                                                     \
                              : omp_out = join(omp_out, omp_in)) initializer(omp_priv = omp_orig)

/* Of the piece that starts at `first`. With an `index`, it also finds the extreme in the piece. */
static struct partial partial_of(struct reduce_task task, int64_t first, int64_t end,
                                 int64_t *index)
{
    union number result;
    const int64_t offsets[] = {first, min_i64(first + PIECE, end)};
    task.result = &result;
    task.index = index;
    reduce_pieces(&task, (struct cuts){.offsets = offsets}, (struct span){0, 1});
    const double value = dtype_load(dtype_of_terms(task.dtype), &result, 0);
    if (!op_is_sum(task.op))
        return (struct partial){.largest = op_is_minimum(task.op) ? -value : value,
                                .winning_piece = first};
    return task.dtype == DTYPE_I32 ? (struct partial){.whole_sum = (int64_t)value}
                                   : (struct partial){.sum = value};
}

static struct partial partial_by_threads(const struct reduce_task *task, struct span elements)
{
    struct partial all = {.largest = -INFINITY, .winning_piece = INT64_MAX};
#pragma omp parallel for schedule(static) reduction(join : all)
    for (int64_t first = elements.first; first < span_end(elements); first += PIECE)
        all = join(all, partial_of(*task, first, span_end(elements), NULL));
    return all;
}

/* Writes place `slot` of the results and the indices. */
static void reduce_span(const struct reduce_task *task, struct span elements, int64_t slot)
{
    if (elements.count == 0) {
        dtype_store(task->accumulator, task->result, slot, op_identity(task->op, task->dtype));
        if (task->index)
            task->index[slot] = NO_INDEX;
        return;
    }
    const int64_t end = span_end(elements);
    const struct partial all = elements.count > PIECE
                                   ? partial_by_threads(task, elements)
                                   : partial_of(*task, elements.first, end, NULL);
    const double extreme = op_is_minimum(task->op) ? -all.largest : all.largest;
    if (op_is_sum(task->op) && task->dtype == DTYPE_I32)
        ((int64_t *)task->result)[slot] = all.whole_sum;
    else
        dtype_store(task->accumulator, task->result, slot, op_is_sum(task->op) ? all.sum : extreme);
    if (task->index) {
        partial_of(*task, all.winning_piece, end, task->index + slot);
        task->index[slot] += all.winning_piece - elements.first;
    }
}

void reduce_cpu(const struct reduce_task *task)
{
    reduce_span(task, (struct span){0, task->count}, 0);
}

void reduce_segments_cpu(const struct reduce_task *task, struct cuts cuts, struct span segments)
{
    const int64_t end = span_end(segments);
    for (int64_t i = segments.first;
         (i = reduce_pieces(task, cuts, (struct span){i, end - i})) < end; i++)
        reduce_span(task, cuts_span(cuts, i), i);
}

struct sum_depth reduce_cpu_depth(int64_t count)
{
    const int64_t min_lanes = LANE_BYTES / sizeof(double);
    return (struct sum_depth){PIECE / min_lanes + LANE_BYTES, divide_up(count, PIECE)};
}
