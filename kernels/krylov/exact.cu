/*
 * Passes whose dot products are exact, as in rb_reduce_exact. The terms are
 * the rounded products, so no sum depends on the grid or on the ranks.
 */
#include "kernels/krylov/pass.cuh"
#include "kernels/primitives/reduce/exact_sum.cuh"

template <unsigned Updates>
struct ExactDots {
    static constexpr bool HAS_PARTIAL_SUMS = false;
    const cg_task &task;
    Expansion sums[CG_DOTS];

    __device__ explicit ExactDots(const cg_task &task) : task(task)
    {
        __shared__ int64_t words[CG_DOTS][WORDS];
        for_each_dot<Updates>(task, [&](int dot) {
            sums[dot].words = words[dot];
            if (threadIdx.x < WORDS)
                words[dot][threadIdx.x] = 0;
        });
        __syncthreads();
    }

    template <class T>
    __device__ void add(const cg_scalars &scalars, int64_t i, Element<T> element)
    {
        Dots terms = 0;
        update_element<T>(Updates, task.vectors, scalars, i, element, terms);
        for_each_dot<Updates>(task, [&](int dot) {
            const double batch[] = {terms.at[dot]};
            sums[dot].add(batch);
        });
    }

    __device__ void finish()
    {
        if (!(Updates & CG_ANY_DOT))
            return;
        for_each_dot<Updates>(task, [&](int dot) { sums[dot].flush_warp(); });
        __syncthreads();
        if (threadIdx.x >= WARP)
            return;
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
    }
};

void cg_pass_exact(const cg_task *task, cg_pass pass)
{
    launch_pass<ExactDots>(*task, pass);
}

void cg_round_exact(gpu *gpu, int64_t *superaccumulators, int count, double *sums)
{
    RB_TRY(gpu, rb_superaccumulator_round(superaccumulators, count, RB_F64, sums,
                                          gpu->streams[STREAM_COMPUTE]));
}
