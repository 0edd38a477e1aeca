#include <omp.h>

#include "kernels/workloads/cg/cg.h"

#define TYPED_FILE "kernels/workloads/cg/cpu_typed.h"
#include "kernels/core/each_real.h"

/* Below this many rows, waking the threads costs more than they save. */
enum { PARALLEL_ROWS = 4096 };

void cg_pass_cpu(const struct cg_task *task, enum cg_pass pass)
{
    const struct cg_vectors *vectors = &task->vectors;
    const int shares = vectors->count > PARALLEL_ROWS ? omp_get_max_threads() : 1;
    double of_share[shares][CG_DOTS];
#pragma omp parallel for schedule(static) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        const struct span rows = span_share(vectors->count, shares, share);
        BY_DTYPE(task->dtype, pass_over_rows)(pass, vectors, &task->scalars, rows, of_share[share]);
    }

    /* In a fixed order, unlike OpenMP's reduction: every sample must take the same iterations. */
    for (int dot = 0; dot < CG_DOTS; dot++) {
        if (!cg_makes_dot(pass, vectors->preconditioner, dot))
            continue;
        task->sums[dot] = 0;
        for (int share = 0; share < shares; share++)
            task->sums[dot] += of_share[share][dot];
    }
}
