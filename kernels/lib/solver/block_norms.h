/* The textbook's way to end a reduction: the host fetches the blocks' results and finishes it. */
#pragma once

#include "kernels/core/scope.h"
#include "kernels/distributed/comm.h"

BEGIN_C

enum { TEXTBOOK_THREADS = 256 };

struct block_norms {
    enum dtype dtype;
    int64_t count;
    void *on_gpu, *on_host;
};

/* For a thread on each of `points`. */
int block_norms_prepare(struct block_norms *norms, enum dtype dtype, int64_t points,
                        struct scope *scope);

/* Of norms that are not negative. */
double block_norms_finish(const struct block_norms *norms, enum comm_op op);

END_C
