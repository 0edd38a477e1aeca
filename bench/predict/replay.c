#include "bench/predict/replay.h"

#include <math.h>

#include "bench/config/settings.h"
#include "bench/predict/detour.h"
#include "kernels/distributed/spmv.h"
#include "kernels/lib/replay_kernels.h"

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

    /* For a halo within kernels: a matrix without rows, which gets the flagged halo. */
    struct split_matrix split;
    struct rb_dist_matrix matrix;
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

static bool is_halo_in_kernels(const struct comm_call *call)
{
    return call->kind == CALL_HALO && call->path == PATH_KERNEL;
}

/* Every rank sends and receives each of the share's messages, in whole elements. The halo needs
 * room for two for each, since a rank may receive from another rank than it sends to. */
static void list_messages(const struct target_call *target, struct detours detours,
                          struct halo *halo)
{
    const struct neighbours neighbours = neighbours_of(target);
    const size_t size = halo->element_size;
    struct message *next = halo->messages;
    for (int i = 0; i < neighbours.count; i++) {
        const int64_t count =
            divide_up(target->log->message_bytes[target->call->first_message + i], (int64_t)size);
        const size_t bytes = (size_t)count * size, offset = (size_t)halo->send_count * size;
        const struct detour detour = detours_next(&detours, &neighbours, i);
        if (detour.to != detour.from) {
            *next++ = (struct message){detour.to, offset, bytes, offset, 0};
            *next++ = (struct message){detour.from, offset, 0, offset, bytes};
        } else if (detour.to != detours.rank) {
            *next++ = (struct message){detour.to, offset, bytes, offset, bytes};
        } else {
            continue; /* without a gap: a flagged halo puts every element */
        }
        halo->ghost_count = halo->send_count += count;
    }
    halo->message_count = (int)(next - halo->messages);
}

static void connect_halo(struct trial *trial, const struct replay *replay)
{
    const struct team *team = trial->team;
    struct replay_state *state = trial->state;
    struct halo *halo = &state->split.halo;
    int *nodes = scope_alloc(trial->scope, HOST, team->size, sizeof *nodes);
    halo->messages =
        scope_alloc(trial->scope, HOST, 2 * (int64_t)replay->call->peers, sizeof *halo->messages);
    halo->element_size = is_halo_in_kernels(replay->call) ? sizeof(double) : 1;
    if (trial_agree(trial))
        return;
    for (int rank = 0; rank < team->size; rank++)
        nodes[rank] = replay->job->places[rank].node;
    list_messages(replay->target, detours_begin(nodes, team->size, team->rank), halo);
    if (!is_halo_in_kernels(replay->call)) {
        state->exchange =
            exchange_create(trial->comm, trial->scope, halo->messages, halo->message_count);
        return;
    }
    /* Every put takes the first element of the send buffer. */
    halo->send_index =
        scope_alloc_zeroed(trial->scope, trial->gpu, halo->send_count, sizeof *halo->send_index);
    state->matrix = (struct rb_dist_matrix){trial->comm, &state->split};
    if (!trial_agree(trial) && !dist_matrix_connect(&state->matrix, trial->scope) &&
        !state->matrix.flagged.inbox)
        error_skip(trial->error, "its halo cannot be replayed within kernels");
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
    const size_t bytes = (size_t)max_i64(call->bytes, sizeof(double));
    state->buffers = call->reduction;
    state->buffers.sendbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
    state->buffers.recvbuf = comm_alloc(trial->comm, trial->scope, 1, bytes);
    connect_halo(trial, replay_of(trial->settings));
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
static void work_for(struct gpu *gpu, double time_us)
{
    if (time_us <= 0)
        return;
    if (gpu) {
        replay_work_gpu(gpu, time_us);
        return;
    }
    for (const double end = wall_clock_us() + time_us; wall_clock_us() < end;)
        continue;
}

/* Like the SpMV of pipelined cg, it tests the allreduce between pieces of a CPU's work. */
static void work_during_allreduce(struct rb_comm *comm, double time_us)
{
    const int pieces = comm->gpu ? 1 : WORK_PIECES;
    for (int piece = 0; time_us > 0 && piece < pieces; piece++) {
        comm_allreduce_progress(comm);
        work_for(comm->gpu, time_us / pieces);
    }
}

static void call_in_kernels(struct trial *trial, const struct replay *replay)
{
    const struct replay_state *state = trial->state;
    const struct halo *halo = &state->split.halo;
    if (replay->call->kind == CALL_HALO)
        replay_halo_gpu(trial->comm, dist_matrix_flagged(&state->matrix), state->buffers.sendbuf,
                        halo->send_count, halo->ghost_count, replay->wait_us);
    else
        replay_sum_gpu(trial->comm, state->buffers.count, replay->wait_us);
}

static void call_transport(struct trial *trial, const struct replay *replay)
{
    const struct replay_state *state = trial->state;
    switch (replay->call->kind) {
    case CALL_HALO:
        exchange_begin(state->exchange, state->buffers.sendbuf, state->buffers.recvbuf);
        work_for(trial->gpu, replay->wait_us);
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

static void run(struct trial *trial)
{
    const struct replay *replay = replay_of(trial->settings);
    for (int64_t i = 0; i < replay->batch; i++)
        if (replay->call->path == PATH_KERNEL)
            call_in_kernels(trial, replay);
        else
            call_transport(trial, replay);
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

void replay_choose_settings(struct settings *settings, struct workload *workload,
                            const struct settings *base, const struct comm_call *call)
{
    for (const char *const *name =
             WORDS("comm", "allreduce", "cache", "min_samples", "target_ci", "case_timeout");
         *name; name++)
        copy_setting(settings, base, *name);
    setting_edit(settings, "max_seconds")->real =
        fmin(setting_real(base, "max_seconds"), MAX_SECONDS);

    /* A batch runs from a graph, unless its workload or its transport waits for the host. */
    const bool is_queued = call->path != PATH_HOST;
    const bool is_batch = is_queued || setting_word(base, "timer") == TIMER_BATCH;
    if (!is_queued && !(is_batch && traits_only_queue(settings_traits(base))))
        workload->traits |= TRAIT_WAITS_FOR_HOST;
    if (is_batch)
        setting_edit(settings, "timer")->word = TIMER_BATCH;
    if (is_batch || call->count > MAX_BATCH) /* only the first of many calls meets a cold cache */
        setting_edit(settings, "cache")->word = CACHE_HOT;
}

struct replay_result replay_measure(struct runner *runner, const struct settings *base,
                                    const struct target_call *target, int ranks)
{
    const struct comm_call *call = target->call;
    static const struct param no_params[] = {{0}};
    const struct variant variant = {"replay", .traits = settings_traits(base) & TRAIT_GPU,
                                    .run = run};
    struct replay replay = {
        .workload = {"replay", .traits = TRAIT_COMMUNICATES, .params = no_params,
                     .state_size = sizeof(struct replay_state), .footprint = footprint,
                     .setup = setup, .verify = verify},
        .job = runner->job,
        .target = target,
        .call = call,
        .batch = min_i64(call->count, MAX_BATCH),
    };
    struct settings settings;
    settings_init(&settings, &replay.workload, &variant, ranks);
    replay_choose_settings(&settings, &replay.workload, base, call);

    struct replay_result result = {.hidden_share = NAN};
    result.time_us = time_call_us(runner, &settings, &result.measurement);
    if (isnan(result.time_us))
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
