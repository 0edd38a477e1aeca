/* spmv: y = A x, with the local part multiplied while the other ranks' entries of x travel. */
#include "kernels/workloads/spmv/spmv.h"

#include <inttypes.h>

#include "kernels/workload.h"

static int check_inputs(const struct settings *settings, struct error *error)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    return matrix_check(&spec, false, error) ? -1 : case_matrix_check_partition(settings, error);
}

static struct footprint footprint(const struct settings *settings)
{
    return case_matrix_footprint(settings, 2, 2 * SPMV_VECTORS);
}

static int require_range(const struct spmv_problem *problem, struct trial *trial)
{
    if (problem->overflow_row != INT64_MAX)
        range_skip(trial->error, trial->dtype, "the products of row %" PRId64 " overflow",
                   problem->overflow_row + 1);
    if (problem->underflow_row != INT64_MAX)
        range_skip(trial->error, trial->dtype, "the values of row %" PRId64 " underflow",
                   problem->underflow_row + 1);
    return trial_agree(trial);
}

static void watch_matrix(struct trial *trial, const struct csr *csr)
{
    const size_t entries = (size_t)csr->entries, offsets = (size_t)csr->rows + 1;
    watch(trial, (struct watched){WATCH_SHARED, csr->row_start, offsets * sizeof(int32_t),
                                  .name = "the row offsets"});
    watch(trial, (struct watched){WATCH_SHARED, csr->column, entries * sizeof(int32_t),
                                  .name = "the column indices"});
    watch(trial, (struct watched){WATCH_SHARED, csr->value, entries * dtype_size(csr->dtype),
                                  .name = "the values"});
}

static int setup(struct trial *trial)
{
    struct spmv_problem *problem = trial->problem;
    struct case_matrix *input = &problem->input;
    const bool is_new = !input->is_split[trial->gpu != HOST];
    const struct matrix *matrix = &input->matrix;
    struct spmv_state *state = trial->state;
    if (case_spmv_setup(&state->spmv, input, trial, false) || require_range(trial->problem, trial))
        return -1;
    const size_t size = dtype_size(trial->dtype);
    state->x = watch_alloc(
        trial,
        (struct watched){WATCH_INPUT, .bytes = (size_t)matrix->columns.count * size, .name = "x"});
    state->y = watch_alloc(
        trial,
        (struct watched){WATCH_OUTPUT, .bytes = (size_t)matrix->rows.count * size, .name = "y"});
    watch_matrix(trial, &state->spmv.matrix.split->local);
    watch_matrix(trial, &state->spmv.matrix.split->remote);
    if (error_status(trial->error))
        return -1;
    if (is_new)
        problem->fingerprints[trial->gpu != HOST] = watch_fingerprint(trial, WATCH_SHARED);
    spmv_probes.load(trial, PROBE_TIMED, 0);
    return 0;
}

static int prepare(struct trial *trial)
{
    struct spmv_state *state = trial->state;
    return case_spmv_prepare(&state->spmv, trial, trial->settings->variant->method, false, state->x,
                             state->y);
}

static void destroy_plan(void *plan)
{
    rb_dist_spmv_plan_destroy(plan);
}

static int prepare_tuned(struct trial *trial)
{
    struct spmv_state *state = trial->state;
    const struct rb_spmv_options options = {settings_format(trial->settings)};
    struct rb_spmv_info info;
    if (rb_dist_spmv_plan_create(&state->tuned, &state->spmv.matrix, &options, trial_stream(trial)))
        return -1;
    rb_dist_spmv_plan_info(state->tuned, &info);
    state->spmv.format = info.format;
    note_plan_memory(trial, info);
    return scope_defer(trial->scope, destroy_plan, state->tuned) ? 0 : -1;
}

static void run_tuned(struct trial *trial)
{
    const struct spmv_state *state = trial->state;
    rb_dist_spmv(state->tuned, state->x, state->y, trial_stream(trial));
}

void spmv_run_case(struct trial *trial)
{
    const struct spmv_state *state = trial->state;
    dist_spmv_run(&state->spmv.plan, state->x, state->y);
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    const struct spmv_problem *problem = trial->problem;
    const struct matrix *matrix = &problem->input.matrix;
    const struct spmv_state *state = trial->state;
    const size_t size = dtype_size(trial->dtype);
    if (probes_run(trial, outcome))
        return -1;
    outcome_reject_ranks(outcome, trial,
                         watch_fingerprint(trial, WATCH_SHARED) !=
                             problem->fingerprints[trial->gpu != HOST],
                         "it wrote to the matrix");
    if (outcome->status == STATUS_OK && !isfinite(outcome->value))
        return range_skip(trial->error, trial->dtype, "the sum of y overflows");

    case_spmv_describe(&state->spmv, &problem->input, outcome);
    const struct matrix_shape shape = matrix->shape;
    outcome->bytes = (double)(shape.entries + shape.rows) * (double)(size + sizeof(int32_t)) +
                     (double)shape.columns * (double)size;
    outcome->flops = 2 * (double)shape.entries;
    return 0;
}

static int resolve(struct settings *settings, struct error *error)
{
    setting_edit(settings, "allreduce")->unused = true; /* a product only exchanges halos */
    return case_matrix_resolve(settings, error);
}

const struct workload spmv_workload = {
    .name = "spmv",
    .help = "a sparse matrix times a vector",
    .size_unit = "rows",
    .run_name = "SpMV call",
    .traits = TRAIT_COMMUNICATES | TRAIT_REUSES_SETUP,
    .params = (const struct param[]){MATRIX_PARAMS("2^20"), STORAGE_PARAM, PARTITION_PARAM, {0}},
    .variants =
        (const struct variant[]){
            {"csr-scalar", "a thread for each row", TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare,
             spmv_run_case, SPMV_CSR_SCALAR},
            {"csr-vector", "part of a warp for each row", TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare,
             spmv_run_case, SPMV_CSR_VECTOR},
            {"cusparse", "cuSPARSE on CSR, algorithm 1", TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare,
             spmv_run_case, SPMV_CUSPARSE_ALG1},
            {"cusparse-alg2", "cuSPARSE on CSR, algorithm 2", TRAIT_GPU | TRAIT_KEEPS_INPUTS,
             prepare, spmv_run_case, SPMV_CUSPARSE_ALG2},
            {"cusparse-sell", "cuSPARSE on sliced ELL",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS | TRAIT_COPIES_MATRIX, prepare, spmv_run_case,
             SPMV_CUSPARSE_SELL},
            {"cusparse-bsr", "cuSPARSE on BSR, with its fastest block size",
             TRAIT_GPU | TRAIT_KEEPS_INPUTS | TRAIT_COPIES_MATRIX, prepare, spmv_run_case,
             SPMV_CUSPARSE_BSR, cusparse_bsr_why_absent},
            {"cusparse-op", "cuSPARSE's SpMVOp on CSR", TRAIT_GPU | TRAIT_KEEPS_INPUTS, prepare,
             spmv_run_case, SPMV_CUSPARSE_OP, cusparse_op_why_absent},
            {"tuned", "rb_spmv: a format chosen from the matrix's structure",
             TRAIT_GPU | TRAIT_TUNED | TRAIT_KEEPS_INPUTS | TRAIT_COPIES_MATRIX, prepare_tuned,
             run_tuned},
            {"cpu", "OpenMP, rows shared by entries", TRAIT_KEEPS_INPUTS, prepare, spmv_run_case,
             SPMV_CPU},
            {0},
        },
    .baseline = "cusparse",
    .bound_by_memory = true,
    .problem_size = sizeof(struct spmv_problem),
    .state_size = sizeof(struct spmv_state),
    .resolve = resolve,
    .check_inputs = check_inputs,
    .footprint = footprint,
    .describe_split = case_matrix_describe_split,
    .make_problem = spmv_make_problem,
    .setup = setup,
    .verify = verify,
    .judge = spmv_judge,
    .probes = &spmv_probes,
};
