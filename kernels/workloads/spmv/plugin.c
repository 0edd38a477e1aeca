/* A plug-in's variant: its function multiplies the local and the remote part, and the rest is ours.
 */
#include "kernels/lib/plugin/plugin.h"
#include "kernels/workloads/spmv/spmv.h"

/* The plug-in's arguments hold x and y already. */
static void multiply(const struct spmv *spmv, const void *x, void *y)
{
    (void)x, (void)y;
    const struct rb_spmv_args *args = spmv->plan;
    const struct trial *trial = args->context->trial;
    if (args->matrix.entries > 0)
        PLUGIN_CALL(STEP_RUN, trial->settings->variant->code, run, args);
    else
        memory_set(trial->gpu, args->y, 0, (size_t)args->matrix.rows * dtype_size(trial->dtype));
}

static struct spmv open_part(struct rb_case *context, const struct csr *matrix, const void *x,
                             void *y)
{
    const struct trial *trial = context->trial;
    struct rb_spmv_args *args = scope_new(trial->scope, sizeof *args);
    if (args) {
        *args = (struct rb_spmv_args){context, plugin_stream(trial), csr_public(matrix), x, y};
        args->workspace_bytes = matrix->entries > 0 ? RB_PLUGIN_WORKSPACE_BYTES : 0;
        args->workspace = plugin_alloc(context, trial->gpu, args->workspace_bytes, "the workspace");
    }
    return (struct spmv){matrix, trial->gpu, multiply, args};
}

static int setup(struct trial *trial)
{
    struct spmv_state *state = trial->state;
    struct rb_dist_spmv_plan *spmv = &state->spmv.plan;
    struct rb_case *context = plugin_case_open(trial);
    if (!context || plugin_require_all_or_none(trial, spmv->local.matrix->entries > 0) ||
        plugin_require_all_or_none(trial, spmv->remote.matrix->entries > 0))
        return -1;
    spmv->local = open_part(context, spmv->local.matrix, state->x, state->y);
    spmv->remote =
        open_part(context, spmv->remote.matrix, spmv->matrix->ghosts, spmv->matrix->remote_sums);
    return error_status(trial->error);
}

static int prepare_part(struct trial *trial, struct rb_spmv_args *args)
{
    return args->matrix.entries > 0
               ? PLUGIN_CALL(STEP_VARIANT_SETUP, trial->settings->variant->code, setup, args)
               : 0;
}

static int prepare(struct trial *trial)
{
    const struct rb_dist_spmv_plan *spmv = &((struct spmv_state *)trial->state)->spmv.plan;
    return prepare_part(trial, spmv->local.plan) ? -1 : prepare_part(trial, spmv->remote.plan);
}

void rb_add_spmv(struct rb_plugin *plugin, const struct rb_variant *variant,
                 void (*setup_function)(struct rb_spmv_args *),
                 void (*run_function)(const struct rb_spmv_args *))
{
    const struct variant_adapter adapter = {"spmv", WORDS("dtype"), 0,
                                            setup,  prepare,        spmv_run_case};
    plugin->add_variant(
        plugin, adapter.built_in, variant, &adapter,
        (struct plugin_code){(plugin_function)setup_function, (plugin_function)run_function});
}
