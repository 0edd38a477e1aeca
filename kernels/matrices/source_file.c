/* Rank 0 parses a file, and sends every other rank its rows. */
#include <omp.h>
#include <string.h>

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

static void fill(const struct matrix *matrix, struct span rows, struct block_target target)
{
    const struct stored_rows *own = matrix->source->state;
    const int64_t *row_start = own->row_start + rows.first;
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

/* Consecutive rows, in the arrays of the whole. */
static struct stored_rows view_rows(const struct stored_rows *whole, struct span rows)
{
    struct stored_rows view = *whole;
    view.row_start += rows.first;
    view.shape.rows = rows.count;
    view.shape.entries = view.row_start[rows.count] - view.row_start[0];
    return view;
}

static struct stored_rows alloc_rows(struct matrix_shape shape, struct scope *scope)
{
    return (struct stored_rows){shape, scope_alloc(scope, HOST, shape.rows + 1, sizeof(int64_t)),
                                scope_alloc(scope, HOST, shape.entries, sizeof(int32_t)),
                                scope_alloc(scope, HOST, shape.entries, sizeof(double))};
}

/* What rank 0 needs to hand out the parts. */
struct dealer {
    const struct matrix *matrix;
    const struct stored_rows *whole; /* NULL on the other ranks */
    const int32_t *list;             /* the rows of all parts, unless they are consecutive */
    int64_t *starts;                 /* of each part in that list */
};

static struct matrix_shape shape_of_part(const struct dealer *dealer, int part)
{
    if (!dealer->list)
        return view_rows(dealer->whole, partition_part(dealer->matrix, part)).shape;
    const int64_t *row_start = dealer->whole->row_start;
    struct matrix_shape shape = {dealer->starts[part + 1] - dealer->starts[part],
                                 dealer->whole->shape.columns};
    for (const int32_t *row = dealer->list + dealer->starts[part];
         row < dealer->list + dealer->starts[part + 1]; row++)
        shape.entries += row_start[*row + 1] - row_start[*row];
    return shape;
}

/* Rows that are not consecutive are copied to `room`. */
static struct stored_rows rows_of_part(const struct dealer *dealer, int part,
                                       struct stored_rows room)
{
    const struct stored_rows *whole = dealer->whole;
    if (!dealer->list)
        return view_rows(whole, partition_part(dealer->matrix, part));
    room.shape = shape_of_part(dealer, part);
    room.row_start[0] = 0;
    for (int64_t i = 0; i < room.shape.rows; i++) {
        const int64_t *bounds = whole->row_start + dealer->list[dealer->starts[part] + i];
        const size_t length = (size_t)(bounds[1] - bounds[0]);
        memcpy(room.column + room.row_start[i], whole->column + bounds[0],
               length * sizeof(int32_t));
        memcpy(room.value + room.row_start[i], whole->value + bounds[0], length * sizeof(double));
        room.row_start[i + 1] = room.row_start[i] + (int64_t)length;
    }
    return room;
}

static void send_rows(const struct team *team, int peer, struct stored_rows rows)
{
    team_send(team, peer, rows.row_start, rows.shape.rows + 1, sizeof(int64_t));
    team_send(team, peer, rows.column + rows.row_start[0], rows.shape.entries, sizeof(int32_t));
    team_send(team, peer, rows.value + rows.row_start[0], rows.shape.entries, sizeof(double));
}

static void receive_rows(const struct team *team, const struct stored_rows *own)
{
    team_receive(team, 0, own->row_start, own->shape.rows + 1, sizeof(int64_t));
    team_receive(team, 0, own->column, own->shape.entries, sizeof(int32_t));
    team_receive(team, 0, own->value, own->shape.entries, sizeof(double));
    for (int64_t row = own->shape.rows; row >= 0; row--)
        own->row_start[row] -= own->row_start[0];
}

/* Tells each rank the shape of its part. On rank 0, it returns one that holds any part. */
static struct matrix_shape deal_shapes(const struct dealer *dealer, const struct team *team)
{
    struct matrix_shape largest = {0};
    if (!dealer->whole) {
        team_receive(team, 0, &largest, 1, sizeof largest);
        return largest;
    }
    for (int rank = 0; rank < team->size; rank++) {
        const struct matrix_shape shape =
            shape_of_part(dealer, rank ? team_part_of(team, rank) : dealer->matrix->rows.part);
        if (rank > 0)
            team_send(team, rank, &shape, 1, sizeof shape);
        largest = (struct matrix_shape){max_i64(largest.rows, shape.rows), shape.columns,
                                        max_i64(largest.entries, shape.entries)};
    }
    return largest;
}

/* Rank 0 keeps its own rows last, and needs no copy of consecutive ones. */
static int distribute(struct matrix *matrix, struct scope *scope, const struct team *team,
                      const struct dealer *dealer)
{
    const struct matrix_shape shape = deal_shapes(dealer, team);
    const int64_t blocks = divide_up(matrix->rows.count, BLOCK_ROWS);
    int64_t *block_start = scope_alloc(scope, HOST, blocks + 1, sizeof *block_start);
    struct stored_rows *own = scope_new(scope, sizeof *own);
    const struct matrix_source source = {block_start, fill, own, omp_get_max_threads()};
    matrix->source = scope_copy(scope, HOST, &source, 1, sizeof source);
    if (own && (!dealer->whole || dealer->list))
        *own = alloc_rows(shape, scope);
    if (team_agree(team, scope->error) || !own)
        return -1;

    if (!dealer->whole) {
        receive_rows(team, own);
    } else {
        for (int peer = 1; peer < team->size; peer++)
            send_rows(team, peer, rows_of_part(dealer, team_part_of(team, peer), *own));
        *own = rows_of_part(dealer, matrix->rows.part, *own);
    }
    matrix->entries = own->shape.entries;
    for (int64_t block = 0; block <= blocks; block++)
        block_start[block] =
            own->row_start[min_i64(block * BLOCK_ROWS, own->shape.rows)] - own->row_start[0];
    return 0;
}

static int open_file(struct matrix *matrix, struct scope *scope, const struct team *team,
                     const struct matrix_spec *spec)
{
    const int32_t *owners = matrix->partition.owners;
    struct scope scratch = {.error = scope->error};
    struct dealer dealer = {
        matrix,
        team->rank == 0 ? file_cache_rows(spec->cache, scope, spec->path, spec->transpose) : NULL};
    if (dealer.whole)
        matrix->shape = dealer.whole->shape;
    if (dealer.whole && owners && matrix->shape.rows != matrix->rows.total)
        error_set(scope->error, "%s has changed while it was read", spec->path);
    else if (dealer.whole && owners)
        dealer.list =
            partition_list_rows(owners, matrix->shape.rows, team->parts, &dealer.starts, &scratch);
    team_await(team, &matrix->shape, sizeof matrix->shape);
    matrix->column_range = (struct span){0, matrix->shape.columns};
    if (team_spread_error(team, scope->error) == 0 &&
        (owners || partition_rows(matrix, scope, team, rows_before, dealer.whole) == 0))
        distribute(matrix, scope, team, &dealer);
    scope_close(&scratch);
    return error_status(scope->error);
}

const struct source_kind file_source = {check, require_symmetric, open_file};
