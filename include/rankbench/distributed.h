/*
 * The allreduce, SpMV and CG over the ranks of an MPI communicator, with a GPU for each rank.
 *
 * Every call here is collective, and so are the calls of rankbench/cg.h on a plan from here. Only
 * the info of a plan is not. A call returns the same status on every rank, also if one rank's
 * argument is bad. A rank that gives NULL for the comm, matrix or plan cannot tell the others.
 * Nor can one whose GPU fails within a call: after RB_ERROR_CUDA or above, call MPI_Abort.
 *
 * Where neither transport is an MPI, a CUDA graph can capture rb_comm_allreduce, rb_dist_spmv, and
 * rb_cg_solve without a `result`. All ranks must then launch their graphs in the same order.
 */
#ifndef RB_DISTRIBUTED_H
#define RB_DISTRIBUTED_H

#include <mpi.h>
#include <rankbench/cg.h>
#include <rankbench/reduce.h>

#ifdef __cplusplus
extern "C" {
#endif

enum rb_transport {
    RB_TRANSPORT_MPI,     /* through pinned host memory; any MPI will do */
    RB_TRANSPORT_MPI_GPU, /* a CUDA-aware MPI */
    RB_TRANSPORT_NCCL,
    RB_TRANSPORT_NVSHMEM, /* for one comm in the life of a process */
    RB_TRANSPORT_IPC      /* kernels write into the other ranks' memory; on one node */
};

enum rb_allreduce_algorithm {
    RB_ALLREDUCE_AUTO,
    RB_ALLREDUCE_NATIVE,   /* the transport's own */
    RB_ALLREDUCE_ONE_SHOT, /* every rank gets all terms, and adds them */
    RB_ALLREDUCE_TWO_SHOT, /* each rank adds one part, and the ranks then share the sums */
    RB_ALLREDUCE_RING,     /* NCCL only */
    RB_ALLREDUCE_TREE      /* NCCL only */
};

struct rb_comm_options {
    enum rb_transport halo, allreduce;

    /* rb_comm_allreduce, rb_dist_spmv and rb_cg_solve then skip the MPI_Allreduce in which ranks
     * agree on their arguments. A bad argument on one rank leaves the others waiting. Under IPC,
     * each array of a sum is then at the same place in a buffer of rb_comm_alloc on all ranks, or
     * outside those buffers on all ranks. */
    bool trusts_arguments;

    /* Optional: if rb_comm_create fails, it writes the cause and its remedy here. */
    char *message;
    size_t message_size;

    enum rb_allreduce_algorithm algorithm;

    /* The longest that one of our kernels waits for another rank. 0 stands for 600. The comm's
     * calls then return RB_ERROR_TIMEOUT, and their results mean nothing. The waits of MPI, NCCL
     * and NVSHMEM themselves have no limit. */
    float timeout_seconds;

    /* A promise: while this comm's kernels run, no other kernel on these GPUs waits for a rank,
     * such as those of another comm or of NCCL. Under IPC and NVSHMEM, its kernels may then hold
     * all SMs while they wait, and CG may run as one resident kernel. Otherwise they hold a
     * quarter. */
    bool runs_alone;

    uint64_t reserved[6];
};

/* It serves one call at a time, with all its matrices and plans. Threads need one each. */
struct rb_comm;

/* Takes a duplicate of `ranks`, and the thread's current GPU. `options` may be NULL. The second
 * takes a communicator of Fortran. After a failure `*comm` is NULL. */
rb_status rb_comm_create(struct rb_comm **comm, MPI_Comm ranks,
                         const struct rb_comm_options *options);
rb_status rb_comm_create_f(struct rb_comm **comm, MPI_Fint ranks,
                           const struct rb_comm_options *options);

/* After its matrices, and before MPI_Finalize. It waits for the GPU. NULL is allowed, as in every
 * destroy. */
void rb_comm_destroy(struct rb_comm *comm);

/* GPU memory that lasts as long as the comm, of the kind that its transports move fastest. */
rb_status rb_comm_alloc(struct rb_comm *comm, void **buffer, size_t bytes);

/*
 * Combines `count` values of RB_F32, RB_F64 or RB_I64 from every rank, by RB_OP_SUM, RB_OP_MIN or
 * RB_OP_MAX. A NaN on any rank reaches all. `receive` is `send`, or does not overlap it, alike on
 * all ranks. Minima and maxima travel 32 at a time, so they suit short arrays.
 *
 * IPC is fastest, and NVSHMEM works only, with both at the same place in buffers of rb_comm_alloc.
 * NVSHMEM may write a rank's `receive`
 * as soon as another rank calls. The MPI transports wait for the stream's earlier work, and queue
 * the copy of the result: keep a comm's calls in one order on the GPU too.
 */
rb_status rb_comm_allreduce(struct rb_comm *comm, const void *send, void *receive, int64_t count,
                            enum rb_type type, enum rb_op op, rb_stream stream);

/* A rank's rows of a square matrix, as CSR. The arrays may be in host memory or on the GPU. A rank
 * may have no rows. Its part of every vector has an element for each row, in the same order. */
struct rb_dist_csr {
    enum rb_type type; /* of the values and the vectors: RB_F32 or RB_F64 */
    int32_t rows, entries;
    const int32_t *row_offsets;    /* rows + 1 of them */
    const int64_t *column_indices; /* global; in any order within a row */
    const void *values;

    /* The rest may be 0. */
    const int64_t *row_indices; /* global, in any order; NULL if ranks own rows in their order */
    int index_base;             /* 1 if all indices and offsets count from 1 */
    uint64_t reserved[4];
};

struct rb_dist_matrix;

/* Checks the rows, copies them, and plans the halo exchange. It waits for `stream` first. */
rb_status rb_dist_matrix_create(struct rb_dist_matrix **matrix, struct rb_comm *comm,
                                const struct rb_dist_csr *rows, rb_stream stream);

/* After its plans. */
void rb_dist_matrix_destroy(struct rb_dist_matrix *matrix);

struct rb_dist_spmv_plan;

/* As in rankbench/spmv.h. Each rank chooses its own format, unless `options` names one. */
rb_status rb_dist_spmv_plan_create(struct rb_dist_spmv_plan **plan, struct rb_dist_matrix *matrix,
                                   const struct rb_spmv_options *options, rb_stream stream);
void rb_dist_spmv_plan_destroy(struct rb_dist_spmv_plan *plan);
rb_status rb_dist_spmv_plan_info(const struct rb_dist_spmv_plan *plan, struct rb_spmv_info *info);

/* y = A x. The halo travels while the rank multiplies its own columns. x and y must not overlap. */
rb_status rb_dist_spmv(struct rb_dist_spmv_plan *plan, const void *x, void *y, rb_stream stream);

/* A plan for rb_cg_solve. Alike on all ranks must be: the algorithm, the kind of preconditioner,
 * `reproducible`, `recompute_every`, the limits of a solve, and whether it has a `result`. */
rb_status rb_dist_cg_plan_create(struct rb_cg_plan **plan, struct rb_dist_matrix *matrix,
                                 const struct rb_cg_options *options, rb_stream stream);

#ifdef __cplusplus
}
#endif

#endif
