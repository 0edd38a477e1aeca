/* A plug-in's variant: its function reduces this rank's segments. */
#include "kernels/lib/plugin/plugin.h"
#include "kernels/workloads/segments/segments.h"

static int setup(struct trial *trial)
{
    struct segments_state *state = trial->state;
    const struct rb_reduction task = reduction_public(&state->task);
    struct rb_case *context = plugin_case_open(trial);
    if (!context || plugin_require_all_or_none(trial, state->list.segments.count > 0))
        return -1;
    state->plugin = (struct rb_segments_args){
        .context = context,
        .stream = plugin_stream(trial),
        .op = task.op,
        .type = task.type,
        .result_type = task.result_type,
        .count = task.count,
        .segments = state->list.segments.count,
        .length = state->list.cuts.length,
        .offsets = state->list.cuts.offsets,
        .x = task.x,
        .results = task.result,
        .indices = state->task.index,
        .workspace = plugin_alloc(context, trial->gpu, RB_PLUGIN_WORKSPACE_BYTES, "the workspace"),
        .workspace_bytes = RB_PLUGIN_WORKSPACE_BYTES,
    };
    state->keeps_nan = trial->settings->variant->code->flags & RB_KEEPS_NAN;
    return error_status(trial->error);
}

static int prepare(struct trial *trial)
{
    struct rb_segments_args *args = &((struct segments_state *)trial->state)->plugin;
    return args->segments > 0
               ? PLUGIN_CALL(STEP_VARIANT_SETUP, trial->settings->variant->code, setup, args)
               : 0;
}

static void run(struct trial *trial)
{
    const struct rb_segments_args *args = &((const struct segments_state *)trial->state)->plugin;
    if (args->segments > 0)
        PLUGIN_CALL(STEP_RUN, trial->settings->variant->code, run, args);
}

void rb_add_segments(struct rb_plugin *plugin, const struct rb_variant *variant,
                     void (*setup_function)(struct rb_segments_args *),
                     void (*run_function)(const struct rb_segments_args *))
{
    const struct variant_adapter adapter = {
        "segments", WORDS("dtype", "op"), RB_KEEPS_NAN, setup, prepare, run};
    plugin->add_variant(
        plugin, adapter.built_in, variant, &adapter,
        (struct plugin_code){(plugin_function)setup_function, (plugin_function)run_function});
}
