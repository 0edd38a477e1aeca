/* The kernels of the passes, with rounded or with exact dot products, and those around a solve. */
#include "kernels/krylov/sums.cuh"

/* Of a thread: about eight loads. */
__host__ __device__ constexpr int elements_in_flight(unsigned updates)
{
    return updates & CG_RECUR_S ? 1 : updates == PASS_DIRECTION_AND_STEP ? 2 : 4;
}

/* With two elements a thread, the GPU has room for the next kernel to start early. */
__host__ __device__ constexpr int small_batch(unsigned updates)
{
    return updates & CG_RECUR_S ? 1 : 2;
}

int cg_fewest_blocks(const cg_task *task, rb_cg_algorithm algorithm)
{
    if (!is_small(*task))
        return CG_MAX_BLOCKS;
    const int batch = small_batch(algorithm == RB_CG_CLASSIC ? PASS_STEP : PASS_SINGLE_REDUCTION);
    return int(divide_up(task->vectors.count, batch * DEFAULT_THREADS * SLOTS_IN_LOAD)) *
           SLOTS_IN_LOAD;
}

/* The other passes run once in a solve, or in one that has no open sums. */
constexpr bool has_small_exact_kernel(unsigned updates)
{
    return updates & (CG_DIRECTION | CG_STEP | CG_DOT_P) && !(updates & CG_RECUR_W);
}

template <class T, unsigned Updates, class PassSums>
__device__ __forceinline__ void update(const cg_task &task, const cg_scalars &scalars, int64_t i,
                                       Element<T> element, PassSums &sums)
{
    sums.add(task, [&](Dots &dots) {
        update_element<T>(with_late_x<Updates>(task), task.vectors, scalars, i, element, dots);
    });
}

/* The passes of `classic` have kernels for the plainest task too. */
constexpr bool has_plain_kernel(unsigned updates)
{
    return updates & (CG_DIRECTION | CG_STEP) && !(updates & CG_RECUR_S);
}

static bool is_plain(const cg_task &task)
{
    return !task.open_sums && !task.vectors.preconditioner;
}

/* What is known of a task, as constants. That saves registers, and in a small kernel time. */
template <bool IsExact, bool IsPlain>
__device__ __forceinline__ cg_task with_constants(cg_task task)
{
    task.reduces = false;
    if (IsExact)
        task.partial_sums = nullptr;
    if (IsPlain) {
        task.open_sums = nullptr;
        task.vectors.preconditioner = RB_CG_NONE;
    }
    __builtin_assume(IsExact ? task.open_sums != nullptr : task.partial_sums != nullptr);
    __builtin_assume(blockDim.x == DEFAULT_THREADS);
    return task;
}

/* A thread loads its few elements beside the scalars. */
template <class T, unsigned Updates, template <unsigned> class SumsOf, bool IsPlain>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    run_small_pass(const cg_task given)
{
    constexpr bool IS_EXACT = SumsOf<Updates>::IS_EXACT;
    const cg_task task = with_constants<IS_EXACT, IsPlain>(given);
    constexpr int BATCH = small_batch(Updates);
    wait_for_last_kernel(true);
    const int first = blockIdx.x * BATCH * DEFAULT_THREADS + threadIdx.x;
    const int count = int(task.vectors.count);
    Element<T> elements[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        const int i = first + k * DEFAULT_THREADS;
        elements[k] = load_element<T>(with_late_x<Updates>(task), task.vectors, i < count ? i : 0);
    }
    /* This dot product need not ask whether the solve has ended, since nothing uses it then. */
    const auto [goes_on, scalars] =
        Updates == PASS_DOT_P && !IS_EXACT ? PassStart{true} : start_pass<Updates, IS_EXACT>(task);
    if (!goes_on)
        return;
    SumsOf<Updates> sums;
    sums.begin(task);
#pragma unroll
    for (int k = 0; k < BATCH; k++)
        if (const int i = first + k * DEFAULT_THREADS; i < count)
            update<T, Updates>(task, scalars, i, elements[k], sums);
    sums.finish(task);
}

/* A plain task leaves the registers to load the first tile beside the scalars. Its step is the last
 * to read s, so s may leave L2 before r and p. */
template <class T, unsigned Updates, template <unsigned> class SumsOf, bool IsPlain>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    run_pass(const cg_task given, bool is_backward)
{
    const cg_task task = IsPlain ? with_constants<false, true>(given) : given;
    constexpr int BATCH = elements_in_flight(Updates);
    constexpr unsigned STREAMING =
        Updates | CG_STREAM_X | (IsPlain && Updates == PASS_STEP ? CG_STREAM_S : 0);
    using Index = std::conditional_t<IsPlain, uint32_t, int64_t>;
    wait_for_last_kernel(false);
    const Index count = Index(task.vectors.count);
    const Index tiles = Index(divide_up(count, BATCH * DEFAULT_THREADS));
    const auto for_each_element = [&](Index turn, auto body) {
        const Index tile = is_backward ? tiles - 1 - turn : turn;
        const Index first = tile * BATCH * DEFAULT_THREADS + Index(threadIdx.x);
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (const Index i = first + k * DEFAULT_THREADS; i < count)
                body(k, i);
    };
    Element<T> elements[BATCH];
    const auto load = [&](int k, Index i) {
        elements[k] = load_element<T>(with_late_x<STREAMING>(task), task.vectors, i);
    };
    if (IsPlain)
        for_each_element(blockIdx.x, load);
    const PassStart start = start_pass<Updates, SumsOf<Updates>::IS_EXACT>(task);
    if (!start.goes_on)
        return;
    SumsOf<Updates> sums;
    sums.begin(task);
    for (Index turn = blockIdx.x; turn < tiles; turn += gridDim.x) {
        if (!IsPlain)
            for_each_element(turn, load);
        for_each_element(turn, [&](int k, Index i) {
            update<T, STREAMING>(task, start.scalars, i, elements[k], sums);
        });
        if (IsPlain && turn + gridDim.x < tiles)
            for_each_element(turn + gridDim.x, load);
    }
    sums.finish(task);
}

constexpr bool follows_kernel(unsigned updates)
{
    return updates != PASS_DOT_B;
}

template <auto Kernel>
void launch_over_tiles(const cg_task &task, unsigned updates)
{
    const int64_t blocks =
        divide_up(task.vectors.count, elements_in_flight(updates) * DEFAULT_THREADS);
    /* A kernel that goes against the last begins with what that left in L2. An SpMV goes forward,
     * and so does the step that follows a dot product. */
    launch_dependent<Kernel>(follows_kernel(updates), grid_in_solve<Kernel>(task, blocks), task,
                             !vectors_fit_l2(task) && updates != PASS_STEP);
}

template <class T, unsigned Updates, template <unsigned> class SumsOf>
void launch_pass_of(const cg_task &task)
{
    if constexpr (!SumsOf<Updates>::IS_EXACT || has_small_exact_kernel(Updates))
        if (is_small(task)) {
            constexpr bool PLAIN = !SumsOf<Updates>::IS_EXACT && has_plain_kernel(Updates);
            const auto launch = is_plain(task)
                                    ? launch_dependent<run_small_pass<T, Updates, SumsOf, PLAIN>>
                                    : launch_dependent<run_small_pass<T, Updates, SumsOf, false>>;
            return launch(follows_kernel(Updates),
                          grid_over(divide_up(task.vectors.count, small_batch(Updates))), task);
        }
    /* These are the passes around an SpMV that forms neither the direction nor its dot product. */
    if constexpr (!SumsOf<Updates>::IS_EXACT &&
                  (Updates == PASS_DIRECTION || Updates == PASS_DOT_P || Updates == PASS_STEP))
        if (is_plain(task) && task.partial_sums)
            return launch_over_tiles<run_pass<T, Updates, SumsOf, true>>(task, Updates);
    launch_over_tiles<run_pass<T, Updates, SumsOf, false>>(task, Updates);
}

template <template <unsigned> class SumsOf>
void launch_pass(const cg_task &task, cg_pass pass)
{
#define AS_CASE(pass, updates)                                                                     \
    case pass:                                                                                     \
        return task.dtype == DTYPE_F32 ? launch_pass_of<float, pass, SumsOf>(task)                 \
                                       : launch_pass_of<double, pass, SumsOf>(task);
    switch (pass) {
        EACH_CG_PASS(AS_CASE)
    }
#undef AS_CASE
}

void cg_pass_fused(const cg_task *task, cg_pass pass)
{
    launch_pass<RoundedSums>(*task, pass);
}

void cg_pass_exact(const cg_task *task, cg_pass pass)
{
    launch_pass<ExactSums>(*task, pass);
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
    for (int set = 0; set < CG_SETS && task.open_sums; set++)
        clear_open_sums(task, set);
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
    start_pass<CG_DIRECTION, true>(task, true);
    __syncthreads();
    if (threadIdx.x >= WARP)
        return;
    const double rr = is_open(task, DOT_RR) ? round_open_sum(task, DOT_RR) : load_dot(task, DOT_RR);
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
