#include "kernels/lib/sparse/operand.h"

static const char *const *const STORAGE_NAMES = STORAGE_WORDS;

int operand_resolve(struct settings *settings, struct error *error)
{
    if (!setting_path(settings, "matrix"))
        return 0;
    if (setting_is(settings, "scaling", "weak"))
        return error_set(error, "a matrix file cannot grow with the ranks; use scaling: strong");
    setting_edit(settings, "size")->unused = true;
    setting_edit(settings, "matrix_values")->unused = true;
    return 0;
}

struct matrix_spec operand_spec(const struct settings *settings)
{
    const struct setting *transpose = setting_find(settings, "transpose");
    const char *path = setting_path(settings, "matrix");
    return (struct matrix_spec){
        .path = path,
        .generator = path ? 0 : setting_word(settings, "matrix"),
        .size = settings_global_size(settings),
        .random_values = setting_is(settings, "matrix_values", "random"),
        .seed = (uint64_t)setting_count(settings, "seed"),
        .transpose = transpose && transpose->count,
    };
}

struct footprint operand_footprint(const struct settings *settings, int vectors, int host_vectors)
{
    const struct matrix_spec spec = operand_spec(settings);
    const struct matrix_shape shape = matrix_estimate(&spec);
    const double ranks = (double)setting_count(settings, "ranks");
    const double size = (double)dtype_size(settings_dtype(settings));
    const double length = (double)max_i64(shape.rows, shape.columns) / ranks;
    const double entries = (double)shape.entries / ranks;
    const int copies = settings->variant->traits & TRAIT_TUNED ? 2 : 1;
    const double file_rows = spec.path ? entries * (sizeof(int64_t) + sizeof(double)) : 0;
    return (struct footprint){copies * entries * (size + sizeof(int32_t)) +
                                  length * (vectors * size + sizeof(int32_t)),
                              file_rows + length * host_vectors * sizeof(double)};
}

int operand_open(struct operand *operand, struct trial *trial)
{
    const struct matrix_spec spec = operand_spec(trial->settings);
    return matrix_open(&operand->matrix, trial->problem_scope, trial->team, &spec);
}

void operand_describe(const struct operand *operand, const struct sparse_state *state,
                      struct outcome *outcome)
{
    outcome->global_size = outcome->rows = operand->matrix.shape.rows;
    outcome->nnz = operand->matrix.shape.entries;
    if (state->local.storage != STORAGE_AUTO)
        outcome->detail = STORAGE_NAMES[state->local.storage];
}

int sparse_setup(struct sparse_state *state, struct operand *operand, struct trial *trial,
                 bool diagonal_apart)
{
    struct split_matrix *split = &operand->splits[trial->space];
    const struct split_options options = {trial->space, trial->dtype, diagonal_apart};
    if (!operand->is_split[trial->space] &&
        split_build(split, trial->problem_scope, trial->team, &operand->matrix, &options))
        return -1;
    operand->is_split[trial->space] = true;

    const size_t size = dtype_size(trial->dtype);
    *state = (struct sparse_state){split, trial->space};
    state->remote_sums = scope_alloc(trial->scope, trial->space, split->remote.rows, size);
    state->packed = comm_alloc(trial->comm, split->send_count, size);
    state->ghosts = comm_alloc(trial->comm, split->remote.columns, size);
    state->exchange = exchange_create(trial->comm, split->messages, split->message_count);
    return error_status(trial->error);
}

int sparse_prepare(struct sparse_state *state, struct trial *trial, struct product local,
                   const void *x, void *y)
{
    const struct split_matrix *split = state->split;
    local.matrix = &split->local;
    local.storage = setting_word(trial->settings, "storage");
    local.most_padding = (int64_t)split->local.entries + split->remote.entries;
    state->local = local;
    state->remote =
        (struct product){local.kind, &split->remote, .most_padding = local.most_padding};
    if (product_prepare(&state->local, x, y, trial->scope))
        return -1;
    return product_prepare(&state->remote, state->ghosts, state->remote_sums, trial->scope);
}

void sparse_begin_remote(const struct sparse_state *state, const void *x)
{
    const struct split_matrix *split = state->split;
    indexed_move((struct indexed){MOVE_GATHER, split->local.dtype, split->send_index,
                                  split->send_count, state->packed, x},
                 state->space);
    exchange_begin(state->exchange, state->packed, state->ghosts);
}

void sparse_end_remote(const struct sparse_state *state)
{
    exchange_end(state->exchange);
    product_multiply(&state->remote, state->ghosts, state->remote_sums);
}

void sparse_apply_remote(const struct sparse_state *state, enum indexed_move move,
                         const void *source, void *target)
{
    const struct split_matrix *split = state->split;
    indexed_move((struct indexed){move, split->local.dtype, split->boundary_rows,
                                  split->remote.rows, state->remote_sums, source, target},
                 state->space);
}

void sparse_poison(const struct sparse_state *state)
{
    const struct split_matrix *split = state->split;
    const size_t size = dtype_size(split->local.dtype);
    space_poison(state->space, state->packed, (size_t)split->send_count * size);
    space_poison(state->space, state->ghosts, (size_t)split->remote.columns * size);
    space_poison(state->space, state->remote_sums, (size_t)split->remote.rows * size);
}
