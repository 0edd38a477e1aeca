/* For the transports' checks: which ranks have one host or GPU, or reach each other's GPUs. */
#include "kernels/distributed/connection.h"

#include <stdio.h>
#include <string.h>

#include "kernels/distributed/nvml.h"

struct gpu_location {
    char host[MPI_MAX_PROCESSOR_NAME];
    char uuid[48], bus_id[32];
};

static struct gpu_location location_of(const struct gpu_info *gpu, const char *host_alias)
{
    struct gpu_location location = {0};
    int length = 0;
    if (host_alias)
        snprintf(location.host, sizeof location.host, "%s", host_alias);
    else
        MPI_Get_processor_name(location.host, &length);
    snprintf(location.uuid, sizeof location.uuid, "%s", gpu->uuid);
    snprintf(location.bus_id, sizeof location.bus_id, "%s", gpu->bus_id);
    return location;
}

static bool same_location(const struct gpu_location *a, const struct gpu_location *b)
{
    return strcmp(a->host, b->host) == 0 && strcmp(a->uuid, b->uuid) == 0;
}

static struct gpu_location *gather_locations(const struct network *network, const char *host_alias,
                                             struct scope *scope)
{
    const struct gpu_location local = location_of(&network->gpu->info, host_alias);
    struct gpu_location *locations = scope_alloc(scope, HOST, network->job.size, sizeof local);
    if (team_spread_error(&network->job, scope->error))
        return NULL;
    MPI_Allgather(&local, sizeof local, MPI_BYTE, locations, sizeof local, MPI_BYTE,
                  network->job.comm);
    return locations;
}

int peers_most_on_one_gpu(const struct network *network, int ranks, const char *host_alias,
                          struct error *error)
{
    struct scope scope = {.error = error};
    const struct gpu_location *locations = gather_locations(network, host_alias, &scope);
    int sharers = 1;
    for (int other = network->job.rank + 1; locations && other < ranks; other++)
        sharers += same_location(&locations[network->job.rank], &locations[other]);
    scope_close(&scope);
    return (int)team_max(&network->job, sharers);
}

bool peers_are_on_one_host(const struct network *network, int ranks, struct error *error)
{
    struct scope scope = {.error = error};
    const struct gpu_location *locations = gather_locations(network, NULL, &scope);
    bool are_together = true;
    for (int rank = 1; locations && rank < ranks; rank++)
        are_together &= strcmp(locations[rank].host, locations[0].host) == 0;
    scope_close(&scope);
    return are_together;
}

bool peers_are_even_across_hosts(const struct network *network, struct error *error)
{
    struct scope scope = {.error = error};
    const struct gpu_location *locations = gather_locations(network, NULL, &scope);
    int here = 0;
    for (int other = 0; locations && other < network->job.size; other++)
        here += strcmp(locations[other].host, locations[network->job.rank].host) == 0;
    scope_close(&scope);
    return !team_any(&network->job, here < team_max(&network->job, here));
}

static bool is_denied(const struct nvml *own, const struct nvml *peer)
{
    (void)own;
    return !peer->device;
}

/* The first rank on another GPU of this host for which `holds`; or -1. Where NVML does not even
 * open this rank's own GPU, it says nothing of the others. */
static int first_peer(const struct gpu_location *locations, int ranks, int rank,
                      bool (*holds)(const struct nvml *own, const struct nvml *peer))
{
    struct nvml own_gpu = {0};
    int found = -1;
    for (int peer = 0; locations && rank < ranks && peer < ranks && found < 0; peer++) {
        const struct gpu_location *own = &locations[rank], *other = &locations[peer];
        if (strcmp(other->host, own->host) != 0 || strcmp(other->bus_id, own->bus_id) == 0)
            continue;
        if (!own_gpu.device && nvml_open(&own_gpu, own->bus_id, &(struct error){0}))
            break;
        struct nvml peer_gpu = {0};
        nvml_open(&peer_gpu, other->bus_id, &(struct error){0});
        found = holds(&own_gpu, &peer_gpu) ? peer : -1;
        nvml_close(&peer_gpu);
    }
    nvml_close(&own_gpu);
    return found;
}

bool peers_have_atomics(const struct network *network, int ranks, struct error *error)
{
    struct scope scope = {.error = error};
    const struct gpu_location *locations = gather_locations(network, NULL, &scope);
    const int peer = first_peer(locations, ranks, network->job.rank, nvml_lacks_atomics);
    scope_close(&scope);
    return !team_any(&network->job, peer >= 0);
}

int peers_require_access(const struct network *network, int ranks, struct error *error)
{
    struct scope scope = {.error = error};
    const struct gpu_location *locations = gather_locations(network, NULL, &scope);
    const int peer = first_peer(locations, ranks, network->job.rank, is_denied);
    if (peer >= 0)
        error_set(error,
                  "rank %d cannot see the GPU of rank %d on %s: its cgroup or container denies "
                  "it, so they cannot reach each other's memory; ask for GPUs by node "
                  "(--gpus-per-node, without --gpus-per-task or --gpu-bind)",
                  network->job.rank, peer, locations[peer].host);
    scope_close(&scope);
    return team_spread_error(&network->job, error);
}
