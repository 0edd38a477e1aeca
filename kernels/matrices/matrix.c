#include "kernels/matrices/matrix.h"

#include <inttypes.h>

#include "kernels/matrices/source.h"

static const struct source_kind *kind_of(const struct matrix_spec *spec)
{
    return spec->path ? &file_source : &generated_source;
}

static const char *name_of(const struct matrix_spec *spec)
{
    return spec->path ? spec->path : GENERATOR_WORDS[spec->generator];
}

static int require_square(const struct matrix_spec *spec, struct error *error)
{
    const struct matrix_shape shape = matrix_estimate(spec);
    if (shape.rows == shape.columns)
        return 0;
    return error_skip(error, "%s: solving needs a square matrix, not %" PRId64 " x %" PRId64,
                      name_of(spec), shape.rows, shape.columns);
}

int matrix_check(const struct matrix_spec *spec, bool for_solving, struct error *error)
{
    int64_t zero_diagonal = -1;
    if (kind_of(spec)->check(spec, for_solving ? &zero_diagonal : NULL, error) ||
        (for_solving && require_square(spec, error)))
        return -1;
    if (zero_diagonal >= 0)
        return error_skip(error,
                          "%s: row %" PRId64 " has a zero on the diagonal, and the solver "
                          "divides by it",
                          name_of(spec), zero_diagonal + 1);
    return 0;
}

int matrix_check_symmetric(const struct matrix_spec *spec, enum dtype dtype, struct error *error)
{
    if (matrix_check(spec, false, error) || require_square(spec, error))
        return -1;
    if (kind_of(spec)->require_symmetric(spec, dtype, error))
        return error_prefix(error, "%s: ", name_of(spec));
    return 0;
}

struct matrix_shape matrix_estimate(const struct matrix_spec *spec)
{
    return kind_of(spec)->estimate(spec);
}

int matrix_open(struct matrix *matrix, struct scope *scope, const struct team *team,
                const struct matrix_spec *spec)
{
    *matrix = (struct matrix){{0}};
    if (kind_of(spec)->open(matrix, scope, team, spec))
        return -1;
    int64_t *row_starts = scope_alloc(scope, HOST, team->parts + 1, sizeof *row_starts);
    int64_t *column_starts = scope_alloc(scope, HOST, team->parts + 1, sizeof *column_starts);
    if (team_agree(team, scope->error))
        return -1;
    const struct matrix_shape shape = matrix->shape;
    for (int part = 0; part <= team->parts; part++) {
        row_starts[part] = matrix->bounds[part].rows;
        column_starts[part] = shape.rows == shape.columns
                                  ? row_starts[part]
                                  : span_share(shape.columns, team->parts, part).first;
    }
    matrix->row_layout = layout_consecutive(row_starts, team->parts, matrix->part);
    matrix->column_layout = layout_consecutive(column_starts, team->parts, matrix->part);
    matrix->columns = matrix->column_layout.range;
    return 0;
}

static int64_t weight_of(const struct row_bound *bound)
{
    return bound[1].entries - bound->entries + bound[1].rows - bound->rows;
}

/* One long row can make a part many times slower than the rest, and a prediction must see it. */
static int heaviest_part(const struct row_bound *bounds, int parts)
{
    int heaviest = 0;
    for (int part = 1; part < parts; part++)
        if (weight_of(&bounds[part]) > weight_of(&bounds[heaviest]))
            heaviest = part;
    return heaviest;
}

void partition_rows(struct matrix *matrix, struct row_bound *bounds, const struct team *team,
                    rows_before_function *rows_before, const void *counted)
{
    const struct matrix_shape shape = matrix->shape;
    if (shape.entries == 0) {
        for (int part = 0; part < team->parts; part++)
            bounds[part] = (struct row_bound){span_share(shape.rows, team->parts, part).first};
    } else {
        for (int part = 0; part < team->parts; part++)
            bounds[part] = rows_before(counted, span_share(shape.entries, team->parts, part).first);
        MPI_Allreduce(MPI_IN_PLACE, bounds, 2 * team->parts, MPI_INT64_T, MPI_SUM, team->comm);
    }
    bounds[team->parts] = (struct row_bound){shape.rows, shape.entries};

    const bool takes_heaviest = team->rank == 0 && !team_has_all_parts(team);
    matrix->bounds = bounds;
    matrix->part = takes_heaviest ? heaviest_part(bounds, team->parts) : team_part(team);
    matrix->rows = partition_part(matrix, matrix->part);
    matrix->entries = bounds[matrix->part + 1].entries - bounds[matrix->part].entries;
}
