/* The host's side of direct.h: the ranks of a node, their mailboxes, and the launches. */
#include "kernels/distributed/direct.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/distributed/connection.h"

enum { DEFAULT_TIMEOUT_SECONDS = 600, MIN_TERMS_OF_BLOCK = 64, COMMS_AT_ONCE = 4 };

/* A rank of a one-shot sum sends every term to all others. Up to this many, that takes less time
 * than the barriers of a two-shot sum. */
enum { ONE_SHOT_SENT_TERMS = 3 << 15 };

struct direct {
    const struct direct_launchers *launchers;
    int nodes, node_ranks, node_rank;
    int members[MAX_NODE_RANKS]; /* the comm's ranks on this node */
    struct doubling doubling;
    struct two_shot two_shot; /* without what changes from call to call */
};

static void *address_on(struct rb_comm *comm, const void *place, int rank)
{
    struct connection *connection = connection_of(comm);
    return connection->allocator->address_on(connection, place, rank);
}

static struct mapping mapping_of(struct connection *connection, const void *place)
{
    struct mapping mapping = {0};
    for (int i = 0; i < connection->direct->node_ranks; i++)
        mapping.of_rank[i] = address_on(&connection->comm, place, connection->direct->members[i]);
    return mapping;
}

/* A smaller limit lets one machine run the code for several nodes. */
static int node_limit(const struct connection *connection)
{
    const char *text = getenv("RANKBENCH_NODE_RANKS");
    const long given = text && connection->allocator->across_nodes ? strtol(text, NULL, 10) : 0;
    return -(int)team_max(connection->team,
                          given > 0 && given < MAX_NODE_RANKS ? (double)-given : -MAX_NODE_RANKS);
}

/* Gives each rank the first rank of its node. `place` is in a buffer of the comm. Where the mapped
 * ranks do not fall into groups, every rank is a node. */
static void group_ranks(struct connection *connection, const void *place, int limit, int *firsts,
                        int *sizes)
{
    const struct team *team = connection->team;
    int first = 0;
    while (!address_on(&connection->comm, place, first))
        first++;
    MPI_Allgather(&first, 1, MPI_INT, firsts, 1, MPI_INT, team->comm);
    bool has_gaps = firsts[first] != first;
    for (int rank = 0; rank < team->size; rank++)
        has_gaps |= firsts[rank] == first && !address_on(&connection->comm, place, rank);
    has_gaps = team_any(team, has_gaps);

    int *newest = sizes + team->size; /* the first rank of each group's newest node */
    for (int rank = 0; rank < team->size; rank++) {
        const int group = has_gaps ? rank : firsts[rank];
        if (group == rank || sizes[newest[group]] == limit)
            newest[group] = rank;
        sizes[firsts[rank] = newest[group]]++;
    }
}

static struct doubling doubling_for(const int *leaders, int nodes, int node)
{
    struct doubling doubling = {node, .fold_partner = -1};
    while (2 << doubling.steps <= nodes)
        doubling.steps++;
    const int power = 1 << doubling.steps;
    doubling.is_folded = node >= power;
    if ((node ^ power) < nodes)
        doubling.fold_partner = leaders[node ^ power];
    for (int step = 0; step < doubling.steps && !doubling.is_folded; step++)
        doubling.partners[step] = leaders[node ^ 1 << step];
    return doubling;
}

static int find_nodes(struct connection *connection, const void *place, int limit)
{
    const struct team *team = connection->team;
    struct direct *direct = connection->direct;
    struct scope scratch = {.error = connection->comm.error};
    int *firsts = scope_alloc_zeroed(&scratch, HOST, 3 * (int64_t)team->size, sizeof *firsts);
    if (team_agree(team, scratch.error) == 0 && firsts) {
        int *leaders = firsts + team->size, node = 0;
        group_ranks(connection, place, limit, firsts, leaders);
        for (int rank = 0; rank < team->size; rank++) {
            node = rank == firsts[team->rank] ? direct->nodes : node;
            direct->node_rank = rank == team->rank ? direct->node_ranks : direct->node_rank;
            if (firsts[rank] == rank)
                leaders[direct->nodes++] = rank;
            if (firsts[rank] == firsts[team->rank])
                direct->members[direct->node_ranks++] = rank;
        }
        direct->doubling = doubling_for(leaders, direct->nodes, node);
        direct->launchers = direct->nodes > 1 ? connection->allocator->across_nodes : &within_node;
    }
    scope_close(&scratch);
    return error_status(scratch.error);
}

static void forget_timeout(void *gpu)
{
    gpu_synchronize(gpu, STREAM_COMM);
    gpu_synchronize(gpu, STREAM_COMPUTE);
    ((struct gpu *)gpu)->has_timed_out = NULL;
}

static struct wait_limit make_limit(struct connection *connection, double seconds)
{
    struct scope *scope = &connection->scope;
    struct gpu *gpu = connection->comm.gpu;
    const struct wait_limit limit = {
        (uint64_t)(1e9 * fmin(seconds > 0 ? seconds : DEFAULT_TIMEOUT_SECONDS, 1e9)),
        scope_alloc_zeroed(scope, gpu, 1, sizeof(unsigned)),
        scope_alloc_pinned(scope, 1, sizeof(unsigned))};
    if (limit.tells_host && scope_defer(scope, forget_timeout, gpu)) {
        *limit.tells_host = 0;
        gpu->has_timed_out = limit.tells_host;
    }
    return limit;
}

static void open_mailboxes(struct connection *connection, struct wait_limit limit)
{
    struct rb_comm *comm = &connection->comm;
    struct scope *scope = &connection->scope;
    const struct direct *direct = connection->direct;
    const int sources = (int)team_max(connection->team, direct->node_ranks) +
                        (direct->nodes > 1 ? SOURCE_OF_FIRST_STEP + direct->doubling.steps : 0);
    uint64_t *own = comm_alloc_zeroed(
        comm, scope, (int64_t)SUM_CHANNELS * 2 * sources * CHANNEL_SLOTS, 2 * sizeof(uint64_t));
    if (!own)
        return;
    const struct mapping mapping = mapping_of(connection, own);
    comm->direct.boxes =
        (struct mailboxes){direct->node_ranks,
                           direct->node_rank,
                           sources,
                           own,
                           scope_copy(scope, comm->gpu, &mapping, 1, sizeof mapping),
                           scope_alloc_zeroed(scope, comm->gpu, SUM_CHANNELS, sizeof(unsigned)),
                           limit};
}

void direct_open(struct connection *connection, const struct rb_comm_options *options, int sharers,
                 bool has_atomics)
{
    struct rb_comm *comm = &connection->comm;
    const struct team *team = connection->team;
    struct scope *scope = &connection->scope;
    /* A waiting block takes at most one SM, so each rank keeps its part of the GPU. */
    const bool runs_alone = !team_any(team, !options->runs_alone);
    const int sm_count = comm->gpu->info.sm_count / (runs_alone ? 1 : COMMS_AT_ONCE);
    const int blocks = -(int)team_max(team, (double)-gpu_part_of(comm->gpu, sm_count));
    const struct wait_limit limit = make_limit(connection, options->timeout_seconds);
    struct direct *direct = connection->direct = scope_new(scope, sizeof *direct);
    uint64_t *rounds = scope_alloc_zeroed(scope, comm->gpu, blocks, sizeof *rounds);
    const uint64_t *signals =
        comm_alloc_zeroed(comm, scope, (int64_t)blocks * MAX_NODE_RANKS, sizeof *signals);
    if (!signals || find_nodes(connection, signals, has_atomics ? node_limit(connection) : 1))
        return;
    direct->two_shot =
        (struct two_shot){direct->node_ranks, direct->node_rank,
                          .signals_on = mapping_of(connection, signals), rounds, limit};

    const enum rb_allreduce_algorithm algorithm = options->algorithm;
    const bool sums_differ =
        algorithm == RB_ALLREDUCE_NATIVE && connection->reducer->sums_differ_by_rank;
    const bool is_one_node = direct->nodes == 1;
    comm->direct = (struct direct_access){
        /* A solve stops on all ranks at once only if their sums have the same bits. */
        .has_halos = is_one_node && comm->halo->begin_by_kernel && !sums_differ,
        .has_sums = is_one_node && transport_sums_directly(connection->reducer, algorithm) &&
                    algorithm != RB_ALLREDUCE_TWO_SHOT,
        .can_stay_resident = runs_alone && !team_any(team, sharers > 1 && !gpu_has_mps()),
        .max_waiting_blocks = blocks,
        .address_on = address_on};
    open_mailboxes(connection, limit);
    gpu_synchronize(comm->gpu, STREAM_COMPUTE); /* the first call may come on another stream */
    comm_agree(comm, NULL, 0);
}

bool direct_spans_nodes(const struct connection *connection)
{
    return connection->direct->nodes > 1;
}

void direct_one_shot(struct connection *connection, const struct reduction *reduction,
                     enum stream_id stream)
{
    const struct rb_comm *comm = &connection->comm;
    /* One SM takes long for many puts, so short sums too are spread over blocks. */
    const int64_t most = min_i64(comm->direct.max_waiting_blocks, CHANNEL_IN_KERNELS);
    const int terms = (int)min_i64(
        CHANNEL_SLOTS, MIN_TERMS_OF_BLOCK * divide_up(reduction->count, most * MIN_TERMS_OF_BLOCK));
    if (terms > 0)
        connection->direct->launchers->one_shot(
            comm->gpu, stream, (int)min_i64(most, divide_up(reduction->count, terms)), terms,
            &(struct one_shot){comm->direct.boxes, *reduction, connection->direct->doubling});
}

bool direct_wants_two_shot(const struct connection *connection, const struct reduction *reduction)
{
    const enum rb_allreduce_algorithm algorithm = connection->algorithm;
    if (reduction->op != COMM_SUM || algorithm == RB_ALLREDUCE_ONE_SHOT)
        return false;
    /* Between nodes, each word of a one-shot sum is a message of its own. */
    const bool is_long =
        direct_spans_nodes(connection)
            ? reduction->count > CHANNEL_SLOTS
            : reduction->count * (connection->comm.ranks - 1) > ONE_SHOT_SENT_TERMS;
    return is_long || algorithm == RB_ALLREDUCE_TWO_SHOT;
}

void direct_allreduce(struct connection *connection, const struct reduction *reduction,
                      enum stream_id stream)
{
    struct rb_comm *comm = &connection->comm;
    if (!direct_wants_two_shot(connection, reduction) || !address_on(comm, reduction->sendbuf, 0) ||
        !address_on(comm, reduction->recvbuf, 0)) {
        direct_one_shot(connection, reduction, stream);
        return;
    }
    struct two_shot call = connection->direct->two_shot;
    call.reduction = *reduction;
    call.send_on = mapping_of(connection, reduction->sendbuf);
    call.receive_on = mapping_of(connection, reduction->recvbuf);
    two_shot_launch(comm->gpu, stream, comm->direct.max_waiting_blocks, &call);
}

/* A put addresses the peer's buffers and signals. `own` has room for each route. */
static void learn_peer_offsets(const struct exchange *exchange, struct direct_route *own,
                               MPI_Request *requests)
{
    MPI_Comm comm = connection_of(exchange->comm)->team->comm;
    for (int i = 0; i < exchange->count; i++) {
        struct route *route = &own[i].route;
        *route = (struct route){exchange->routes[i].message, .peer_index = i};
        MPI_Isend(route, sizeof *route, MPI_BYTE, route->message.peer, 0, comm, &requests[i]);
    }
    for (int i = 0; i < exchange->count; i++) {
        struct route *route = &exchange->routes[i], of_peer;
        MPI_Recv(&of_peer, sizeof of_peer, MPI_BYTE, route->message.peer, 0, comm,
                 MPI_STATUS_IGNORE);
        route->peer_send_offset = of_peer.message.send_offset;
        route->peer_receive_offset = of_peer.message.receive_offset;
        route->peer_index = of_peer.peer_index;
    }
    MPI_Waitall(exchange->count, requests, MPI_STATUSES_IGNORE);
}

static struct direct_route direct_route_of(struct connection *connection, struct route route,
                                           struct route_signals *signals)
{
    struct route_signals *of_route = signals + route.peer_index;
    for (int i = 0; i < connection->direct->node_ranks; i++)
        if (connection->direct->members[i] == route.message.peer)
            return (struct direct_route){route, i,
                                         connection->comm.direct.address_on(
                                             &connection->comm, of_route, route.message.peer)};
    return (struct direct_route){route, -1, of_route};
}

void direct_prepare(struct exchange *exchange, struct scope *scope)
{
    struct rb_comm *comm = exchange->comm;
    struct connection *connection = connection_of(comm);
    const int count = exchange->count;
    struct direct_exchange *plan = exchange->state = scope_new(scope, sizeof *plan);
    MPI_Request *requests = scope_alloc(scope, HOST, count, sizeof(MPI_Request));
    struct direct_route *routes = scope_alloc(scope, HOST, count, sizeof *routes);
    struct route_signals *signals =
        comm_alloc_zeroed(comm, scope, (int64_t)team_max(connection->team, count), sizeof *signals);
    if (!signals)
        return;
    learn_peer_offsets(exchange, routes, requests);
    int64_t chunks = 0;
    for (int i = 0; i < count; i++) {
        routes[i] = direct_route_of(connection, exchange->routes[i], signals);
        chunks += chunk_count(routes[i].route.message.send_bytes);
    }
    const int64_t most = min_i64(MAX_CHUNKS, comm->direct.max_waiting_blocks);
    const int blocks = (int)max_i64(1, min_i64(chunks, most));
    *plan = (struct direct_exchange){scope_copy(scope, comm->gpu, routes, count, sizeof *routes),
                                     count,
                                     blocks,
                                     signals,
                                     scope_alloc_zeroed(scope, comm->gpu, blocks, sizeof(uint64_t)),
                                     comm->direct.boxes.limit};
    gpu_synchronize(comm->gpu, STREAM_COMPUTE);
}

static void launch(struct exchange *exchange, const char *send)
{
    struct connection *connection = connection_of(exchange->comm);
    struct direct_exchange call = *(struct direct_exchange *)exchange->state;
    call.send = send;
    call.receive = exchange->receive;
    if (send)
        call.receive_on = mapping_of(connection, exchange->receive);
    gpu_stream_join(exchange->comm->gpu, STREAM_COMM);
    connection->direct->launchers->exchange(exchange->comm->gpu, &call);
}

void direct_begin(struct exchange *exchange)
{
    launch(exchange, exchange->send);
}

void direct_begin_by_kernel(struct exchange *exchange)
{
    launch(exchange, NULL);
}

void direct_end(struct exchange *exchange)
{
    gpu_stream_join(exchange->comm->gpu, STREAM_COMPUTE);
}
