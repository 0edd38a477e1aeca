/* The calls of rankbench/reduce.h: their checks and defaults. */
#include "kernels/core/status.h"
#include "kernels/primitives/reduce/launchers.h"
#include "kernels/primitives/reduce/shape.h"

size_t rb_workspace_bytes(void)
{
    return WORKSPACE_BYTES;
}

rb_status rb_workspace_init(struct rb_workspace *workspace, void *memory, size_t bytes,
                            rb_stream stream)
{
    if (workspace)
        workspace->memory = NULL;
    if (!workspace || !memory)
        return RB_ERROR_NULL_POINTER;
    if (bytes < WORKSPACE_BYTES)
        return RB_ERROR_SHORT_WORKSPACE;
    RETURN_IF_FAILED(check_gpu_can_reach(memory));
    RETURN_IF_FAILED(status_of_cuda(cudaMemsetAsync(memory, 0, WORKSPACE_BYTES, stream)));
    workspace->memory = (char *)memory + -(uintptr_t)memory % WORKSPACE_ALIGNMENT;
    return RB_SUCCESS;
}

static bool rounds(const struct rb_reduction *reduction)
{
    return op_is_sum(reduction->op) && type_is_real(reduction->type);
}

/* All but the result. `checked` gets a copy with the defaults filled in. */
static rb_status check_terms(const struct rb_reduction *given, struct rb_reduction *checked)
{
    if (!given)
        return RB_ERROR_NULL_POINTER;
    RETURN_IF_FAILED(check_reserved(given->reserved, COUNT_OF(given->reserved)));
    if ((unsigned)given->op > RB_OP_MAXABS)
        return RB_ERROR_OP;
    const enum rb_type usual = given->type == RB_I32 ? RB_I64 : given->type;
    const enum rb_type result_type = given->result_type ? given->result_type : usual;
    if (!(type_is_real(given->type) || given->type == RB_I32) ||
        !(result_type == usual || (rounds(given) && result_type == RB_F64)))
        return RB_ERROR_TYPE;
    if (given->block_size < 0 || given->block_size > MAX_THREADS || given->blocks < 0)
        return RB_ERROR_LAUNCH_SHAPE;
    RETURN_IF_FAILED(check_array(given->x, given->count, type_size(given->type)));
    if (given->op == RB_OP_DOT)
        RETURN_IF_FAILED(check_array(given->y, given->count, type_size(given->type)));

    *checked = *given;
    checked->result_type = result_type;
    checked->block_size =
        given->block_size ? (int)divide_up(given->block_size, WARP) * WARP : DEFAULT_THREADS;
    return RB_SUCCESS;
}

static rb_status check_call(const struct rb_reduction *given, const struct rb_workspace *workspace,
                            struct rb_reduction *checked)
{
    RETURN_IF_FAILED(check_terms(given, checked));
    RETURN_IF_FAILED(check_array(checked->result, 1, type_size(checked->result_type)));
    return workspace && workspace->memory ? RB_SUCCESS : RB_ERROR_NULL_POINTER;
}

rb_status rb_reduce(const struct rb_reduction *reduction, const struct rb_workspace *workspace,
                    rb_stream stream)
{
    struct rb_reduction checked;
    RETURN_IF_FAILED(check_call(reduction, workspace, &checked));
    struct workspace_layout *layout = workspace->memory;
    const int64_t bytes = checked.count * (int64_t)type_size(checked.type);
    return status_of_cuda(
        launch_fast_reduction(&checked, reduce_shape_for(bytes), &layout->block_results, stream));
}

static rb_status sum_exactly(const struct rb_reduction *checked, struct exact_output output,
                             rb_stream stream)
{
    int sm_count = 0;
    RETURN_IF_FAILED(get_attribute(cudaDevAttrMultiProcessorCount, &sm_count));
    return status_of_cuda(launch_exact_sum(checked, output, sm_count, stream));
}

rb_status rb_reduce_exact(const struct rb_reduction *reduction,
                          const struct rb_workspace *workspace, rb_stream stream)
{
    struct rb_reduction checked;
    RETURN_IF_FAILED(check_call(reduction, workspace, &checked));
    if (!rounds(&checked))
        return rb_reduce(&checked, workspace, stream);
    struct workspace_layout *layout = workspace->memory;
    const struct exact_output output = {layout->superaccumulator, checked.result,
                                        checked.result_type, &layout->arrivals};
    return sum_exactly(&checked, output, stream);
}

rb_status rb_superaccumulator_add(int64_t *superaccumulator, const struct rb_reduction *reduction,
                                  rb_stream stream)
{
    struct rb_reduction checked;
    RETURN_IF_FAILED(check_terms(reduction, &checked));
    if (!rounds(&checked))
        return op_is_sum(checked.op) ? RB_ERROR_TYPE : RB_ERROR_OP;
    RETURN_IF_FAILED(check_array(superaccumulator, 1, sizeof *superaccumulator));
    return sum_exactly(&checked, (struct exact_output){superaccumulator}, stream);
}

rb_status rb_superaccumulator_round(int64_t *superaccumulators, int count, enum rb_type type,
                                    void *results, rb_stream stream)
{
    if (!type_is_real(type))
        return RB_ERROR_TYPE;
    RETURN_IF_FAILED(check_array(superaccumulators, count, sizeof *superaccumulators));
    RETURN_IF_FAILED(check_array(results, count, type_size(type)));
    return status_of_cuda(launch_rounding(superaccumulators, count, type, results, stream));
}
