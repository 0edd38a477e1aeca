/* Who sends which elements of x to whom: each rank asks the owners of its ghosts. */
#include "kernels/distributed/split.h"

enum { TAG = 0x7f02 };

enum direction { TO_OWNERS, FROM_OWNERS };

/* Along the halo's messages, with elements of 8 bytes: `packed` has one for each element that this
 * rank sends, and `ghosts` one for each that it receives. */
static int exchange(const struct halo *halo, struct scope *scratch, const struct team *team,
                    enum direction direction, void *packed, void *ghosts)
{
    MPI_Request *requests =
        scope_alloc(scratch, HOST, 2 * (int64_t)halo->message_count, sizeof(MPI_Request));
    if (team_agree(team, scratch->error))
        return -1;
    const size_t size = halo->element_size;
    for (int i = 0; i < halo->message_count; i++) {
        const struct message *message = &halo->messages[i];
        uint64_t *const data[] = {(uint64_t *)packed + message->send_offset / size,
                                  (uint64_t *)ghosts + message->receive_offset / size};
        const int counts[] = {(int)(message->send_bytes / size),
                              (int)(message->receive_bytes / size)};
        const int in = direction == FROM_OWNERS, out = !in;
        MPI_Irecv(data[in], counts[in], MPI_UINT64_T, message->peer, TAG, team->comm, &requests[i]);
        MPI_Isend(data[out], counts[out], MPI_UINT64_T, message->peer, TAG, team->comm,
                  &requests[halo->message_count + i]);
    }
    MPI_Waitall(2 * halo->message_count, requests, MPI_STATUSES_IGNORE);
    return 0;
}

/* The local elements that the other ranks need, or NULL on every rank. The part of a prediction has
 * no ranks to ask it, and sends its first elements. */
static int32_t *receive_requests(const struct halo *halo, struct scope *scratch,
                                 const struct team *team, const struct layout *layout)
{
    int64_t *needed = scope_alloc(scratch, HOST, halo->ghost_count, sizeof *needed);
    int64_t *asked = scope_alloc(scratch, HOST, halo->send_count, sizeof *asked);
    int32_t *local = scope_alloc(scratch, HOST, halo->send_count, sizeof *local);
    if (team_agree(team, scratch->error))
        return NULL;
    for (int64_t i = 0; i < halo->ghost_count; i++)
        needed[halo->ghost_slots[i]] = halo->ghost_columns[i];
    const bool can_ask = team_has_all_parts(team);
    if (can_ask && exchange(halo, scratch, team, TO_OWNERS, asked, needed))
        return NULL;
    for (int64_t i = 0; i < halo->send_count; i++)
        local[i] = (int32_t)(can_ask ? layout_local(layout, asked[i]) : i % layout->count);
    return local;
}

static int list_messages(struct halo *halo, struct scope *scope, struct scope *scratch,
                         const struct team *team, const struct layout *layout)
{
    int64_t *needed = scope_alloc_zeroed(scratch, HOST, team->parts, sizeof *needed);
    int64_t *asked = scope_alloc(scratch, HOST, team->parts, sizeof *asked);
    int64_t *next_slot = scope_alloc(scratch, HOST, team->parts, sizeof *next_slot);
    halo->messages = scope_alloc(scope, HOST, team->parts, sizeof *halo->messages);
    halo->ghost_slots = scope_alloc(scope, HOST, halo->ghost_count, sizeof *halo->ghost_slots);
    const int *owners =
        layout_owners(layout, scratch, team, halo->ghost_columns, halo->ghost_count);
    if (!owners)
        return -1;

    for (int64_t i = 0; i < halo->ghost_count; i++)
        needed[owners[i]]++;
    if (team_has_all_parts(team))
        MPI_Alltoall(needed, 1, MPI_INT64_T, asked, 1, MPI_INT64_T, team->comm);
    else
        for (int peer = 0; peer < team->parts; peer++)
            asked[peer] = layout->count ? needed[peer] : 0;

    const size_t size = halo->element_size;
    int64_t received = 0;
    for (int peer = 0; peer < team->parts; received += needed[peer++]) {
        next_slot[peer] = received;
        if (needed[peer] > 0 || asked[peer] > 0)
            halo->messages[halo->message_count++] =
                (struct message){peer, (size_t)halo->send_count * size, (size_t)asked[peer] * size,
                                 (size_t)received * size, (size_t)needed[peer] * size};
        halo->send_count += asked[peer];
    }
    for (int64_t i = 0; i < halo->ghost_count; i++)
        halo->ghost_slots[i] = (int32_t)next_slot[owners[i]]++;
    return 0;
}

int halo_plan(struct halo *halo, struct scope *scope, const struct team *team,
              const struct layout *layout, struct gpu *gpu, size_t element_size)
{
    struct scope scratch = {.error = scope->error};
    halo->element_size = element_size;
    const int32_t *sent = list_messages(halo, scope, &scratch, team, layout)
                              ? NULL
                              : receive_requests(halo, &scratch, team, layout);
    if (sent)
        halo->send_index = scope_copy(scope, gpu, sent, halo->send_count, sizeof *sent);
    scope_close(&scratch);
    return team_agree(team, scope->error);
}

/* It asks the owners again, so that a reference does not depend on `send_index`. */
int halo_fetch_ghosts(const struct halo *halo, const struct layout *layout, const struct team *team,
                      const double *own, double *ghosts, struct error *error)
{
    if (!team_has_all_parts(team)) {
        memory_set(HOST, ghosts, 0, (size_t)halo->ghost_count * sizeof *ghosts);
        return 0;
    }
    struct scope scratch = {.error = error};
    double *packed = scope_alloc(&scratch, HOST, halo->send_count, sizeof *packed);
    const int32_t *asked = receive_requests(halo, &scratch, team, layout);
    if (asked) {
        for (int64_t i = 0; i < halo->send_count; i++)
            packed[i] = own[asked[i]];
        exchange(halo, &scratch, team, FROM_OWNERS, packed, ghosts);
    }
    scope_close(&scratch);
    return error_status(error);
}
