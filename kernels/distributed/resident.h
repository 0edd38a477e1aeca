/*
 * A matrix for a solver that runs as one kernel. Each block owns a compact tile of rows, and keeps
 * their vectors in shared memory, with as much of the matrix as fits. It streams the rest. It gets
 * the elements of other blocks and of other ranks alike, as flagged values, so the kernel has no
 * barrier of the grid. resident.cuh has the block's side.
 */
#pragma once

#include "kernels/distributed/spmv.h"

BEGIN_C

enum { RESIDENT_THREADS = 512 };

/* A GPU with a display ends a kernel that runs for seconds. */
enum { MAX_RESIDENT_ITERATIONS = 4096 };

/* Sums that differ in their number of terms take different areas, so no slot lies unused. */
enum { SUM_AREAS = 2, MAX_SUM_TERMS = 3 };

/* The last rounds. Sums that leave the rank out count apart, so the ranks stay in step. */
struct resident_rounds {
    unsigned elements, sums[2][SUM_AREAS];
};

/* A block's lists are one image, which it copies to shared memory. These are their places. An
 * external is an element that the block's rows need and do not own. */
struct resident_image {
    int targets, externals, put_rows, shared_rows, bytes;
};

struct resident_matrix {
    int blocks; /* alike on all ranks; 0 if the system does not suit */
    int rows, rows_of_block, lanes;
    int max_externals;
    const int32_t *order; /* the rows of the first block, of the second, and so on */
    struct resident_image image;
    const char *images;

    /* The entries. A block keeps its first batches in shared memory, and the next ones in L2. */
    const char *batches;
    int batches_of_block, kept_batches, cached_batches;

    int kept_vectors;      /* in shared memory, beside the one that is multiplied */
    char *spilled_vectors; /* the others */
    size_t shared_bytes;

    uint64_t *elements;        /* flagged[2][rows], which the blocks put for each other */
    uint64_t *slots;           /* flagged[2][SUM_AREAS][2][MAX_SUM_TERMS][all ranks' blocks] */
    uint64_t *const *slots_on; /* of each rank; on the GPU */
    int max_ranks;             /* that `slots` has room for */
    struct resident_rounds *rounds;

    /* Of one launch: */
    int ranks, rank; /* 1 and 0 where nothing is sent */
    struct flagged_halo halo;
    struct wait_limit limit;
};

/* What a solver holds beside the vector that it multiplies. */
struct resident_vectors {
    int count;
    bool has_more_externals; /* of a second vector */
    int moved_otherwise;     /* vectors that an iteration of its other kernels reads or writes */
};

/* Collective. `kernel` is the solver's, and `spmv` what it multiplies by otherwise. */
GPU_CODE int resident_plan(struct resident_matrix *plan, const struct rb_dist_spmv_plan *spmv,
                           struct scope *scope, const void *kernel,
                           struct resident_vectors vectors);

/* False also while a wrapper must see every call. */
static inline bool resident_can_run(const struct resident_matrix *plan, const struct rb_comm *comm)
{
    return plan->blocks > 0 && (!comm->is_divided || comm->direct.has_sums);
}

/* The kernel takes a struct resident_matrix, and then `argument`. */
GPU_CODE void resident_launch(const struct resident_matrix *plan,
                              const struct rb_dist_matrix *matrix, const void *kernel,
                              const void *argument);

END_C
