/*
 * The passes of `library` and `tuned`: fused updates, whose dot products are summed in a fixed
 * order. Also the small kernels around a solve on the GPU.
 */
#include "kernels/workloads/cg/pass.cuh"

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

__global__ static void add_partial_sums(const cg_task task)
{
    const double total = load_dot(task, DOT_RR);
    if (threadIdx.x == 0)
        task.sums[DOT_RR] = total;
}

void cg_add_partial_sums(const cg_task *task)
{
    launch(add_partial_sums, grid_over(1, WARP), *task);
}

void cg_control_reset(cg_control *control, cg_scalars scalars)
{
    for_each(1, [=] __device__(int64_t) { *control = {{scalars}}; });
}

void cg_control_begin_loop(cg_control *control, const sweep_loop *loop, int64_t *stopped_at)
{
    for_each(1, [=, loop = *loop] __device__(int64_t) {
        control->criterion = loop.criterion;
        control->check_every = loop.check_every;
        control->stopped_at = stopped_at;
    });
}

__global__ static void end_loop(const cg_task task, convergence_status *status)
{
    start_pass<CG_DIRECTION>(task, true);
    if (threadIdx.x == 0)
        *status = task.control->status;
}

void cg_control_end_loop(const cg_task *task, const sweep_loop *loop)
{
    launch(end_loop, grid_over(1), *task, loop->status);
}
