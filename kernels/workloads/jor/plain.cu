/*
 * The variants that wait for the halo exchange before they sweep.
 *
 *   textbook     copy b; subtract R x by cuSPARSE; update with a tree; the host takes the maximum
 *   strategies   a thread for each row, with the SpMV, the update and the maximum in one kernel
 */
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/reduction/cub.cuh"
#include "kernels/workloads/jor/update.cuh"

template <class T>
struct RowUpdate : Relaxation<T> {
    Csr<T> off_diagonal;

    __device__ T operator()(int64_t row) const
    {
        return this->update(row, this->b(row) - off_diagonal.row_dot(this->x(), row));
    }
};

template <class T>
struct RowChange : Relaxation<T> {
    __host__ __device__ T operator()(int64_t row) const
    {
        return this->change(this->x()[row], this->next()[row]);
    }
};

void jor_strategy(const jor_task *task, const temporal_block *temporal_block,
                  const strategy *strategy)
{
    with_real(task->off_diagonal->dtype, [&](auto real) {
        using T = decltype(real);
        strategy_sweep<Max>(*strategy,
                            RowUpdate<T>{{*task}, Csr<T>(csr_public(task->off_diagonal))},
                            RowChange<T>{{*task}}, task->off_diagonal->rows, temporal_block->norms);
    });
}

template <class T>
__global__ static void update_and_compare(Relaxation<T> relaxation, int rows, T *of_block)
{
    const int64_t row = thread_index();
    T change = row < rows ? relaxation.update(row, relaxation.next()[row]) : 0;
    if (!of_block)
        return;
    change = tree_reduce<Max>(change);
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = change;
}

void jor_textbook(const jor_task *task, const temporal_block *temporal_block, const spmv *spmv,
                  const block_norms *norms)
{
    const int rows = task->off_diagonal->rows;
    gpu_copy(gpu_current(), STREAM_COMPUTE, task->next, task->b,
             rows * dtype_size(task->off_diagonal->dtype));
    spmv_run(spmv, task->x, task->next);
    with_real(task->off_diagonal->dtype, [&](auto real) {
        using T = decltype(real);
        launch(gpu_current(), update_and_compare<T>,
               with_tree_bytes<T>(grid_over(rows, TEXTBOOK_THREADS)), Relaxation<T>{*task}, rows,
               static_cast<T *>(temporal_block->norms ? norms->on_gpu : nullptr));
    });
    if (temporal_block->norms)
        *static_cast<double *>(temporal_block->norms) = block_norms_finish(norms, COMM_MAX);
}
