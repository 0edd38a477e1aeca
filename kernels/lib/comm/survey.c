#include "kernels/lib/comm/survey.h"

#include <stdio.h>
#include <string.h>

#include "kernels/lib/gpu/gpu.h"
#include "kernels/lib/scope.h"

static struct seat seat_at(const struct gpu_info *gpu, const char *host_alias)
{
    struct seat seat = {0};
    int length = 0;
    if (host_alias)
        snprintf(seat.host, sizeof seat.host, "%s", host_alias);
    else
        MPI_Get_processor_name(seat.host, &length);
    snprintf(seat.uuid, sizeof seat.uuid, "%s", gpu->uuid);
    return seat;
}

static bool same_seat(const struct seat *a, const struct seat *b)
{
    return strcmp(a->host, b->host) == 0 && strcmp(a->uuid, b->uuid) == 0;
}

static struct seat *gather_seats(const struct team *job, const char *host_alias,
                                 struct scope *scope)
{
    const struct seat mine = seat_at(gpu_current(), host_alias);
    struct seat *seats = scope_alloc(scope, SPACE_HOST, job->size, sizeof mine);
    if (team_share_error(job, scope->error))
        return NULL;
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, seats, sizeof mine, MPI_BYTE, job->comm);
    return seats;
}

bool survey_shared_gpu(const struct team *job, int ranks, const char *host_alias,
                       struct error *error)
{
    struct scope scope = {.error = error};
    const struct seat *seats = gather_seats(job, host_alias, &scope);
    bool shared = false;
    for (int other = job->rank + 1; seats && other < ranks; other++)
        shared |= same_seat(&seats[job->rank], &seats[other]);
    scope_close(&scope);
    return team_any(job, shared);
}

bool survey_hosts_are_even(const struct team *job, struct error *error)
{
    struct scope scope = {.error = error};
    const struct seat *seats = gather_seats(job, NULL, &scope);
    int here = 0;
    for (int other = 0; seats && other < job->size; other++)
        here += strcmp(seats[other].host, seats[job->rank].host) == 0;
    scope_close(&scope);
    return !team_any(job, here < team_max(job, here));
}

int survey_hidden_peer(const struct seat *seats, int ranks, int rank, const struct seat *visible,
                       int visible_count)
{
    for (int peer = 0; rank < ranks && peer < ranks; peer++) {
        bool seen = strcmp(seats[peer].host, seats[rank].host) != 0;
        for (int i = 0; i < visible_count; i++)
            seen |= same_seat(&seats[peer], &visible[i]);
        if (!seen)
            return peer;
    }
    return -1;
}

int survey_require_visible_peers(const struct team *job, int ranks, struct error *error)
{
    struct scope scope = {.error = error};
    const int count = gpu_count(error);
    struct seat *visible = scope_alloc(&scope, SPACE_HOST, count, sizeof *visible);
    struct gpu_info gpu;
    for (int i = 0; visible && i < count && !gpu_describe(i, &gpu, error); i++)
        visible[i] = seat_at(&gpu, NULL);

    const struct seat *seats = gather_seats(job, NULL, &scope);
    const int peer =
        seats && visible ? survey_hidden_peer(seats, ranks, job->rank, visible, count) : -1;
    if (peer >= 0)
        error_set(error,
                  "rank %d cannot see the GPU of rank %d on %s, so they cannot reach each other's "
                  "memory; ask for GPUs by node (--gpus-per-node, without --gpus-per-task or "
                  "--gpu-bind) and do not set CUDA_VISIBLE_DEVICES for each rank",
                  job->rank, peer, seats[peer].host);
    scope_close(&scope);
    return team_share_error(job, error);
}
