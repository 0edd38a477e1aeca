#include "kernels/lib/spmv/cpu_rows.h"
#include "kernels/lib/spmv/spmv.h"

/* A piece takes a few microseconds or more, which is long beside a test of the allreduce. */
enum { MIN_PIECE_ENTRIES = 2048, MAX_PIECES = 256 };

void spmv_on_cpu(const struct spmv *spmv, const void *x, void *y)
{
    const struct csr *matrix = spmv->matrix;
    struct rb_comm *comm = spmv->plan;
    const bool is_reducing = comm && comm_allreduce_progress(comm);
#pragma omp parallel if (matrix->entries > CSR_PARALLEL_ENTRIES)
    {
        struct span rows = csr_thread_rows(matrix);
        const int64_t entries = matrix->entries / omp_get_num_threads();
        const int64_t piece =
            divide_up(rows.count, min_i64(1 + entries / MIN_PIECE_ENTRIES, MAX_PIECES));
        for (bool is_pending = is_reducing && omp_get_thread_num() == 0;
             is_pending && rows.count > piece;) {
            const struct span next = {rows.first, piece};
            BY_DTYPE(matrix->dtype, csr_multiply_rows)(matrix, x, y, next);
            rows = (struct span){span_end(next), rows.count - piece};
            is_pending = comm_allreduce_progress(comm);
        }
        BY_DTYPE(matrix->dtype, csr_multiply_rows)(matrix, x, y, rows);
    }
}

void indexed_move_on_cpu(struct indexed list)
{
#pragma omp parallel for schedule(static) if (list.count > CSR_PARALLEL_ENTRIES)
    for (int64_t i = 0; i < list.count; i++)
        indexed_move_one(&list, i);
}
