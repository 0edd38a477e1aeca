/* A case's connection: opening, closing, and the buffers that travel. */
#include <stdlib.h>

#include "kernels/lib/comm/transport.h"

/* Rank 0 tells the whole job of each symmetric allocation, and of the case's end as a size of 0. */
static int64_t announce(const struct comm *comm, int64_t bytes)
{
    team_await(comm->job, &bytes, sizeof bytes);
    return bytes;
}

struct comm *comm_open(enum transport_id id, enum space space, const struct team *job,
                       const struct team *team, struct error *error)
{
    const int ranks = (int)team_count(job, team != NULL);
    const bool travels = space == SPACE_GPU && ranks > 1;
    const struct transport *transport = travels ? transport_find(id, error) : &host_transport;
    struct comm *comm = malloc(sizeof *comm);
    if (!comm)
        error_set(error, "out of host memory");
    if (team_agree(job, error) || !comm) {
        free(comm);
        return NULL;
    }
    *comm = (struct comm){transport, job, team, ranks, space, .error = error, .scope.error = error};
    comm->reduces_on_gpu = transport->allreduce;

    if (transport->join)
        transport->join(comm);
    if (!team_agree(job, error) && team && travels)
        comm_reserve_scratch(comm);
    return comm;
}

void comm_close(struct comm *comm)
{
    for (int64_t bytes; (bytes = announce(comm, 0)) > 0;)
        comm->transport->alloc(comm, (size_t)bytes);
    scope_close(&comm->scope);
    free(comm);
}

void *comm_alloc(struct comm *comm, int64_t count, size_t element_size)
{
    void *buffer = NULL;
    if (!comm->transport->alloc) {
        buffer = scope_alloc(&comm->scope, comm->space, count, element_size);
    } else if (!team_agree(comm->team, comm->error)) {
        const double largest = team_max(comm->team, (double)count * (double)element_size);
        buffer = comm->transport->alloc(comm, (size_t)announce(comm, max_i64(1, (int64_t)largest)));
    }
    return team_agree(comm->team, comm->error) ? NULL : buffer;
}

bool comm_is_muted(const struct comm *comm)
{
    return comm->muted;
}

void comm_mute(struct comm *comm, bool muted)
{
    comm->muted = muted;
}
