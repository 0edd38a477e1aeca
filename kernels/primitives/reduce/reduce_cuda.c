/* The calls of rankbench/reduce.h: their checks and defaults. */
#include "kernels/core/element.h"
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
    const size_t cleared = offsetof(struct workspace_layout, segment_parts) + WORKSPACE_ALIGNMENT;
    RETURN_IF_FAILED(status_of_cuda(cudaMemsetAsync(memory, 0, cleared, stream)));
    workspace->memory = (char *)memory + -(uintptr_t)memory % WORKSPACE_ALIGNMENT;
    return RB_SUCCESS;
}

static bool rounds(const struct rb_reduction *reduction)
{
    return op_is_sum(reduction->op) && reduction->type != RB_I32;
}

static enum rb_type type_of_terms(enum rb_type type)
{
    return type_of_dtype(dtype_of_terms(dtype_of_type(type)));
}

static rb_status check_op_and_type(enum rb_op op, enum rb_type type)
{
    if ((unsigned)op > RB_OP_ARGMAX)
        return RB_ERROR_OP;
    return type < RB_F32 || type > RB_BF16 || type == RB_I64 ? RB_ERROR_TYPE : RB_SUCCESS;
}

/* All but the result. `checked` gets a copy with the defaults filled in. */
static rb_status check_terms(const struct rb_reduction *given, struct rb_reduction *checked)
{
    if (!given)
        return RB_ERROR_NULL_POINTER;
    RETURN_IF_FAILED(check_reserved(given->reserved, COUNT_OF(given->reserved)));
    RETURN_IF_FAILED(check_op_and_type(given->op, given->type));
    const enum rb_type usual = type_of_terms(given->type);
    const enum rb_type result_type = given->result_type ? given->result_type : usual;
    const bool may_widen = op_is_sum(given->op) && given->type == RB_F32;
    if (result_type != usual && !(may_widen && result_type == RB_F64))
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
    if (op_has_index(checked->op))
        RETURN_IF_FAILED(check_array(checked->index, 1, sizeof *checked->index));
    return workspace && workspace->memory ? RB_SUCCESS : RB_ERROR_NULL_POINTER;
}

static rb_status check_segments(const struct rb_segments *task)
{
    if (!task)
        return RB_ERROR_NULL_POINTER;
    RETURN_IF_FAILED(check_reserved(task->reserved, COUNT_OF(task->reserved)));
    RETURN_IF_FAILED(task->op == RB_OP_DOT ? RB_ERROR_OP : check_op_and_type(task->op, task->type));
    RETURN_IF_FAILED(check_array(task->x, task->count, type_size(task->type)));
    RETURN_IF_FAILED(
        check_array(task->results, task->segments, type_size(type_of_terms(task->type))));
    if (op_has_index(task->op))
        RETURN_IF_FAILED(check_array(task->indices, task->segments, sizeof *task->indices));
    RETURN_IF_FAILED(check_array(task->offsets, 0, sizeof *task->offsets));
    RETURN_IF_FAILED(check_array(task->error, 0, sizeof *task->error));
    const int64_t longest = task->offsets ? 0 : task->count / max_i64(task->segments, 1);
    if (task->count >= RB_SEGMENTS_MAX || task->segments >= RB_SEGMENTS_MAX || task->length < 0 ||
        (task->length > longest && task->segments > 0))
        return RB_ERROR_SIZE;
    /* Both are left out by mistake far more often than to ask for empty segments. */
    const bool has_no_shape = !task->offsets && task->length == 0 && task->count > 0;
    return has_no_shape && task->segments > 0 ? RB_ERROR_NULL_POINTER : RB_SUCCESS;
}

rb_status rb_reduce_segments(const struct rb_segments *segments,
                             const struct rb_workspace *workspace, rb_stream stream)
{
    RETURN_IF_FAILED(check_segments(segments));
    if (!workspace || !workspace->memory)
        return RB_ERROR_NULL_POINTER;
    if (segments->segments == 0)
        return RB_SUCCESS;
    struct workspace_layout *layout = workspace->memory;
    int sm_count = 0;
    RETURN_IF_FAILED(get_attribute(cudaDevAttrMultiProcessorCount, &sm_count));
    const struct segments_grid grid =
        segments_grid_for(segments, type_size(segments->type), sm_count);
    return status_of_cuda(launch_segments(segments, grid, &layout->segment_parts, stream));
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
