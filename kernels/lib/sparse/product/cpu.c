#include "kernels/lib/sparse/product/cpu_rows.h"
#include "kernels/lib/sparse/product/product.h"

void cpu_multiply(const struct csr *matrix, const void *x, void *y)
{
#pragma omp parallel if (matrix->entries > CSR_PARALLEL_ENTRIES)
    BY_DTYPE(matrix->dtype, csr_rows_product)(matrix, x, y, csr_thread_rows(matrix));
}
