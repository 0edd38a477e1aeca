#include "kernels/lib/solver/linear_system.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/core/random.h"
#include "kernels/lib/arrays.h"
#include "kernels/lib/double_double.h"
#include "kernels/lib/solver/solver.h"
#include "kernels/matrices/files/vector_file.h"

int system_resolve(struct settings *settings, struct error *error)
{
    return solver_resolve(settings, error) || case_matrix_resolve(settings, error) ? -1 : 0;
}

int system_check_vectors(const struct settings *settings, struct error *error)
{
    const struct matrix_spec spec = case_matrix_spec(settings);
    const char *initial = setting_path(settings, "initial");
    if (initial && vector_file_is_archive(initial))
        return error_set(error, "initial: %s is a tar archive; unpack it and name the vector",
                         initial);
    const char *const vectors[] = {setting_path(settings, "rhs"), initial};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (vectors[i] &&
            vector_file_check(spec.cache, vectors[i], matrix_estimate(&spec).rows, error))
            return -1;
    return case_matrix_check_partition(settings, error);
}

void system_write(struct trial *trial, void *vector, const double *values, double sign)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    struct scope temporary = {.error = trial->error};
    void *typed = scope_alloc(&temporary, HOST, rows, dtype_size(trial->dtype));
    if (typed) {
#pragma omp parallel for schedule(static)
        for (int64_t i = 0; i < rows; i++)
            dtype_store(trial->dtype, typed, i, sign * values[i]);
        memory_write(trial->gpu, vector, typed, system_vector_bytes(trial));
    }
    scope_close(&temporary);
}

void *system_place(struct trial *trial, const double *values)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    void *vector = scope_alloc(trial->scope, trial->gpu, rows, dtype_size(trial->dtype));
    if (vector && values)
        system_write(trial, vector, values, 1);
    return vector;
}

static int require_range(struct trial *trial, const char *parameter, const double *vector,
                         bool each_matters)
{
    const struct layout rows = system_matrix(trial)->rows;
    const bool all_underflow = dtype_underflows(trial->dtype, system_largest(trial, vector));
    for (int64_t i = 0; i < rows.count && !error_status(trial->error); i++)
        if (isinf(dtype_round(trial->dtype, vector[i])) ||
            ((each_matters || all_underflow) && dtype_underflows(trial->dtype, fabs(vector[i]))))
            range_skip(trial->error, trial->dtype, "row %" PRId64 " of %s is %g, which %s",
                       layout_global(&rows, i) + 1, parameter, vector[i],
                       fabs(vector[i]) > 1 ? "overflows" : "underflows");
    return trial_agree(trial);
}

/* A file is read and written in consecutive parts. */
int system_read_file(struct trial *trial, const char *path, double *vector, struct error *error)
{
    const struct layout *rows = &system_matrix(trial)->rows;
    if (rows->starts)
        return vector_file_read(path, trial->team, rows->range, vector, error);
    struct scope scope = {.error = error};
    const struct span part = team_span(trial->team, rows->total);
    double *even = scope_alloc(&scope, HOST, part.count, sizeof *even);
    if (!team_agree(trial->team, error) && !vector_file_read(path, trial->team, part, even, error))
        layout_move(rows, trial->team, FROM_EVEN_PARTS, vector, even, error);
    scope_close(&scope);
    return error_status(error);
}

/* A prediction's share takes as long with any values, and a file's may all be zero there. */
static const char *path_to_read(const struct trial *trial, const char *parameter)
{
    return team_has_all_parts(trial->team) ? setting_path(trial->settings, parameter) : NULL;
}

static double *read_vector(struct trial *trial, const char *parameter, double default_value,
                           bool each_matters)
{
    const struct layout rows = system_matrix(trial)->rows;
    const char *path = path_to_read(trial, parameter);
    double *vector = scope_alloc(trial->problem_scope, HOST, rows.count, sizeof *vector);
    if (trial_agree(trial) || (path && (system_read_file(trial, path, vector, trial->error) ||
                                        require_range(trial, parameter, vector, each_matters))))
        return NULL;
    for (int64_t i = 0; i < rows.count && !path; i++)
        vector[i] = default_value;
    return vector;
}

int system_read_vectors(struct trial *trial, double default_b, double default_start,
                        bool each_of_b_matters)
{
    struct linear_system *system = trial->problem;
    const int64_t rows = system_matrix(trial)->rows.count;
    system->b = system->given_b = read_vector(trial, "rhs", default_b, each_of_b_matters);
    system->start = read_vector(trial, "initial", default_start, false);
    if (system->b && trial->dtype == DTYPE_F32 && path_to_read(trial, "rhs"))
        system->b = scope_alloc(trial->problem_scope, HOST, rows, sizeof *system->b);
    if (trial_agree(trial) || !system->b || !system->start)
        return -1;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < rows; i++) {
        system->b[i] = dtype_round(trial->dtype, system->given_b[i]);
        system->start[i] = dtype_round(trial->dtype, system->start[i]);
    }
    return 0;
}

double *system_fetch(struct trial *trial, const void *vector, struct scope *scope)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    double *values = scope_alloc(scope, HOST, rows, sizeof *values);
    if (values)
        readback_doubles(
            (struct readback){trial->gpu, vector, rows, dtype_size(trial->dtype), trial->error},
            trial->dtype, values);
    return trial_agree(trial) ? NULL : values;
}

double system_largest(const struct trial *trial, const double *vector)
{
    double largest = 0;
    for (int64_t i = 0; i < system_matrix(trial)->rows.count; i++)
        largest = max_or_nan(largest, fabs(vector[i]));
    return team_max(trial->team, largest);
}

static struct double_double own_sum(const struct trial *trial, const double *vector)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    struct double_double sum = {0};
#pragma omp parallel for reduction(double_double : sum)
    for (int64_t i = 0; i < rows; i++)
        sum = dd_add(sum, vector[i]);
    return sum;
}

double system_sum(const struct trial *trial, const double *vector)
{
    return dd_value(dd_total(trial->team, own_sum(trial, vector)));
}

double system_norm(const struct trial *trial, const double *vector, const double *weights)
{
    const int64_t rows = system_matrix(trial)->rows.count;
    double largest = 0, squares = 0; /* relative to the largest, so that they stay in range */
    for (int64_t i = 0; i < rows; i++)
        largest = max_or_nan(largest, fabs(vector[i] * (weights ? weights[i] : 1)));
    largest = team_max(trial->team, largest);
    for (int64_t i = 0; i < rows && largest > 0; i++)
        squares += pow(vector[i] * (weights ? weights[i] : 1) / largest, 2);
    return largest * sqrt(team_sum(trial->team, squares));
}

struct checksum {
    const struct linear_system *system;
    uint64_t sum; /* of a term for each entry, so their order does not matter */
};

static void add_entry(struct checksum *checksum, int64_t row, int64_t column, double value)
{
    const double given = checksum->system->input.matrix.is_negated ? -value : value;
    uint64_t bits;
    memcpy(&bits, &given, sizeof bits);
    if (given != 0)
        checksum->sum += random_mix(bits ^ random_bits((uint64_t)row, column));
}

/* b counts as the column before the first. */
static void add_chunk(const struct row_chunk *chunk, void *visitor)
{
    struct checksum *checksum = visitor;
    const struct linear_system *system = checksum->system;
    for (int64_t i = 0; i < chunk->rows.count; i++) {
        const int64_t row = matrix_row(&system->input.matrix, chunk->rows.first + i);
        add_entry(checksum, row, -1, system->given_b[chunk->rows.first + i]);
        for (int64_t entry = chunk->row_start[i]; entry < chunk->row_start[i + 1]; entry++)
            add_entry(checksum, row, chunk->column[entry], chunk->value[entry]);
    }
}

uint64_t system_checksum(struct trial *trial)
{
    struct checksum checksum = {trial->problem};
    matrix_visit(system_matrix(trial), add_chunk, &checksum, trial->error);
    MPI_Allreduce(MPI_IN_PLACE, &checksum.sum, 1, MPI_UINT64_T, MPI_SUM, trial->team->comm);
    return checksum.sum;
}

void system_report(struct trial *trial, struct outcome *outcome, const struct case_spmv *spmv,
                   solution_fetcher fetch)
{
    struct scope scope = {.error = trial->error};
    const double *x = fetch(trial, &scope);
    const struct double_double sum = x ? own_sum(trial, x) : (struct double_double){0};
    scope_close(&scope);
    outcome->own_value = dd_value(sum);
    outcome->value = dd_value(dd_total(trial->team, sum));
    case_spmv_describe(spmv, &((const struct linear_system *)trial->problem)->input, outcome);
}
