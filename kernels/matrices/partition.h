/* Splits rows by non-zeros: a rank's rows are those that start within its even share of entries. */
#pragma once

#include "kernels/distributed/team.h"
#include "kernels/matrices/local_rows.h"

/* Of the rows that this rank has counted, those that start before this entry of the whole matrix.
 */
typedef struct row_bound rows_before_function(const void *counted, int64_t entry);

/* Collective. Every row is counted by one rank. From the matrix's shape, it fills in its part,
 * rows and entries, and `bounds`, which it keeps: one for each part, and one for the end. */
void partition_rows(struct matrix *matrix, struct row_bound *bounds, const struct team *team,
                    rows_before_function *rows_before, const void *counted);

static inline struct span partition_part(const struct matrix *matrix, int part)
{
    const struct row_bound *bound = &matrix->bounds[part];
    return (struct span){bound->rows, bound[1].rows - bound->rows};
}
