/* cuSPARSE's generic SpMV and its SpMVOp, with the buffer and preprocessing done once. */
#define CUSPARSE_ENABLE_EXPERIMENTAL_API
#include <cusparse.h>
#include <math.h>

#include "kernels/krylov/reorder.h"
#include "kernels/lib/process_gpu.h"
#include "kernels/lib/spmv/spmv.h"

#define HAS_SELL (CUSPARSE_VERSION >= 12100)
#define HAS_BSR (CUSPARSE_VERSION >= 12603)     /* CUDA 13.0 update 1 */
#define HAS_SPMV_OP (CUSPARSE_VERSION >= 12800) /* CUDA 13.3; earlier ones have other calls */

const char *cusparse_bsr_why_absent(void)
{
    return HAS_BSR ? NULL : "it needs cuSPARSE 12.6.3, and this build has an older one";
}

const char *cusparse_op_why_absent(void)
{
    return HAS_SPMV_OP ? NULL : "it needs cuSPARSE 12.8, and this build has an older one";
}

struct cusparse_plan {
    struct cusparse_choice choice;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    cudaDataType type;
    cusparseSpMVAlg_t algorithm;
    union number alpha, beta;
    void *buffer;
    void *sorted_y; /* where y must be put back in order; or NULL */
#if HAS_SPMV_OP
    cusparseSpMVOpDescr_t operation;
    cusparseSpMVOpPlan_t operation_plan;
#endif
};

static void note(cusparseStatus_t status, const char *call)
{
    if (status != CUSPARSE_STATUS_SUCCESS)
        gpu_fail(gpu_current(), call, cusparseGetErrorString(status));
}
#define SPARSE_TRY(call) note(call, #call)

static cusparseHandle_t handle(void)
{
    static cusparseHandle_t made;
    if (!made) {
        SPARSE_TRY(cusparseCreate(&made));
        SPARSE_TRY(cusparseSetStream(made, gpu_current()->streams[STREAM_COMPUTE]));
    }
    return made;
}

/* What the three steps of an SpMV all begin with. */
#define SPMV_ARGUMENTS(plan)                                                                       \
    handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, &(plan)->alpha, (plan)->matrix, (plan)->x,         \
        &(plan)->beta, (plan)->y, (plan)->type, (plan)->algorithm

static void destroy(void *object)
{
    const struct cusparse_plan *plan = object;
#if HAS_SPMV_OP
    if (plan->operation_plan)
        cusparseSpMVOp_destroyPlan(plan->operation_plan);
    if (plan->operation)
        cusparseSpMVOp_destroyDescr(plan->operation);
#endif
    if (plan->matrix)
        cusparseDestroySpMat(plan->matrix);
    if (plan->x)
        cusparseDestroyDnVec(plan->x);
    if (plan->y)
        cusparseDestroyDnVec(plan->y);
}

static void describe_csr(struct cusparse_plan *plan, const struct spmv *spmv)
{
    const struct csr *csr = spmv->matrix;
    plan->algorithm =
        plan->choice.method == SPMV_CUSPARSE_ALG1 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
    SPARSE_TRY(cusparseCreateCsr(&plan->matrix, csr->rows, csr->columns, csr->entries,
                                 csr->row_start, csr->column, csr->value, CUSPARSE_INDEX_32I,
                                 CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, plan->type));
}

static int describe_sell(struct cusparse_plan *plan, const struct spmv *spmv, struct scope *scope)
{
#if HAS_SELL
    const struct csr *csr = spmv->matrix;
    struct sell sell;
    if (sell_build(&sell, csr, &plan->choice, scope))
        return -1;
    if (plan->choice.sorts_rows && !plan->choice.may_reorder_vectors &&
        !(plan->sorted_y = scope_alloc(scope, gpu_current(), csr->rows, dtype_size(csr->dtype))))
        return -1;
    plan->algorithm = CUSPARSE_SPMV_SELL_ALG1;
    SPARSE_TRY(cusparseCreateSlicedEll(&plan->matrix, csr->rows, csr->columns, csr->entries,
                                       sell.padded_entries, sell.slice_height, sell.slice_start,
                                       sell.column, sell.value, CUSPARSE_INDEX_32I,
                                       CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, plan->type));
    return 0;
#else
    (void)plan, (void)spmv;
    return error_skip(scope->error,
                      "SELL needs cuSPARSE 12.1, and this build has %d.%d; rebuild with CUDA 12.2 "
                      "or later",
                      CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR);
#endif
}

#if HAS_BSR
static int describe_bsr(struct cusparse_plan *plan, const struct spmv *spmv, struct scope *scope)
{
    const struct csr *csr = spmv->matrix;
    struct bsr bsr;
    if (bsr_build(&bsr, csr, plan->choice.block_side, plan->choice.max_padding, scope))
        return -1;
    plan->algorithm = CUSPARSE_SPMV_BSR_ALG1;
    SPARSE_TRY(cusparseCreateBsr(&plan->matrix, csr->rows / bsr.side, csr->columns / bsr.side,
                                 bsr.blocks, bsr.side, bsr.side, bsr.row_start, bsr.column,
                                 bsr.value, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                 CUSPARSE_INDEX_BASE_ZERO, plan->type, CUSPARSE_ORDER_COL));
    return 0;
}
#endif

static int describe_matrix(struct cusparse_plan *plan, const struct spmv *spmv, struct scope *scope)
{
    if (plan->choice.method == SPMV_CUSPARSE_SELL)
        return describe_sell(plan, spmv, scope);
#if HAS_BSR
    if (plan->choice.method == SPMV_CUSPARSE_BSR)
        return describe_bsr(plan, spmv, scope);
#endif
    describe_csr(plan, spmv);
    return 0;
}

#if HAS_SPMV_OP
/* Algorithm 2 prepares for longer, and then multiplies faster. */
#define OPERATION_ARGUMENTS(plan)                                                                  \
    CUSPARSE_OPERATION_NON_TRANSPOSE, (plan)->matrix, (plan)->x, (plan)->y, (plan)->y,             \
        (plan)->type, CUSPARSE_SPMVOP_ALG2

static int prepare_operation(struct cusparse_plan *plan, struct scope *scope)
{
    size_t bytes = 0;
    SPARSE_TRY(cusparseSpMVOp_bufferSize(handle(), OPERATION_ARGUMENTS(plan), &bytes));
    if (!(plan->buffer = scope_alloc(scope, gpu_current(), (int64_t)bytes, 1)))
        return -1;
    SPARSE_TRY(cusparseSpMVOp_createDescr(handle(), &plan->operation, OPERATION_ARGUMENTS(plan),
                                          plan->buffer));
    if (plan->operation)
        SPARSE_TRY(
            cusparseSpMVOp_createPlan(handle(), plan->operation, &plan->operation_plan, NULL, 0));
    return gpu_check(scope->error);
}
#endif

static int prepare(struct spmv *spmv, struct cusparse_choice choice, const void *x, void *y,
                   struct scope *scope)
{
    const struct csr *csr = spmv->matrix;
    struct cusparse_plan *plan = spmv->plan = scope_new(scope, sizeof *plan);
    if (!plan || !scope_defer(scope, destroy, plan))
        return -1;
    plan->choice = choice;
    if (csr->entries == 0)
        return 0;
    plan->type = csr->dtype == DTYPE_F32 ? CUDA_R_32F : CUDA_R_64F;
    dtype_store(csr->dtype, &plan->alpha, 0, plan->choice.subtracts ? -1 : 1);
    dtype_store(csr->dtype, &plan->beta, 0, plan->choice.subtracts ? 1 : 0);
    if (describe_matrix(plan, spmv, scope))
        return -1;
    SPARSE_TRY(cusparseCreateDnVec(&plan->x, csr->columns, (void *)x, plan->type));
    SPARSE_TRY(cusparseCreateDnVec(&plan->y, csr->rows, y, plan->type));
#if HAS_SPMV_OP
    if (plan->choice.method == SPMV_CUSPARSE_OP)
        return prepare_operation(plan, scope);
#endif

    size_t bytes = 0;
    SPARSE_TRY(cusparseSpMV_bufferSize(SPMV_ARGUMENTS(plan), &bytes));
    if (!(plan->buffer = scope_alloc(scope, gpu_current(), (int64_t)bytes, 1)))
        return -1;
#if CUSPARSE_VERSION >= 12300 /* CUDA 12.4; an older one has no such step */
    if (plan->choice.method <= SPMV_CUSPARSE_ALG2)
        SPARSE_TRY(cusparseSpMV_preprocess(SPMV_ARGUMENTS(plan), plan->buffer));
#endif
    return 0;
}

static void run(const struct spmv *spmv, const void *x, void *y)
{
    const struct cusparse_plan *plan = spmv->plan;
    if (spmv->matrix->entries == 0) { /* cuSPARSE may leave y as it is */
        if (!plan->choice.subtracts)
            gpu_set(spmv->gpu, y, 0, (size_t)spmv->matrix->rows * dtype_size(spmv->matrix->dtype));
        return;
    }
    SPARSE_TRY(cusparseDnVecSetValues(plan->x, (void *)x));
    SPARSE_TRY(cusparseDnVecSetValues(plan->y, plan->sorted_y ? plan->sorted_y : y));
#if HAS_SPMV_OP
    if (plan->operation_plan) {
        SPARSE_TRY(cusparseSpMVOp(handle(), plan->operation_plan, &plan->alpha, &plan->beta,
                                  plan->x, plan->y, plan->y));
        return;
    }
#endif
    SPARSE_TRY(cusparseSpMV(SPMV_ARGUMENTS(plan), plan->buffer));
    if (plan->sorted_y)
        indexed_move_gpu(spmv->gpu, (struct indexed){spmv->matrix->dtype, plan->choice.order.place,
                                                     spmv->matrix->rows, y, plan->sorted_y});
}

/* Where padding is less than this part of the entries, sorting the rows cannot repay its cost. Such
 * even rows may gain from taller slices. */
enum { ENTRIES_PER_HARMLESS_PADDING = 32 };

struct candidates {
    struct cusparse_choice at[SPMV_CUSPARSE_FASTEST + MAX_BLOCK_SIDE];
    int count;
};

static struct cusparse_choice *add_candidate(struct candidates *all, struct cusparse_choice asked,
                                             enum spmv_method method)
{
    asked.method = method;
    all->at[all->count] = asked;
    return &all->at[all->count++];
}

static struct candidates list_candidates(const struct csr *matrix, struct cusparse_choice asked)
{
    struct candidates all = {0};
    const bool takes_any = asked.method == SPMV_CUSPARSE_FASTEST;
    const bool avoids_csr = HAS_SELL && takes_any && matrix->rows == ROWS_THAT_CUSPARSE_LOSES;
    if (avoids_csr)
        asked.max_padding = INT64_MAX; /* of a single slice */
    for (enum spmv_method csr = SPMV_CUSPARSE_ALG1; csr <= SPMV_CUSPARSE_ALG2; csr++)
        if (asked.method == csr || (takes_any && !avoids_csr))
            add_candidate(&all, asked, csr);
    if (asked.method == SPMV_CUSPARSE_SELL || (takes_any && HAS_SELL)) {
        add_candidate(&all, asked, SPMV_CUSPARSE_SELL);
        struct cusparse_choice *second = add_candidate(&all, asked, SPMV_CUSPARSE_SELL);
        second->sorts_rows = sell_padding(matrix) > matrix->entries / ENTRIES_PER_HARMLESS_PADDING;
        second->has_tall_slices = !second->sorts_rows;
    }
    /* cuSPARSE may be faster with a smaller block than the matrix's own. */
    for (int side = 2; side <= MAX_BLOCK_SIDE && HAS_BSR; side++)
        if (matrix->rows % side == 0 && matrix->columns % side == 0 &&
            (asked.method == SPMV_CUSPARSE_BSR || (takes_any && bsr_seems_to_suit(matrix, side))))
            add_candidate(&all, asked, SPMV_CUSPARSE_BSR)->block_side = side;
    if (asked.method == SPMV_CUSPARSE_OP || (takes_any && HAS_SPMV_OP))
        add_candidate(&all, asked, SPMV_CUSPARSE_OP);
    return all;
}

enum { TIMINGS = 3, CALLS_IN_A_ROW = 4 };

/* Of one call with an empty cache, or of calls in a row. Infinite where the padding is too much, or
 * the memory too little. */
static double time_candidate(struct spmv spmv, struct cusparse_choice candidate, const void *x,
                             void *y, struct gpu_timer *timer, bool is_cold)
{
    struct scope scope = {.error = &(struct error){0}};
    double least_us = INFINITY;
    if (prepare(&spmv, candidate, x, y, &scope) == 0) {
        run(&spmv, x, y); /* which loads its kernel */
        for (int timing = 0; timing < TIMINGS; timing++) {
            if (is_cold)
                gpu_timer_evict(timer);
            gpu_timer_start(timer);
            for (int call = 0; call < (is_cold ? 1 : CALLS_IN_A_ROW); call++)
                run(&spmv, x, y);
            least_us = fmin(least_us, gpu_timer_stop_us(timer));
        }
    }
    scope_close(&scope);
    return least_us;
}

/* Where no candidate can be built, it leaves the first, which then tells why. */
static int choose(const struct spmv *spmv, struct cusparse_choice *choice, const void *x, void *y,
                  struct error *error)
{
    const struct candidates all = list_candidates(spmv->matrix, *choice);
    const bool is_bsr = choice->method == SPMV_CUSPARSE_BSR;
    const bool is_cold = choice->method != SPMV_CUSPARSE_FASTEST;
    struct scope scope = {.error = error};
    struct gpu_timer *timer = all.count > 1 || is_bsr ? gpu_timer_create(&scope, is_cold) : NULL;
    double least_us = INFINITY;
    *choice = all.at[0];
    for (int i = 0; i < all.count && timer; i++) {
        const double time_us = time_candidate(*spmv, all.at[i], x, y, timer, is_cold);
        if (time_us < least_us) {
            least_us = time_us;
            *choice = all.at[i];
        }
    }
    choice->time_us = least_us;
    scope_close(&scope);
    if (is_bsr && gpu_check(error) == 0 && !error_status(error) && least_us == INFINITY)
        error_skip(error,
                   "no block size up to %d divides the matrix, with padding that at most doubles "
                   "it and fits in memory",
                   MAX_BLOCK_SIDE);
    return error_status(error);
}

struct reordered_mesh {
    struct reordered system;
    struct csr csr;
};

static void free_mesh(void *mesh)
{
    struct reordered *system = &((struct reordered_mesh *)mesh)->system;
    gpu_current()->freed_bytes += system->memory.bytes;
    allocations_free(&system->memory);
    *system = (struct reordered){0};
}

/* If the matrix has a poor order, and cuSPARSE is faster in a better one, `spmv` and `choice` take
 * that. It then returns the given row at each place, and otherwise NULL. */
static const int32_t *try_better_order(struct spmv *spmv, struct cusparse_choice *choice,
                                       struct cusparse_choice asked, const void *x, void *y,
                                       struct scope *scope)
{
    rb_stream stream = gpu_current()->streams[STREAM_COMPUTE];
    const struct rb_csr given = csr_public(spmv->matrix);
    struct reordered_mesh *mesh = scope_new(scope, sizeof *mesh);
    bool is_poor = false;
    if (!mesh || !scope_defer(scope, free_mesh, mesh) ||
        error_from_status(scope->error, has_poor_order(&is_poor, &given, stream)) || !is_poor ||
        error_from_status(scope->error, reorder_system(&mesh->system, &given, stream)) ||
        !mesh->system.given_rows)
        return NULL;
    gpu_current()->freed_bytes += mesh->system.scratch_bytes;
    mesh->csr = csr_of_public(&mesh->system.csr);
    struct spmv reordered = *spmv;
    reordered.matrix = &mesh->csr;
    asked.reorders_mesh = true;
    if (choose(&reordered, &asked, x, y, scope->error) == 0 && asked.time_us < choice->time_us) {
        *spmv = reordered;
        *choice = asked;
    } else {
        free_mesh(mesh);
    }
    return mesh->system.given_rows;
}

int cusparse_use(struct spmv *spmv, struct cusparse_choice *choice, const void *x, void *y,
                 struct scope *scope)
{
    const struct cusparse_choice asked = *choice;
    spmv->run = run;
    if (spmv->matrix->entries > 0 && choose(spmv, choice, x, y, scope->error))
        return -1;
    const int32_t *given_rows =
        asked.may_reorder_vectors ? try_better_order(spmv, choice, asked, x, y, scope) : NULL;
    if (error_status(scope->error) || prepare(spmv, *choice, x, y, scope))
        return -1;
    *choice = ((const struct cusparse_plan *)spmv->plan)->choice;
    if (given_rows)
        choice->order = row_order_after(given_rows, choice->order, spmv->matrix->rows, scope);
    return error_status(scope->error);
}
