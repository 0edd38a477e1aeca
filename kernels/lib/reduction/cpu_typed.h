/* `real` is the type of the data, `TERM` that of a term, and WIDEN makes a term of data. */

static inline __attribute__((always_inline)) TERM TYPED(take)(enum rb_op op, TERM value, TERM x,
                                                              TERM y)
{
    if (op_is_sum(op))
        return value + (op == RB_OP_SUM ? x : x * (op == RB_OP_DOT ? y : x));
    if (op == RB_OP_MAXABS)
        x = x < 0 ? -x : x;
    /* In two steps, so that the first is one instruction and no branch. */
    const TERM better = (op == RB_OP_MIN ? x < value : x > value) ? x : value;
    return x == +x ? better : x;
}

/* `op` is a constant at each call, which leaves loops that the compiler vectorises. */
static inline __attribute__((always_inline)) TERM TYPED(reduce_with)(enum rb_op op, const real *x,
                                                                     const real *y, int count)
{
    enum { LANES = LANE_BYTES / sizeof(TERM) };
    TERM value = op == RB_OP_MIN || op == RB_OP_MAX ? WIDEN(x[0]) : 0;
    int i = 0;
    if (count >= LANES) {
        TERM lanes[LANES];
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = value;
        for (; i + LANES <= count; i += LANES) {
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                lanes[lane] = TYPED(take)(op, lanes[lane], WIDEN(x[i + lane]), WIDEN(y[i + lane]));
        }
#pragma GCC unroll 8
        for (int half = LANES / 2; half > 0; half /= 2) {
#pragma omp simd
            for (int lane = 0; lane < half; lane++)
                lanes[lane] =
                    TYPED(take)(op_is_sum(op) ? RB_OP_SUM : op, lanes[lane], lanes[lane + half], 0);
        }
        value = lanes[0];
    }
    for (; i < count; i++)
        value = TYPED(take)(op, value, WIDEN(x[i]), WIDEN(y[i]));
    return value;
}

/* The lowest index of an extreme. A loop that stopped there would not be vectorised. */
static inline int TYPED(find)(const real *x, int count, TERM extreme)
{
    int lowest = count;
    for (int i = 0; i < count; i++) {
        const TERM term = WIDEN(x[i]);
        const int candidate = (term == extreme) | (term != +term) ? i : count;
        lowest = candidate < lowest ? candidate : lowest;
    }
    return lowest;
}

static inline __attribute__((always_inline)) int64_t
TYPED(reduce_pieces_with)(enum rb_op op, struct reduce_task task, struct cuts cuts,
                          struct span which)
{
    for (int64_t i = which.first; i < span_end(which); i++) {
        const struct span piece = cuts_span(cuts, i);
        if (piece.count == 0 || piece.count > PIECE)
            return i;
        const real *x = (const real *)task.x + piece.first;
        const real *y = op == RB_OP_DOT ? (const real *)task.y + piece.first : x;
        const TERM value = TYPED(reduce_with)(op, x, y, (int)piece.count);
        ((TERM *)task.result)[i] = value;
        if (!op_is_sum(op) && task.index)
            task.index[i] = TYPED(find)(x, (int)piece.count, value);
    }
    return span_end(which);
}

static int64_t TYPED(reduce_pieces)(const struct reduce_task *task, struct cuts cuts,
                                    struct span which)
{
    switch (task->op) {
    case RB_OP_SUM:
        return TYPED(reduce_pieces_with)(RB_OP_SUM, *task, cuts, which);
    case RB_OP_SUMSQ:
        return TYPED(reduce_pieces_with)(RB_OP_SUMSQ, *task, cuts, which);
    case RB_OP_DOT:
        return TYPED(reduce_pieces_with)(RB_OP_DOT, *task, cuts, which);
    case RB_OP_MIN:
    case RB_OP_ARGMIN:
        return TYPED(reduce_pieces_with)(RB_OP_MIN, *task, cuts, which);
    case RB_OP_MAX:
    case RB_OP_ARGMAX:
        return TYPED(reduce_pieces_with)(RB_OP_MAX, *task, cuts, which);
    default:
        return TYPED(reduce_pieces_with)(RB_OP_MAXABS, *task, cuts, which);
    }
}
