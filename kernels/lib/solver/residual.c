/* These read the matrix's source, and fetch ghosts by plain MPI: they share nothing with a variant.
 */
#include "kernels/lib/solver/linear_system.h"

#include "kernels/lib/double_double.h"

/* Of a row's magnitudes. A file may keep only 15 digits. */
static const double MAX_ZERO_ROW_SUM = 1e-14;

struct row_visitor {
    const struct trial *trial;
    const double *v, *ghosts;
    struct host_product product;
    enum dtype dtype; /* that a product rounds the matrix to */
    struct true_residual *residual;
};

static const struct split_matrix *split_of(const struct trial *trial)
{
    return &((const struct linear_system *)trial->problem)->input.splits[trial->gpu != HOST];
}

static double element_of_v(const struct row_visitor *task, int64_t column)
{
    return halo_entry(&split_of(task->trial)->halo, &system_matrix(task->trial)->columns, task->v,
                      task->ghosts, column);
}

static int visit_rows(struct trial *trial, void (*visit)(const struct row_chunk *, void *),
                      struct row_visitor task)
{
    const struct split_matrix *split = split_of(trial);
    struct scope scope = {.error = trial->error};
    double *ghosts = scope_alloc(&scope, HOST, split->remote.columns, sizeof *ghosts);
    task.ghosts = ghosts;
    if (!trial_agree(trial) && !halo_fetch_ghosts(&split->halo, &system_matrix(trial)->columns,
                                                  trial->team, task.v, ghosts, trial->error))
        matrix_visit(system_matrix(trial), visit, &task, trial->error);
    scope_close(&scope);
    return trial_agree(trial);
}

static void multiply_chunk(const struct row_chunk *chunk, void *visitor)
{
    const struct row_visitor *task = visitor;
    const int64_t offset = chunk->rows.first;
#pragma omp parallel for schedule(dynamic, 256) if (chunk->rows.count > 256)
    for (int64_t i = 0; i < chunk->rows.count; i++) {
        struct double_double sum = {0};
        double magnitude = 0;
        for (int64_t entry = chunk->row_start[i]; entry < chunk->row_start[i + 1]; entry++) {
            const double term = dtype_round(task->dtype, chunk->value[entry]) *
                                element_of_v(task, chunk->column[entry]);
            sum = dd_add(sum, term);
            magnitude += fabs(term);
        }
        task->product.value[offset + i] = dd_value(sum);
        task->product.magnitude[offset + i] = magnitude;
    }
}

int system_multiply_as(struct trial *trial, enum dtype dtype, const double *v,
                       struct host_product product)
{
    return visit_rows(trial, multiply_chunk,
                      (struct row_visitor){trial, v, .product = product, .dtype = dtype});
}

/* The products are exact, since their rounding can be all of the residual of an ill-conditioned
 * system. */
static void subtract_chunk(const struct row_chunk *chunk, void *visitor)
{
    const struct row_visitor *task = visitor;
    const double *b = ((const struct linear_system *)task->trial->problem)->given_b;
    const int64_t offset = chunk->rows.first;
    bool all_zero = true;
#pragma omp parallel for schedule(dynamic, 256) reduction(& : all_zero) if (chunk->rows.count > 256)
    for (int64_t i = 0; i < chunk->rows.count; i++) {
        struct double_double r = {b[offset + i]};
        double sum = 0, magnitude = 0;
        for (int64_t entry = chunk->row_start[i]; entry < chunk->row_start[i + 1]; entry++) {
            r = dd_add_product(r, -chunk->value[entry], element_of_v(task, chunk->column[entry]));
            sum += chunk->value[entry];
            magnitude += fabs(chunk->value[entry]);
        }
        task->residual->r[offset + i] = dd_value(r);
        task->residual->weight[offset + i] = magnitude > DBL_MIN ? 1 / magnitude : 0;
        all_zero &= fabs(sum) <= MAX_ZERO_ROW_SUM * magnitude;
    }
    task->residual->rows_sum_to_zero &= all_zero;
}

int system_true_residual(struct trial *trial, const double *x, struct scope *scope,
                         struct true_residual *residual)
{
    const double *b = ((const struct linear_system *)trial->problem)->given_b;
    const int64_t rows = system_matrix(trial)->rows.count;
    *residual = (struct true_residual){scope_alloc(scope, HOST, rows, sizeof(double)),
                                       scope_alloc(scope, HOST, rows, sizeof(double)),
                                       .rows_sum_to_zero = true};
    if (visit_rows(trial, subtract_chunk, (struct row_visitor){trial, x, .residual = residual}))
        return -1;
    residual->size = system_norm(trial, residual->r, NULL);
    residual->norm = residual->size / system_norm(trial, b, NULL);
    residual->weighted_size = system_norm(trial, residual->r, residual->weight);
    residual->weighted_norm = residual->weighted_size / system_norm(trial, b, residual->weight);
    residual->rows_sum_to_zero = !team_any(trial->team, !residual->rows_sum_to_zero);
    return 0;
}

double system_residual_growth(struct trial *trial, const struct true_residual *residual)
{
    const struct linear_system *system = trial->problem;
    struct scope scope = {.error = trial->error};
    struct true_residual first;
    system_true_residual(trial, system->start, &scope, &first);
    scope_close(&scope);
    return residual->size / fmax(first.size, system_norm(trial, system->given_b, NULL));
}
