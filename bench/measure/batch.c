#include "bench/measure/batch.h"

#include "bench/config/settings.h"
#include "kernels/lib/plugin/plugin.h"

/* A held stream takes about a thousand launches, and a call may make several. */
static const int64_t MAX_CALLS[] = {
    [BATCH_BY_WALL] = 100000, [BATCH_QUEUED] = 250, [BATCH_GRAPH] = 1000};

/* A plug-in is promised its `reset` before every run. Ours need theirs only before a batch. */
static bool resets_every_call(const struct trial *trial)
{
    const struct plugin_code *code = plugin_workload_code(trial->settings);
    return code && code->reset;
}

static enum batch_kind kind_of(const struct trial *trial)
{
    const unsigned traits = settings_traits(trial->settings);
    const bool transport_waits = traits & TRAIT_COMMUNICATES && !trial->comm->can_capture;
    if (!traits_only_queue(traits) || transport_waits || resets_every_call(trial))
        return BATCH_BY_WALL;
    /* A plug-in may keep state on the host, which the launch of a graph would not advance. */
    return traits & TRAIT_PLUGIN ? BATCH_QUEUED : BATCH_GRAPH;
}

int64_t batch_max_calls(const struct trial *trial)
{
    return resets_every_call(trial) ? 1 : MAX_CALLS[kind_of(trial)];
}

static void make_calls(struct trial *trial, int64_t calls)
{
    for (int64_t i = 0; i < calls; i++)
        trial_run(trial);
}

int batch_open(struct batch *batch, struct trial *trial, int64_t calls)
{
    batch_close(batch);
    *batch = (struct batch){kind_of(trial), calls};
    if (batch->kind == BATCH_GRAPH) {
        gpu_capture_begin(trial->gpu);
        make_calls(trial, calls);
        batch->graph = gpu_capture_end(trial->gpu);
    }
    /* A rank without its graph would leave the others waiting in theirs. */
    return trial_agree(trial);
}

void batch_close(struct batch *batch)
{
    if (batch->graph)
        gpu_graph_destroy(batch->graph);
    *batch = (struct batch){0};
}

void batch_lead_in(const struct batch *batch, struct trial *trial)
{
    if (batch->kind == BATCH_GRAPH)
        gpu_graph_launch(trial->gpu, batch->graph);
    else
        trial_run(trial);
}

void batch_run(const struct batch *batch, struct trial *trial)
{
    if (batch->kind == BATCH_GRAPH)
        gpu_graph_launch(trial->gpu, batch->graph);
    else
        make_calls(trial, batch_timed_calls(batch));
}

int64_t batch_all_calls(const struct batch *batch)
{
    return batch->kind == BATCH_GRAPH ? 2 * batch->calls
                                      : batch->calls + (batch->kind == BATCH_QUEUED);
}
