#include <omp.h>
#include <string.h>

#include "kernels/workloads/stream/kernels.h"

#define TYPED_FILE "kernels/workloads/stream/cpu_typed.h"
#include "kernels/core/each_real.h"

enum { LANES = 32 }; /* independent sums, so that loads need not wait for additions */

static uint32_t sum_words(const void *data, size_t bytes)
{
    typedef uint32_t __attribute__((may_alias)) word;
    const word *words = data;
    const size_t count = bytes / sizeof *words, whole = count - count % LANES;
    uint32_t lanes[LANES] = {0}, sum = 0;
    for (size_t i = 0; i < whole; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += words[i + lane];
    for (size_t i = whole; i < count; i++)
        sum += words[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

void stream_cpu(const struct stream_task *task)
{
    const size_t size = dtype_size(task->dtype);
    uint32_t sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        const struct span part =
            span_share(task->count, omp_get_num_threads(), omp_get_thread_num());
        if (task->op == STREAM_READ)
            sum = sum_words((const char *)task->a + (size_t)part.first * size,
                            (size_t)part.count * size);
        else
            BY_DTYPE(task->dtype, write)(task, part);
    }
    *task->checksum += sum;
}
