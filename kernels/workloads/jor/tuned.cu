/*
 * tuned: a fused SpMV epilogue, so a sweep is one kernel. The tuned SpMV hands each row's sum
 * straight to the update, and the largest change goes to the residual buffer. A boundary row, which
 * also needs other ranks, keeps its local sum in the next iterate, and a second kernel finishes it
 * after the halo exchange. Convergence is checked on the GPU.
 */
#include <cooperative_groups.h>

#include "kernels/lib/process_gpu.h"
#include "kernels/workloads/jor/update.cuh"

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

/*
 * tuned, for a small system on one rank: a persistent kernel. A sweep then takes less time than its
 * launch, so one cooperative kernel makes many, with a grid barrier and the convergence check after
 * each.
 */

constexpr int THREADS = DIAGONAL_THREADS;
static_assert(THREADS == TILE_THREADS);
/* With more, a sweep takes longer than the next launch, which it then hides. */
constexpr int MAX_ROWS_PER_THREAD = 4;

/* A sweep is a chain of trips to L2. DIA gives a thread the row of its own number first, so what
 * the update of that row needs is loaded beside the matrix, and not after it. */
template <class T>
struct PreloadedEpilogue : UpdateEpilogue<T> {
    int own_row = -1;
    T b, old, diagonal;

    __device__ void preload(const diagonals &matrix)
    {
        if (thread_index() >= matrix.rows)
            return;
        own_row = int(thread_index());
        b = this->relaxation.b(own_row);
        old = this->relaxation.x()[own_row];
        diagonal = this->relaxation.diagonal(own_row);
    }

    __device__ void row(int row, T sum)
    {
        if (row == own_row)
            this->largest =
                Max()(this->largest, this->relaxation.update(row, b - sum, old, diagonal));
        else
            UpdateEpilogue<T>::row(row, sum);
    }
};

template <class T, class Matrix>
__global__ static void __launch_bounds__(THREADS)
    sweep_until_converged(Matrix matrix, jor_task task, sweep_loop loop)
{
    void *const even = const_cast<void *>(task.x), *const odd = task.next;
    const bool is_first = thread_index() == 0;
    int64_t next_check =
        loop.check_every ? (loop.done / loop.check_every + 1) * loop.check_every : 0;
    for (int64_t sweep = loop.done + 1, slot = 0; sweep <= loop.last; sweep++) {
        task.x = sweep % 2 ? even : odd;
        task.next = sweep % 2 ? odd : even;
        double *norm = sweep == next_check ? loop.norms[slot] : nullptr;
        PreloadedEpilogue<T> epilogue = {{{task}, nullptr, {}, norm}};
        if constexpr (std::is_same_v<Matrix, diagonals>)
            epilogue.preload(matrix);
        multiply_in_grid(matrix, static_cast<const T *>(task.x), epilogue);
        slot = slot + 1 < RESIDUAL_SLOTS ? slot + 1 : 0;
        if (is_first)
            *loop.norms[slot] = 0;
        cooperative_groups::this_grid().sync();
        if (!norm)
            continue;
        const convergence_status status = convergence_check(&loop.criterion, sweep, *norm);
        if (is_first)
            *loop.status = status;
        if (status.state != SOLVE_RUNNING)
            return;
        next_check += loop.check_every;
    }
}

/* Calls use(kernel, matrix), if the format has a persistent kernel. */
template <class Use>
static void with_kernel(const rb_spmv_plan &plan, Use use)
{
    with_real(plan.csr.type, [&](auto real) {
        using T = decltype(real);
        if (plan.format == RB_SPMV_DIA)
            use(sweep_until_converged<T, diagonals>, plan.diagonals);
        else if (plan.format == RB_SPMV_MERGE_PATH)
            use(sweep_until_converged<T, TiledCsr<T>>,
                TiledCsr<T>{Csr<T>(plan.csr), plan.merge_path});
    });
}

int jor_persistent_blocks(const spmv *spmv)
{
    const auto &plan = *static_cast<const rb_spmv_plan *>(spmv->plan);
    int resident = 0;
    with_kernel(plan, [&](auto kernel, auto) {
        GPU_TRY(gpu_current(), count_resident_blocks(&resident, kernel, THREADS, plan.sm_count));
    });
    if (plan.format == RB_SPMV_MERGE_PATH)
        return plan.merge_path.tiles <= resident ? plan.merge_path.tiles : 0;
    const int64_t blocks = divide_up(plan.csr.rows, THREADS);
    return blocks <= MAX_ROWS_PER_THREAD * resident ? int(min_i64(blocks, resident)) : 0;
}

void jor_persistent(const jor_task *task, const sweep_loop *loop, const spmv *spmv, int blocks)
{
    with_kernel(*static_cast<const rb_spmv_plan *>(spmv->plan), [&](auto kernel, auto matrix) {
        void *arguments[] = {&matrix, const_cast<jor_task *>(task), const_cast<sweep_loop *>(loop)};
        GPU_TRY(gpu_current(), cudaLaunchCooperativeKernel(kernel, blocks, THREADS, arguments, 0,
                                                           gpu_current()->streams[STREAM_COMPUTE]));
    });
}
