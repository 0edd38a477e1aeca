/* The calls of rankbench/spmv.h: their checks, and the life of a plan. */
#include <stdlib.h>

#include "kernels/primitives/spmv/plan.h"

static bool is_format(enum rb_spmv_format format)
{
    return format == RB_SPMV_AUTO || format == RB_SPMV_DIA || format == RB_SPMV_MERGE_PATH ||
           format == RB_SPMV_SORTED || format == RB_SPMV_COMPRESSED || format == RB_SPMV_JAGGED;
}

static rb_status check_arguments(const struct rb_csr *csr, struct rb_spmv_options options)
{
    RETURN_IF_FAILED(check_reserved(options.reserved, COUNT_OF(options.reserved)));
    if (!type_is_real(csr->type))
        return RB_ERROR_TYPE;
    if (min_i64(csr->rows, min_i64(csr->columns, csr->entries)) < 0 ||
        max_i64(csr->rows, max_i64(csr->columns, csr->entries)) > RB_CSR_MAX)
        return RB_ERROR_SIZE;
    if (!is_format(options.format) || (options.deterministic && options.format == RB_SPMV_SORTED))
        return RB_ERROR_FORMAT;
    RETURN_IF_FAILED(check_array(csr->row_offsets, csr->rows, sizeof(int32_t)));
    RETURN_IF_FAILED(check_array(csr->column_indices, csr->entries, sizeof(int32_t)));
    RETURN_IF_FAILED(check_array(csr->values, csr->entries, type_size(csr->type)));
    return csr->rows == 0 && csr->entries > 0 ? RB_ERROR_ROW_OFFSETS : RB_SUCCESS;
}

static rb_status check_with_cuda(const struct rb_csr *csr, cudaStream_t stream)
{
    RETURN_IF_FAILED(check_not_capturing(stream));
    const void *const arrays[] = {csr->row_offsets, csr->column_indices, csr->values};
    for (size_t i = 0; i < (csr->entries ? COUNT_OF(arrays) : 1); i++)
        RETURN_IF_FAILED(check_gpu_can_reach(arrays[i]));
    return RB_SUCCESS;
}

rb_status csr_check_arrays(const struct rb_csr *csr, cudaStream_t stream)
{
    RETURN_IF_FAILED(check_arguments(csr, (struct rb_spmv_options){0}));
    return check_with_cuda(csr, stream);
}

static rb_status build(struct rb_spmv_plan *plan, struct rb_spmv_options options, bool is_ordered,
                       cudaStream_t stream)
{
    RETURN_IF_FAILED(check_with_cuda(&plan->csr, stream));
    struct builder builder = builder_begin(stream);
    plan->sm_count = builder.sm_count;
    const struct csr_findings findings = csr_inspect(&builder, &plan->csr);
    if (findings.bad_row_offsets || findings.bad_column_index)
        builder.status = findings.bad_row_offsets ? RB_ERROR_ROW_OFFSETS : RB_ERROR_COLUMN_INDEX;
    if (builder.status == RB_SUCCESS)
        format_build(&builder, plan, options, is_ordered, findings.longest_row);
    if (builder.status == RB_SUCCESS)
        builder_note(&builder, axpby_configure(plan));
    plan->memory = builder.kept;
    plan->scratch_bytes = builder.scratch.bytes;
    return builder_end(&builder);
}

rb_status spmv_plan_create(struct rb_spmv_plan **plan, const struct rb_csr *matrix,
                           struct rb_spmv_options options, bool is_ordered, rb_stream stream)
{
    if (plan)
        *plan = NULL;
    if (!plan || !matrix)
        return RB_ERROR_NULL_POINTER;
    RETURN_IF_FAILED(check_arguments(matrix, options));
    struct rb_spmv_plan *created = malloc(sizeof *created);
    if (!created)
        return RB_ERROR_OUT_OF_MEMORY;
    *created = (struct rb_spmv_plan){*matrix, .format = options.format}; /* kept without rows */
    const rb_status status =
        matrix->rows > 0 ? build(created, options, is_ordered, stream) : RB_SUCCESS;
    if (status == RB_SUCCESS)
        *plan = created;
    else
        rb_spmv_plan_destroy(created);
    return status;
}

rb_status rb_spmv_plan_create(struct rb_spmv_plan **plan, const struct rb_csr *matrix,
                              const struct rb_spmv_options *options, rb_stream stream)
{
    return spmv_plan_create(plan, matrix, options ? *options : (struct rb_spmv_options){0}, false,
                            stream);
}

void rb_spmv_plan_destroy(struct rb_spmv_plan *plan)
{
    if (plan)
        allocations_free(&plan->memory);
    free(plan);
}

rb_status rb_spmv_plan_info(const struct rb_spmv_plan *plan, struct rb_spmv_info *info)
{
    if (!plan || !info)
        return RB_ERROR_NULL_POINTER;
    *info = (struct rb_spmv_info){plan->format, plan->format != RB_SPMV_SORTED, plan->memory.bytes,
                                  plan->scratch_bytes};
    return RB_SUCCESS;
}

rb_status rb_spmv(struct rb_spmv_plan *plan, double alpha, const void *x, double beta, void *y,
                  rb_stream stream)
{
    if (!plan)
        return RB_ERROR_NULL_POINTER;
    const struct rb_csr *csr = &plan->csr;
    const size_t size = type_size(csr->type);
    RETURN_IF_FAILED(check_array(x, csr->columns, size));
    RETURN_IF_FAILED(check_array(y, csr->rows, size));
    if (csr->rows == 0)
        return RB_SUCCESS;
    if (arrays_overlap(x, (size_t)csr->columns * size, y, (size_t)csr->rows * size))
        return RB_ERROR_OVERLAP;
    return status_of_cuda(axpby_launch(plan, alpha, x, beta, y, stream));
}

rb_status rb_spmv_update_values(struct rb_spmv_plan *plan, rb_stream stream)
{
    if (!plan)
        return RB_ERROR_NULL_POINTER;
    if (plan->format == RB_SPMV_DIA)
        return status_of_cuda(diagonals_fill(&plan->diagonals, &plan->csr, stream));
    if (plan->format == RB_SPMV_COMPRESSED)
        return status_of_cuda(compressed_fill(&plan->compressed, &plan->csr, stream));
    if (plan->format == RB_SPMV_JAGGED)
        return status_of_cuda(jagged_fill(&plan->jagged, &plan->csr, stream));
    if (plan->format == RB_SPMV_SORTED)
        return status_of_cuda(sorted_fill(&plan->sorted, &plan->csr, stream));
    return RB_SUCCESS; /* merge path reads the caller's array */
}

rb_status rb_spmv_update_pattern(struct rb_spmv_plan *plan, rb_stream stream)
{
    if (!plan)
        return RB_ERROR_NULL_POINTER;
    if (plan->format != RB_SPMV_MERGE_PATH)
        return RB_ERROR_FORMAT;
    struct builder builder = {stream, .sm_count = plan->sm_count};
    if (plan->csr.rows > 0)
        merge_path_cut(&builder, &plan->merge_path, &plan->csr);
    return builder.status;
}
