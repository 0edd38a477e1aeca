/* Turns a rank's rows, with global columns, into a split matrix and its halo. */
#pragma once

#include <math.h>

#include "kernels/distributed/layout.h"
#include "kernels/distributed/spmv.h"

/* Some rows that follow each other on a rank. */
struct row_chunk {
    struct span rows;         /* among the rank's own */
    const int64_t *row_start; /* rows.count + 1 indices into the two arrays below */
    const int64_t *column;
    const double *value;
};

typedef void chunk_visitor(const struct row_chunk *chunk, void *visitor);

struct row_source {
    struct layout rows, columns; /* of y and of x */
    int64_t entries;             /* on this rank */
    int64_t mean_entries;        /* of all parts */
    struct span column_range;    /* holds every column of this rank's entries */
    int64_t max_chunk_rows, max_chunk_entries;

    /* Passes this rank's rows to `visit` in order. Not collective. */
    int (*visit)(const void *state, chunk_visitor *visit, void *visitor, struct error *error);
    const void *state;
};

struct split_options {
    struct gpu *gpu;
    enum dtype dtype;
    bool diagonal_apart; /* the diagonal goes to `diagonal`, and `local` is without it */
    size_t guard_bytes;  /* around each array, so that a read past its end gets a NaN or -1 */
};

/* All below are collective, and ranks agree on a failure. */

/* A part past RB_CSR_MAX, or a value that overflows the dtype, gives ERROR_SKIPPED. */
int split_build(struct split_matrix *split, struct scope *scope, const struct team *team,
                const struct row_source *source, const struct split_options *options);

/* Fills in the halo from its ghost columns. Its messages are for elements of `element_size`. */
int halo_plan(struct halo *halo, struct scope *scope, const struct team *team,
              const struct layout *layout, struct gpu *gpu, size_t element_size);

/* For references: brings the ghosts of the host vector `own` by plain MPI. */
int halo_fetch_ghosts(const struct halo *halo, const struct layout *layout, const struct team *team,
                      const double *own, double *ghosts, struct error *error);

/* An element of such a vector, by its global column. NaN for one that this rank does not have. */
static inline double halo_entry(const struct halo *halo, const struct layout *layout,
                                const double *own, const double *ghosts, int64_t column)
{
    const int64_t local = layout_local(layout, column);
    if (local >= 0)
        return own[local];
    const int64_t at = sorted_count_below(halo->ghost_columns, halo->ghost_count, column);
    const bool is_ghost = at < halo->ghost_count && halo->ghost_columns[at] == column;
    return is_ghost ? ghosts[halo->ghost_slots[at]] : NAN;
}
