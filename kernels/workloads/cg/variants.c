/* The variants of cg: what each runs the steps of iteration.c with. */
#include "kernels/lib/gpu/blas.h"
#include "kernels/workloads/cg/cg.h"

/* A variant's `method`. That of a strategy is its strategy_kind, and its trait tells it apart. */
enum { CG_CPU, CG_TEXTBOOK, CG_LIBRARY, CG_TUNED, CG_REPRODUCIBLE, CG_STRATEGY };

const struct cg_method *cg_method_of(const struct variant *variant)
{
    static const struct cg_method methods[] = {
        [CG_CPU] = {cg_pass_cpu, SPMV_CPU, DOTS_ON_HOST},
        [CG_TEXTBOOK] = {cg_pass_textbook, SPMV_CUSPARSE_ALG1, DOTS_FROM_BLAS},
        [CG_LIBRARY] = {cg_pass_fused, SPMV_CUSPARSE_ALG1, DOTS_ON_GPU},
        [CG_TUNED] = {cg_pass_fused, SPMV_TUNED, DOTS_ON_GPU},
        [CG_REPRODUCIBLE] = {cg_pass_reproducible, SPMV_TUNED, DOTS_EXACT},
        [CG_STRATEGY] = {cg_pass_strategy, SPMV_CUSPARSE_ALG1, DOTS_TO_HOST},
    };
    return &methods[variant->traits & TRAIT_STRATEGY ? CG_STRATEGY : variant->method];
}

static int prepare(struct trial *trial)
{
    struct cg_state *state = trial->state;
    const struct spmv local = {state->method->spmv,
                               .is_ordered = state->method->route == DOTS_EXACT};
    solver_use(trial, cg_sweep, NORM_REDUCED_ON_HOST);
    return dist_spmv_prepare(&state->spmv, trial, local, state->vectors.p, state->vectors.s);
}

static int prepare_textbook(struct trial *trial)
{
    return blas_open(trial->error) ? -1 : prepare(trial);
}

static int prepare_strategy(struct trial *trial)
{
    struct cg_state *state = trial->state;
    if (strategy_prepare(&state->solver.strategy, trial->settings->variant->method, trial->settings,
                         DTYPE_F64, state->vectors.count, CG_DOTS, trial->scope))
        return -1;
    return prepare(trial);
}

static void prepare_epilogue(struct trial *trial)
{
    struct cg_state *state = trial->state;
    const struct dist_spmv *spmv = &state->spmv;
    struct cg_product *product = &state->product;
    *product = (struct cg_product){
        .local = &spmv->local,
        .forms_direction = state->algorithm == CG_CLASSIC && spmv->local.storage == RB_SPMV_DIA,
        .boundary_rows = spmv->split->boundary_rows,
        .remote_sums = spmv->remote_sums,
        .boundary_count = spmv->split->remote.rows,
    };
    product->blocks = cg_tuned_block_sums(product);
    if (product->blocks > 0)
        product->block_sums =
            scope_alloc_zeroed(trial->scope, SPACE_GPU, product->blocks, sizeof(double));
}

/* Several ranks use no graph: MPI needs the host, and so do the round numbers of NVSHMEM's halo. */
static int prepare_on_gpu(struct trial *trial)
{
    struct cg_state *state = trial->state;
    if (prepare(trial))
        return -1;
    state->solver.run_loop = cg_run_loop;
    state->control = scope_alloc(trial->scope, SPACE_GPU, 1, sizeof *state->control);
    state->workspace = scope_alloc_zeroed(trial->scope, SPACE_GPU, 1, sizeof *state->workspace);
    if (trial->team->parts == 1 && state->method->route == DOTS_ON_GPU)
        state->partial_sums = scope_alloc(trial->scope, SPACE_GPU, 1, sizeof *state->partial_sums);
    if (trial->settings->variant->traits & TRAIT_TUNED && state->vectors.count > 0)
        prepare_epilogue(trial);
    if (error_status(trial->error))
        return -1;
    return trial->team->parts == 1 ? cg_capture_graph(trial) : 0;
}

#define GPU_TRAITS (TRAIT_GPU | TRAIT_KEEPS_INPUTS)

const struct variant cg_variants[] = {
    {"textbook", "cuSPARSE, a cuBLAS call for each vector operation, and the scalars on the host",
     GPU_TRAITS, prepare_textbook, solver_run, CG_TEXTBOOK},
    {"library", "cuSPARSE, fused updates, the scalars on the GPU, and a CUDA graph", GPU_TRAITS,
     prepare_on_gpu, solver_run, CG_LIBRARY},
    STRATEGY_VARIANTS_WITH(0, prepare_strategy, solver_run),
    {"tuned", "as `library`, with the tuned SpMV and the dot product in its epilogue",
     GPU_TRAITS | TRAIT_TUNED, prepare_on_gpu, solver_run, CG_TUNED},
    {"reproducible", "exact dot products and ordered rows: the same x on any ranks and transport",
     GPU_TRAITS, prepare_on_gpu, solver_run, CG_REPRODUCIBLE},
    {"cpu", "OpenMP, with the vector updates fused", TRAIT_KEEPS_INPUTS, prepare, solver_run,
     CG_CPU},
    {0},
};
