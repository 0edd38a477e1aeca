#pragma once

#include <float.h>

#include "kernels/distributed/resident.h"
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
    struct boundary rows;
    unsigned *arrivals; /* of the blocks that finish them; 0 between kernels */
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
                                 const struct rb_comm *comm, const struct jor_boundary *boundary);

/* Sweeps as one kernel, which takes a struct jor_resident_run. The task's x is iterate 0. */
struct jor_resident_run {
    struct jor_task task;
    struct sweep_loop loop;
};
GPU_CODE const void *jor_resident_kernel(enum dtype dtype);
static const struct resident_vectors JOR_RESIDENT_VECTORS = {3, false, 4};

END_C
