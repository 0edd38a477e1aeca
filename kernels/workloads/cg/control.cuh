/*
 * The scalars and the convergence check on the GPU. Every thread works out a pass's scalars from
 * those of the last step and the dot products, so no kernel stands between a sum and its use. A
 * kernel that begins an iteration first checks the one before. Once the solve has ended, kernels
 * return at once and leave x, r and p as they are.
 *
 * A kernel's arguments repeat after CG_SETS iterations, so a graph can be replayed.
 */
#pragma once

#include "kernels/workloads/cg/partial_sums.cuh"

/* A block may see the status before or after the first has written it: its answer is the same. */
__device__ inline bool check_last_iteration(const cg_task &task, const cg_control &control,
                                            const Dots &dots)
{
    const cg_scalars &last = control.scalars[task.set];
    const int64_t iteration = last.iteration, every = control.check_every;
    if (iteration == 0 || every == 0 || (every > 1 && iteration % every))
        return true;
    const convergence_status status =
        convergence_check(&control.criterion, iteration, cg_norm(&last, dots.at));
    if (thread_index() == 0) {
        task.control->status = status;
        if (status.state != SOLVE_RUNNING)
            *control.stopped_at = iteration;
    }
    return status.state == SOLVE_RUNNING;
}

struct PassStart {
    bool goes_on; /* the solve has not ended */
    cg_scalars scalars;
};

/* Every thread of a block of DEFAULT_THREADS calls it once, before it writes. */
template <unsigned Updates>
__device__ __forceinline__ PassStart start_pass(const cg_task &task)
{
    /* One trip to L2 brings all of it, and the dot products. Field by field it would take several.
     */
    __shared__ cg_control control;
    const bool copies = threadIdx.x < sizeof control / sizeof(uint64_t);
    const uint64_t word =
        copies ? reinterpret_cast<const uint64_t *>(task.control)[threadIdx.x] : 0;
    const Dots loaded = load_dots<Updates>(task);
    if (copies)
        reinterpret_cast<uint64_t *>(&control)[threadIdx.x] = word;
    const Dots dots = total_dots<Updates>(task, loaded);
    return {control.status.state == SOLVE_RUNNING &&
                (!(Updates & CG_DIRECTION) || check_last_iteration(task, control, dots)),
            cg_scalars_for(Updates, control.scalars[task.set], dots.at)};
}
