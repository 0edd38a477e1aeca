/*
 * The convergence check on the GPU, lagged by one temporal block. A tuned kernel adds its norms
 * into one of the residual buffer's three slots, and the next begins by checking them: every warp
 * for itself, so no kernel or barrier stands between temporal blocks. Once the criterion is met,
 * later kernels return at once and leave the iterates as they are.
 */
#pragma once

#include "kernels/core/launch.cuh"
#include "kernels/lib/solver/temporal_block.h"
#include "kernels/primitives/reduce/block.cuh"

/* Every thread calls it. False if the solve has ended. */
__device__ inline bool lagged_check_run(const lagged_check &check)
{
    if (!check.progress)
        return true;
    const int lane = threadIdx.x % WARP;
    const solve_progress earlier = *check.progress_before;
    const bool is_checked = check.checked_before >> lane & 1;
    const convergence_status of_lane = convergence_check(&check.criterion, earlier.done + lane + 1,
                                                         is_checked ? check.norms_before[lane] : 0);
    const unsigned ending = __ballot_sync(ALL_LANES, is_checked && of_lane.state != SOLVE_RUNNING);
    const bool had_ended = earlier.status.state != SOLVE_RUNNING;

    if (threadIdx.x < MAX_DEPTH && blockIdx.x + blockIdx.y + blockIdx.z == 0) {
        const int64_t done = earlier.done + check.sweeps_before;
        check.norms_after[lane] = 0;
        if (had_ended || !check.checked_before) {
            if (lane == 0)
                *check.progress = {earlier.status, done};
        } else if (lane ==
                   (ending ? __ffs(int(ending)) - 1 : 31 - __clz(int(check.checked_before)))) {
            *check.progress = {of_lane, done};
            if (ending)
                *check.stopped_at = of_lane.sweep;
        }
    }
    return !had_ended && !ending;
}

/* The squared changes of a temporal block's sweeps, for a thread block of `Warps` warps. A sum in
 * shared memory for every `Group` lanes keeps most of a warp's reduction out of the sweeps. */
template <int Warps, int Group>
struct SweepNorms {
    static constexpr int SUMS = Warps * WARP / Group;

    __device__ static double *sums_of(int sweep)
    {
        __shared__ double sums[MAX_DEPTH][SUMS];
        return sums[sweep];
    }

    __device__ SweepNorms()
    {
        if (threadIdx.x % Group == 0)
            for (int sweep = 0; sweep < MAX_DEPTH; sweep++)
                sums_of(sweep)[threadIdx.x / Group] = 0;
    }

    template <class T>
    __device__ void add(int sweep, T squares) const
    {
        /* Two short tests, which need no branch: the compiler can mix this with the next sweep. */
        const bool adds = threadIdx.x % Group == 0;
        double &sum = sums_of(sweep)[threadIdx.x / Group];
        const double total = (adds ? sum : 0) + warp_reduce<Sum, Group>(squares);
        if (adds)
            sum = total;
    }

    __device__ void add_to_residual_buffer(const temporal_block &temporal_block) const
    {
        if (!temporal_block.norms)
            return;
        __syncthreads();
        constexpr int LANES = WARP / 2; /* for each sweep */
        for (int sweep = threadIdx.x / LANES; sweep < MAX_DEPTH; sweep += Warps * WARP / LANES) {
            double sum = 0;
            for (int i = threadIdx.x % LANES; i < SUMS; i += LANES)
                sum += sums_of(sweep)[i];
            sum = warp_reduce<Sum, LANES>(sum);
            if (threadIdx.x % LANES == 0)
                sums_of(sweep)[0] = sum;
        }
        __syncthreads();
        /* The norms lie in one cache line, so one warp adds them all. */
        if (int(threadIdx.x) < temporal_block.range.sweeps)
            atomicAdd(static_cast<double *>(temporal_block.norms) + threadIdx.x,
                      sums_of(threadIdx.x)[0]);
    }
};
