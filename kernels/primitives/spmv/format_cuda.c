/* Chooses a plan's format from the structure of its matrix. */
#include "kernels/primitives/spmv/plan.h"

/* DIA that the caller asks for may be this many times the size of CSR, and a little more. */
static const double FORCED_ALLOWANCE = 8, FORCED_SLACK_BYTES = 1 << 24;
/* While `sorted` is built: the format, two sets of keys and entries, and the pieces' index. */
static const double SORTING_BYTES_PER_ENTRY = 44, SORTING_BYTES_PER_ROW = 8;

enum {
    /* A warp walks a slice in turn: with few slices, long rows would leave the GPU idle. */
    MIN_WARPS_PER_SM = 8,
    SHORT_ROW = 8,
    /* A smaller matrix has no compressed tile for each SM. */
    MIN_COMPRESSED_ENTRIES_PER_SM = 4096,
    /* A compressed tile then uses most of the x in its panel, and a part repays its own sum. */
    MAX_PANEL_WIDTH = 8192,
    MIN_ENTRIES_PER_PART = 8,
    MIN_PANEL_ENTRIES = 65536,
    /* Fewer do not repay clearing the sums of `sorted`, nor joining the pieces of long rows. */
    MIN_SORTED_ENTRIES_PER_SM = 16384,
    MIN_SKEWED_SORTED_ENTRIES_PER_SM = 49152,
};

static double csr_bytes(const struct rb_csr *csr)
{
    return (double)csr->entries * (double)(type_size(csr->type) + sizeof(int32_t)) +
           (double)csr->rows * sizeof(int32_t);
}

/* 1, unless the rows are long enough to be cut, and their columns scattered. */
static int count_panels(struct builder *builder, const struct rb_csr *csr)
{
    const int64_t panels = divide_up(csr->columns, MAX_PANEL_WIDTH);
    const bool has_long_rows = csr->entries >= MIN_ENTRIES_PER_PART * panels * csr->rows;
    return has_long_rows && csr->entries >= MIN_PANEL_ENTRIES && csr_is_scattered(builder, csr)
               ? (int)panels
               : 1;
}

static bool build_format(struct builder *builder, struct rb_spmv_plan *plan,
                         enum rb_spmv_format format, double max_bytes)
{
    switch (format) {
    case RB_SPMV_MERGE_PATH:
        plan->format = RB_SPMV_MERGE_PATH;
        return merge_path_build(builder, &plan->merge_path, &plan->csr);
    case RB_SPMV_COMPRESSED:
        plan->format = RB_SPMV_COMPRESSED;
        return compressed_build(builder, &plan->compressed, &plan->csr,
                                count_panels(builder, &plan->csr));
    case RB_SPMV_SORTED:
        plan->format = RB_SPMV_SORTED;
        return sorted_build(builder, &plan->sorted, &plan->csr);
    default:
        plan->format = RB_SPMV_DIA;
        return diagonals_build(builder, &plan->diagonals, &plan->csr, max_bytes);
    }
}

static bool sorting_pays(struct builder *builder, const struct rb_csr *csr, bool skewed)
{
    const int min_entries = skewed ? MIN_SKEWED_SORTED_ENTRIES_PER_SM : MIN_SORTED_ENTRIES_PER_SM;
    if (csr->entries < min_entries * builder->sm_count)
        return false;
    size_t free_bytes = 0, total_bytes = 0;
    builder_note(builder, cudaMemGetInfo(&free_bytes, &total_bytes));
    return SORTING_BYTES_PER_ENTRY * csr->entries + SORTING_BYTES_PER_ROW * csr->rows <=
               (double)free_bytes &&
           count_panels(builder, csr) == 1 && csr_is_scattered(builder, csr);
}

/* A copy that does not fit in memory is no failure: a format without a copy comes last. */
static bool try_copy(struct builder *builder, struct rb_spmv_plan *plan, enum rb_spmv_format format,
                     double max_bytes)
{
    const struct builder before = *builder;
    const bool suits = build_format(builder, plan, format, max_bytes);
    if (builder->status != RB_ERROR_OUT_OF_MEMORY)
        return suits;
    allocations_rewind(&builder->kept, before.kept);
    allocations_rewind(&builder->scratch, before.scratch);
    builder->status = before.status;
    return false;
}

static void build_fastest(struct builder *builder, struct rb_spmv_plan *plan, bool deterministic,
                          bool skewed)
{
    const struct rb_csr *csr = &plan->csr;
    const int enough_warps = MIN_WARPS_PER_SM * builder->sm_count;
    const bool slices_fill_gpu =
        csr->rows / WARP >= enough_warps || csr->entries <= (int64_t)SHORT_ROW * csr->rows;
    if (slices_fill_gpu && try_copy(builder, plan, RB_SPMV_DIA, csr_bytes(csr)))
        return;
    if (!deterministic && sorting_pays(builder, csr, skewed) &&
        try_copy(builder, plan, RB_SPMV_SORTED, 0))
        return;
    if (csr->entries >= MIN_COMPRESSED_ENTRIES_PER_SM * builder->sm_count &&
        csr->entries >= csr->rows && /* an empty row costs it as much as an entry */
        try_copy(builder, plan, RB_SPMV_COMPRESSED, 0))
        return;
    build_format(builder, plan, RB_SPMV_MERGE_PATH, 0);
}

void format_build(struct builder *builder, struct rb_spmv_plan *plan,
                  struct rb_spmv_options options, bool skewed)
{
    if (options.format == RB_SPMV_AUTO)
        build_fastest(builder, plan, options.deterministic, skewed);
    else if (!build_format(builder, plan, options.format,
                           FORCED_ALLOWANCE * csr_bytes(&plan->csr) + FORCED_SLACK_BYTES) &&
             builder->status == RB_SUCCESS)
        builder->status = RB_ERROR_FORMAT;
}
