#include "kernels/lib/spmv/cpu_rows.h"
#include "kernels/workloads/jor/kernels.h"

#define TYPED_FILE "kernels/workloads/jor/cpu_typed.h"
#include "kernels/core/each_real.h"

void jor_cpu(const struct jor_task *task, const struct temporal_block *temporal_block)
{
    double largest = 0;
#pragma omp parallel if (task->off_diagonal->entries > CSR_PARALLEL_ENTRIES) reduction(max_or_nan  \
                                                                                       : largest)
    largest =
        BY_DTYPE(task->off_diagonal->dtype, sweep_rows)(task, csr_thread_rows(task->off_diagonal));
    if (temporal_block->norms)
        *(double *)temporal_block->norms = largest;
}
