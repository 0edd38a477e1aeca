/* How the ghosts of a matrix reach its boundary rows: by the exchange, or as flagged values. */
#include "kernels/distributed/spmv.h"

/* The kernel that finishes an SpMV has few blocks, since it may wait. It sums the boundary rows
 * itself if they hold so few entries, or this small a part of all, and no lane gets many. */
enum { FEW_ENTRIES = 1 << 16, SMALL_PART = 32, ENTRIES_OF_LANE = 4, MAX_ENTRIES_OF_LANE = 32 };

static int choose_lanes(const struct rb_dist_matrix *matrix, struct error *error)
{
    const struct csr *remote = &matrix->split->remote;
    if (remote->rows == 0)
        return 1;
    if (remote->entries > max_i64(FEW_ENTRIES, matrix->split->local.entries / SMALL_PART))
        return 0;
    struct scope scratch = {.error = error};
    int32_t *starts = scope_alloc_zeroed(&scratch, HOST, remote->rows + 1, sizeof *starts);
    int64_t longest = 0;
    if (starts)
        memory_read(matrix->comm->gpu, starts, remote->row_start,
                    (size_t)(remote->rows + 1) * sizeof *starts);
    for (int32_t row = 0; starts && row < remote->rows; row++)
        longest = max_i64(longest, starts[row + 1] - starts[row]);
    scope_close(&scratch);

    const int64_t wanted =
        max_i64(divide_up(remote->entries, (int64_t)ENTRIES_OF_LANE * remote->rows),
                divide_up(longest, MAX_ENTRIES_OF_LANE));
    int lanes = 1;
    while (lanes < wanted && lanes < WARP)
        lanes *= 2;
    return longest <= (int64_t)lanes * MAX_ENTRIES_OF_LANE ? lanes : 0;
}

/* A flagged value takes a word of 8 bytes for every 4 of its own. */
static size_t flagged_bytes(size_t bytes)
{
    return 2 * bytes;
}

static void aim_puts(struct rb_dist_matrix *matrix, struct scope *scope)
{
    struct rb_comm *comm = matrix->comm;
    struct flagged_halo *flagged = &matrix->flagged;
    const size_t size = matrix->split->halo.element_size;
    struct scope scratch = {.error = scope->error};
    char **targets = scope_alloc(&scratch, HOST, flagged->put_count, sizeof *targets);
    for (int i = 0; targets && i < matrix->exchange->count; i++) {
        const struct route *route = &matrix->exchange->routes[i];
        const struct message *message = &route->message;
        char *inbox = comm->direct.address_on(comm, flagged->inbox, message->peer);
        for (size_t at = 0; at < message->send_bytes; at += size)
            targets[(message->send_offset + at) / size] =
                inbox + flagged_bytes(route->peer_receive_offset + at);
        targets[flagged->element_count + i] =
            inbox + flagged_bytes((size_t)(flagged->capacity - 1 - route->peer_index) * size);
    }
    if (targets)
        flagged->targets =
            scope_copy(scope, comm->gpu, targets, flagged->put_count, sizeof *targets);
    scope_close(&scratch);
}

static int make_flagged(struct rb_dist_matrix *matrix, struct scope *scope)
{
    struct rb_comm *comm = matrix->comm;
    const struct halo *halo = &matrix->split->halo;
    double most[] = {matrix->boundary_lanes == 0 || halo->send_count > RB_CSR_MAX / 2,
                     (double)(halo->ghost_count + halo->message_count)};
    if (comm_agree(comm, most, COUNT_OF(most)) || most[0] > 0)
        return error_status(comm->error);
    matrix->flagged = (struct flagged_halo){
        (int)halo->send_count + halo->message_count,
        (int)halo->send_count,
        halo->message_count,
        (int)most[1],
        halo->send_index,
        .rounds = scope_alloc_zeroed(scope, comm->gpu, 1, sizeof(struct halo_rounds)),
        .limit = comm->direct.boxes.limit};
    matrix->flagged.inbox =
        comm_alloc_zeroed(comm, scope, 2 * (int64_t)most[1], flagged_bytes(halo->element_size));
    if (matrix->flagged.inbox && comm_sends_directly(comm))
        aim_puts(matrix, scope);
    return comm_agree(comm, NULL, 0);
}

int dist_matrix_connect(struct rb_dist_matrix *matrix, struct scope *scope)
{
    struct rb_comm *comm = matrix->comm;
    const struct halo *halo = &matrix->split->halo;
    matrix->boundary_lanes = comm->gpu ? choose_lanes(matrix, scope->error) : 0;
    matrix->exchange = exchange_create(comm, scope, halo->messages, halo->message_count);
    if (!matrix->exchange)
        return -1;
    return comm->direct.has_halos ? make_flagged(matrix, scope) : 0;
}
