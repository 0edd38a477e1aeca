/*
 * The SpMV of rb_spmv's plan, with the dot product (x, A x) in its epilogue.
 *
 * In DIA, the classic algorithm's SpMV also forms the direction u + beta p as it loads it, and the
 * step's kernel stores it. An iteration is then two kernels, which move nine vectors.
 *
 * With a large grid, boundary rows or the format `sorted`, each block leaves its sum. A second
 * kernel adds these and the other ranks' parts of the boundary rows. With direct access, the first
 * puts the halo as it starts, and the second waits for it.
 */
#include "kernels/distributed/boundary.cuh"
#include "kernels/distributed/epilogue.cuh"
#include "kernels/krylov/control.cuh"

template <class T>
struct Direction {
    const T *u, *p;
    cg_scalars scalars;

    __device__ Direction(const cg_task &task, const cg_scalars &scalars)
        : u(static_cast<const T *>(task.vectors.u)), p(static_cast<const T *>(task.vectors.p)),
          scalars(scalars)
    {
    }

    __device__ T operator[](int i) const
    {
        return next_direction(scalars, u[i], p[i]);
    }
};

template <class T, class Vector>
struct DotEpilogue {
    cg_task task;
    cg_product product;
    Vector x;
    double sum = 0;

    /* A kernel that forms the direction has asked already. */
    __device__ bool begin() const
    {
        if (std::is_pointer_v<Vector> && task.control->status.stop)
            return false;
        put_halo(product.boundary.flagged, x);
        return true;
    }

    __device__ void row(int row, T row_sum)
    {
        sum += double(x[row]) * row_sum;
        static_cast<T *>(product.y)[row] = row_sum;
    }

    /* A format may have two kernels, and both add to a block's sum. */
    __device__ void end() const
    {
        if (!product.block_sums) {
            leave_dot(task, task.set, DOT_DELTA, sum);
            return reduce_dots(task);
        }
        const double of_block = block_reduce<Sum>(sum);
        if (threadIdx.x == 0)
            atomicAdd(product.block_sums + blockIdx.x, of_block);
    }
};

template <class T>
__global__ static void __launch_bounds__(DIAGONAL_THREADS, BLOCKS_PER_SM)
    multiply_direction(const cg_task task, const diagonals matrix, const cg_product product)
{
    static_assert(DIAGONAL_THREADS == DEFAULT_THREADS);
    wait_for_last_kernel(is_small(task) || (product.boundary.flagged.inbox && product.block_sums));
    const auto [goes_on, scalars] = start_pass<CG_DIRECTION>(task);
    if (!goes_on)
        return;
    DotEpilogue<T, Direction<T>> epilogue = {task, product, Direction<T>(task, scalars)};
    multiply_in_grid(matrix, epilogue.x, epilogue);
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

int64_t cg_product_block_sums(const spmv *local, const cg_product *product, bool has_neighbours)
{
    const rb_spmv_plan &plan = *static_cast<const rb_spmv_plan *>(local->plan);
    const int64_t most = spmv_max_blocks(plan, local->gpu->info.threads_per_sm);
    const int64_t blocks =
        product->forms_direction ? min_i64(most, CG_MAX_BLOCKS * (1 + plan.more_waves)) : most;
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
static void multiply(const cg_task &task, rb_dist_spmv_plan *spmv, const cg_product &product)
{
    const bool puts_halo = product.boundary.flagged.inbox;
    if (product.forms_direction) {
        const rb_dist_matrix *matrix = spmv->matrix;
        const halo &halo = matrix->split->halo;
        const rb_spmv_plan &local = *static_cast<const rb_spmv_plan *>(spmv->local.plan);
        if (!puts_halo) {
            launch(task.gpu, pack_direction<T>, grid_over(halo.send_count), task, halo.send_index,
                   halo.send_count, static_cast<T *>(matrix->packed));
            exchange_begin(matrix->exchange, matrix->packed, matrix->ghosts);
        }
        constexpr auto kernel = multiply_direction<T>;
        const int64_t blocks = divide_up(local.diagonals.rows, DIAGONAL_THREADS);
        Grid grid = grid_in_solve<kernel>(task, blocks);
        grid.blocks.x = min_i64(blocks, grid.blocks.x * (1 + local.more_waves));
        launch_dependent<kernel>(true, grid, task, local.diagonals, product);
    } else {
        const T *x = static_cast<const T *>(product.x);
        if (!puts_halo)
            dist_spmv_begin_remote(spmv, x);
        spmv_with_epilogue(&spmv->local, x, DotEpilogue<T, const T *>{task, product, x});
    }
    dist_spmv_end_remote(spmv);

    if (product.block_sums)
        launch_dependent<finish_product<T>>(
            true, boundary_grid(spmv->matrix->comm, product.boundary, product.blocks), task,
            product);
}

void cg_product_run(const cg_task *task, rb_dist_spmv_plan *spmv, const cg_product *product)
{
    with_real(task->dtype, [&](auto real) { multiply<decltype(real)>(*task, spmv, *product); });
}
