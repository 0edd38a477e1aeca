#include "bench/predict/replay.h"

#include <math.h>

#include "bench/config/settings.h"

enum {
    MAX_BATCH = 16,       /* calls in a row, as a solver makes them */
    WORK_PIECES = 16,     /* of the work during an allreduce */
    MAX_JOINED_PEERS = 8, /* past this, the cost of each message would be a guess */
};
static const double MAX_SECONDS = 0.2;
/* In units of the call's own time. A shorter wait hides nothing, and a longer one no more. */
static const double MIN_WAIT = 0.05, MAX_WAIT = 2;

struct replay {
    struct workload workload; /* first, so that a pointer to it is one to the whole */
    const struct comm_call *call;
    int64_t batch;
    double wait_us; /* between each begin and its end */
};

struct replay_state {
    struct reduction buffers;
    struct exchange *exchange;
};

static const struct replay *replay_of(const struct settings *settings)
{
    return (const struct replay *)settings->workload;
}

/* What a rank of a ring sends to each peer at this distance. The farthest takes all beyond it. */
static int64_t ring_bytes(const struct comm_call *call, int ranks, int distance)
{
    const int last = distance == ranks / 2 ? MAX_PEER_DISTANCE : distance;
    int64_t before = 0, after = 0;
    for (int joined = distance; joined <= last; joined++) {
        before += call->bytes_at_distance[0][joined];
        after += call->bytes_at_distance[1][joined];
    }
    return 2 * distance == ranks ? before + after : max_i64(before, after);
}

struct ring {
    struct message messages[2 * MAX_PEER_DISTANCE];
    int count;
    size_t bytes;
};

static void list_messages(struct ring *ring, const struct comm_call *call, int rank, int ranks)
{
    *ring = (struct ring){0};
    for (int distance = 1; distance <= min_i64(ranks / 2, MAX_PEER_DISTANCE); distance++) {
        const size_t bytes = (size_t)ring_bytes(call, ranks, distance);
        const int peers[] = {(rank + distance) % ranks, (rank - distance + ranks) % ranks};
        for (int side = 0; bytes > 0 && side < (peers[0] == peers[1] ? 1 : 2); side++) {
            ring->messages[ring->count++] =
                (struct message){peers[side], ring->bytes, bytes, ring->bytes, bytes};
            ring->bytes += bytes;
        }
    }
}

int replay_peers(const struct comm_call *call, int ranks)
{
    struct ring ring;
    list_messages(&ring, call, 0, ranks);
    return ring.count;
}

int replay_check(const struct call_log *log, int ranks, struct error *why_not)
{
    if (log->has_overflowed)
        return error_skip(why_not, "a run makes more than %d different calls", MAX_CALLS);
    for (const struct comm_call *call = log->calls; call < log->calls + log->count; call++)
        if (call->peers > MAX_JOINED_PEERS * replay_peers(call, ranks))
            return error_skip(why_not,
                              "a rank would exchange halos with %d peers, which %d ranks cannot "
                              "imitate; run it on more ranks",
                              call->peers, ranks);
    return 0;
}

static struct footprint footprint(const struct settings *settings)
{
    const double both_buffers_and_sides = 4 * (double)replay_of(settings)->call->bytes;
    return (struct footprint){both_buffers_and_sides, both_buffers_and_sides};
}

static int setup(struct trial *trial)
{
    const struct comm_call *call = replay_of(trial->settings)->call;
    struct replay_state *state = trial->state;
    struct ring ring;
    list_messages(&ring, call, trial->team->rank, trial->team->size);
    const size_t bytes = call->kind == CALL_HALO ? ring.bytes : (size_t)call->bytes;
    state->buffers = call->reduction;
    state->buffers.sendbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
    state->buffers.recvbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
    state->exchange = exchange_create(trial->comm, trial->scope, ring.messages, ring.count);
    if (error_status(trial->error))
        return -1;
    memory_set(trial->gpu, state->buffers.sendbuf, 0, bytes);
    if (call->kind == CALL_ALLREDUCE_TO_HOST) {
        state->buffers.recvbuf = scope_new(trial->scope, bytes);
        if (call->sends_from_host)
            state->buffers.sendbuf = state->buffers.recvbuf;
    }
    return error_status(trial->error);
}

/* Like real work, it makes no MPI call that could drive a transfer on. */
static void work_for(double time_us)
{
    const double end = time_us > 0 ? wall_clock_us() + time_us : 0;
    while (time_us > 0 && wall_clock_us() < end)
        continue;
}

/* Like the SpMV of pipelined cg, it tests the allreduce between pieces of the work. */
static void work_during_allreduce(struct rb_comm *comm, double time_us)
{
    for (int piece = 0; time_us > 0 && piece < WORK_PIECES; piece++) {
        comm_allreduce_progress(comm);
        work_for(time_us / WORK_PIECES);
    }
}

static void run(struct trial *trial)
{
    const struct replay *replay = replay_of(trial->settings);
    const struct replay_state *state = trial->state;
    for (int64_t i = 0; i < replay->batch; i++)
        switch (replay->call->kind) {
        case CALL_HALO:
            exchange_begin(state->exchange, state->buffers.sendbuf, state->buffers.recvbuf);
            work_for(replay->wait_us);
            exchange_end(state->exchange);
            break;
        case CALL_ALLREDUCE:
            comm_allreduce(trial->comm, &state->buffers);
            break;
        case CALL_ALLREDUCE_TO_HOST:
            comm_allreduce_to_host(trial->comm, &state->buffers,
                                   replay->call->sends_from_host ? HOST : trial->gpu);
            break;
        case CALL_NONBLOCKING_ALLREDUCE:
            comm_allreduce_begin(trial->comm, &state->buffers);
            work_during_allreduce(trial->comm, replay->wait_us);
            comm_allreduce_end(trial->comm);
        }
}

/* The base case has verified the transport. */
static int verify(struct trial *trial, struct outcome *outcome)
{
    (void)trial;
    outcome->status = STATUS_UNCHECKED;
    return 0;
}

/* Without what a muted call takes too, such as a copy to the host: the share has that already. */
static double time_call_us(struct runner *runner, const struct settings *settings,
                           struct measurement *measurement)
{
    runner_run(runner, settings, measurement);
    double time_us = measurement->comm_us / (double)replay_of(settings)->batch;
    team_await(&runner->job->team, &time_us, sizeof time_us);
    return time_us;
}

static void copy_setting(struct settings *settings, const struct settings *base, const char *name)
{
    *setting_edit(settings, name) = *setting_find(base, name);
}

struct replay_result replay_measure(struct runner *runner, const struct settings *base,
                                    const struct comm_call *call, int ranks)
{
    static const struct param no_params[] = {{0}};
    const struct variant variant = {"replay", .traits = settings_traits(base) & TRAIT_GPU,
                                    .run = run};
    struct replay replay = {
        .workload = {"replay", .traits = TRAIT_COMMUNICATES | TRAIT_WAITS_FOR_HOST,
                     .params = no_params, .state_size = sizeof(struct replay_state),
                     .footprint = footprint, .setup = setup, .verify = verify},
        .call = call,
        .batch = min_i64(call->count, MAX_BATCH),
    };
    struct settings settings;
    settings_init(&settings, &replay.workload, &variant, ranks);
    for (const char *const *name = WORDS("comm", "cache", "min_samples", "target_ci"); *name;
         name++)
        copy_setting(&settings, base, *name);
    setting_edit(&settings, "max_seconds")->real =
        fmin(setting_real(base, "max_seconds"), MAX_SECONDS);
    if (call->count > replay.batch) /* only the first of many calls meets a cold cache */
        setting_edit(&settings, "cache")->word = CACHE_HOT;

    struct replay_result result = {.hidden_share = NAN};
    result.time_us = time_call_us(runner, &settings, &result.measurement);
    /* A GPU works by itself, so there the host is free to drive the transfer. */
    if (variant.traits & TRAIT_GPU || isnan(result.time_us))
        return result;

    result.hidden_share = 0;
    replay.wait_us = fmin(call_overlap_us(call), MAX_WAIT * result.time_us);
    if (replay.wait_us > MIN_WAIT * result.time_us) {
        const bool was_preempted = result.measurement.preempted;
        const double hidden_us =
            result.time_us - time_call_us(runner, &settings, &result.measurement);
        result.hidden_share = fmin(fmax(hidden_us / fmin(result.time_us, replay.wait_us), 0), 1);
        result.measurement.preempted |= was_preempted;
    }
    return result;
}
