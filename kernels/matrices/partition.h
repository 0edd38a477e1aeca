/* Which part owns which rows of a matrix. Only partition_open needs MPI. */
#pragma once

#include "kernels/distributed/layout.h"
#include "kernels/matrices/files/market.h"
#include "kernels/matrices/grid.h"

struct partition {
    enum partition_kind kind; /* never PARTITION_AUTO */
    double time_us;           /* that METIS took, or NaN */

    /* Of any kind but consecutive rows, for which the matrix's source works out the bounds: */
    struct matrix_shape shape;
    struct halo_size halo;
    struct grid grid;      /* of boxes */
    const int32_t *owners; /* of each row, otherwise */
};

/* Finds all that is wrong with a partition file. */
int partition_check(const struct matrix_spec *spec, int parts, struct error *error);

/* The kind and the halo. The halo's `elements` are -1 where they would take long to count. A
 * partition that does not suit the matrix gives ERROR_SKIPPED, here and below. */
int partition_describe(struct partition *partition, const struct matrix_spec *spec, int parts,
                       struct error *error);

/* Collective; ranks agree on a failure. Unless the rows are consecutive, it also makes this rank's
 * `layout`. In a prediction, rank 0 takes the part with the largest halo. */
int partition_open(struct partition *partition, struct layout *layout, struct scope *scope,
                   const struct team *team, const struct matrix_spec *spec);

/* Lists the rows of all parts, part after part, each in ascending order. `starts` gets where each
 * part begins, and where the last ends. NULL if memory is out. */
int32_t *partition_list_rows(const int32_t *owners, int64_t rows, int parts, int64_t **starts,
                             struct scope *scope);

/* Whether this build has METIS. */
bool metis_is_built(void);

/* Fills `owners` with parts that have about as many entries each, and cut few entries. */
int metis_partition(const struct stored_rows *matrix, int parts, uint64_t seed, int32_t *owners,
                    struct error *error);
