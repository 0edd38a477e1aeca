/* The kernels of the passes, with rounded or with exact dot products, and those around a solve. */
#include "kernels/krylov/control.cuh"
#include "kernels/primitives/reduce/exact_sum.cuh"

/*
 * A pass is one kernel, with its scalars on the GPU. An `Accumulator<Updates>` has, on the GPU:
 *
 *   HAS_PARTIAL_SUMS               whether its tasks can have them
 *   a constructor                  from the task
 *   add<T>(scalars, i, element)    updates element i, and takes its terms
 *   finish()                       every thread, last
 */

constexpr int CLASSIC_VECTORS = 4;

/* Of a thread: about eight loads. */
__host__ __device__ constexpr int elements_in_flight(unsigned updates)
{
    return updates & CG_RECUR_S ? 1 : updates == PASS_DIRECTION_AND_STEP ? 2 : 4;
}

/* A thread loads its one element beside the scalars. */
template <class T, unsigned Updates, template <unsigned> class Accumulator>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    run_small_pass(const cg_task task)
{
    wait_for_last_kernel(true);
    const int i = blockIdx.x * DEFAULT_THREADS + threadIdx.x;
    const bool has_element = i < int(task.vectors.count);
    const Element<T> element =
        load_element<T>(with_late_x<Updates>(task), task.vectors, has_element ? i : 0);
    const auto [goes_on, scalars] = start_pass<Updates>(task);
    if (!goes_on)
        return;
    Accumulator<Updates> accumulator(task);
    if (has_element)
        accumulator.template add<T>(scalars, i, element);
    accumulator.finish();
}

template <class T, unsigned Updates, template <unsigned> class Accumulator>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    run_pass(const cg_task task, bool is_backward)
{
    constexpr int BATCH = elements_in_flight(Updates);
    wait_for_last_kernel(false);
    const auto [goes_on, scalars] = start_pass<Updates>(task);
    if (!goes_on)
        return;
    Accumulator<Updates> accumulator(task);
    const int64_t count = task.vectors.count, tiles = divide_up(count, BATCH * DEFAULT_THREADS);
    for (int64_t turn = blockIdx.x; turn < tiles; turn += gridDim.x) {
        const int64_t tile = is_backward ? tiles - 1 - turn : turn;
        const int64_t first = tile * BATCH * DEFAULT_THREADS + threadIdx.x;
        Element<T> elements[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const int64_t i = first + k * DEFAULT_THREADS; i < count)
                elements[k] = load_element<T>(with_late_x<Updates>(task), task.vectors, i);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const int64_t i = first + k * DEFAULT_THREADS; i < count)
                accumulator.template add<T>(scalars, i, elements[k]);
    }
    accumulator.finish();
}

/* Calls body(dot) for each dot product that a pass makes, with constants once it is inlined. */
template <unsigned Updates, class Body>
__device__ __forceinline__ void for_each_dot(const cg_task &task, Body body)
{
#pragma unroll
    for (int dot = 0; dot < CG_DOTS; dot++)
        if (cg_makes_dot(Updates, task.vectors.preconditioner, dot))
            body(dot);
}

template <class T, unsigned Updates, template <unsigned> class Accumulator>
void launch_pass_of(const cg_task &task)
{
    constexpr bool FOLLOWS_KERNEL = Updates != PASS_DOT_B;
    if constexpr (Accumulator<Updates>::HAS_PARTIAL_SUMS)
        if (is_small(task))
            return launch_dependent<run_small_pass<T, Updates, Accumulator>>(
                FOLLOWS_KERNEL, grid_over(task.vectors.count), task);
    const int64_t blocks =
        divide_up(task.vectors.count, elements_in_flight(Updates) * DEFAULT_THREADS);
    /* A kernel that goes against the last begins with what that left in L2. An SpMV goes forward,
     * and so does the step that follows a dot product. */
    const bool fits_l2 = CLASSIC_VECTORS * task.vectors.count * int64_t(sizeof(T)) <=
                         gpu_part_of(task.gpu, task.gpu->info.l2_bytes);
    constexpr auto kernel = run_pass<T, Updates, Accumulator>;
    launch_dependent<kernel>(FOLLOWS_KERNEL, grid_in_solve<kernel>(task, blocks), task,
                             !fits_l2 && Updates != PASS_STEP);
}

template <template <unsigned> class Accumulator>
void launch_pass(const cg_task &task, cg_pass pass)
{
#define AS_CASE(pass, updates)                                                                     \
    case pass:                                                                                     \
        return task.dtype == DTYPE_F32 ? launch_pass_of<float, pass, Accumulator>(task)            \
                                       : launch_pass_of<double, pass, Accumulator>(task);
    switch (pass) {
        EACH_CG_PASS(AS_CASE)
    }
#undef AS_CASE
}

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
        update_element<T>(with_late_x<Updates>(task), task.vectors, scalars, i, element, sums);
    }

    __device__ void finish() const
    {
        for_each_dot<Updates>(task, [&](int dot) {
            __syncthreads();
            leave_dot(task, cg_set_after(Updates, task.set), dot, sums.at[dot]);
        });
        if (Updates & CG_ANY_DOT)
            reduce_dots(task);
    }
};

void cg_pass_fused(const cg_task *task, cg_pass pass)
{
    launch_pass<RoundedDots>(*task, pass);
}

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
        update_element<T>(with_late_x<Updates>(task), task.vectors, scalars, i, element, terms);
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
        if (task.reduces)
            reduce_and_round(task.boxes, task.reduced, task.exact_sums, task.sums);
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
    end_solve(const cg_task task, cg_report *report, T *x, const int32_t *given_rows)
{
    const bool is_zero = cg_x_is_zero(task.control);
    const cg_scalars last = cg_last_step(task.control);
    const T *own_x = static_cast<const T *>(task.vectors.x);
    const T *p = static_cast<const T *>(task.vectors.p);
#pragma unroll 4
    for (int64_t i = thread_index(); i < task.vectors.count; i += thread_count())
        x[given_rows ? given_rows[i] : i] = is_zero           ? 0
                                            : last.has_left_x ? fma(T(last.alpha), p[i], own_x[i])
                                                              : own_x[i];
    if (blockIdx.x > 0)
        return;
    start_pass<CG_DIRECTION>(task, true);
    const double rr = load_dot(task, DOT_RR);
    if (threadIdx.x == 0) {
        report->control = *task.control;
        report->rr = rr;
    }
}

void cg_end_on_gpu(const cg_task *task, cg_report *report, void *x, const int32_t *given_rows)
{
    with_real(task->dtype, [&](auto real) {
        using T = decltype(real);
        const int64_t blocks = divide_up(task->vectors.count, DEFAULT_THREADS);
        launch(task->gpu, end_solve<T>, grid_resident<end_solve<T>>(task->gpu, blocks), *task,
               report, static_cast<T *>(x), given_rows);
    });
}
