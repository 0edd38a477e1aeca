#include "kernels/distributed/connection.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_STAGING_BYTES = 4096 }; /* so that no solve allocates */

static const char *const LIBRARIES[] = {[RB_TRANSPORT_NCCL] = "NCCL", "NVSHMEM"};

/* In the build folder, or where `make install` puts it. */
static bool locate(const char *module, char *path, size_t size)
{
    static const char *const folders[] = {".", "../lib/rankbench"};
    Dl_info unused;
    struct link_map *self = NULL;
    dladdr1(LIBRARIES, &unused, (void **)&self, RTLD_DL_LINKMAP);
    char *binary = realpath(*self->l_name ? self->l_name : "/proc/self/exe", NULL);
    const char *home = dirname(binary);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(folders) && !found; i++) {
        snprintf(path, size, "%s/%s/rankbench-%s.so", home, folders[i], module);
        found = access(path, F_OK) == 0;
    }
    free(binary);
    return found;
}

/* A module stays loaded, so a second call finds the same one. */
static void *load(enum rb_transport id, struct error *error)
{
    char path[FILENAME_MAX];
    void *module = NULL;
    if (!locate(TRANSPORT_WORDS[id], path, sizeof path))
        error_set(error, "this build has no %s; rebuild with CUDA and %s_HOME set to its folder",
                  LIBRARIES[id], LIBRARIES[id]);
    else if (!(module = dlopen(path, RTLD_NOW)))
        error_set(error, "%s does not load (%s); add its lib folder to LD_LIBRARY_PATH",
                  LIBRARIES[id], dlerror());
    return module;
}

const struct transport *transport_find(enum rb_transport id, struct error *error)
{
    if (id == RB_TRANSPORT_MPI)
        return &staged_transport;
    if (!HAS_CUDA) {
        error_set(error, "this build has no CUDA; set CUDA_HOME and rebuild");
        return NULL;
    }
    if (id == RB_TRANSPORT_MPI_GPU)
        return &cuda_aware_transport;
    if (id == RB_TRANSPORT_IPC)
        return &ipc_transport;
    void *module = load(id, error);
    return module ? dlsym(module, "module_transport") : NULL;
}

int transport_check(struct network *network, enum rb_transport id, int ranks, struct error *error)
{
    const struct transport *transport = transport_find(id, error);
    if (team_spread_error(&network->job, error) || !transport)
        return -1;
    network->scope.error = error;
    if (transport->check)
        transport->check(network, ranks, error);
    return team_spread_error(&network->job, error);
}

/* Idle ranks must make every symmetric allocation too. Rank 0 tells them of each, and of the comm's
 * end as a size of 0. */
static int64_t announce_alloc(const struct connection *connection, int64_t bytes)
{
    team_await(&connection->network->job, &bytes, sizeof bytes);
    return bytes;
}

static void *alloc(struct rb_comm *comm, struct scope *scope, int64_t count, size_t element_size)
{
    struct connection *connection = connection_of(comm);
    const struct transport *allocator = connection->allocator;
    void *buffer = NULL;
    if (!allocator) {
        buffer = scope_alloc(scope, comm->gpu, count, element_size);
    } else if (!allocator->is_in_symmetric_heap) {
        buffer = allocator->alloc(connection, scope, (size_t)max_i64(1, count) * element_size);
    } else if (!team_agree(connection->team, comm->error)) {
        const double largest = team_max(connection->team, (double)count * (double)element_size);
        const int64_t bytes = max_i64(1, (int64_t)largest);
        if (comm->ranks < connection->network->job.size) {
            announce_alloc(connection, bytes);
            scope = &connection->scope; /* the idle ranks free theirs only at the end */
        }
        buffer = allocator->alloc(connection, scope, (size_t)bytes);
    }
    team_agree(connection->team, comm->error);
    return buffer;
}

/* Of two transports, that one allocates which asks more of its buffers. */
static int demand_of(const struct transport *transport)
{
    return !transport || !transport->alloc
               ? 0
               : 1 + !!transport->address_on + !!transport->is_in_symmetric_heap;
}

static void start(struct connection *connection, const struct transport *transport)
{
    if (transport->open)
        transport->open(connection);
    if (demand_of(transport) > demand_of(connection->allocator))
        connection->allocator = transport;
}

static void connect_gpus(struct connection *connection, const struct rb_comm_options *options)
{
    struct rb_comm *comm = &connection->comm;
    struct network *network = connection->network;
    const struct transport *halo = transport_find(options->halo, comm->error);
    const struct transport *reducer = transport_find(options->allreduce, comm->error);
    if (team_agree(&network->job, comm->error) || !halo || !reducer)
        return;
    start(connection, halo);
    if (reducer != halo && !team_agree(&network->job, comm->error))
        start(connection, reducer);
    if (team_agree(&network->job, comm->error))
        return;

    const bool is_native =
        reducer->allreduce && (!reducer->can_reduce || reducer->can_reduce(network));
    connection->reducer = reducer;
    comm->can_capture = halo->queues_allreduce && reducer->queues_allreduce;
    comm->halo = &halo->halo;
    comm->allreduce = is_native ? &allreduce_native : &allreduce_through_host;
    const int sharers = peers_most_on_one_gpu(network, comm->ranks, NULL, comm->error);
    comm->gpu->other_ranks = gpu_has_mps() ? sharers - 1 : 0;
    if (halo->address_on || reducer->address_on) {
        const bool has_atomics = peers_have_atomics(network, comm->ranks, comm->error);
        if (connection->team)
            direct_open(connection, options, sharers, has_atomics);
    }
    if (connection->team && is_native)
        connection->scratch =
            comm_alloc(comm, &connection->scope, SCRATCH_SLOTS, SCRATCH_SLOT_BYTES);
    else if (connection->team)
        connection_staging(connection, FIRST_STAGING_BYTES);
}

struct rb_comm *comm_open(struct network *network, const struct team *team, struct gpu *gpu,
                          const struct rb_comm_options *options, struct error *error)
{
    const int ranks = (int)team_count(&network->job, team != NULL);
    struct connection *connection = malloc(sizeof *connection);
    if (!connection)
        error_from_status(error, RB_ERROR_OUT_OF_MEMORY);
    if (team_agree(&network->job, error) || !connection) {
        free(connection);
        return NULL;
    }
    *connection = (struct connection){comm_alone(gpu, error),
                                      network,
                                      team,
                                      .scope.error = error,
                                      .algorithm = options->algorithm,
                                      .reduction_request = MPI_REQUEST_NULL,
                                      .staging_scope.error = error};
    network->scope.error = error;
    struct rb_comm *comm = &connection->comm;
    comm->ranks = ranks;
    comm->can_capture = ranks == 1;
    comm->is_divided = team && team->parts > 1;
    comm->alloc = alloc;
    comm->trusts_arguments = options->trusts_arguments;
    if (ranks > 1 && gpu) {
        connect_gpus(connection, options);
    } else if (ranks > 1) {
        comm->halo = &host_transport.halo;
        comm->allreduce = &allreduce_on_host;
    }
    shots_open(connection);
    return comm;
}

void comm_close(struct rb_comm *comm)
{
    struct connection *connection = connection_of(comm);
    for (int64_t bytes; (bytes = announce_alloc(connection, 0)) > 0;)
        connection->allocator->alloc(connection, &connection->scope, (size_t)bytes);
    scope_close(&connection->staging_scope);
    scope_close(&connection->scope);
    if (comm->gpu)
        comm->gpu->other_ranks = 0;
    free(connection);
}
