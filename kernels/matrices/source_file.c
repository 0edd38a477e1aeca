/* Rank 0 parses a file, and sends every other rank its rows. */
#include <omp.h>

#include "kernels/distributed/team.h"
#include "kernels/matrices/files/market.h"
#include "kernels/matrices/matrix.h"
#include "kernels/matrices/spec.h"

static const struct file_facts *facts_of(const struct matrix_spec *spec, struct error *error)
{
    return file_cache_facts(spec->cache, spec->path,
                            spec->transpose ? FILE_TRANSPOSED : FILE_AS_STORED, error);
}

static int check(const struct matrix_spec *spec, int64_t *zero_diagonal, struct error *error)
{
    const struct file_facts *facts = facts_of(spec, error);
    if (facts && zero_diagonal)
        *zero_diagonal = facts->first_zero_diagonal;
    return facts ? 0 : -1;
}

static int require_symmetric(const struct matrix_spec *spec, enum dtype dtype, struct error *error)
{
    struct scope scope = {.error = error};
    const struct stored_rows *rows =
        file_cache_rows(spec->cache, &scope, spec->path, spec->transpose);
    if (rows)
        symmetry_require(rows, dtype, error);
    scope_close(&scope);
    return error_status(error);
}

static struct matrix_shape estimate(const struct matrix_spec *spec)
{
    struct error gone = {ERROR_NONE}; /* opening the file will report it */
    const struct file_facts *facts = facts_of(spec, &gone);
    if (!facts)
        return (struct matrix_shape){0};
    return spec->transpose ? matrix_shape_transposed(facts->shape) : facts->shape;
}

static void fill(const struct matrix *matrix, struct span rows, struct block_target target)
{
    const struct stored_rows *own = matrix->source->state;
    const int64_t *row_start = own->row_start + (rows.first - matrix->rows.first);
    const int64_t shift = target.first_entry - row_start[0], end = row_start[rows.count];
    for (int64_t row = 0; row < rows.count; row++)
        target.row_start[row] = row_start[row] + shift;
    for (int64_t i = row_start[0]; i < end; i++) {
        target.column[i + shift] = own->column[i];
        target.value[i + shift] = own->value[i];
    }
}

static struct row_bound rows_before(const void *counted, int64_t entry)
{
    const struct stored_rows *whole = counted;
    if (!whole)
        return (struct row_bound){0};
    const int64_t rows = sorted_count_below(whole->row_start, whole->shape.rows, entry);
    return (struct row_bound){rows, whole->row_start[rows]};
}

static void send_rows(const struct team *team, int peer, const struct stored_rows *whole,
                      struct span rows)
{
    const int64_t first = whole->row_start[rows.first];
    const int64_t count = whole->row_start[span_end(rows)] - first;
    team_send(team, peer, whole->row_start + rows.first, rows.count + 1, sizeof(int64_t));
    team_send(team, peer, whole->column + first, count, sizeof(int32_t));
    team_send(team, peer, whole->value + first, count, sizeof(double));
}

static void receive_rows(const struct team *team, const struct stored_rows *own)
{
    team_receive(team, 0, own->row_start, own->shape.rows + 1, sizeof(int64_t));
    team_receive(team, 0, own->column, own->shape.entries, sizeof(int32_t));
    team_receive(team, 0, own->value, own->shape.entries, sizeof(double));
    for (int64_t row = own->shape.rows; row >= 0; row--)
        own->row_start[row] -= own->row_start[0];
}

/* `whole` is NULL but on rank 0, whose own rows need no copy. */
static int distribute(struct matrix *matrix, struct scope *scope, const struct team *team,
                      const struct stored_rows *whole)
{
    struct stored_rows own = whole ? *whole : (struct stored_rows){{0}};
    own.shape = (struct matrix_shape){matrix->rows.count, matrix->shape.columns, matrix->entries};
    if (whole) {
        own.row_start += matrix->rows.first;
    } else {
        own.row_start = scope_alloc(scope, HOST, own.shape.rows + 1, sizeof *own.row_start);
        own.column = scope_alloc(scope, HOST, own.shape.entries, sizeof *own.column);
        own.value = scope_alloc(scope, HOST, own.shape.entries, sizeof *own.value);
    }
    const int64_t blocks = divide_up(own.shape.rows, BLOCK_ROWS);
    int64_t *block_start = scope_alloc(scope, HOST, blocks + 1, sizeof *block_start);
    const struct matrix_source source = {
        block_start, fill, scope_copy(scope, HOST, &own, 1, sizeof own), omp_get_max_threads()};
    matrix->source = scope_copy(scope, HOST, &source, 1, sizeof source);
    if (team_agree(team, scope->error))
        return -1;

    if (whole)
        for (int peer = 1; peer < team->size; peer++)
            send_rows(team, peer, whole, partition_part(matrix, team_part_of(team, peer)));
    else
        receive_rows(team, &own);
    for (int64_t block = 0; block <= blocks; block++)
        block_start[block] =
            own.row_start[min_i64(block * BLOCK_ROWS, own.shape.rows)] - own.row_start[0];
    return 0;
}

static int open_file(struct matrix *matrix, struct scope *scope, const struct team *team,
                     const struct matrix_spec *spec)
{
    struct row_bound *bounds = scope_alloc(scope, HOST, team->parts + 1, sizeof *bounds);
    const struct stored_rows *whole =
        team->rank == 0 ? file_cache_rows(spec->cache, scope, spec->path, spec->transpose) : NULL;
    if (whole)
        matrix->shape = whole->shape;
    team_await(team, &matrix->shape, sizeof matrix->shape);
    if (team_spread_error(team, scope->error))
        return -1;

    partition_rows(matrix, bounds, team, rows_before, whole);
    matrix->column_range = (struct span){0, matrix->shape.columns};
    return distribute(matrix, scope, team, whole);
}

const struct source_kind file_source = {check, require_symmetric, estimate, open_file};
