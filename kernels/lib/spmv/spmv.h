/* y = A x for one CSR matrix, by any method. */
#pragma once

#include <rankbench/spmv.h>

#include "kernels/lib/matrix/csr.h"
#include "kernels/lib/scope.h"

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
    SPMV_PLUGIN,
};

/* The words of the `storage` parameter, and librankbench's format for each. The formats' numbers
 * have gaps, so a word's index is not its format. */
#define STORAGE_WORDS WORDS("auto", "diagonals", "tiles", "sorted", "compressed")
static const enum rb_spmv_format STORAGE_FORMATS[] = {RB_SPMV_AUTO, RB_SPMV_DIA, RB_SPMV_MERGE_PATH,
                                                      RB_SPMV_SORTED, RB_SPMV_COMPRESSED};

enum { MAX_BLOCK_SIDE = 16 };

struct spmv {
    enum spmv_method method;
    const struct csr *matrix;
    enum rb_spmv_format storage; /* spmv_prepare replaces RB_SPMV_AUTO by its choice */
    bool is_ordered;             /* `tuned` only: each row is summed in the order of its columns */
    bool subtracts;              /* cuSPARSE only: y -= A x */
    int64_t max_padding;         /* SELL and BSR skip a matrix that needs more */
    int block_side;              /* of BSR, which spmv_prepare chooses */
    void *plan;
    void (*run_plan)(void *plan); /* for SPMV_PLUGIN, whose plan holds x and y */
};

/* The rows that need ghosts, to be summed whole in the order of their global columns. */
struct boundary_rows {
    const struct csr *local, *remote;
    const int32_t *rows; /* of `local`, for each row of `remote` */
    const void *ghosts;
    int32_t ghosts_before; /* the rank's own columns */
};

static inline struct rb_csr csr_in_library(const struct csr *csr)
{
    const struct rb_csr same = {dtype_in_library(csr->dtype),
                                csr->rows,
                                csr->columns,
                                csr->entries,
                                csr->row_start,
                                csr->column,
                                csr->value};
    return same;
}

/* x and y stand for the vectors of later calls. */
int spmv_prepare(struct spmv *spmv, const void *x, void *y, struct scope *scope);
void spmv_run(const struct spmv *spmv, const void *x, void *y);

/* The methods behind those two. */
void cpu_spmv(const struct csr *matrix, const void *x, void *y);
struct comm;
void cpu_spmv_during_allreduce(const struct csr *matrix, const void *x, void *y, struct comm *comm);
GPU_CODE void csr_spmv(const struct spmv *spmv, const void *x, void *y);
GPU_CODE void csr_spmv_boundary(const struct boundary_rows *boundary, const void *x, void *y);
GPU_CODE int cusparse_prepare(struct spmv *spmv, const void *x, void *y, struct scope *scope);
GPU_CODE void cusparse_spmv(const struct spmv *spmv, const void *x, void *y);
GPU_CODE int bsr_choose_side(struct spmv *spmv, const void *x, void *y, struct error *error);
GPU_CODE const char *cusparse_bsr_why_absent(void);
GPU_CODE const char *cusparse_op_why_absent(void);
GPU_CODE int tuned_prepare(struct spmv *spmv, struct scope *scope);
GPU_CODE void tuned_spmv(const struct spmv *spmv, const void *x, void *y);

END_C
