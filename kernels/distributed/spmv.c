#include "kernels/distributed/spmv.h"

int spmv_plan_error(struct error *error, rb_status status)
{
    if (status == RB_ERROR_FORMAT)
        return error_skip(error_with(error, status), "this storage does not suit the matrix");
    if (status == RB_ERROR_OUT_OF_MEMORY)
        return error_set(error_with(error, status), "out of GPU memory for the plan of the matrix");
    return error_from_status(error, status);
}

struct rb_spmv_info dist_spmv_info(const struct rb_dist_spmv_plan *plan, const struct scope *scope)
{
    const struct rb_spmv_info *local = &plan->local.info, *remote = &plan->remote.info;
    return (struct rb_spmv_info){
        local->format, local->format != RB_SPMV_SORTED && remote->format != RB_SPMV_SORTED,
        local->bytes + remote->bytes + scope_gpu_bytes(scope),
        local->scratch_bytes + remote->scratch_bytes};
}

static void move(const struct rb_dist_matrix *matrix, struct indexed list)
{
    if (matrix->comm->gpu)
        indexed_move_gpu(matrix->comm->gpu, list);
    else
        matrix->move_on_host(list);
}

void dist_spmv_begin_remote(const struct rb_dist_spmv_plan *plan, const void *x)
{
    const struct rb_dist_matrix *matrix = plan->matrix;
    const struct halo *halo = &matrix->split->halo;
    move(matrix, (struct indexed){matrix->split->local.dtype, halo->send_index, halo->send_count,
                                  matrix->packed, x});
    exchange_begin(matrix->exchange, matrix->packed, matrix->ghosts);
}

void dist_spmv_end_remote(const struct rb_dist_spmv_plan *plan)
{
    exchange_end(plan->matrix->exchange);
    spmv_run(&plan->remote, plan->matrix->ghosts, plan->matrix->remote_sums);
}

void dist_spmv_add_remote(const struct rb_dist_spmv_plan *plan, const void *source, int sign,
                          void *target)
{
    const struct split_matrix *split = plan->matrix->split;
    move(plan->matrix,
         (struct indexed){split->local.dtype, split->boundary_rows, split->remote.rows,
                          plan->matrix->remote_sums, source, sign, target});
}

void dist_spmv_run(const struct rb_dist_spmv_plan *plan, const void *x, void *y)
{
    dist_spmv_begin_remote(plan, x);
    spmv_run(&plan->local, x, y);
    if (plan->is_ordered) { /* a local sum plus a remote one would round where the row is cut */
        exchange_end(plan->matrix->exchange);
        spmv_boundary_in_order(plan->matrix, x, y);
    } else {
        dist_spmv_end_remote(plan);
        dist_spmv_add_remote(plan, y, 1, y);
    }
}
