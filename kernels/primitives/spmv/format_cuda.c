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
    MAX_SOLVER_VECTORS = 12,
    SKEW_FACTOR = 8, /* of the longest row over the mean */
};

static double csr_bytes(const struct rb_csr *csr)
{
    return (double)csr->entries * (double)(type_size(csr->type) + sizeof(int32_t)) +
           (double)csr->rows * sizeof(int32_t);
}

/* Whether most fetches of x need a cache line each. */
static bool csr_is_scattered(struct builder *builder, const struct rb_csr *csr)
{
    enum { LINE_BYTES = 128 };
    return csr_fetches_per_entry(builder, csr, LINE_BYTES) > 0.5;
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

/* What the choice of a format depends on, beside the plan's matrix. */
struct request {
    struct rb_spmv_options options;
    bool is_ordered;
    int longest_row;
    bool reorders; /* the rows, in the format `compressed` */
};

static bool build_format(struct builder *builder, struct rb_spmv_plan *plan,
                         enum rb_spmv_format format, const struct request *request)
{
    const struct rb_csr *csr = &plan->csr;
    plan->format = format;
    switch (format) {
    case RB_SPMV_MERGE_PATH:
        return merge_path_build(builder, &plan->merge_path, csr);
    case RB_SPMV_COMPRESSED:
        return request->reorders ? compressed_build(builder, &plan->compressed, csr, 1,
                                                    csr_find_order(builder, csr))
                                 : compressed_build(builder, &plan->compressed, csr,
                                                    count_panels(builder, csr), NULL);
    case RB_SPMV_JAGGED:
        return request->longest_row <= JAGGED_MAX_ROW && jagged_build(builder, &plan->jagged, csr);
    case RB_SPMV_SORTED:
        return sorted_build(builder, &plan->sorted, csr);
    default:
        return diagonals_build(builder, &plan->diagonals, csr,
                               request->options.format == RB_SPMV_AUTO
                                   ? csr_bytes(csr)
                                   : FORCED_ALLOWANCE * csr_bytes(csr) + FORCED_SLACK_BYTES);
    }
}

static bool has_free(struct builder *builder, double bytes)
{
    size_t free_bytes = 0, total_bytes = 0;
    builder_note(builder, cudaMemGetInfo(&free_bytes, &total_bytes));
    return bytes <= (double)free_bytes;
}

static bool sorting_pays(struct builder *builder, const struct rb_csr *csr, int longest_row)
{
    const bool skewed = longest_row / SKEW_FACTOR > csr->entries / csr->rows;
    const int min_entries = skewed ? MIN_SKEWED_SORTED_ENTRIES_PER_SM : MIN_SORTED_ENTRIES_PER_SM;
    if (csr->entries < min_entries * builder->sm_count)
        return false;
    return has_free(builder,
                    SORTING_BYTES_PER_ENTRY * csr->entries + SORTING_BYTES_PER_ROW * csr->rows) &&
           count_panels(builder, csr) == 1 && csr_is_scattered(builder, csr);
}

/* A copy that does not fit in memory is no failure: a format without a copy comes last. */
static bool try_copy(struct builder *builder, struct rb_spmv_plan *plan, enum rb_spmv_format format,
                     const struct request *request)
{
    const struct builder before = *builder;
    const bool suits = build_format(builder, plan, format, request);
    if (builder->status != RB_ERROR_OUT_OF_MEMORY)
        return suits;
    allocations_rewind(&builder->kept, before.kept);
    allocations_rewind(&builder->scratch, before.scratch);
    builder->status = before.status;
    return false;
}

static bool build_fastest(struct builder *builder, struct rb_spmv_plan *plan,
                          struct request *request)
{
    const struct rb_csr *csr = &plan->csr;
    const int enough_warps = MIN_WARPS_PER_SM * builder->sm_count;
    const bool slices_fill_gpu =
        csr->rows / WARP >= enough_warps || csr->entries <= (int64_t)SHORT_ROW * csr->rows;
    if (slices_fill_gpu && try_copy(builder, plan, RB_SPMV_DIA, request))
        return true;
    /* Only a solver asks for ordered sums, and the copy must leave room for its vectors. */
    const double vector_bytes = (double)csr->rows * (double)type_size(csr->type);
    if (request->is_ordered)
        return has_free(builder, csr_bytes(csr) + MAX_SOLVER_VECTORS * vector_bytes) &&
               try_copy(builder, plan, RB_SPMV_JAGGED, request);
    const bool fills_tiles = csr->entries >= MIN_COMPRESSED_ENTRIES_PER_SM * builder->sm_count &&
                             csr->entries >= csr->rows; /* an empty row costs as much as an entry */
    request->reorders =
        fills_tiles && csr_gains_from_order(builder, csr, request->longest_row, true);
    if (!request->reorders && !request->options.deterministic &&
        sorting_pays(builder, csr, request->longest_row) &&
        try_copy(builder, plan, RB_SPMV_SORTED, request))
        return true;
    if (fills_tiles && try_copy(builder, plan, RB_SPMV_COMPRESSED, request))
        return true;
    return build_format(builder, plan, RB_SPMV_MERGE_PATH, request);
}

/* Whether the plan's copy fits in L2 beside the vectors of a solver, and so stays there from call
 * to call. A larger copy is read so that it leaves the cache first. Otherwise it would push out the
 * vectors, and still be gone by the next call. */
static bool fits_l2(const struct builder *builder, const struct rb_csr *csr)
{
    enum { VECTORS = 4, L2_PERCENT = 75 };
    const size_t bytes = builder->kept.bytes + VECTORS * (size_t)csr->rows * type_size(csr->type);
    return bytes <= (size_t)builder->l2_bytes * L2_PERCENT / 100;
}

void format_build(struct builder *builder, struct rb_spmv_plan *plan,
                  struct rb_spmv_options options, bool is_ordered, int longest_row)
{
    struct request request = {options, is_ordered, longest_row,
                              options.format == RB_SPMV_COMPRESSED &&
                                  csr_gains_from_order(builder, &plan->csr, longest_row, true)};
    const bool suits = options.format == RB_SPMV_AUTO
                           ? build_fastest(builder, plan, &request)
                           : build_format(builder, plan, options.format, &request);
    if (!suits && builder->status == RB_SUCCESS)
        builder->status = RB_ERROR_FORMAT;
    plan->compressed.fits_l2 = plan->jagged.fits_l2 = fits_l2(builder, &plan->csr);
}
