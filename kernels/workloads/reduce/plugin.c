/* A plug-in's variant: its function reduces this rank's elements, and the allreduce is ours. */
#include "kernels/lib/plugin/plugin.h"
#include "kernels/workloads/reduce/reduce.h"

/* The result of a rank without elements, where the plug-in is not called. */
static void *make_identity(struct trial *trial)
{
    const struct reduce_task *empty = &((const struct reduce_state *)trial->state)->task;
    union number identity = {0};
    dtype_store(empty->accumulator, &identity, 0, op_identity(empty->op, empty->dtype));
    return scope_copy(trial->scope, trial->gpu, &identity, 1, sizeof identity);
}

static int setup(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    const struct rb_reduction task = reduction_public(&state->task);
    struct rb_case *context = plugin_case_open(trial);
    if (!context || plugin_require_all_or_none(trial, task.count > 0))
        return -1;
    state->plugin = (struct rb_reduce_args){
        .context = context,
        .stream = plugin_stream(trial),
        .op = task.op,
        .type = task.type,
        .result_type = task.result_type,
        .count = task.count,
        .x = task.x,
        .y = task.y,
        .result = task.result,
        .workspace = task.count ? plugin_alloc(context, trial->gpu, RB_PLUGIN_WORKSPACE_BYTES,
                                               "the workspace")
                                : make_identity(trial),
        .workspace_bytes = RB_PLUGIN_WORKSPACE_BYTES,
        .index = state->task.index,
    };
    state->adds_in_any_order = true;
    state->keeps_nan = trial->settings->variant->code->flags & RB_KEEPS_NAN;
    return error_status(trial->error);
}

static int prepare(struct trial *trial)
{
    struct reduce_state *state = trial->state;
    struct rb_reduce_args *args = &state->plugin;
    if (args->count == 0) {
        state->adds_in_any_order = false;
        return 0;
    }
    PLUGIN_CALL(STEP_VARIANT_SETUP, trial->settings->variant->code, setup, args);
    state->adds_in_any_order = args->depth <= 0 || args->depth >= args->count;
    state->depth = (struct sum_depth){args->depth};
    return error_status(trial->error);
}

static void run(struct trial *trial)
{
    const struct reduce_state *state = trial->state;
    const struct rb_reduce_args *args = &state->plugin;
    if (args->count > 0)
        PLUGIN_CALL(STEP_RUN, trial->settings->variant->code, run, args);
    else
        memory_copy(trial->gpu, args->result, args->workspace, dtype_size(state->task.accumulator));
    reduce_over_ranks(trial);
}

void rb_add_reduce(struct rb_plugin *plugin, const struct rb_variant *variant,
                   void (*setup_function)(struct rb_reduce_args *),
                   void (*run_function)(const struct rb_reduce_args *))
{
    const struct variant_adapter adapter = {
        "reduce", WORDS("dtype", "op"), RB_KEEPS_NAN, setup, prepare, run};
    plugin->add_variant(
        plugin, adapter.built_in, variant, &adapter,
        (struct plugin_code){(plugin_function)setup_function, (plugin_function)run_function});
}
