#pragma once

#include <float.h>

#include "kernels/lib/reduction/strategy.h"
#include "kernels/lib/solver/temporal_block.h"
#include "kernels/lib/spmv/spmv.h"

BEGIN_C

/* One sweep's vectors and constants. */
struct jor_task {
    const struct csr *off_diagonal; /* of the local part of the matrix */
    const void *diagonal, *b, *x;
    void *next;
    double omega;
    bool relative;
    double limit; /* an absolute change that is not below it has diverged */
};

#define TYPED_FILE "kernels/workloads/jor/update_typed.h"
#include "kernels/core/each_real.h"
#undef TYPED_FILE

/* Rows whose sums wait for other ranks. */
struct jor_boundary {
    const uint32_t *mask; /* a bit for each row; NULL if there are none */
    const int32_t *rows;
    const void *remote_sums;
    int64_t count;
};

/* These three take a `b` from which the remote sums are subtracted already. */
GPU_CODE void jor_strategy(const struct jor_task *task, const struct temporal_block *temporal_block,
                           const struct strategy *strategy);
GPU_CODE void jor_textbook(const struct jor_task *task, const struct temporal_block *temporal_block,
                           const struct spmv *spmv, const struct block_norms *norms);

GPU_CODE void jor_mark_boundary(const struct jor_boundary *boundary, uint32_t *mask);
GPU_CODE void jor_tuned_local(const struct jor_task *task,
                              const struct temporal_block *temporal_block, struct spmv *spmv,
                              const struct jor_boundary *boundary);
GPU_CODE void jor_tuned_boundary(const struct jor_task *task,
                                 const struct temporal_block *temporal_block,
                                 const struct jor_boundary *boundary);

/* The blocks of the persistent kernel, or 0 for a matrix that it does not suit. */
GPU_CODE int jor_persistent_blocks(const struct spmv *spmv);
/* The task's x is iterate 0. */
GPU_CODE void jor_persistent(const struct jor_task *task, const struct sweep_loop *loop,
                             const struct spmv *spmv, int blocks);

END_C
