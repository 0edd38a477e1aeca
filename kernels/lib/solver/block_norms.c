#include "kernels/lib/solver/block_norms.h"
#include "kernels/lib/process_gpu.h"

int block_norms_prepare(struct block_norms *norms, enum dtype dtype, int64_t points,
                        struct scope *scope)
{
    const int64_t count = divide_up(points, TEXTBOOK_THREADS);
    *norms = (struct block_norms){dtype, count,
                                  scope_alloc(scope, gpu_current(), count, dtype_size(dtype)),
                                  scope_alloc_pinned(scope, count, dtype_size(dtype))};
    return error_status(scope->error);
}

double block_norms_finish(const struct block_norms *norms, enum comm_op op)
{
    memory_read(gpu_current(), norms->on_host, norms->on_gpu,
                (size_t)norms->count * dtype_size(norms->dtype));
    double total = 0;
    for (int64_t i = 0; i < norms->count; i++) {
        const double norm = dtype_load(norms->dtype, norms->on_host, i);
        total = op == COMM_SUM ? total + norm : max_or_nan(total, norm);
    }
    return total;
}
