/*
 * The scalars and the convergence check on the GPU. Every thread works out a pass's scalars from
 * those of the last step and the dot products, so no kernel stands between a sum and its use. A
 * kernel that begins an iteration first checks the one before. Once the solve has ended, kernels
 * return at once and leave x, r and p as they are.
 *
 * A kernel's arguments repeat after CG_SETS iterations, so a graph can be replayed.
 */
#pragma once

#include "kernels/lib/gpu/dependent_launch.cuh"
#include "kernels/workloads/cg/partial_sums.cuh"

/* Whether a check would let the solve go on, without its division and its square root. */
__device__ inline bool is_far_from_the_end(const stop_criterion &criterion, double norm)
{
    const double tolerance = fmax(criterion.tolerance, 1e-100); /* its square must not underflow */
    return norm > 2 * tolerance * tolerance * criterion.points && norm < 1e300 * criterion.points;
}

/* A block may see the status before or after the first has written it: its answer is the same. The
 * host reads only that of the last check in a loop. */
__device__ inline bool check_last_iteration(const cg_task &task, const cg_control &control,
                                            const double *dots, bool ends_loop)
{
    const cg_scalars &last = control.scalars[task.set];
    const int64_t iteration = last.iteration, every = control.check_every;
    const double norm = cg_norm(&last, dots);
    if (every == 1 && !ends_loop && is_far_from_the_end(control.criterion, norm))
        return true;
    if (iteration == 0 || every == 0 || (every > 1 && iteration % every))
        return true;
    const convergence_status status = convergence_check(&control.criterion, iteration, norm);
    if (thread_index() == 0) {
        task.control->status = status;
        if (status.state != SOLVE_RUNNING)
            *control.stopped_at = iteration;
    }
    return status.state == SOLVE_RUNNING;
}

/* Whether the scalars of a pass depend on a dot product. */
__device__ inline bool needs_dot(const cg_task &task, unsigned updates, int dot)
{
    if (dot == DOT_DELTA)
        return updates & CG_STEP;
    return updates & (CG_DIRECTION | CG_STEP) && (dot == DOT_RR || task.vectors.inverse_diagonal);
}

/* This allows 64 registers. Left alone, the compiler takes fewer and makes loads wait for each
 * other, or takes more and loses threads. */
constexpr int BLOCKS_PER_SM = 4;

struct PassStart {
    bool goes_on; /* the solve has not ended */
    cg_scalars scalars;
};

/* Every thread of a kernel calls it once, before it writes. */
template <unsigned Updates>
__device__ __forceinline__ PassStart start_pass(const cg_task &task, bool ends_loop = false)
{
    /* A warp loads each dot product, and the next one the control: one trip to L2 for all. */
    __shared__ double dots[CG_DOTS];
    __shared__ cg_control control;
    constexpr int WORDS = sizeof control / sizeof(uint64_t);
    static_assert(WORDS <= WARP);
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (warp < CG_DOTS && needs_dot(task, Updates, warp)) {
        const double total = load_dot(task, warp);
        if (lane == 0)
            dots[warp] = total;
    } else if (warp == CG_DOTS && lane < WORDS) {
        reinterpret_cast<uint64_t *>(&control)[lane] =
            reinterpret_cast<const uint64_t *>(task.control)[lane];
    }
    __syncthreads();
    /* Before PASS_DIRECTION_AND_STEP, the SpMV has checked. */
    constexpr bool CHECKS = Updates & CG_DIRECTION && Updates != PASS_DIRECTION_AND_STEP;
    const bool goes_on = control.status.state == SOLVE_RUNNING &&
                         (!CHECKS || check_last_iteration(task, control, dots, ends_loop));
    const cg_scalars scalars = cg_scalars_for(Updates, control.scalars[task.set], dots);
    if (Updates & CG_STEP && goes_on && thread_index() == 0)
        task.control->scalars[cg_set_after(Updates, task.set)] = scalars;
    return {goes_on, scalars};
}

/* Whether a thread of a pass has one element at most. */
__host__ __device__ inline bool is_small(const cg_task &task)
{
    return task.partial_sums && task.vectors.count <= CG_MAX_BLOCKS * DEFAULT_THREADS;
}

/* For a kernel that strides over `blocks` blocks' worth of work. A single rank's kernels follow
 * each other directly. */
template <auto Kernel, class... Arguments>
void launch_in_solve(int64_t blocks, const cg_task &task, Arguments... arguments)
{
    const Grid grid = grid_resident<Kernel>(min_i64(blocks, CG_MAX_BLOCKS), DEFAULT_THREADS);
    launch_dependent<Kernel>(task.partial_sums, grid, task, arguments...);
}
