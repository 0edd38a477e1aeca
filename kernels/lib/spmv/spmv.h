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
    SPMV_TUNED,
};

/* If the SpMV's `plan` is a comm, it keeps an allreduce of that comm moving. */
void spmv_on_cpu(const struct spmv *spmv, const void *x, void *y);

void indexed_move_on_cpu(struct indexed list);

enum { MAX_BLOCK_SIDE = 16 };

struct cusparse_choice {
    enum spmv_method method;
    bool subtracts;      /* y -= A x */
    int64_t max_padding; /* SELL and BSR skip a matrix that needs more */
    int block_side;      /* of BSR, which cusparse_use chooses */
};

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

/* Skips a matrix that needs more padding than `max_padding`. */
GPU_CODE int sell_build(struct sell *sell, const struct csr *matrix, int64_t max_padding,
                        struct scope *scope);

/* BSR as cuSPARSE takes it: CSR over square blocks, each padded with zeros and stored by columns,
 * which it multiplies faster than by rows. */
struct bsr {
    int side; /* of a block */
    int64_t blocks;
    int32_t *row_start, *column;
    void *value;
};

/* `side` divides the matrix's rows and columns. Skips one that needs more padding than
 * `max_padding`. */
GPU_CODE int bsr_build(struct bsr *bsr, const struct csr *matrix, int side, int64_t max_padding,
                       struct scope *scope);

END_C
