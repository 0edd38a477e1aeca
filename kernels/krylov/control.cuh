/*
 * The scalars and the convergence check on the GPU. Every thread works out a pass's scalars from
 * those of the last step and the dot products, so no kernel stands between a sum and its use. A
 * kernel that begins an iteration first checks the one before. Once the solve has ended, kernels
 * leave x, r and p as they are, and all but the shortest return at once.
 *
 * A kernel's arguments repeat after CG_SETS iterations, so a graph can be replayed.
 */
#pragma once

#include "kernels/distributed/device.cuh"
#include "kernels/krylov/update.cuh"
#include "kernels/primitives/reduce/exact_sum.cuh"
#include "kernels/primitives/reduce/single_pass.cuh"

/*
 * How a dot product gets from one kernel to the next. For an allreduce, the first kernel finishes
 * it by a single-pass grid reduction. A single rank saves that trip between blocks: each block only
 * leaves its partial sum, and every block of the next kernel adds them all, in the same order.
 *
 * An open sum does the same for exact sums, and for an SpMV with too many blocks: each block adds
 * to one superaccumulator, and every block of the next kernel rounds it. The order does not matter.
 */

/* Every thread of the grid calls it, with its own sum. Two calls need a barrier between them. */
__device__ inline void leave_dot(const cg_task &task, int set, int dot, double sum)
{
    if (!task.partial_sums)
        return single_pass_reduce<Sum>(task.workspace->block_results + dot, sum, task.sums + dot);
    double *of_block = task.partial_sums[set][dot];
    sum = block_reduce<Sum>(sum);
    if (threadIdx.x == 0)
        of_block[blockIdx.x] = sum;
    if (blockIdx.x > 0 || threadIdx.x < WARP)
        return;
#pragma unroll 1
    for (int i = gridDim.x + threadIdx.x - WARP; i < task.max_blocks; i += blockDim.x - WARP)
        of_block[i] = 0; /* a larger grid may have been here */
}

/* Every thread of the grid calls it, after the kernel's last leave_dot. Only the block that has
 * collected the sums waits for the other ranks. */
__device__ inline void reduce_dots(const cg_task &task)
{
    if (task.reduces && blockIdx.x == gridDim.x - 1 && threadIdx.x < WARP)
        warp_allreduce<Sum>(task.boxes, task.sums + task.reduced.first,
                            task.reduced.last - task.reduced.first + 1);
}

__host__ __device__ inline bool is_open(const cg_task &task, int dot)
{
    return task.open_sums && (dot == DOT_DELTA || !task.partial_sums);
}

/* Every lane of one warp calls it. */
__device__ inline void clear_open_sums(const cg_task &task, int set)
{
    for (int dot = 0; dot < CG_DOTS; dot++)
        for_each_word([&](int i) { task.open_sums[set][dot][i] = 0; });
}

/* By the first warp of a kernel that makes delta between two steps, where no kernel reads the set
 * that the next step adds to. */
__device__ inline void clear_next_open_sums(const cg_task &task)
{
    if (blockIdx.x == 0)
        clear_open_sums(task, cg_set_after(CG_STEP, task.set));
}

/* Every lane of one warp in a block calls it, and the first gets the total. */
__device__ inline double round_open_sum(const cg_task &task, int dot)
{
    __shared__ int64_t words[CG_DOTS][WORDS];
    for_each_word([&](int i) { words[dot][i] = task.open_sums[task.set][dot][i]; });
    double total = 0;
    round_words(words[dot], RB_F64, &total);
    return total;
}

constexpr int SLOTS_IN_LOAD = 2 * WARP;
static_assert(CG_MAX_BLOCKS % SLOTS_IN_LOAD == 0);
constexpr int FEW_BLOCKS = 3 * SLOTS_IN_LOAD;

/* A lane's part of `count` partial sums. All its loads are in flight together. */
template <int Most>
__device__ __forceinline__ double add_for_lane(const double *partial_sums, int count)
{
    const auto *pairs = reinterpret_cast<const double2 *>(partial_sums) + threadIdx.x % WARP;
    double2 sums = pairs[0];
#pragma unroll
    for (int i = WARP; i < Most / 2; i += WARP) {
        const double2 pair = 2 * i < count ? pairs[i] : double2{};
        sums = {sums.x + pair.x, sums.y + pair.y};
    }
    return sums.x + sums.y;
}

/* The total since the last step, of a sum that is not open. Every lane of a warp calls it. */
__device__ inline double load_dot(const cg_task &task, int dot)
{
    if (!task.partial_sums)
        return task.totals[dot];
    const double *sums = task.partial_sums[task.set][dot];
    return warp_reduce<Sum>(task.max_blocks <= FEW_BLOCKS
                                ? add_for_lane<FEW_BLOCKS>(sums, task.max_blocks)
                                : add_for_lane<CG_MAX_BLOCKS>(sums, task.max_blocks));
}

/* Whether a check would let the solve go on, without its division and its square root. */
__device__ inline bool is_far_from_the_end(const cg_control &control, double rr)
{
    const double tolerance = fmax(control.tolerance, 1e-100); /* its square must not underflow */
    return rr > 2 * tolerance * tolerance * control.b_squared && rr < 1e300 * control.b_squared;
}

/* A block may see the status before or after the first has written it: its answer is the same. The
 * host reads only that of a solve's last check. */
__device__ inline bool check_last_iteration(const cg_task &task, const cg_control &control,
                                            int64_t iteration, double rr, bool ends_solve)
{
    if (control.check_every == 1 && !ends_solve && !control.history &&
        is_far_from_the_end(control, rr))
        return true;

    if (!cg_is_checked(&control, iteration))
        return true;
    const cg_status status = cg_check(&control, iteration, rr);
    if (thread_index() == 0)
        cg_record(task.control, status);
    return !status.stop;
}

/* Whether the scalars of a pass depend on a dot product. */
__device__ inline bool needs_dot(const cg_task &task, unsigned updates, int dot)
{
    if (dot == DOT_DELTA)
        return updates & CG_STEP;
    return updates & (CG_DIRECTION | CG_STEP) && (dot == DOT_RR || task.vectors.preconditioner);
}

/* This allows 64 registers. Left alone, the compiler takes fewer and makes loads wait for each
 * other, or takes more and loses threads. */
constexpr int BLOCKS_PER_SM = 4;

/*
 * A pass as its kernel runs it. No iteration reads x, so x += alpha p can wait for the next
 * direction, which reads that p anyway. A pass that has both the direction and the step takes two
 * steps of x in every other iteration. The bits of x stay the same, and end_solve adds what is
 * left.
 */
template <unsigned Updates>
__device__ inline unsigned with_late_x(const cg_task &task)
{
    if (!(Updates & CG_STEP))
        return Updates & CG_DIRECTION ? Updates | CG_CATCH_UP_X : Updates;
    if (!(Updates & CG_DIRECTION))
        return Updates | CG_LEAVE_X;
    return Updates | (task.keeps_x_current ? 0 : task.set == 0 ? CG_LEAVE_X : CG_CATCH_UP_X);
}

struct PassStart {
    bool goes_on; /* the solve has not ended */
    cg_scalars scalars;
};

/* Every thread of a kernel calls it once, before it writes. */
template <unsigned Updates, bool MayBeExact = false>
__device__ __forceinline__ PassStart start_pass(const cg_task &task, bool ends_solve = false)
{
    if constexpr (Updates == PASS_DOT_B) /* the control is still that of the solve before */
        return {true};
    /* A warp loads each dot product, and the next one the control: one trip to L2 for all. */
    __shared__ double dots[CG_DOTS];
    __shared__ cg_control control;
    constexpr int WORDS = sizeof control / sizeof(uint64_t);
    static_assert(WORDS <= WARP);
    const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    if (warp < CG_DOTS && needs_dot(task, Updates, warp)) {
        const bool rounds = (MayBeExact || Updates & CG_STEP) && is_open(task, warp);
        const double total = __builtin_expect(rounds, MayBeExact) ? round_open_sum(task, warp)
                                                                  : load_dot(task, warp);
        if (lane == 0)
            dots[warp] = total;
    } else if (warp == CG_DOTS && lane < WORDS) {
        reinterpret_cast<uint64_t *>(&control)[lane] =
            reinterpret_cast<const uint64_t *>(task.control)[lane];
    }
    __syncthreads();
    /* Before PASS_DIRECTION_AND_STEP, the SpMV has checked. */
    constexpr bool CHECKS = Updates & CG_DIRECTION && Updates != PASS_DIRECTION_AND_STEP;
    const bool goes_on =
        !control.status.stop &&
        (!CHECKS || check_last_iteration(task, control, control.scalars[task.set].iteration,
                                         dots[DOT_RR], ends_solve));
    const cg_scalars scalars =
        cg_scalars_for(with_late_x<Updates>(task), control.scalars[task.set], dots);
    if (Updates & CG_STEP && goes_on && thread_index() == 0)
        task.control->scalars[cg_set_after(Updates, task.set)] = scalars;
    return {goes_on, scalars};
}

/* Whether a thread of a pass has only a few elements. */
__host__ __device__ inline bool is_small(const cg_task &task)
{
    return cg_leaves_sums_open(&task) && task.vectors.count <= CG_MAX_BLOCKS * DEFAULT_THREADS;
}

inline bool vectors_fit_l2(const cg_task &task)
{
    constexpr int CLASSIC_VECTORS = 4;
    return CLASSIC_VECTORS * task.vectors.count * int64_t(dtype_size(task.dtype)) <=
           gpu_part_of(task.gpu, task.gpu->info.l2_bytes);
}

/* For a kernel that calls wait_for_last_kernel, and a grid that is not empty. */
template <auto Kernel, class... Arguments>
void launch_dependent(bool follows_kernel, Grid grid, const cg_task &task, Arguments... arguments)
{
    launch_dependent_on(task.gpu, STREAM_COMPUTE, follows_kernel && task.follows_kernels, Kernel,
                        grid, task, arguments...);
}

/* For a kernel that strides over `blocks` blocks' worth of work. Ranks that share a GPU take a part
 * each. With whole grids they would take turns, and the short kernels of all would come last. */
template <auto Kernel>
Grid grid_in_solve(const cg_task &task, int64_t blocks)
{
    const int resident = facts_of(task.gpu, Kernel, DEFAULT_THREADS).resident_blocks;
    return grid_within(min_i64(blocks, task.max_blocks), resident / (1 + task.gpu->other_ranks),
                       DEFAULT_THREADS);
}
