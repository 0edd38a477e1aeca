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

struct flagged_halo dist_matrix_flagged(const struct rb_dist_matrix *matrix)
{
    const struct flagged_halo *flagged = &matrix->flagged;
    if (!matrix->comm->direct.has_halos)
        return (struct flagged_halo){0};
    return comm_sends_directly(matrix->comm)
               ? *flagged
               : (struct flagged_halo){.capacity = flagged->capacity, .inbox = flagged->inbox};
}

struct boundary dist_spmv_boundary(const struct rb_dist_spmv_plan *plan)
{
    const struct rb_dist_matrix *matrix = plan->matrix;
    const struct split_matrix *split = matrix->split;
    if (!plan->sums_boundary_last)
        return (struct boundary){
            .remote = split->remote, split->boundary_rows, 1, .sums = matrix->remote_sums};
    return (struct boundary){dist_matrix_flagged(matrix), split->remote, split->boundary_rows,
                             matrix->boundary_lanes, matrix->ghosts};
}

void dist_spmv_begin_remote(const struct rb_dist_spmv_plan *plan, const void *x)
{
    const struct rb_dist_matrix *matrix = plan->matrix;
    const struct halo *halo = &matrix->split->halo;
    const struct boundary boundary = dist_spmv_boundary(plan);
    if (boundary.flagged.inbox) {
        boundary_put_gpu(matrix->comm->gpu, &boundary, x);
        return;
    }
    move(matrix, (struct indexed){matrix->split->local.dtype, halo->send_index, halo->send_count,
                                  matrix->packed, x});
    exchange_begin(matrix->exchange, matrix->packed, matrix->ghosts);
}

void dist_spmv_end_remote(const struct rb_dist_spmv_plan *plan)
{
    if (!dist_spmv_boundary(plan).flagged.inbox)
        exchange_end(plan->matrix->exchange);
    if (!plan->sums_boundary_last)
        spmv_run(&plan->remote, plan->matrix->ghosts, plan->matrix->remote_sums);
}

void dist_spmv_add_remote(const struct rb_dist_spmv_plan *plan, const void *source, int sign,
                          void *target)
{
    const struct rb_dist_matrix *matrix = plan->matrix;
    const struct boundary boundary = dist_spmv_boundary(plan);
    if (plan->sums_boundary_last)
        boundary_add_gpu(matrix->comm, &boundary, source, sign, target);
    else
        move(matrix, (struct indexed){boundary.remote.dtype, boundary.rows, boundary.remote.rows,
                                      matrix->remote_sums, source, sign, target});
}

void dist_spmv_finish(const struct rb_dist_spmv_plan *plan, const void *x, void *y)
{
    spmv_run(&plan->local, x, y);
    if (plan->is_ordered) { /* a local sum plus a remote one would round where the row is cut */
        exchange_end(plan->matrix->exchange);
        spmv_boundary_in_order(plan->matrix, x, y);
    } else {
        dist_spmv_end_remote(plan);
        dist_spmv_add_remote(plan, y, 1, y);
    }
}

void dist_spmv_run(const struct rb_dist_spmv_plan *plan, const void *x, void *y)
{
    dist_spmv_begin_remote(plan, x);
    dist_spmv_finish(plan, x, y);
}
