#include "bench/predict/replay.h"

#include <math.h>

#include "bench/config/settings.h"
#include "bench/predict/detour.h"

enum {
    MAX_BATCH = 16,   /* calls in a row, as a solver makes them */
    WORK_PIECES = 16, /* of the work during an allreduce */
};
static const double MAX_SECONDS = 0.2;
/* In units of the call's own time. A shorter wait hides nothing, and a longer one no more. */
static const double MIN_WAIT = 0.05, MAX_WAIT = 2;

struct replay {
    struct workload workload; /* first, so that a pointer to it is one to the whole */
    const struct job *job;
    const struct target_call *target;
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

static struct neighbours neighbours_of(const struct target_call *target)
{
    return (struct neighbours){target->log->part, target->node_ranks,
                               &target->log->message_peers[target->call->first_message],
                               target->call->peers};
}

int replay_node_peers(const struct target_call *target)
{
    const struct neighbours neighbours = neighbours_of(target);
    int count = 0;
    for (int i = 0; i < neighbours.count; i++)
        count += neighbour_is_on_node(&neighbours, i);
    return count;
}

/* Every rank sends and receives each of the share's messages. Returns how many it listed: up to two
 * for each, since it may receive from another rank than it sends to. */
static int list_messages(const struct target_call *target, struct detours detours,
                         struct message *messages)
{
    const struct neighbours neighbours = neighbours_of(target);
    int count = 0;
    size_t offset = 0;
    for (int i = 0; i < neighbours.count; i++) {
        const size_t bytes = (size_t)target->log->message_bytes[target->call->first_message + i];
        const struct detour detour = detours_next(&detours, &neighbours, i);
        if (detour.to != detour.from) {
            messages[count++] = (struct message){detour.to, offset, bytes, offset, 0};
            messages[count++] = (struct message){detour.from, offset, 0, offset, bytes};
        } else if (detour.to != detours.rank) {
            messages[count++] = (struct message){detour.to, offset, bytes, offset, bytes};
        }
        offset += bytes;
    }
    return count;
}

static struct exchange *create_exchange(struct trial *trial, const struct replay *replay)
{
    const struct team *team = trial->team;
    int *nodes = scope_alloc(trial->scope, HOST, team->size, sizeof *nodes);
    struct message *messages =
        scope_alloc(trial->scope, HOST, 2 * (int64_t)replay->call->peers, sizeof *messages);
    if (trial_agree(trial))
        return NULL;
    for (int rank = 0; rank < team->size; rank++)
        nodes[rank] = replay->job->places[rank].node;
    const int count =
        list_messages(replay->target, detours_begin(nodes, team->size, team->rank), messages);
    return exchange_create(trial->comm, trial->scope, messages, count);
}

int replay_check(const struct call_log *log, struct error *why_not)
{
    if (log->has_too_many_calls)
        return error_skip(why_not, "a run makes more than %d different calls", MAX_CALLS);
    if (log->has_too_many_messages)
        return error_skip(why_not, "a rank's halos would have more than %d messages",
                          MAX_LOGGED_MESSAGES);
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
    const size_t bytes = (size_t)call->bytes;
    state->buffers = call->reduction;
    state->buffers.sendbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
    state->buffers.recvbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
    state->exchange = create_exchange(trial, replay_of(trial->settings));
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
                                    const struct target_call *target, int ranks)
{
    const struct comm_call *call = target->call;
    static const struct param no_params[] = {{0}};
    const struct variant variant = {"replay", .traits = settings_traits(base) & TRAIT_GPU,
                                    .run = run};
    struct replay replay = {
        .workload = {"replay", .traits = TRAIT_COMMUNICATES | TRAIT_WAITS_FOR_HOST,
                     .params = no_params, .state_size = sizeof(struct replay_state),
                     .footprint = footprint, .setup = setup, .verify = verify},
        .job = runner->job,
        .target = target,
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
