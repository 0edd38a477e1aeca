/* The methods of SpMV that only the harness has: OpenMP and cuSPARSE. */
#pragma once

#include "kernels/distributed/spmv.h"
#include "kernels/lib/process_gpu.h"

BEGIN_C

enum spmv_method {
    SPMV_CPU,
    SPMV_CSR_SCALAR,
    SPMV_CSR_VECTOR,
    SPMV_CUSPARSE_ALG1,
    SPMV_CUSPARSE_ALG2,
    SPMV_CUSPARSE_SELL,
    SPMV_CUSPARSE_BSR,
    SPMV_CUSPARSE_OP,
    SPMV_CUSPARSE_FASTEST, /* of all those, in calls that follow each other as in a solver */
    SPMV_TUNED,
};

/* If the SpMV's `plan` is a comm, it keeps an allreduce of that comm moving. */
void spmv_on_cpu(const struct spmv *spmv, const void *x, void *y);

void indexed_move_on_cpu(struct indexed list);

enum { MAX_BLOCK_SIDE = 16 };

/* On a matrix of so many rows, the CSR SpMV of cuSPARSE 12.6.3 can lose the last, depending on what
 * other kernels left in shared memory. Many small grids have such a remote part. */
enum { ROWS_THAT_CUSPARSE_LOSES = 32 };

/* The order that a storage has given to the rows. */
struct row_order {
    int32_t *given_row; /* at each place; or NULL, where the rows stay as they are */
    int32_t *place;     /* of each given row */
};

/* A new array with the place of each of these rows. NULL when memory is out. */
GPU_CODE int32_t *row_order_places(struct row_order order, const int32_t *rows, int64_t count,
                                   struct scope *scope);

/* The order `second`, of rows that were in the order of `first_given_row` already. */
GPU_CODE struct row_order row_order_after(const int32_t *first_given_row, struct row_order second,
                                          int64_t rows, struct scope *scope);

struct cusparse_choice {
    enum spmv_method method;
    bool subtracts;      /* y -= A x; only for CSR */
    int64_t max_padding; /* SELL and BSR skip a matrix that needs more */
    /* The caller can keep x and y in `order`. For others, a second kernel puts y back in order. */
    bool may_reorder_vectors;

    /* What cusparse_use has chosen, beside the method for SPMV_CUSPARSE_FASTEST: */
    int block_side;                   /* of BSR */
    bool sorts_rows, has_tall_slices; /* of SELL; sorted rows need less padding */
    bool reorders_mesh;               /* as the plan of rb_cg does, before the rest */
    struct row_order order;
    double time_us; /* if it was timed */
};

/* Where a method has several forms, it times each and keeps the fastest. That overwrites y. */
GPU_CODE int cusparse_use(struct spmv *spmv, struct cusparse_choice *choice, const void *x, void *y,
                          struct scope *scope);
GPU_CODE const char *cusparse_bsr_why_absent(void);
GPU_CODE const char *cusparse_op_why_absent(void);

/* Sliced ELL as cuSPARSE takes it: each slice by columns, padded with -1 to its longest row. */
struct sell {
    int slice_height;
    int64_t padded_entries;
    int32_t *slice_start, *column;
    void *value;
};

/* The entries that padding adds to the rows as they are. */
GPU_CODE int64_t sell_padding(const struct csr *matrix);

/* Sorts the rows if `choice` says so, and then sets its `order`. Skips a matrix that needs more
 * padding than it allows. */
GPU_CODE int sell_build(struct sell *sell, const struct csr *matrix, struct cusparse_choice *choice,
                        struct scope *scope);

/* BSR as cuSPARSE takes it: CSR over square blocks, each padded with zeros and stored by columns,
 * which it multiplies faster than by rows. */
struct bsr {
    int side; /* of a block */
    int64_t blocks;
    int32_t *row_start, *column;
    void *value;
};

/* Whether most groups of `side` rows look like a row of blocks. It is far quicker than bsr_build.
 */
GPU_CODE bool bsr_seems_to_suit(const struct csr *matrix, int side);

/* `side` divides the matrix's rows and columns. Skips one that needs more padding than
 * `max_padding`. */
GPU_CODE int bsr_build(struct bsr *bsr, const struct csr *matrix, int side, int64_t max_padding,
                       struct scope *scope);

END_C
