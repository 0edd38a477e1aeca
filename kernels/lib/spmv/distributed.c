#include "kernels/lib/spmv/distributed.h"

static const char *const BLOCK_SIZES[MAX_BLOCK_SIDE + 1] = {
    [2] = "2x2", "3x3",   "4x4",   "5x5",   "6x6",   "7x7",   "8x8",  "9x9",
    "10x10",     "11x11", "12x12", "13x13", "14x14", "15x15", "16x16"};

void dist_spmv_describe(const struct dist_spmv *state, const struct operand *operand,
                        struct outcome *outcome)
{
    outcome->global_size = outcome->rows = operand->matrix.shape.rows;
    outcome->nnz = operand->matrix.shape.entries;
    for (size_t word = 1; word < COUNT_OF(STORAGE_FORMATS); word++) /* `auto` is no detail */
        if (STORAGE_FORMATS[word] == state->local.storage)
            outcome->detail = STORAGE_WORDS[word];
    if (state->local.block_side)
        outcome->detail = BLOCK_SIZES[state->local.block_side];
}

int dist_spmv_setup(struct dist_spmv *state, struct operand *operand, struct trial *trial,
                    bool diagonal_apart)
{
    struct split_matrix *split = &operand->splits[trial->space];
    const struct split_options options = {trial->space, trial->dtype, diagonal_apart};
    if (!operand->is_split[trial->space] &&
        split_build(split, trial->problem_scope, trial->team, &operand->matrix, &options))
        return -1;
    operand->is_split[trial->space] = true;

    const size_t size = dtype_size(trial->dtype);
    *state = (struct dist_spmv){split, trial->space, .comm = trial->comm};
    state->ghosts_before = (int32_t)sorted_count_below(split->ghost_columns, split->remote.columns,
                                                       operand->matrix.columns.first);
    state->remote_sums = watch_alloc(
        trial,
        (struct watched){WATCH_OUTPUT, .bytes = (size_t)split->remote.rows * size, .name = "y"});
    state->packed = comm_alloc(trial->comm, split->send_count, size);
    watch(trial, (struct watched){WATCH_OUTPUT, state->packed, (size_t)split->send_count * size});
    state->ghosts = watch_alloc_comm(
        trial, (struct watched){WATCH_RECEIVED, .bytes = (size_t)split->remote.columns * size,
                                .name = "x"});
    state->exchange = exchange_create(trial->comm, split->messages, split->message_count);
    return error_status(trial->error);
}

int dist_spmv_prepare(struct dist_spmv *state, struct trial *trial, struct spmv local,
                      const void *x, void *y)
{
    const struct split_matrix *split = state->split;
    local.matrix = &split->local;
    const struct setting *storage = setting_find(trial->settings, "storage");
    local.storage = storage && !local.is_ordered ? STORAGE_FORMATS[storage->word] : RB_SPMV_AUTO;
    local.max_padding = (int64_t)split->local.entries + split->remote.entries;
    state->local = local;
    /* The ghosts are numbered without gaps, which breaks up any blocks. */
    const enum spmv_method method =
        local.method == SPMV_CUSPARSE_BSR ? SPMV_CUSPARSE_ALG1 : local.method;
    state->remote = (struct spmv){method, &split->remote, .max_padding = local.max_padding};
    if (spmv_prepare(&state->local, x, y, trial->scope))
        return -1;
    if (local.is_ordered)
        return 0;
    return spmv_prepare(&state->remote, state->ghosts, state->remote_sums, trial->scope);
}

void dist_spmv_begin_remote(const struct dist_spmv *state, const void *x)
{
    const struct split_matrix *split = state->split;
    indexed_move((struct indexed){MOVE_GATHER, split->local.dtype, split->send_index,
                                  split->send_count, state->packed, x},
                 state->space);
    exchange_begin(state->exchange, state->packed, state->ghosts);
}

void dist_spmv_end_remote(const struct dist_spmv *state)
{
    exchange_end(state->exchange);
    spmv_run(&state->remote, state->ghosts, state->remote_sums);
}

void dist_spmv_apply_remote(const struct dist_spmv *state, enum indexed_move move,
                            const void *source, void *target)
{
    const struct split_matrix *split = state->split;
    indexed_move((struct indexed){move, split->local.dtype, split->boundary_rows,
                                  split->remote.rows, state->remote_sums, source, target},
                 state->space);
}

/* A local sum plus a remote one would round where the partition cuts the row. */
static void redo_boundary_rows(const struct dist_spmv *state, const void *x, void *y)
{
    const struct split_matrix *split = state->split;
    csr_spmv_boundary(&(struct boundary_rows){&split->local, &split->remote, split->boundary_rows,
                                              state->ghosts, state->ghosts_before},
                      x, y);
}

void dist_spmv_run(const struct dist_spmv *state, const void *x, void *y)
{
    dist_spmv_begin_remote(state, x);
    if (state->local.method == SPMV_CPU && comm_allreduce_progress(state->comm))
        cpu_spmv_during_allreduce(state->local.matrix, x, y, state->comm);
    else
        spmv_run(&state->local, x, y);
    if (state->local.is_ordered) {
        exchange_end(state->exchange);
        redo_boundary_rows(state, x, y);
    } else {
        dist_spmv_end_remote(state);
        dist_spmv_apply_remote(state, MOVE_ADD, y, y);
    }
}
