#include "kernels/lib/arrays.h"

#include <stdlib.h>

#include "kernels/core/scope.h"
#include "kernels/lib/process_gpu.h"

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
        element_store(copy.dtype, array, i, pattern_value(&copy, part.first + i));
}

enum { PIECE_BYTES = 16 << 20 };

bool readback_next(struct readback *readback)
{
    const int64_t first = span_end(readback->piece);
    const int64_t max_count = max_i64(1, (int64_t)(PIECE_BYTES / readback->element_size));
    readback->piece = (struct span){first, min_i64(max_count, readback->count - first)};
    if (readback->piece.count == 0) {
        free(readback->staging);
        return false;
    }
    readback->data = (const char *)readback->array + (size_t)first * readback->element_size;
    if (!readback->gpu)
        return true;

    const size_t bytes = (size_t)readback->piece.count * readback->element_size;
    if (!readback->staging && !(readback->staging = malloc(bytes))) {
        error_set(readback->error, "out of host memory");
        return false;
    }
    memory_read(gpu_current(), readback->staging, readback->data, bytes);
    readback->data = readback->staging;
    return true;
}

void readback_doubles(struct readback readback, enum dtype dtype, double *values)
{
    const int64_t each = (int64_t)(readback.element_size / dtype_size(dtype));
    while (readback_next(&readback)) {
#pragma omp parallel for schedule(static)
        for (int64_t i = 0; i < readback.piece.count * each; i++)
            values[readback.piece.first * each + i] = dtype_load(dtype, readback.data, i);
    }
}
