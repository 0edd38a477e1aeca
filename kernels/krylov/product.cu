/*
 * The SpMV of rb_spmv's plan, or of a band, with the dot product (x, A x) in its epilogue.
 *
 * In DIA and in a band, the classic algorithm's SpMV also forms the direction u + beta p as it
 * loads it, and the step's kernel stores it. An iteration is then two kernels, which move nine
 * vectors.
 *
 * With a large grid, boundary rows or the format `sorted`, each block leaves its sum. On one rank
 * it adds to an open sum. Otherwise a second kernel adds the blocks' sums and the other ranks'
 * parts of the boundary rows. With direct access, the first puts the halo as it starts, and the
 * second waits for it.
 */
#include "kernels/distributed/boundary.cuh"
#include "kernels/distributed/epilogue.cuh"
#include "kernels/krylov/band.cuh"
#include "kernels/krylov/sums.cuh"

template <class T>
struct Direction {
    const T *u, *p;
    cg_scalars scalars = {};

    /* A direction that is kept is p + 0 p, so that no element needs a choice. */
    __device__ Direction(const cg_task &task, const cg_scalars &of_pass)
        : u(static_cast<const T *>(cg_keeps_direction(&of_pass) ? task.vectors.p : task.vectors.u)),
          p(static_cast<const T *>(task.vectors.p))
    {
        scalars.beta = cg_keeps_direction(&of_pass) ? 0 : of_pass.beta;
    }

    template <class Index>
    __device__ T operator[](Index i) const
    {
        return next_direction(scalars, u[i], p[i]);
    }
};

template <class T, class Vector, template <unsigned> class SumsOf>
struct DotEpilogue {
    cg_task task;
    cg_product product;
    Vector x;
    SumsOf<PASS_DOT_P> sums;

    /* A kernel that forms the direction has asked already. */
    __device__ bool begin()
    {
        if (std::is_pointer_v<Vector> && task.control->status.stop)
            return false;
        put_halo(product.boundary.flagged, x);
        sums.begin(task);
        return true;
    }

    __device__ void row(int row, T row_sum)
    {
        sums.add(task, [&](Dots &dots) { dots.at[DOT_DELTA] += double(x[row]) * row_sum; });
        static_cast<T *>(product.y)[row] = row_sum;
    }

    __device__ void end()
    {
        if constexpr (!SumsOf<PASS_DOT_P>::IS_EXACT)
            if (product.block_sums || task.open_sums)
                return leave_sum_of_block(block_reduce<Sum>(sums.sums.at[DOT_DELTA]));
        sums.finish(task);
    }

    /* A format may have two kernels, and both add to a block's sum. */
    __device__ void leave_sum_of_block(double sum) const
    {
        if (!product.block_sums && threadIdx.x < WARP)
            clear_next_open_sums(task);
        if (threadIdx.x > 0)
            return;
        if (product.block_sums) {
            atomicAdd(product.block_sums + blockIdx.x, sum);
            return;
        }
        const term_digits digits = superaccumulator_split(sum);
#pragma unroll
        for (int i = 0; i < TERM_DIGITS; i++)
            if (digits.digit[i])
                Sum::atomic(task.open_sums[task.set][DOT_DELTA] + digits.first + i,
                            digits.digit[i]);
    }
};

/* Calls multiply(epilogue), with the vector to multiply in the epilogue. */
template <class T, template <unsigned> class SumsOf, bool FormsDirection, class Multiply>
__device__ __forceinline__ void run_product(const cg_task &task, const cg_product &product,
                                            Multiply multiply)
{
    wait_for_last_kernel(is_small(task));
    if constexpr (FormsDirection) {
        const auto [goes_on, scalars] =
            start_pass<CG_DIRECTION, SumsOf<PASS_DOT_P>::IS_EXACT>(task);
        if (!goes_on)
            return;
        DotEpilogue<T, Direction<T>, SumsOf> epilogue = {task, product,
                                                         Direction<T>(task, scalars)};
        multiply(epilogue);
    } else {
        DotEpilogue<T, const T *, SumsOf> epilogue = {task, product,
                                                      static_cast<const T *>(product.x)};
        multiply(epilogue);
    }
}

template <class T, template <unsigned> class SumsOf>
__global__ static void __launch_bounds__(DIAGONAL_THREADS, BLOCKS_PER_SM)
    multiply_direction(const cg_task task, const cg_product product, const diagonals matrix)
{
    static_assert(DIAGONAL_THREADS == DEFAULT_THREADS);
    run_product<T, SumsOf, true>(
        task, product, [&](auto &epilogue) { multiply_in_grid(matrix, epilogue.x, epilogue); });
}

template <class T, template <unsigned> class SumsOf, bool FormsDirection, bool IsStreamed>
__global__ static void __launch_bounds__(DEFAULT_THREADS, BLOCKS_PER_SM)
    multiply_by_band(const cg_task task, const cg_product product,
                     const __grid_constant__ band matrix)
{
    run_product<T, SumsOf, FormsDirection>(task, product, [&](auto &epilogue) {
        multiply_band<IsStreamed>(matrix, epilogue.x, epilogue);
    });
}

/* Its first tiles arrive while the kernel before still runs. */
template <class T>
__global__ static void __launch_bounds__(jagged_tile::THREADS, jagged_tile::BLOCKS_PER_SM)
    multiply_in_order(const cg_task task, const cg_product product, const jagged matrix)
{
    const jagged_tile::Walk<T> walk(matrix);
    run_product<T, ExactSums, false>(task, product,
                                     [&](auto &epilogue) { walk.multiply(epilogue.x, epilogue); });
}

template <class T>
static void launch_in_order(const cg_task &task, const cg_product &product, spmv *local)
{
    const rb_spmv_plan *plan = static_cast<const rb_spmv_plan *>(local->plan);
    if (local->epilogue_blocks == 0)
        GPU_TRY(task.gpu, configure_jagged(plan, multiply_in_order<T>, &local->epilogue_blocks));
    launch_dependent<multiply_in_order<T>>(true, jagged_grid(plan->jagged, local->epilogue_blocks),
                                           task, product, plan->jagged);
}

template <auto Kernel, class Matrix>
static void launch_product(const cg_task &task, const cg_product &product,
                           const rb_spmv_plan &local, const Matrix &matrix)
{
    const int64_t blocks = divide_up(matrix.rows, DEFAULT_THREADS);
    Grid grid = grid_in_solve<Kernel>(task, blocks);
    grid.blocks.x = min_i64(blocks, grid.blocks.x * (1 + local.more_waves));
    launch_dependent<Kernel>(true, grid, task, product, matrix);
}

template <class T, template <unsigned> class SumsOf>
static void multiply_local(const cg_task &task, const cg_product &product, spmv *local,
                           const band &band)
{
    const rb_spmv_plan &plan = *static_cast<const rb_spmv_plan *>(local->plan);
    const T *x = static_cast<const T *>(product.x);
    if (SumsOf<PASS_DOT_P>::IS_EXACT && plan.format == RB_SPMV_JAGGED)
        launch_in_order<T>(task, product, local);
    else if (!cg_product_has_own_kernel(&product, &band))
        spmv_with_epilogue(local, x, DotEpilogue<T, const T *, SumsOf>{task, product, x});
    else if (band.count == 0)
        launch_product<multiply_direction<T, SumsOf>>(task, product, plan, plan.diagonals);
    else if (!product.forms_direction)
        launch_product<multiply_by_band<T, SumsOf, false, false>>(task, product, plan, band);
    else if (vectors_fit_l2(task))
        launch_product<multiply_by_band<T, SumsOf, true, true>>(task, product, plan, band);
    else
        launch_product<multiply_by_band<T, SumsOf, true, false>>(task, product, plan, band);
}

template <class T>
__global__ static void __launch_bounds__(MAX_THREADS)
    finish_product(const cg_task task, const cg_product product)
{
    wait_for_last_kernel(false);
    const auto [goes_on, scalars] =
        product.forms_direction ? start_pass<CG_DIRECTION>(task) : start_pass<0>(task);
    if (!goes_on)
        return;
    const Direction<T> direction(task, scalars);
    double sum = 0;
    for (int64_t i = thread_index(); i < product.blocks; i += thread_count()) {
        sum += product.block_sums[i];
        product.block_sums[i] = 0;
    }
    for_each_boundary_row<T>(product.boundary, [&](int row, T remote) {
        sum += double(product.forms_direction ? direction[row]
                                              : static_cast<const T *>(product.x)[row]) *
               remote;
        static_cast<T *>(product.y)[row] += remote;
    });
    leave_dot(task, task.set, DOT_DELTA, sum);
    reduce_dots(task);
}

int64_t cg_product_block_sums(const spmv *local, const band *band, const cg_product *product,
                              bool has_neighbours)
{
    const rb_spmv_plan &plan = *static_cast<const rb_spmv_plan *>(local->plan);
    const int64_t most = spmv_max_blocks(plan, local->gpu->info.threads_per_sm);
    const int64_t blocks = cg_product_has_own_kernel(product, band)
                               ? min_i64(most, CG_MAX_BLOCKS * (1 + plan.more_waves))
                               : most;
    const bool collects =
        !has_neighbours && plan.format != RB_SPMV_SORTED && blocks <= CG_MAX_BLOCKS;
    return collects ? 0 : blocks;
}

template <class T>
__global__ static void pack_direction(const cg_task task, const int32_t *rows, int64_t count,
                                      T *packed)
{
    const Direction<T> direction(task, start_pass<CG_DIRECTION>(task).scalars);
    if (const int64_t i = thread_index(); i < count)
        packed[i] = direction[rows[i]];
}

template <class T>
static void multiply(const cg_task &task, rb_dist_spmv_plan *spmv, const band &band,
                     const cg_product &product)
{
    const bool puts_halo = product.boundary.flagged.inbox;
    if (!puts_halo && product.forms_direction) {
        const rb_dist_matrix *matrix = spmv->matrix;
        const halo &halo = matrix->split->halo;
        launch(task.gpu, pack_direction<T>, grid_over(halo.send_count), task, halo.send_index,
               halo.send_count, static_cast<T *>(matrix->packed));
        exchange_begin(matrix->exchange, matrix->packed, matrix->ghosts);
    } else if (!puts_halo) {
        dist_spmv_begin_remote(spmv, product.x);
    }
    if (is_open(task, DOT_RR))
        multiply_local<T, ExactSums>(task, product, &spmv->local, band);
    else
        multiply_local<T, RoundedSums>(task, product, &spmv->local, band);
    dist_spmv_end_remote(spmv);

    if (product.block_sums)
        launch_dependent<finish_product<T>>(
            true, boundary_grid(spmv->matrix->comm, product.boundary, product.blocks), task,
            product);
}

void cg_product_run(const cg_task *task, rb_dist_spmv_plan *spmv, const band *band,
                    const cg_product *product)
{
    with_real(task->dtype,
              [&](auto real) { multiply<decltype(real)>(*task, spmv, *band, *product); });
}
