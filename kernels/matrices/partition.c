#include "kernels/matrices/partition.h"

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
