/* Splits a matrix's rows among OpenMP's threads by entries. */
#pragma once

#include <omp.h>

#include "kernels/distributed/spmv.h"

/* Below this many entries, waking the threads costs more than they save. */
enum { CSR_PARALLEL_ENTRIES = 4096 };

/* The first row at or after a part's start, where a row weighs its entries and one more. */
static inline int32_t csr_part_start(const struct csr *matrix, int part, int parts)
{
    const int64_t target = ((int64_t)matrix->entries + matrix->rows) * part / parts;
    int32_t low = 0, high = matrix->rows;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if ((int64_t)matrix->row_start[middle] + middle < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline struct span csr_thread_rows(const struct csr *matrix)
{
    const int thread = omp_get_thread_num(), threads = omp_get_num_threads();
    const int32_t first = csr_part_start(matrix, thread, threads);
    return (struct span){first, csr_part_start(matrix, thread + 1, threads) - first};
}

#define TYPED_FILE "kernels/lib/spmv/cpu_typed.h"
#include "kernels/core/each_real.h"
#undef TYPED_FILE
