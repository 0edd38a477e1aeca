#include "kernels/lib/case_matrix.h"

#include <stdio.h>

/* For each of STORAGE_WORDS. */
static const enum rb_spmv_format FORMATS[] = {RB_SPMV_AUTO,       RB_SPMV_DIA,
                                              RB_SPMV_MERGE_PATH, RB_SPMV_SORTED,
                                              RB_SPMV_COMPRESSED, RB_SPMV_JAGGED};

/* Rank 0 holds a whole graph for METIS. Measured on a Laplacian of 7 million entries. */
enum { METIS_BYTES_PER_ENTRY = 45 };

struct file_cache input_files;

int case_matrix_resolve(struct settings *settings, struct error *error)
{
    if (!setting_path(settings, "matrix"))
        return 0;
    if (setting_is(settings, "scaling", "weak"))
        return error_set(error, "a matrix file cannot grow with the ranks; use scaling: strong");
    setting_edit(settings, "size")->unused = true;
    setting_edit(settings, "matrix_values")->unused = true;
    return 0;
}

struct matrix_spec case_matrix_spec(const struct settings *settings)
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
        .cache = &input_files,
        .partition = setting_path(settings, "partition")
                         ? PARTITION_FILE
                         : (enum partition_kind)setting_word(settings, "partition"),
        .partition_path = setting_path(settings, "partition"),
    };
}

int case_matrix_check_partition(const struct settings *settings, struct error *error)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    return partition_check(&spec, (int)setting_count(settings, "ranks"), error);
}

static struct split_facts facts_of(const struct partition *partition, struct halo_size halo,
                                   enum dtype dtype)
{
    static const char *const layouts[] = {EACH_PARTITION(AS_WORD)};
    return (struct split_facts){layouts[partition->kind],
                                max_i64(-1, halo.elements * (int64_t)dtype_size(dtype)),
                                halo.neighbours, partition->time_us};
}

int case_matrix_describe_split(const struct settings *settings, struct split_facts *split,
                               struct error *error)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    struct partition partition;
    if (partition_describe(&partition, &spec, (int)setting_count(settings, "ranks"), error))
        return -1;
    *split = facts_of(&partition, partition.halo, settings_dtype(settings));
    return 0;
}

void pattern_fill_layout(struct trial *trial, const struct pattern *pattern, void *vector,
                         const struct layout *layout)
{
    if (layout->starts) {
        pattern_fill(pattern, trial->gpu, vector, layout->range);
        return;
    }
    struct scope scope = {.error = trial->error};
    const size_t size = dtype_size(pattern->dtype);
    void *on_host = trial->gpu ? scope_alloc(&scope, HOST, layout->count, size) : vector;
    if (!on_host)
        return;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < layout->count; i++)
        dtype_store(pattern->dtype, on_host, i, pattern_value(pattern, layout->global[i]));
    memory_write(trial->gpu, vector, on_host, (size_t)layout->count * size);
    scope_close(&scope);
}

struct footprint case_matrix_footprint(const struct settings *settings, int vectors,
                                       int host_vectors)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    const struct matrix_shape shape = matrix_estimate(&spec);
    const double ranks = (double)setting_count(settings, "ranks");
    const double size = (double)dtype_size(settings_dtype(settings));
    const double length = (double)max_i64(shape.rows, shape.columns) / ranks;
    const double entries = (double)shape.entries / ranks;
    const int copies = settings->variant->traits & TRAIT_COPIES_MATRIX ? 2 : 1;
    const double file_rows = spec.path ? entries * (sizeof(int64_t) + sizeof(double)) : 0;
    /* Unless rows are consecutive, a rank lists its own both ways, and may know every owner. */
    const double lists =
        ranks == 1 || spec.partition == PARTITION_ROWS
            ? 0
            : length * (sizeof(int64_t) + sizeof(int32_t) * (spec.path ? 1 + ranks : 1));
    const bool has_graph = ranks > 1 && !spec.path && spec.partition == PARTITION_GRAPH;
    const double graph = has_graph ? (double)shape.entries * METIS_BYTES_PER_ENTRY : 0;
    return (struct footprint){copies * entries * (size + sizeof(int32_t)) +
                                  length * (vectors * size + sizeof(int32_t)),
                              file_rows + lists + graph + length * host_vectors * sizeof(double)};
}

int case_matrix_open(struct case_matrix *input, struct trial *trial)
{
    const struct matrix_spec spec = case_matrix_spec(trial->settings);
    return matrix_open(&input->matrix, trial->problem_scope, trial->team, &spec);
}

int case_spmv_setup(struct case_spmv *spmv, struct case_matrix *input, struct trial *trial,
                    bool diagonal_apart)
{
    const bool on_gpu = trial->gpu;
    struct split_matrix *split = &input->splits[on_gpu];
    const struct split_options options = {trial->gpu, trial->dtype, diagonal_apart, guard_bytes()};
    if (!input->is_split[on_gpu] &&
        matrix_split(&input->matrix, split, trial->problem_scope, trial->team, &options))
        return -1;
    input->is_split[on_gpu] = true;
    trial->part = input->matrix.rows.part;

    const struct halo *halo = &split->halo;
    const size_t size = halo->element_size;
    int neighbours = 0;
    for (int i = 0; i < halo->message_count; i++)
        neighbours += halo->messages[i].receive_bytes > 0;
    const struct halo_size largest = {(int64_t)team_max(trial->team, (double)halo->ghost_count),
                                      (int)team_max(trial->team, neighbours)};
    input->facts = facts_of(&input->matrix.partition, largest, trial->dtype);

    struct rb_dist_matrix *matrix = &spmv->matrix;
    *spmv = (struct case_spmv){{trial->comm, split, .move_on_host = indexed_move_on_cpu},
                               {matrix, {&split->local, trial->gpu}, {&split->remote, trial->gpu}}};
    matrix->remote_sums = watch_alloc(
        trial,
        (struct watched){WATCH_OUTPUT, .bytes = (size_t)split->remote.rows * size, .name = "y"});
    matrix->packed = comm_alloc(trial->comm, trial->scope, halo->send_count, size);
    watch(trial, (struct watched){WATCH_OUTPUT, matrix->packed, (size_t)halo->send_count * size});
    matrix->ghosts = watch_alloc_comm(
        trial,
        (struct watched){WATCH_RECEIVED, .bytes = (size_t)halo->ghost_count * size, .name = "x"});
    return dist_matrix_connect(matrix, trial->scope);
}

enum rb_spmv_format settings_format(const struct settings *settings)
{
    return FORMATS[setting_word(settings, "storage")];
}

static void note_freed(void *bytes)
{
    gpu_current()->freed_bytes += *(const size_t *)bytes;
}

void note_plan_memory(struct trial *trial, struct rb_spmv_info info)
{
    size_t *kept = scope_copy(trial->scope, HOST, &info.bytes, 1, sizeof info.bytes);
    note_freed(&info.scratch_bytes);
    if (kept)
        scope_defer(trial->scope, note_freed, kept);
}

static void name_form(struct case_spmv *spmv, const struct cusparse_choice *choice)
{
    static const char *const METHODS[] = {[SPMV_CUSPARSE_ALG1] = "csr",
                                          [SPMV_CUSPARSE_ALG2] = "csr-alg2",
                                          [SPMV_CUSPARSE_SELL] = "sell",
                                          [SPMV_CUSPARSE_OP] = "op",
                                          [SPMV_CUSPARSE_FASTEST] = ""};
    const char *order = choice->reorders_mesh ? "reordered-" : "";
    if (choice->method == SPMV_CUSPARSE_BSR)
        snprintf(spmv->cusparse_form, DETAIL_SIZE, "%s%dx%d", order, choice->block_side,
                 choice->block_side);
    else
        snprintf(spmv->cusparse_form, DETAIL_SIZE, "%s%s%s", order,
                 choice->sorts_rows ? "sorted-" : "", METHODS[choice->method]);
}

/* The rows that are sent, and those that get the sums of ghosts, have moved too. */
static void follow_row_order(struct case_spmv *spmv, struct row_order order, struct scope *scope)
{
    struct split_matrix *split = scope_copy(scope, HOST, spmv->matrix.split, 1, sizeof *split);
    if (!split)
        return;
    split->halo.send_index =
        row_order_places(order, split->halo.send_index, split->halo.send_count, scope);
    split->boundary_rows = row_order_places(order, split->boundary_rows, split->remote.rows, scope);
    spmv->reordered = spmv->matrix;
    spmv->reordered.split = split;
    spmv->plan.matrix = &spmv->reordered;
    spmv->given_rows = order.given_row;
}

int case_spmv_prepare(struct case_spmv *spmv, struct trial *trial, enum spmv_method method,
                      bool subtracts, const void *x, void *y)
{
    struct rb_dist_spmv_plan *plan = &spmv->plan;
    if (method == SPMV_TUNED) {
        dist_spmv_use_tuned(plan, &spmv->matrix, trial->scope,
                            (struct rb_spmv_options){settings_format(trial->settings)}, false);
        spmv->format = plan->local.info.format;
        note_plan_memory(trial, dist_spmv_info(plan, &(struct scope){0}));
        return error_status(trial->error);
    }
    if (method < SPMV_CUSPARSE_ALG1) {
        plan->local.run = plan->remote.run = method == SPMV_CPU          ? spmv_on_cpu
                                             : method == SPMV_CSR_SCALAR ? spmv_by_threads
                                                                         : spmv_by_lanes;
        plan->local.plan = trial->comm;
        return 0;
    }
    const struct split_matrix *split = spmv->matrix.split;
    const int64_t entries = (int64_t)split->local.entries + split->remote.entries;
    struct cusparse_choice local = {method, subtracts, .max_padding = entries,
                                    .may_reorder_vectors = method == SPMV_CUSPARSE_FASTEST};
    plan->matrix = &spmv->matrix;
    plan->local.matrix = &split->local;
    spmv->given_rows = NULL;
    /* The ghosts are numbered without gaps, which breaks up any blocks. */
    struct cusparse_choice remote = {method == SPMV_CUSPARSE_BSR ? SPMV_CUSPARSE_ALG1 : method,
                                     .max_padding = entries};
    if (cusparse_use(&plan->local, &local, x, y, trial->scope))
        return -1;
    if (method == SPMV_CUSPARSE_SELL || method == SPMV_CUSPARSE_BSR ||
        method == SPMV_CUSPARSE_FASTEST)
        name_form(spmv, &local);
    if (local.order.given_row && local.may_reorder_vectors)
        follow_row_order(spmv, local.order, trial->scope);
    if (remote.method <= SPMV_CUSPARSE_ALG2 &&
        plan->remote.matrix->rows == ROWS_THAT_CUSPARSE_LOSES) {
        plan->remote.run = spmv_by_lanes;
        return 0;
    }
    return cusparse_use(&plan->remote, &remote, spmv->matrix.ghosts, spmv->matrix.remote_sums,
                        trial->scope);
}

void case_spmv_describe(const struct case_spmv *spmv, const struct case_matrix *input,
                        struct outcome *outcome)
{
    outcome->global_size = outcome->rows = input->matrix.shape.rows;
    outcome->nnz = input->matrix.shape.entries;
    outcome->split = input->facts;
    const char *storage = spmv->cusparse_form;
    for (size_t word = 1; word < COUNT_OF(FORMATS); word++) /* `auto` is no detail */
        if (FORMATS[word] == spmv->format)
            storage = STORAGE_WORDS[word];
    snprintf(outcome->detail, DETAIL_SIZE, "%s", spmv->is_resident ? "resident" : storage);
}
