/* link: the time of each path, between two ranks or between a GPU and its host. */
#include <stdio.h>

#include "kernels/lib/arrays.h"
#include "kernels/lib/checks.h"
#include "kernels/lib/process_gpu.h"
#include "kernels/workload.h"
#include "kernels/workloads/link/schedule.h"

#define EACH_LINK_OP(X)                                                                            \
    X(LINK_PAIR, "pair") X(LINK_TO_DEVICE, "to-device") X(LINK_FROM_DEVICE, "from-device")
enum link_op { EACH_LINK_OP(AS_ENUMERATOR) };

enum { MAX_ROUNDS = 1024, MAX_RANKS_FOR_ALL_PAIRS = 1024, HANDSHAKE_TAG = 1 };

/* Two ranks start up to one latency apart, so small messages are timed in a batch. */
enum { MAX_BATCH = 16, BATCH_BYTES = 1 << 20 };

struct buffer {
    struct gpu *gpu;
    void *memory;
};

/* What this rank does in one step of a run. */
struct link_step {
    struct link_time *link;    /* NULL where it is idle */
    struct exchange *exchange; /* NULL for a copy */
    struct deviation worst;    /* of what arrived, for verify */
};

struct link_state {
    int64_t count, batch;
    size_t bytes;
    struct buffer source, target;
    struct link_step *steps;
    int step_count;
    bool is_verifying;
};

static bool is_pair(const struct settings *settings)
{
    return setting_word(settings, "op") == LINK_PAIR;
}

static int resolve(struct settings *settings, struct error *error)
{
    setting_edit(settings, "scaling")->unused = setting_edit(settings, "allreduce")->unused = true;
    if (!is_pair(settings))
        setting_edit(settings, "pairs")->unused = setting_edit(settings, "comm")->unused = true;
    else if (setting_is(settings, "pairs", "all") &&
             setting_count(settings, "ranks") > MAX_RANKS_FOR_ALL_PAIRS)
        return error_set(error, "pairs: all takes at most %d ranks; give a number of rounds",
                         MAX_RANKS_FOR_ALL_PAIRS);
    return 0;
}

static size_t message_bytes(const struct settings *settings)
{
    return (size_t)setting_count(settings, "size") * dtype_size(settings_dtype(settings));
}

static struct footprint footprint(const struct settings *settings)
{
    const double bytes = (is_pair(settings) ? 2 : 1) * (double)message_bytes(settings);
    return (struct footprint){bytes, bytes};
}

/* Its own for each sender, and other data for verify than for timing. All bits vary. */
static struct pattern data_from(const struct trial *trial, int sender)
{
    const struct link_state *state = trial->state;
    return (struct pattern){PATTERN_WIDE, trial->dtype,
                            random_bits(trial->seed, 2 * sender + state->is_verifying)};
}

static void fill_source(const struct trial *trial)
{
    const struct link_state *state = trial->state;
    const struct pattern data = data_from(trial, trial->team->rank);
    pattern_fill(&data, state->source.gpu, state->source.memory, (struct span){0, state->count});
}

static int make_schedule(struct trial *trial, struct schedule *schedule)
{
    const struct team *team = trial->team;
    int *node_of = scope_alloc(trial->scope, HOST, team->size, sizeof *node_of);
    struct span *nodes = scope_new(trial->scope, (size_t)team->size * sizeof *nodes);
    if (trial_agree(trial))
        return -1;
    MPI_Allgather(&trial->node, 1, MPI_INT, node_of, 1, MPI_INT, team->comm);
    for (int rank = 0; rank < team->size; rank++)
        if (nodes[node_of[rank]].count++ == 0)
            nodes[node_of[rank]].first = rank;
    const int rounds = setting_is(trial->settings, "pairs", "all")
                           ? SCHEDULE_ALL_PAIRS
                           : (int)setting_count(trial->settings, "pairs");
    *schedule = schedule_make(nodes, node_of[team->size - 1] + 1, rounds);
    return 0;
}

static int alloc_steps(struct trial *trial, int count)
{
    struct link_state *state = trial->state;
    state->step_count = count;
    state->steps = scope_new(trial->scope, (size_t)count * sizeof *state->steps);
    trial->links = scope_alloc(trial->scope, HOST, count, sizeof *trial->links);
    return trial_agree(trial);
}

static void add_link(struct trial *trial, int step, int peer)
{
    const struct link_state *state = trial->state;
    state->steps[step].link = &trial->links[trial->link_count++];
    *state->steps[step].link = (struct link_time){trial->team->rank, peer, (int64_t)state->bytes};
}

static int set_up_pairs(struct trial *trial, const struct schedule *schedule)
{
    struct link_state *state = trial->state;
    state->source =
        (struct buffer){trial->gpu, comm_alloc(trial->comm, trial->scope, 1, state->bytes)};
    state->target =
        (struct buffer){trial->gpu, comm_alloc(trial->comm, trial->scope, 1, state->bytes)};
    if (alloc_steps(trial, schedule->steps))
        return -1;
    for (int step = 0; step < schedule->steps; step++) {
        const int peer = schedule_peer(schedule, step, trial->node, trial->team->rank);
        const struct message message = {peer, 0, state->bytes, 0, state->bytes};
        const bool has_peer = peer != SCHEDULE_IDLE;
        state->steps[step].exchange =
            exchange_create_pair(trial->comm, trial->scope, has_peer ? &message : NULL);
        if (!state->steps[step].exchange)
            return -1;
        if (has_peer)
            add_link(trial, step, peer);
    }
    return 0;
}

static struct buffer alloc_buffer(struct trial *trial, bool on_device)
{
    const size_t bytes = message_bytes(trial->settings);
    if (trial->gpu && !on_device)
        return (struct buffer){HOST, scope_alloc_pinned(trial->scope, 1, bytes)};
    return (struct buffer){trial->gpu, scope_alloc(trial->scope, trial->gpu, 1, bytes)};
}

/* The ranks of a node take turns, since their GPUs may share a PCIe switch. */
static int set_up_copies(struct trial *trial, const struct schedule *schedule)
{
    struct link_state *state = trial->state;

    const bool to_device = setting_word(trial->settings, "op") == LINK_TO_DEVICE;
    state->source = alloc_buffer(trial, !to_device);
    state->target = alloc_buffer(trial, to_device);
    if (alloc_steps(trial, schedule->max_node_size))
        return -1;
    add_link(trial, trial->team->rank - (int)schedule->nodes[trial->node].first, LINK_HOST);
    return 0;
}

static int setup(struct trial *trial)
{
    struct link_state *state = trial->state;
    if (is_pair(trial->settings) && trial->team->size == 1)
        return error_skip(trial->error, "a pair needs two ranks, and this case has one");
    state->count = setting_count(trial->settings, "size");
    state->bytes = message_bytes(trial->settings);
    state->batch = min_i64(MAX_BATCH, divide_up(BATCH_BYTES, (int64_t)state->bytes));
    struct schedule schedule;
    if (make_schedule(trial, &schedule) ||
        (is_pair(trial->settings) ? set_up_pairs : set_up_copies)(trial, &schedule))
        return -1;
    fill_source(trial);
    watch(trial, (struct watched){WATCH_RECEIVED, state->target.memory, state->bytes});
    return 0;
}

static double time_transfer_us(const struct trial *trial, struct exchange *exchange)
{
    const struct link_state *state = trial->state;
    const double start = MPI_Wtime();
    for (int64_t i = 0; i < state->batch; i++) {
        if (exchange) {
            exchange_begin(exchange, state->source.memory, state->target.memory);
            exchange_end(exchange);
        } else {
            memory_copy(trial->gpu, state->target.memory, state->source.memory, state->bytes);
        }
    }
    if (trial->gpu)
        gpu_synchronize(gpu_current(), STREAM_COMPUTE);
    return (MPI_Wtime() - start) * 1e6 / (double)state->batch;
}

static struct deviation compare_target(const struct trial *trial, int sender)
{
    const struct link_state *state = trial->state;
    const struct pattern sent = data_from(trial, sender);
    struct deviation worst = {0};
    struct readback target = {state->target.gpu, state->target.memory, state->count,
                              dtype_size(trial->dtype), trial->error};
    while (readback_next(&target)) {
#pragma omp parallel for reduction(worse : worst)
        for (int64_t i = 0; i < target.piece.count; i++) {
            const int64_t index = target.piece.first + i;
            worst = deviation_worse(worst, deviation_of(dtype_load(trial->dtype, target.data, i),
                                                        pattern_value(&sent, index), 0, index));
        }
    }
    return worst;
}

/* All steps share one target, so verify must look at it between them. */
static void take_step(const struct trial *trial, struct link_step *step)
{
    const struct link_state *state = trial->state;
    const int peer = step->link->peer;
    if (state->is_verifying)
        memory_poison(state->target.gpu, state->target.memory, state->bytes);
    /* Ranks leave a barrier at different times, and a pair's time must not hold that wait. */
    if (peer != LINK_HOST && !trial->is_muted)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, peer, HANDSHAKE_TAG, NULL, 0, MPI_BYTE, peer, HANDSHAKE_TAG,
                     trial->team->comm, MPI_STATUS_IGNORE);
    step->link->time_us = time_transfer_us(trial, step->exchange);
    if (state->is_verifying)
        step->worst = compare_target(trial, peer == LINK_HOST ? trial->team->rank : peer);
}

static void run(struct trial *trial)
{
    const struct link_state *state = trial->state;
    for (struct link_step *step = state->steps; step < state->steps + state->step_count; step++) {
        /* So that a link has the same traffic beside it in every sample. */
        if (!trial->is_muted)
            MPI_Barrier(trial->team->comm);
        if (step->link)
            take_step(trial, step);
    }
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    struct link_state *state = trial->state;
    state->is_verifying = true;
    fill_source(trial);
    for (int i = 0; i < state->step_count; i++) /* a step that is left out must not pass */
        state->steps[i].worst.error = state->steps[i].link ? NAN : 0;
    if (trial_rerun(trial))
        return -1;

    const struct link_step *worst = state->steps;
    for (int i = 1; i < state->step_count; i++)
        if (deviation_ratio(state->steps[i].worst) > deviation_ratio(worst->worst))
            worst = &state->steps[i];
    char what[48] = "the copy";
    if (worst->link && worst->link->peer != LINK_HOST)
        snprintf(what, sizeof what, "the message from rank %d", worst->link->peer);
    outcome_require_elements(outcome, trial, what, worst->worst);

    outcome->global_size = state->count * trial->team->size;
    outcome->bytes =
        (double)(team_count(trial->team, trial->link_count) * state->batch) * (double)state->bytes;
    return 0;
}

const struct workload link_workload = {
    .name = "link",
    .help = "the time of each path: between two ranks, or between a GPU and its host",
    .traits = TRAIT_COMMUNICATES | TRAIT_WAITS_FOR_HOST | TRAIT_NETWORK_ONLY,
    .params =
        (const struct param[]){
            {"size", "elements in a message or a copy", PARAM_COUNT, ROLE_PROBLEM, "2^20", .min = 1,
             .max = 0x1p27},
            DTYPE_PARAM("f32", "f64"),
            {"op", "two ranks send to each other, or a copy between pinned host memory and the GPU",
             PARAM_WORD, ROLE_PROBLEM, "pair", WORDS_OF(EACH_LINK_OP)},
            {"pairs", "rounds between nodes, after every pair within a node; all is every pair",
             PARAM_COUNT, ROLE_PROBLEM, "4", WORDS("all"), 1, MAX_ROUNDS},
            {0},
        },
    .variants =
        (const struct variant[]){
            {"tuned", "GPU memory, over the case's transport", TRAIT_GPU | TRAIT_TUNED, NULL, run},
            {"cpu", "host memory, over MPI; its copies stay in host memory", 0, NULL, run},
            {0},
        },
    .baseline = "cpu",
    .state_size = sizeof(struct link_state),
    .resolve = resolve,
    .footprint = footprint,
    .setup = setup,
    .verify = verify,
};
