/*
 * tuned: a fused SpMV epilogue, so a sweep is one kernel. The tuned SpMV hands each row's sum
 * straight to the update, and the largest change goes to the residual buffer. A boundary row, which
 * also needs other ranks, keeps its local sum in the next iterate, and a second kernel finishes it
 * after the halo exchange. Convergence is checked on the GPU.
 */
#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/jor/epilogue.cuh"

template <class T>
static UpdateEpilogue<T> make_epilogue(const jor_task *task, const temporal_block *temporal_block,
                                       const uint32_t *boundary_mask)
{
    return {{*task},
            boundary_mask,
            temporal_block->check,
            static_cast<double *>(temporal_block->norms)};
}

void jor_tuned_local(const jor_task *task, const temporal_block *temporal_block, spmv *spmv,
                     const jor_boundary *boundary)
{
    with_real(task->off_diagonal->dtype, [&](auto real) {
        using T = decltype(real);
        spmv_with_epilogue(spmv, static_cast<const T *>(task->x),
                           make_epilogue<T>(task, temporal_block, boundary->mask));
    });
}

template <class T>
__global__ static void finish_boundary(jor_boundary boundary, UpdateEpilogue<T> epilogue)
{
    if (!epilogue.begin())
        return;
    if (const int64_t i = thread_index(); i < boundary.count) {
        const int row = boundary.rows[i];
        epilogue.row(row, epilogue.relaxation.next()[row] +
                              static_cast<const T *>(boundary.remote_sums)[i]);
    }
    epilogue.end();
}

void jor_tuned_boundary(const jor_task *task, const temporal_block *temporal_block,
                        const jor_boundary *boundary)
{
    with_real(task->off_diagonal->dtype, [&](auto real) {
        using T = decltype(real);
        launch(gpu_current(), finish_boundary<T>, grid_over(boundary->count), *boundary,
               make_epilogue<T>(task, temporal_block, nullptr));
    });
}

void jor_mark_boundary(const jor_boundary *boundary, uint32_t *mask)
{
    const int32_t *rows = boundary->rows;
    for_each(gpu_current(), boundary->count,
             [=] __device__(int64_t i) { atomicOr(mask + rows[i] / WARP, 1U << rows[i] % WARP); });
}
