/* `real` is the type of the data, `TERM` that of a term, and WIDEN makes a term of data. */

static inline __attribute__((always_inline)) TERM TYPED(take)(enum rb_op op, TERM value, TERM x,
                                                              TERM y)
{
    if (op_is_sum(op))
        return value + (op == RB_OP_SUM ? x : x * (op == RB_OP_DOT ? y : x));
    if (op == RB_OP_MAXABS)
        x = x < 0 ? -x : x;
    const bool is_number = x == +x;
    return (op == RB_OP_MIN ? x < value : x > value) | !is_number ? x : value;
}

/* `op` is a constant at each call, which leaves a loop that the compiler vectorises. */
static inline __attribute__((always_inline)) double
TYPED(reduce_with)(enum rb_op op, const struct reduce_task *task, struct span piece)
{
    enum { LANES = LANE_BYTES / sizeof(TERM) };
    const real *x = (const real *)task->x + piece.first;
    const real *y = op == RB_OP_DOT ? (const real *)task->y + piece.first : x;
    TERM start = op == RB_OP_MIN || op == RB_OP_MAX ? WIDEN(x[0]) : 0;
    if (piece.count < LANES) { /* as short segments are, for which lanes would only cost time */
        for (int64_t i = 0; i < piece.count; i++)
            start = TYPED(take)(op, start, WIDEN(x[i]), WIDEN(y[i]));
        return (double)start;
    }
    TERM lanes[LANES];
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = start;

    int64_t i = 0;
    for (; i + LANES <= piece.count; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = TYPED(take)(op, lanes[lane], WIDEN(x[i + lane]), WIDEN(y[i + lane]));
    for (int lane = 0; i < piece.count; i++, lane++)
        lanes[lane] = TYPED(take)(op, lanes[lane], WIDEN(x[i]), WIDEN(y[i]));

    for (int lane = 1; lane < LANES; lane++)
        lanes[0] = TYPED(take)(op_is_sum(op) ? RB_OP_SUM : op, lanes[0], lanes[lane], 0);
    return (double)lanes[0];
}

static double TYPED(reduce_piece)(const struct reduce_task *task, struct span piece)
{
    switch (task->op) {
    case RB_OP_SUM:
        return TYPED(reduce_with)(RB_OP_SUM, task, piece);
    case RB_OP_SUMSQ:
        return TYPED(reduce_with)(RB_OP_SUMSQ, task, piece);
    case RB_OP_DOT:
        return TYPED(reduce_with)(RB_OP_DOT, task, piece);
    case RB_OP_MIN:
    case RB_OP_ARGMIN:
        return TYPED(reduce_with)(RB_OP_MIN, task, piece);
    case RB_OP_MAX:
    case RB_OP_ARGMAX:
        return TYPED(reduce_with)(RB_OP_MAX, task, piece);
    default:
        return TYPED(reduce_with)(RB_OP_MAXABS, task, piece);
    }
}
