/* A plug-in's allreduce. The transport gives it buffers and connections, and sends nothing. */
#include "kernels/lib/plugin/plugin.h"
#include "kernels/workloads/collective/collective.h"

static struct rb_allreduce_args *args_of(const struct trial *trial)
{
    return &((struct collective_state *)trial->state)->plugin;
}

static struct ncclComm *nccl_communicator(struct rb_comm *comm)
{
    const struct connection *connection = connection_of(comm);
    const struct transport *transport = connection->reducer;
    return transport && transport->nccl ? transport->nccl(connection) : NULL;
}

static int setup(struct trial *trial)
{
    const struct reduction *buffers = &((struct collective_state *)trial->state)->buffers;
    *args_of(trial) = (struct rb_allreduce_args){
        .context = plugin_case_open(trial),
        .stream = plugin_stream(trial),
        .rank = trial->team->rank,
        .ranks = trial->team->size,
        .type = type_of_dtype(trial->dtype),
        .count = buffers->count,
        .sendbuf = buffers->sendbuf,
        .recvbuf = buffers->recvbuf,
        .nccl = nccl_communicator(trial->comm),
    };
    return error_status(trial->error);
}

static int prepare(struct trial *trial)
{
    PLUGIN_CALL(STEP_VARIANT_SETUP, trial->settings->variant->code, setup, args_of(trial));
    return plugin_end_communication(trial->plugin_case);
}

static void run(struct trial *trial)
{
    const struct rb_allreduce_args *args = args_of(trial);
    PLUGIN_CALL(STEP_RUN, trial->settings->variant->code, run, args);
}

void rb_add_allreduce(struct rb_plugin *plugin, const struct rb_variant *variant,
                      void (*setup_function)(struct rb_allreduce_args *),
                      void (*run_function)(const struct rb_allreduce_args *))
{
    const struct variant_adapter adapter = {
        "collective", WORDS("dtype"), 0, setup, prepare, run, .implied_flags = RB_USES_MPI};
    struct rb_variant allreduce = *variant;
    allreduce.ops = "allreduce";
    plugin->add_variant(
        plugin, adapter.built_in, &allreduce, &adapter,
        (struct plugin_code){(plugin_function)setup_function, (plugin_function)run_function});
}
