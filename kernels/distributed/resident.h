/*
 * A matrix that stays in shared memory, for a solver that runs as one kernel. Each block owns
 * consecutive rows. It gets the elements of other blocks and of other ranks alike, as flagged
 * values, so the kernel has no barrier of the grid. resident.cuh has the block's side.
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

/* A block's part of the matrix is one image, which it copies to shared memory. These are the places
 * of its arrays. An external is an element that the block's rows need and do not own. */
struct resident_image {
    int targets, values, externals, row_start, columns, put_rows, bytes;
};

struct resident_matrix {
    int blocks; /* alike on all ranks; 0 if the system does not fit */
    int rows, rows_of_block, lanes;
    int width; /* of a vector with room for the externals */
    struct resident_image image;
    const char *images;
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

/* The vectors that a solver keeps beside the matrix. It can multiply the wide ones. */
struct resident_vectors {
    int wide, narrow;
};

/* Collective. `kernel` is the solver's. */
GPU_CODE int resident_plan(struct resident_matrix *plan, const struct rb_dist_matrix *matrix,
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
