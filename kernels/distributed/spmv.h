/* A matrix over ranks, and its SpMV: a rank multiplies its own columns while the halo travels. */
#pragma once

#include <rankbench/spmv.h>

#include "kernels/distributed/comm.h"

BEGIN_C

/* Compressed sparse rows of one rank, on the host or the GPU. */
struct csr {
    enum dtype dtype;
    int32_t rows, columns, entries;
    int32_t *row_start; /* rows + 1 of them */
    int32_t *column;
    void *value;
};

static inline struct rb_csr csr_public(const struct csr *csr)
{
    const struct rb_csr same = {type_of_dtype(csr->dtype),
                                csr->rows,
                                csr->columns,
                                csr->entries,
                                csr->row_start,
                                csr->column,
                                csr->value};
    return same;
}

static inline struct csr csr_of_public(const struct rb_csr *csr)
{
    const struct csr same = {dtype_of_type(csr->type),
                             csr->rows,
                             csr->columns,
                             csr->entries,
                             (int32_t *)csr->row_offsets,
                             (int32_t *)csr->column_indices,
                             (void *)csr->values};
    return same;
}

/* The elements of x that ranks exchange. Those that a rank receives are its ghosts. */
struct halo {
    int32_t *send_index; /* where the matrix is: the local elements to send, peer after peer */
    int64_t send_count;

    int64_t *ghost_columns; /* global, and ascending */
    int32_t *ghost_slots;   /* where each of those arrives, peer after peer */
    int64_t ghost_count;

    struct message *messages; /* by ascending peer */
    int message_count;
    size_t element_size;
};

/* A rank's rows, split into the part that needs only its own x and the part that needs ghosts. */
struct split_matrix {
    struct csr local;  /* every row; columns index the rank's own x */
    struct csr remote; /* the boundary rows, which have ghost entries; columns index the slots */
    int32_t *boundary_rows; /* the local row of each row of `remote`, ascending */
    /* The entries of `remote` as they were given, and how many of `local` came before each: */
    int32_t *given_order, *local_before;

    void *diagonal;
    struct halo halo;
    int64_t mean_entries; /* of a part; alike on all ranks */
};

/* With a `target`: target[index[i]] = source[index[i]] + sign * packed[i]. Without one, a gather:
 * packed[i] = source[index[i]]. */
struct indexed {
    enum dtype dtype;
    const int32_t *index;
    int64_t count;
    void *packed;
    const void *source;
    int sign;
    void *target;
};

HOST_DEVICE void indexed_move_one(const struct indexed *list, int64_t i)
{
    const double value = dtype_load(list->dtype, list->source, list->index[i]);
    if (list->target)
        dtype_store(list->dtype, list->target, list->index[i],
                    value + list->sign * dtype_load(list->dtype, list->packed, i));
    else
        dtype_store(list->dtype, list->packed, i, value);
}

GPU_CODE void indexed_move_gpu(struct gpu *gpu, struct indexed list);

/* A split matrix with the buffers of its exchange. */
struct rb_dist_matrix {
    struct rb_comm *comm;
    const struct split_matrix *split;
    struct exchange *exchange;
    void *packed, *ghosts;
    void *remote_sums;                         /* for each boundary row */
    void (*move_on_host)(struct indexed list); /* for a comm without a GPU */

    int boundary_lanes; /* that share a row of `remote`; 0 if that part needs an SpMV of its own */
    struct flagged_halo flagged; /* without an inbox, the halo travels only by the exchange */
};

/* Collective, for a matrix that has its buffers: makes its exchange, and its flagged halo. */
int dist_matrix_connect(struct rb_dist_matrix *matrix, struct scope *scope);

/* The flagged halo for the next kernels. It has no inbox where they cannot use it. */
struct flagged_halo dist_matrix_flagged(const struct rb_dist_matrix *matrix);

/* The boundary rows, as the kernel that finishes an SpMV takes them: see boundary.cuh. */
struct boundary {
    struct flagged_halo flagged; /* stands for `ghosts`, if it has an inbox */
    struct csr remote;
    const int32_t *rows;
    int lanes;
    const void *ghosts;
    const void *sums; /* of `remote`, if an SpMV has made them; or NULL */
};

/* Whether there is anything for that kernel to do. */
static inline bool boundary_has_work(const struct boundary *boundary)
{
    return boundary->remote.rows > 0 || boundary->flagged.put_count > 0;
}

/* y = A x for one part of a split matrix, by any method. */
struct spmv {
    const struct csr *matrix;
    struct gpu *gpu;
    void (*run)(const struct spmv *spmv, const void *x, void *y);
    void *plan;
    struct rb_spmv_info info; /* if that is a plan of rb_spmv; otherwise zeros */
    int epilogue_blocks;      /* see spmv_with_epilogue */
};

static inline void spmv_run(const struct spmv *spmv, const void *x, void *y)
{
    if (spmv->matrix->rows > 0)
        spmv->run(spmv, x, y);
}

struct rb_dist_spmv_plan {
    struct rb_dist_matrix *matrix;
    struct spmv local, remote;
    /* Each row is summed in the order of its entries, so y has the same bits under every layout,
     * but for the sign of a zero. */
    bool is_ordered;
    bool sums_boundary_last; /* the kernel that finishes the SpMV stands for `remote` */
};

struct boundary dist_spmv_boundary(const struct rb_dist_spmv_plan *plan);

/* Multiplies both parts by rb_spmv. Not collective. */
GPU_CODE int dist_spmv_use_tuned(struct rb_dist_spmv_plan *plan, struct rb_dist_matrix *matrix,
                                 struct scope *scope, struct rb_spmv_options options,
                                 bool is_ordered);

/* Describes why a plan could not be made. A format that does not suit gives ERROR_SKIPPED. */
int spmv_plan_error(struct error *error, rb_status status);

/* What the two plans report together, with the GPU memory of `scope`. */
struct rb_spmv_info dist_spmv_info(const struct rb_dist_spmv_plan *plan, const struct scope *scope);

void dist_spmv_run(const struct rb_dist_spmv_plan *plan, const void *x, void *y);

/* Its steps, for those that put other work between them. Work queued between the first two overlaps
 * the exchange. One kernel must then take the boundary, such as that of the third. */
void dist_spmv_begin_remote(const struct rb_dist_spmv_plan *plan, const void *x);
void dist_spmv_end_remote(const struct rb_dist_spmv_plan *plan);
/* On the boundary rows: target = source + sign * the remote sum, where the sign is 1 or -1. */
void dist_spmv_add_remote(const struct rb_dist_spmv_plan *plan, const void *source, int sign,
                          void *target);
/* All of dist_spmv_run that follows the first step. */
void dist_spmv_finish(const struct rb_dist_spmv_plan *plan, const void *x, void *y);

GPU_CODE void boundary_put_gpu(struct gpu *gpu, const struct boundary *boundary, const void *x);
GPU_CODE void boundary_add_gpu(const struct rb_comm *comm, const struct boundary *boundary,
                               const void *source, int sign, void *target);

/* Methods of `struct spmv` that need no plan: a thread for each row, or a part of a warp that is as
 * wide as the mean row is long. */
GPU_CODE void spmv_by_threads(const struct spmv *spmv, const void *x, void *y);
GPU_CODE void spmv_by_lanes(const struct spmv *spmv, const void *x, void *y);

/* Sums the boundary rows whole, each in the order of its entries. */
GPU_CODE void spmv_boundary_in_order(const struct rb_dist_matrix *matrix, const void *x, void *y);

END_C
