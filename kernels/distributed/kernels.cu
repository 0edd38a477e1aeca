/* The kernels of the allreduce and of the distributed SpMV, and its use of rb_spmv. */
#include "kernels/distributed/boundary.cuh"
#include "kernels/distributed/keys.h"
#include "kernels/distributed/spmv.h"
#include "kernels/primitives/spmv/csr.cuh"

void keys_encode_gpu(gpu *gpu, reduction reduction, int64_t *keys)
{
    for_each(gpu, reduction.count,
             [=] __device__(int64_t i) { keys[i] = key_encode(&reduction, i); });
}

void keys_decode_gpu(gpu *gpu, reduction reduction, const int64_t *keys)
{
    for_each(gpu, reduction.count,
             [=] __device__(int64_t i) { key_decode(&reduction, i, keys[i]); });
}

void indexed_move_gpu(gpu *gpu, indexed list)
{
    for_each(gpu, list.count, [=] __device__(int64_t i) { indexed_move_one(&list, i); });
}

template <class T>
__global__ static void put_elements(const flagged_halo halo, const T *x)
{
    put_halo(halo, x);
}

void boundary_put_gpu(gpu *gpu, const boundary *boundary, const void *x)
{
    with_real(boundary->remote.dtype, [&](auto real) {
        using T = decltype(real);
        /* Also with nothing to put, so that the time of a rank's own work has this launch. */
        launch(gpu, put_elements<T>, grid_over(max(1, boundary->flagged.put_count)),
               boundary->flagged, static_cast<const T *>(x));
    });
}

template <class T>
__global__ static void __launch_bounds__(MAX_THREADS)
    add_boundary(const boundary boundary, const T *source, T sign, T *target)
{
    wait_for_last_kernel(false);
    for_each_boundary_row<T>(boundary,
                             [&](int row, T sum) { target[row] = source[row] + sign * sum; });
}

void boundary_add_gpu(const rb_comm *comm, const boundary *boundary, const void *source, int sign,
                      void *target)
{
    if (!boundary_has_work(boundary))
        return;
    with_real(boundary->remote.dtype, [&](auto real) {
        using T = decltype(real);
        launch_dependent_on(comm->gpu, STREAM_COMPUTE, boundary->flagged.inbox, add_boundary<T>,
                            boundary_grid(comm, *boundary), *boundary,
                            static_cast<const T *>(source), T(sign), static_cast<T *>(target));
    });
}

template <class T, int Lanes>
__global__ static void multiply_rows(Csr<T> matrix, const T *__restrict__ x, T *__restrict__ y)
{
    const int64_t row = thread_index() / Lanes;
    const int lane = threadIdx.x % Lanes;
    const T sum = warp_reduce<Sum, Lanes>(matrix.row_dot(x, row, lane, Lanes));
    if (lane == 0 && row < matrix.rows)
        y[row] = sum;
}

template <int Lanes = WARP>
static void launch_rows(const spmv *spmv, int64_t max_lanes, const void *x, void *y)
{
    if constexpr (Lanes > 1)
        if (Lanes > max_lanes)
            return launch_rows<Lanes / 2>(spmv, max_lanes, x, y);
    with_real(spmv->matrix->dtype, [&](auto real) {
        using T = decltype(real);
        launch(spmv->gpu, multiply_rows<T, Lanes>, grid_over(int64_t(spmv->matrix->rows) * Lanes),
               Csr<T>(csr_public(spmv->matrix)), static_cast<const T *>(x), static_cast<T *>(y));
    });
}

void spmv_by_threads(const spmv *spmv, const void *x, void *y)
{
    launch_rows(spmv, 1, x, y);
}

void spmv_by_lanes(const spmv *spmv, const void *x, void *y)
{
    launch_rows(spmv, max_i64(2, spmv->matrix->entries / spmv->matrix->rows), x, y);
}

template <class T>
__global__ static void multiply_boundary(Csr<T> local, Csr<T> remote, const int32_t *rows,
                                         const int32_t *given_order, const int32_t *local_before,
                                         const T *x, const T *ghosts, T *y)
{
    const int64_t index = thread_index();
    if (index >= remote.rows)
        return;
    const int2 others = remote.extent(index);
    int2 own = local.extent(rows[index]);
    T sum = 0;
    for (int entry = others.x; entry < others.y; own.x = local_before[entry++]) {
        sum = local.add_products(sum, x, own.x, local_before[entry]);
        sum = remote.add_products(sum, ghosts, given_order[entry], given_order[entry] + 1);
    }
    y[rows[index]] = local.add_products(sum, x, own.x, own.y);
}

void spmv_boundary_in_order(const rb_dist_matrix *matrix, const void *x, void *y)
{
    const split_matrix *split = matrix->split;
    with_real(split->local.dtype, [&](auto real) {
        using T = decltype(real);
        launch(matrix->comm->gpu, multiply_boundary<T>, grid_over(split->remote.rows),
               Csr<T>(csr_public(&split->local)), Csr<T>(csr_public(&split->remote)),
               split->boundary_rows, split->given_order, split->local_before,
               static_cast<const T *>(x), static_cast<const T *>(matrix->ghosts),
               static_cast<T *>(y));
    });
}

static void run_tuned(const spmv *spmv, const void *x, void *y)
{
    auto *plan = static_cast<rb_spmv_plan *>(spmv->plan);
    RB_TRY(spmv->gpu, rb_spmv(plan, 1, x, 0, y, spmv->gpu->streams[STREAM_COMPUTE]));
}

static void destroy_tuned(void *plan)
{
    rb_spmv_plan_destroy(static_cast<rb_spmv_plan *>(plan));
}

static int use_tuned(spmv *spmv, scope *scope, rb_spmv_options options, bool is_ordered)
{
    const rb_csr matrix = csr_public(spmv->matrix);
    rb_spmv_plan *plan = nullptr;
    rb_spmv_info info;
    const rb_status status =
        spmv_plan_create(&plan, &matrix, options, is_ordered, spmv->gpu->streams[STREAM_COMPUTE]);
    if (is_ordered && status == RB_ERROR_FORMAT) {
        spmv->run = spmv_by_threads;
        return 0;
    }
    if (spmv_plan_error(scope->error, status))
        return -1;
    rb_spmv_plan_info(plan, &info);
    *spmv = {spmv->matrix, spmv->gpu, run_tuned, scope_defer(scope, destroy_tuned, plan), info};
    return error_status(scope->error);
}

/* One wave of blocks that last to the end would shut out the kernel of the halo exchange. A block
 * still gets enough rows to repay its start. */
static void leave_room_for_exchange(rb_spmv_plan *plan)
{
    constexpr int MAX_WAVES = 8, ROWS_OF_SM_IN_WAVE = 4096;
    const int waves = plan->csr.rows / ROWS_OF_SM_IN_WAVE / plan->sm_count;
    plan->more_waves = max(0, min(waves, MAX_WAVES) - 1);
}

int dist_spmv_use_tuned(rb_dist_spmv_plan *plan, rb_dist_matrix *matrix, scope *scope,
                        rb_spmv_options options, bool is_ordered)
{
    gpu *gpu = matrix->comm->gpu;
    *plan = {matrix,
             {&matrix->split->local, gpu},
             {&matrix->split->remote, gpu},
             is_ordered,
             !is_ordered && matrix->boundary_lanes > 0};
    if (use_tuned(&plan->local, scope, options, is_ordered))
        return -1;
    if (plan->local.plan && matrix->comm->can_capture && matrix->split->halo.message_count > 0 &&
        !dist_spmv_boundary(plan).flagged.inbox)
        leave_room_for_exchange(static_cast<rb_spmv_plan *>(plan->local.plan));
    options.deterministic |= options.format != RB_SPMV_AUTO && options.format != RB_SPMV_SORTED;
    options.format = RB_SPMV_AUTO;
    return is_ordered || plan->sums_boundary_last ? 0
                                                  : use_tuned(&plan->remote, scope, options, false);
}
