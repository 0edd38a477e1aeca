/* Passes whose dot products are summed in a fixed order, and the small kernels around a solve. */
#include "kernels/krylov/pass.cuh"

template <unsigned Updates>
struct RoundedDots {
    static constexpr bool HAS_PARTIAL_SUMS = true;
    const cg_task &task;
    Dots sums = 0;

    __device__ explicit RoundedDots(const cg_task &task) : task(task)
    {
    }

    template <class T>
    __device__ void add(const cg_scalars &scalars, int64_t i, Element<T> element)
    {
        update_element<T>(Updates, task.vectors, scalars, i, element, sums);
    }

    __device__ void finish() const
    {
        for_each_dot<Updates>(task, [&](int dot) {
            __syncthreads();
            leave_dot(task, cg_set_after(Updates, task.set), dot, sums.at[dot]);
        });
    }
};

void cg_pass_fused(const cg_task *task, cg_pass pass)
{
    launch_pass<RoundedDots>(*task, pass);
}

void cg_invert_diagonal(gpu *gpu, const csr *matrix, void *inverse, bool *is_bad)
{
    for_each(gpu, matrix->rows, [=, a = *matrix] __device__(int64_t row) {
        double diagonal = 0;
        for (int i = a.row_start[row]; i < a.row_start[row + 1]; i++)
            diagonal += a.column[i] == row ? dtype_load(a.dtype, a.value, i) : 0;
        const double factor = dtype_round(a.dtype, 1 / diagonal);
        dtype_store(a.dtype, inverse, row, factor);
        if (!(factor > 0 && factor < INFINITY))
            *is_bad = true;
    });
}

__global__ static void begin_solve(const cg_task task, const cg_control relative)
{
    const cg_control control = cg_control_for(relative, load_dot(task, DOT_DELTA));
    if (threadIdx.x > 0)
        return;
    *task.control = control;
    *control.stopped_at = control.status.stop ? 1 : 0;
}

void cg_begin_on_gpu(const cg_task *task, cg_control control)
{
    launch(task->gpu, begin_solve, grid_over(1, WARP), *task, control);
}

template <class T>
__global__ static void __launch_bounds__(DEFAULT_THREADS)
    end_solve(const cg_task task, cg_report *report, T *x)
{
    const bool is_zero = cg_x_is_zero(task.control);
#pragma unroll 4
    for (int64_t i = thread_index(); i < task.vectors.count; i += thread_count())
        x[i] = is_zero ? 0 : static_cast<const T *>(task.vectors.x)[i];
    if (blockIdx.x > 0)
        return;
    start_pass<CG_DIRECTION>(task, true);
    const double rr = load_dot(task, DOT_RR);
    if (threadIdx.x == 0) {
        report->control = *task.control;
        report->rr = rr;
    }
}

void cg_end_on_gpu(const cg_task *task, cg_report *report, void *x)
{
    with_real(task->dtype, [&](auto real) {
        using T = decltype(real);
        const int64_t blocks = divide_up(task->vectors.count, DEFAULT_THREADS);
        launch(task->gpu, end_solve<T>, grid_resident<end_solve<T>>(task->gpu, blocks), *task,
               report, static_cast<T *>(x));
    });
}
