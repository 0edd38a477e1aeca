#include "kernels/lib/pattern.h"

enum { PARALLEL_COUNT = 1 << 13 };

void pattern_fill(const struct pattern *pattern, struct gpu *gpu, void *array, struct span part)
{
    if (gpu) {
        pattern_fill_gpu(*pattern, array, part);
        return;
    }
    const struct pattern copy = *pattern;
#pragma omp parallel for schedule(static) firstprivate(copy) if (part.count > PARALLEL_COUNT)
    for (int64_t i = 0; i < part.count; i++)
        dtype_store(copy.dtype, array, i, pattern_value(&copy, part.first + i));
}
