/* The system as cg solves it: its sign, its preconditioner, its size, and whether it fits the
 * dtype. */
#include <inttypes.h>

#include "kernels/workloads/cg/cg.h"

struct diagonal_visitor {
    const struct matrix *matrix;
    int64_t longest_row;
    double *diagonal;
};

static void read_diagonal(const struct row_chunk *chunk, void *visitor)
{
    struct diagonal_visitor *found = visitor;
    for (int64_t i = 0; i < chunk->rows.count; i++) {
        const int64_t row = matrix_row(found->matrix, chunk->rows.first + i),
                      first = chunk->row_start[i];
        const int64_t length = chunk->row_start[i + 1] - first;
        const int64_t at = sorted_count_below(chunk->column + first, length, row);
        const bool is_stored = at < length && chunk->column[first + at] == row;
        found->diagonal[chunk->rows.first + i] = is_stored ? chunk->value[first + at] : 0;
        found->longest_row = max_i64(found->longest_row, length);
    }
}

int cg_choose_sign(struct trial *trial)
{
    struct linear_system *system = trial->problem;
    struct matrix *matrix = &system->input.matrix;
    struct scope scope = {.error = trial->error};
    double *diagonal = scope_alloc_zeroed(&scope, HOST, matrix->rows.count, sizeof *diagonal);
    bool has_positive = false, has_negative = false;
    if (diagonal)
        matrix_visit(matrix, read_diagonal,
                     &(struct diagonal_visitor){matrix, .diagonal = diagonal}, trial->error);
    for (int64_t i = 0; diagonal && i < matrix->rows.count; i++) {
        has_positive |= diagonal[i] > 0;
        has_negative |= diagonal[i] < 0;
    }
    scope_close(&scope);
    matrix->is_negated =
        !team_any(trial->team, has_positive) && team_any(trial->team, has_negative);
    for (int64_t i = 0; matrix->is_negated && i < matrix->rows.count; i++) {
        system->given_b[i] = -system->given_b[i];
        system->b[i] = dtype_round(trial->dtype, system->given_b[i]);
    }
    return trial_agree(trial);
}

static int require_diagonal(struct trial *trial, const double *diagonal, bool is_preconditioned)
{
    const struct layout rows = system_matrix(trial)->rows;
    for (int64_t i = 0; i < rows.count && !error_status(trial->error); i++)
        if (is_preconditioned && diagonal[i] <= 0)
            error_skip(trial->error,
                       "the matrix is not %s definite: row %" PRId64 " has %g on the diagonal",
                       cg_sign_word(trial), layout_global(&rows, i) + 1, diagonal[i] + 0.0);
        else if (dtype_underflows(trial->dtype, fabs(diagonal[i])))
            range_skip(trial->error, trial->dtype, "the diagonal of row %" PRId64 " underflows",
                       layout_global(&rows, i) + 1);
    return trial_agree(trial);
}

static int invert_diagonal(struct trial *trial, struct cg_reference *reference,
                           const double *diagonal)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    double *inverse = scope_alloc(trial->problem_scope, HOST, rows, sizeof *inverse);
    for (int64_t i = 0; inverse && i < rows; i++)
        inverse[i] = dtype_round(trial->dtype, 1 / diagonal[i]);
    reference->inverse_diagonal = inverse;
    return trial_agree(trial);
}

static int measure_matrix(struct trial *trial, struct cg_reference *reference, double *scratch)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    double *scale = scratch, *row_sums = scratch + rows;
    for (int64_t i = 0; i < rows; i++)
        scale[i] = cg_scale(reference, i);
    if (system_multiply(trial, scale, (struct host_product){scratch + 2 * rows, row_sums}))
        return -1;
    for (int64_t i = 0; i < rows; i++)
        row_sums[i] *= scale[i];
    const double norm = system_largest(trial, row_sums);
    reference->matrix_norm = norm == 0 ? 1 : norm; /* the solve finds what is wrong with A = 0 */
    return 0;
}

int cg_scale_system(struct trial *trial, struct cg_reference *reference, bool is_preconditioned)
{
    const struct matrix *matrix = system_matrix(trial);
    struct scope scope = {.error = trial->error};
    double *scratch = scope_alloc(&scope, HOST, 3 * matrix->rows.count, sizeof *scratch);
    struct diagonal_visitor found = {matrix, .diagonal = scratch};
    if (scratch)
        matrix_visit(matrix, read_diagonal, &found, trial->error);
    reference->longest_row = (int64_t)team_max(trial->team, (double)found.longest_row);
    const bool failed = trial_agree(trial) || !scratch ||
                        require_diagonal(trial, scratch, is_preconditioned) ||
                        (is_preconditioned && invert_diagonal(trial, reference, scratch)) ||
                        measure_matrix(trial, reference, scratch);
    scope_close(&scope);
    return failed ? -1 : 0;
}

/* A solve needs room above and below a typical value: r grows for a while, and then shrinks. */
static void require_room(struct trial *trial, enum dtype dtype, const char *what, double typical)
{
    const double room = dtype_roundoff(dtype);
    if (!(typical <= dtype_max(dtype) * room) || typical < dtype_min(dtype) / room)
        range_skip(trial->error, dtype, "%s would %s", what,
                   typical < 1 ? "underflow" : "overflow");
}

int cg_require_range(struct trial *trial)
{
    const struct cg_state *state = trial->state;
    const double *b = ((const struct linear_system *)trial->problem)->b;
    const double *inverse_diagonal = state->reference->inverse_diagonal;
    double u = 0;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++)
        u = fmax(u, fabs(b[i]) * (inverse_diagonal ? inverse_diagonal[i] : 1));
    u = team_max(trial->team, u);

    const double r = system_largest(trial, b), norm = state->reference->matrix_norm;
    require_room(trial, trial->dtype, "the residual", r);
    require_room(trial, trial->dtype, "x", u / norm);
    require_room(trial, trial->dtype, "the products with A", r * norm);
    if (state->algorithm == RB_CG_PIPELINED)
        require_room(trial, trial->dtype, "the products with A twice", r * norm * norm);
    const double dots[] = {r * r, r * u, r * norm * u};
    for (size_t i = 0; i < COUNT_OF(dots); i++)
        require_room(trial, cg_dot_dtype(trial), "the dot products", dots[i]);
    return error_status(trial->error);
}
