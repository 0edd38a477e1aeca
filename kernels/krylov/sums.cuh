/*
 * A thread's terms of the dot products that a pass makes, rounded or exact. Both kinds have:
 *
 *   IS_EXACT
 *   begin(task)        every thread, first
 *   add(task, body)    body(dots) adds one term to each of the dot products
 *   finish(task)       every thread, last
 */
#pragma once

#include "kernels/krylov/control.cuh"

/* Calls body(dot) for each dot product that a pass makes, with constants once it is inlined. */
template <unsigned Updates, class Body>
__device__ __forceinline__ void for_each_dot(const cg_task &task, Body body)
{
#pragma unroll
    for (int dot = 0; dot < CG_DOTS; dot++)
        if (cg_makes_dot(Updates, task.vectors.preconditioner, dot))
            body(dot);
}

template <unsigned Updates>
struct RoundedSums {
    static constexpr bool IS_EXACT = false;
    Dots sums = 0;

    __device__ void begin(const cg_task &)
    {
    }

    template <class Body>
    __device__ void add(const cg_task &, Body body)
    {
        body(sums);
    }

    __device__ void finish(const cg_task &task) const
    {
        for_each_dot<Updates>(task, [&](int dot) {
            if (Updates & CG_DOT_R && dot > DOT_GAMMA) /* another sum may have come before */
                __syncthreads();
            leave_dot(task, cg_set_after(Updates, task.set), dot, sums.at[dot]);
        });
        if (Updates & CG_ANY_DOT)
            reduce_dots(task);
    }
};

/* By the first warp of the last block: from the rank's superaccumulators to the rounded totals. */
__device__ __noinline__ static void reduce_and_round(const mailboxes boxes, dot_range range,
                                                     int64_t *superaccumulators, double *totals)
{
    static_assert(CG_DOTS * WORDS <= CHANNEL_SLOTS);
    __shared__ int64_t words[WORDS];
    warp_allreduce<Sum>(boxes, superaccumulators + range.first * WORDS,
                        (range.last - range.first + 1) * WORDS);
    for (int dot = range.first; dot <= range.last; dot++) {
        __syncwarp();
        move_words(words, superaccumulators + dot * WORDS);
        round_words(words, RB_F64, totals + dot);
    }
}

/* As in rb_reduce_exact. The terms are the rounded products, so no sum depends on the grid or on
 * the ranks. */
template <unsigned Updates>
struct ExactSums {
    static constexpr bool IS_EXACT = true;
    Expansion sums[CG_DOTS];

    __device__ void begin(const cg_task &task)
    {
        __shared__ int64_t words[CG_DOTS][WORDS];
        for_each_dot<Updates>(task, [&](int dot) {
            sums[dot].words = words[dot];
            if (threadIdx.x < WORDS)
                words[dot][threadIdx.x] = 0;
        });
        if (Updates & CG_ANY_DOT)
            __syncthreads();
    }

    template <class Body>
    __device__ void add(const cg_task &task, Body body)
    {
        Dots terms = 0;
        body(terms);
        for_each_dot<Updates>(task, [&](int dot) {
            const double batch[] = {terms.at[dot]};
            sums[dot].add(batch);
        });
    }

    __device__ void finish(const cg_task &task)
    {
        if (!(Updates & CG_ANY_DOT))
            return;
        for_each_dot<Updates>(task, [&](int dot) { sums[dot].flush_warp(); });
        __syncthreads();
        if (threadIdx.x >= WARP)
            return;
        if (Updates != PASS_DOT_B && task.open_sums)
            leave_open(task);
        else
            finish_in_last_block(task);
    }

    __device__ void leave_open(const cg_task &task) const
    {
        const int set = cg_set_after(Updates, task.set);
        for_each_dot<Updates>(
            task, [&](int dot) { add_words(task.open_sums[set][dot], sums[dot].words); });
        if (Updates == PASS_DOT_P || Updates == PASS_DOT_U)
            clear_next_open_sums(task);
    }

    __device__ void finish_in_last_block(const cg_task &task) const
    {
        auto &of_grid = task.workspace->superaccumulators;
        for_each_dot<Updates>(task, [&](int dot) { add_words(of_grid[dot], sums[dot].words); });
        if (!is_last_to_finish(&task.workspace->arrivals))
            return;
        for_each_dot<Updates>(task, [&](int dot) {
            move_words(task.exact_sums ? task.exact_sums + dot * WORDS : sums[dot].words,
                       of_grid[dot]);
            if (!task.exact_sums)
                round_words(sums[dot].words, RB_F64, task.sums + dot);
        });
        if (task.reduces)
            reduce_and_round(task.boxes, task.reduced, task.exact_sums, task.sums);
    }
};
