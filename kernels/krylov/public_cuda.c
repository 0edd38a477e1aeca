/* The calls of rankbench/cg.h: their checks, and the life of a plan. */
#include <stdlib.h>

#include "kernels/core/status.h"
#include "kernels/krylov/cg.h"
#include "kernels/krylov/reorder.h"

struct own_plan {
    struct rb_cg_plan cg; /* first, so that a pointer to it is one to the whole */
    struct scope scope;
    bool is_deterministic; /* on all ranks, since each rank's products reach every x */

    /* A plan for one GPU has a comm of one rank, and a matrix with no halo: */
    struct gpu gpu;
    struct error error;
    struct rb_comm comm;
    struct split_matrix split;
    struct rb_dist_matrix matrix;
    struct reordered reordered;
};

static rb_status check_options(const struct rb_cg_options *options, const struct csr *matrix)
{
    RETURN_IF_FAILED(check_reserved(options->reserved, COUNT_OF(options->reserved)));
    if ((unsigned)options->algorithm > RB_CG_PIPELINED ||
        (unsigned)options->preconditioner > RB_CG_CUSTOM ||
        options->recompute_every < RB_CG_NEVER ||
        (options->inverse_diagonal && options->preconditioner != RB_CG_JACOBI) ||
        (options->precondition && options->preconditioner != RB_CG_CUSTOM))
        return RB_ERROR_OPTION;
    if (options->preconditioner == RB_CG_CUSTOM && !options->precondition)
        return RB_ERROR_NULL_POINTER;
    if (options->reproducible && options->format != RB_SPMV_AUTO)
        return RB_ERROR_FORMAT;
    if (!options->inverse_diagonal || matrix->rows <= 0)
        return RB_SUCCESS;
    RETURN_IF_FAILED(check_array(options->inverse_diagonal, 1, dtype_size(matrix->dtype)));
    return check_gpu_can_reach(options->inverse_diagonal);
}

/* A caller's preconditioner needs the caller's order. A small system keeps it too: it usually gets
 * the resident kernel, which finds an order of its own. */
static rb_status improve_order(struct own_plan *own, const struct rb_csr *csr,
                               const struct rb_cg_options *options, rb_stream stream)
{
    enum { MIN_ENTRIES_PER_SM = 4096, RESIDENT_ENTRIES_PER_SM = 40000 };
    const int entries_per_sm = csr->entries / own->gpu.info.sm_count;
    const int least = options->reproducible ? MIN_ENTRIES_PER_SM : RESIDENT_ENTRIES_PER_SM;
    bool is_poor = false;
    if (options->format == RB_SPMV_AUTO && options->preconditioner != RB_CG_CUSTOM &&
        entries_per_sm >= least)
        RETURN_IF_FAILED(has_poor_order(&is_poor, csr, stream));
    return is_poor ? reorder_system(&own->reordered, csr, stream) : RB_SUCCESS;
}

/* rb_spmv_plan_create checks the rest. */
static rb_status open_alone(struct own_plan *own, const struct rb_csr *csr,
                            const struct rb_cg_options *options, rb_stream stream)
{
    if (!type_is_real(csr->type))
        return RB_ERROR_TYPE;
    if (csr->rows != csr->columns)
        return RB_ERROR_NOT_SQUARE;
    RETURN_IF_FAILED(check_not_capturing(stream));
    own->comm = comm_alone(&own->gpu, &own->error);
    own->comm.clears_error = true;
    own->scope.error = &own->error;
    if (gpu_init(&own->gpu, &own->error))
        return error_to_status(&own->error);
    RETURN_IF_FAILED(improve_order(own, csr, options, stream));
    own->cg.given_rows = own->reordered.given_rows;
    if (own->cg.given_rows)
        csr = &own->reordered.csr;
    own->split = (struct split_matrix){
        csr_of_public(csr), {dtype_of_type(csr->type)}, .mean_entries = csr->entries};
    own->matrix = (struct rb_dist_matrix){&own->comm, &own->split};
    own->matrix.exchange = exchange_create(&own->comm, &own->scope, NULL, 0);
    return error_to_status(&own->error);
}

/* `refusal` is what this rank has found wrong so far. With one, `own` may be NULL. */
static rb_status build(struct own_plan *own, struct rb_dist_matrix *matrix, rb_status refusal,
                       const struct rb_cg_options *options, rb_stream stream)
{
    struct rb_comm *comm = matrix->comm;
    comm_enter(comm, stream);
    error_from_status(comm->error, refusal);
    error_from_status(comm->error, check_options(options, &matrix->split->local));
    error_from_status(comm->error, check_not_capturing(stream));
    const double alike[] = {options->algorithm, options->preconditioner, options->reproducible,
                            (double)options->recompute_every};
    if (comm_require_alike(comm, alike, COUNT_OF(alike)) || !own)
        return comm_leave(comm);

    own->scope.error = comm->error;
    dist_spmv_use_tuned(&own->cg.spmv, matrix, &own->scope,
                        (struct rb_spmv_options){options->format}, options->reproducible);
    enum { VARIES, NAMES_FORMAT };
    double on_any_rank[] = {[VARIES] = !dist_spmv_info(&own->cg.spmv, &own->scope).deterministic,
                            [NAMES_FORMAT] = options->format != RB_SPMV_AUTO};
    if (comm_agree(comm, on_any_rank, COUNT_OF(on_any_rank)))
        return comm_leave(comm);
    own->is_deterministic = on_any_rank[VARIES] == 0;
    const struct cg_kernels fused = {cg_pass_fused, DOTS_ON_GPU, .fuses_product = true,
                                     .may_stay_resident = on_any_rank[NAMES_FORMAT] == 0};
    const struct cg_kernels exact = {cg_pass_exact, DOTS_EXACT, .fuses_product = true};
    cg_init(&own->cg, &own->scope, options->reproducible ? exact : fused, options);
    return comm_leave(comm);
}

/* Over the comm of `matrix`, or else for one GPU from `csr`. */
static rb_status create(struct rb_cg_plan **plan, struct rb_dist_matrix *matrix,
                        const struct rb_csr *csr, const struct rb_cg_options *options,
                        rb_stream stream)
{
    const struct rb_cg_options chosen = options ? *options : (struct rb_cg_options){0};
    struct own_plan *own = calloc(1, sizeof *own);
    rb_status status = !plan || !(matrix || csr) ? RB_ERROR_NULL_POINTER
                       : !own                    ? RB_ERROR_OUT_OF_MEMORY
                       : csr                     ? open_alone(own, csr, &chosen, stream)
                                                 : RB_SUCCESS;
    if (matrix || status == RB_SUCCESS)
        status = build(own, matrix ? matrix : &own->matrix, status, &chosen, stream);
    if (plan)
        *plan = status == RB_SUCCESS ? (struct rb_cg_plan *)own : NULL;
    if (!plan || status != RB_SUCCESS)
        rb_cg_plan_destroy((struct rb_cg_plan *)own);
    return status;
}

rb_status rb_cg_plan_create(struct rb_cg_plan **plan, const struct rb_csr *matrix,
                            const struct rb_cg_options *options, rb_stream stream)
{
    return create(plan, NULL, matrix, options, stream);
}

/* As rankbench/distributed.h declares it. That header needs MPI, and this file must not. */
rb_status rb_dist_cg_plan_create(struct rb_cg_plan **plan, struct rb_dist_matrix *matrix,
                                 const struct rb_cg_options *options, rb_stream stream)
{
    return create(plan, matrix, NULL, options, stream);
}

void rb_cg_plan_destroy(struct rb_cg_plan *plan)
{
    struct own_plan *own = (struct own_plan *)plan;
    if (own) {
        scope_close(&own->scope);
        allocations_free(&own->reordered.memory);
        gpu_release(&own->gpu);
    }
    free(own);
}

rb_status rb_cg_plan_info(const struct rb_cg_plan *plan, struct rb_spmv_info *info)
{
    if (!plan || !info)
        return RB_ERROR_NULL_POINTER;
    const struct own_plan *own = (const struct own_plan *)plan;
    *info = dist_spmv_info(&plan->spmv, &own->scope);
    info->bytes += own->reordered.memory.bytes;
    info->scratch_bytes += own->reordered.scratch_bytes;
    info->deterministic = own->is_deterministic;
    return RB_SUCCESS;
}

static rb_status check_vector(const struct rb_cg_plan *plan, const void *vector)
{
    RETURN_IF_FAILED(check_array(vector, plan->task.vectors.count, dtype_size(plan->task.dtype)));
    return plan->vector_bytes ? check_gpu_can_reach(vector) : RB_SUCCESS;
}

static rb_status check_system(const struct rb_cg_plan *plan, const struct rb_cg_system *system)
{
    RETURN_IF_FAILED(check_reserved(system->reserved, COUNT_OF(system->reserved)));
    RETURN_IF_FAILED(check_vector(plan, system->b));
    RETURN_IF_FAILED(check_vector(plan, system->x));
    if (system->start)
        RETURN_IF_FAILED(check_vector(plan, system->start));
    if (system->history) {
        RETURN_IF_FAILED(check_array(system->history, 1, sizeof(double)));
        RETURN_IF_FAILED(check_gpu_can_reach(system->history));
    }
    if (arrays_overlap(system->b, plan->vector_bytes, system->x, plan->vector_bytes))
        return RB_ERROR_OVERLAP;
    const bool is_sound = system->tolerance >= 0 && system->tolerance < INFINITY &&
                          system->max_iterations >= 1 && system->check_every >= RB_CG_NEVER;
    return is_sound ? RB_SUCCESS : RB_ERROR_OPTION;
}

/* Where each rank adds in its own order, only some may know that a breakdown was the cause. */
static void wait_for_result(struct rb_cg_plan *plan, struct rb_cg_result *result)
{
    gpu_synchronize(plan->comm->gpu, STREAM_COMPUTE);
    *result = plan->has_solved ? cg_result(plan) : (struct rb_cg_result){0};
    double stop = result->stop;
    comm_agree(plan->comm, &stop, 1);
    result->stop = (enum rb_cg_stop)stop;
}

rb_status rb_cg_solve(struct rb_cg_plan *plan, const struct rb_cg_system *system,
                      struct rb_cg_result *result, rb_stream stream)
{
    if (!plan)
        return RB_ERROR_NULL_POINTER;
    struct rb_comm *comm = plan->comm;
    const struct rb_cg_system given = system ? *system : (struct rb_cg_system){0};
    comm_enter(comm, stream);
    rb_status refusal = result || !comm->can_capture ? check_not_capturing(stream) : RB_SUCCESS;
    if (refusal == RB_SUCCESS)
        refusal = system ? check_system(plan, system) : RB_ERROR_NULL_POINTER;
    const double alike[] = {given.tolerance, (double)given.max_iterations,
                            given.check_every ? (double)given.check_every : 1, result != NULL};
    if (comm_accept(comm, refusal, alike, COUNT_OF(alike)))
        return comm_leave(comm);

    cg_solve(plan, &given, result != NULL);
    /* After a failure of its GPU this rank has left the loop, and the others may still be in it. */
    if (error_status(&comm->gpu->first_error))
        return comm_leave(comm);
    if (plan->preconditioner_has_failed)
        error_from_status(comm->error, RB_ERROR_PRECONDITIONER);
    if (result)
        wait_for_result(plan, result);
    else
        comm_agree(comm, NULL, 0);
    return comm_leave(comm);
}

rb_status rb_cg_wait(struct rb_cg_plan *plan, struct rb_cg_result *result, rb_stream stream)
{
    if (!plan)
        return RB_ERROR_NULL_POINTER;
    struct rb_comm *comm = plan->comm;
    comm_enter(comm, stream);
    error_from_status(comm->error, result ? check_not_capturing(stream) : RB_ERROR_NULL_POINTER);
    if (comm_agree(comm, NULL, 0) == 0 && result)
        wait_for_result(plan, result);
    return comm_leave(comm);
}
