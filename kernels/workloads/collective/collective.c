/* collective: the transport alone, so that a scaling curve can be explained. */
#include "kernels/workloads/collective/collective.h"

#include "kernels/lib/arrays.h"
#include "kernels/lib/checks.h"
#include "kernels/workload.h"

#define EACH_COLLECTIVE_OP(X) X(COLLECTIVE_ALLREDUCE, "allreduce") X(COLLECTIVE_HALO, "halo")
enum collective_op { EACH_COLLECTIVE_OP(AS_ENUMERATOR) };

/* The data of a run. From ROUND_PLUGIN on they are for a plug-in, which has no other probes. */
enum { ROUND_TIMED, ROUND_VERIFIED, ROUND_PLUGIN, ROUND_WIDE = ROUND_PLUGIN + 3 };

static bool is_halo(const struct settings *settings)
{
    return setting_word(settings, "op") == COLLECTIVE_HALO;
}

static struct footprint footprint(const struct settings *settings)
{
    const double bytes =
        (double)setting_count(settings, "size") * (double)dtype_size(settings_dtype(settings));
    const double both_buffers = (is_halo(settings)                     ? 4
                                 : setting_count(settings, "in_place") ? 1
                                                                       : 2) *
                                bytes;
    return (struct footprint){both_buffers, both_buffers};
}

/* `size` is each rank's message, whatever their number. */
static int resolve(struct settings *settings, struct error *error)
{
    (void)error;
    setting_edit(settings, "scaling")->unused = true;
    if (is_halo(settings))
        setting_edit(settings, "allreduce")->unused = setting_edit(settings, "in_place")->unused =
            true;
    if (settings_traits(settings) & TRAIT_PLUGIN) /* the variant is the algorithm */
        setting_edit(settings, "allreduce")->unused = true;
    return 0;
}

/* The dtype holds every integer up to this. */
static double largest_integer(const struct trial *trial)
{
    return (double)((int64_t)1 << element_digits(trial->dtype));
}

/* A sum over many ranks would round in 16 bits. So the ranks have terms in turns, this many at a
 * time, and the others have zeros. */
static int ranks_of_turn(const struct trial *trial)
{
    const bool adds = !((const struct collective_state *)trial->state)->is_halo;
    const int64_t most = adds ? (int64_t)largest_integer(trial) / PATTERN_SMALL_MAX : INT64_MAX;
    return (int)min_i64(trial->team->size, most);
}

/* Integers, so that sums are exact in any order. The wide ones use nearly all bits of the dtype,
 * and so show a sum in a narrower type. */
static struct pattern data_of(const struct trial *trial, int rank, int round)
{
    const uint64_t seed = random_bits(trial->seed + round / 2, 2 * rank + round % 2);
    if (rank / ranks_of_turn(trial) != ((const struct collective_state *)trial->state)->turn)
        return (struct pattern){PATTERN_CONSTANT, trial->dtype};
    if (round != ROUND_WIDE)
        return (struct pattern){PATTERN_SMALL, trial->dtype, seed};
    const double largest = floor(largest_integer(trial) / 2 / ranks_of_turn(trial));
    return (struct pattern){PATTERN_INTEGERS, trial->dtype, seed, 1, -largest, largest};
}

/*
 * For the timed sums in place. Each call multiplies the last one's sum by the ranks, so a batch of
 * them would overflow, and infinity hides a wrong term. These terms cancel: the sum is 0 after any
 * number of calls, and an error only grows.
 */
static struct pattern cancelling_data(const struct trial *trial)
{
    enum { WEIGHTS = 7 };
    const int ranks =
        (int)fmin(trial->team->size, largest_integer(trial) / PATTERN_SMALL_MAX / WEIGHTS);
    int weight = trial->team->rank < ranks ? 1 + trial->team->rank % WEIGHTS : 0;
    if (trial->team->rank == 0) {
        weight = 0;
        for (int rank = 1; rank < ranks; rank++)
            weight -= 1 + rank % WEIGHTS;
    }
    return (struct pattern){PATTERN_INTEGERS, trial->dtype, trial->seed, weight, 1,
                            PATTERN_SMALL_MAX};
}

static void fill(const struct trial *trial, int round)
{
    const struct collective_state *state = trial->state;
    const struct pattern data = state->in_place && round == ROUND_TIMED
                                    ? cancelling_data(trial)
                                    : data_of(trial, trial->team->rank, round);
    pattern_fill(&data, trial->gpu, state->buffers.sendbuf, (struct span){0, state->buffers.count});
}

static void reset(struct trial *trial)
{
    if (((const struct collective_state *)trial->state)->in_place)
        fill(trial, ROUND_TIMED);
}

static bool is_rank(const struct trial *trial, int rank)
{
    return rank >= 0 && rank < trial->team->size;
}

static int setup(struct trial *trial)
{
    struct collective_state *state = trial->state;
    const size_t size = dtype_size(trial->dtype);
    state->is_halo = is_halo(trial->settings);
    state->in_place = setting_count(trial->settings, "in_place");
    state->count = setting_count(trial->settings, "size");
    state->buffers = (struct reduction){
        .count = state->count * (state->is_halo ? 2 : 1), trial->dtype, COMM_SUM};
    state->buffers.sendbuf = comm_alloc(trial->comm, trial->scope, state->buffers.count, size);
    state->buffers.recvbuf =
        state->in_place ? state->buffers.sendbuf
                        : comm_alloc(trial->comm, trial->scope, state->buffers.count, size);
    if (error_status(trial->error))
        return -1;
    fill(trial, ROUND_TIMED);
    const bool is_plugin = settings_traits(trial->settings) & TRAIT_PLUGIN;
    const enum watch_role written = is_plugin ? WATCH_OUTPUT : WATCH_RECEIVED;
    if (is_plugin && !state->in_place)
        watch(trial, (struct watched){WATCH_SHARED, state->buffers.sendbuf,
                                      reduction_bytes(&state->buffers)});
    watch(trial, (struct watched){state->in_place ? WATCH_STATE : written, state->buffers.recvbuf,
                                  (size_t)state->buffers.count * size});

    const size_t bytes = (size_t)state->count * size;
    struct message messages[2];
    int count = 0;
    for (size_t side = 0; side < 2 && state->is_halo; side++) {
        const int peer = trial->team->rank + (side ? 1 : -1);
        if (is_rank(trial, peer))
            messages[count++] = (struct message){peer, side * bytes, bytes, side * bytes, bytes};
    }
    state->exchange = exchange_create(trial->comm, trial->scope, messages, count);
    return error_status(trial->error);
}

static void run(struct trial *trial)
{
    const struct collective_state *state = trial->state;
    if (state->is_halo) {
        exchange_begin(state->exchange, state->buffers.sendbuf, state->buffers.recvbuf);
        exchange_end(state->exchange);
    } else {
        comm_allreduce(trial->comm, &state->buffers);
    }
}

/* Each rank checks its share of a sum in full, and every rank's copy by a weighted checksum. */
static double expected_at(const struct trial *trial, int round, int64_t index)
{
    const struct collective_state *state = trial->state;
    if (state->is_halo) {
        const bool after = index >= state->count;
        const int peer = trial->team->rank + (after ? 1 : -1);
        const struct pattern theirs = data_of(trial, peer, round);
        return is_rank(trial, peer)
                   ? pattern_value(&theirs, after ? index - state->count : index + state->count)
                   : NAN;
    }
    if (!span_holds(team_span(trial->team, state->count), index))
        return NAN;
    double sum = 0;
    for (int rank = 0; rank < trial->team->size; rank++) {
        const struct pattern theirs = data_of(trial, rank, round);
        sum += pattern_value(&theirs, index);
    }
    return sum;
}

static int verify_round(struct trial *trial, int round, struct outcome *outcome)
{
    const struct collective_state *state = trial->state;
    const size_t size = dtype_size(trial->dtype);
    fill(trial, round);
    watch_poison(trial, WATCH_POISONED);
    const uint64_t terms = watch_fingerprint(trial, WATCH_SHARED);
    if (trial_rerun(trial))
        return -1;
    outcome_reject_ranks(outcome, trial, watch_fingerprint(trial, WATCH_SHARED) != terms,
                         "it wrote to sendbuf");

    struct deviation worst = {0};
    double sum = 0, checksum = 0, expected_checksum = 0;
    struct readback received = {trial->gpu, state->buffers.recvbuf, state->buffers.count, size,
                                trial->error};
    while (readback_next(&received)) {
#pragma omp parallel for reduction(worse : worst) reduction(+ : sum, checksum, expected_checksum)
        for (int64_t index = received.piece.first; index < span_end(received.piece); index++) {
            const double found =
                element_load(trial->dtype, received.data, index - received.piece.first);
            const double expected = expected_at(trial, round, index);
            const double weight = (double)(1 + index % 251);
            checksum += found * weight;
            if (isnan(expected))
                continue;
            worst = deviation_worse(worst, deviation_of(found, expected, 0, index));
            sum += found;
            expected_checksum += expected * weight;
        }
    }
    /* First, so that a sum which is wrong everywhere is not blamed on the ranks that check it.
     * A checksum of wide numbers would round. */
    if (!state->is_halo && round != ROUND_WIDE)
        outcome_require_on_ranks(
            outcome, trial, "the checksum of the sum",
            deviation_of(checksum, team_sum(trial->team, expected_checksum), 0, 0));
    outcome_require_elements(
        outcome, trial,
        round == ROUND_WIDE ? "a sum that needs all bits of its type" : "what arrived", worst);
    outcome->own_value = sum;
    outcome->value = team_sum(trial->team, sum);
    return trial_agree(trial);
}

static int verify_turn(struct trial *trial, struct outcome *outcome)
{
    if (verify_round(trial, ROUND_VERIFIED, outcome))
        return -1;
    for (int round = ROUND_PLUGIN; round <= ROUND_WIDE && trial->plugin_case; round++) {
        struct outcome probed = *outcome;
        if (verify_round(trial, round, &probed))
            return -1;
        if (probed.status == STATUS_WRONG)
            outcome_reject(outcome, "%s", probed.reason);
    }
    return 0;
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    struct collective_state *state = trial->state;
    const size_t size = dtype_size(trial->dtype);
    for (int turn = (trial->team->size - 1) / ranks_of_turn(trial); turn >= 0; turn--) {
        state->turn = turn;
        if (verify_turn(trial, outcome))
            return -1;
    }

    /* What the ranks must send between them, by the best algorithm. */
    outcome->global_size = state->count;
    outcome->message_bytes = (double)state->count * (double)size;
    outcome->bytes = 2 * (double)(trial->team->size - 1) * outcome->message_bytes;
    return error_status(trial->error);
}

const struct workload collective_workload = {
    .name = "collective",
    .help = "a sum over ranks, or a halo exchange, with no other work",
    .traits = TRAIT_COMMUNICATES | TRAIT_NETWORK_ONLY,
    .params =
        (const struct param[]){
            {"size", "elements in each rank's message", PARAM_COUNT, ROLE_PROBLEM, "1024", .min = 1,
             .max = 0x1p27},
            {"bytes", "in place of size: the message in bytes, where K, M and G are powers of 1024",
             PARAM_COUNT, ROLE_PROBLEM, "none", WORDS("none"), 1, 0x1p30, .size_in_bytes = true},
            DTYPE_PARAM("f32", "f64", "f16", "bf16"),
            {"op", "a sum on every rank, or a message to both neighbours in a chain", PARAM_WORD,
             ROLE_PROBLEM, "allreduce", WORDS_OF(EACH_COLLECTIVE_OP)},
            {"in_place", "the sum overwrites the terms", PARAM_FLAG, ROLE_PROBLEM, "false"},
            {0},
        },
    .variants =
        (const struct variant[]){
            {"tuned", "from GPU memory, over the case's transport", TRAIT_GPU | TRAIT_TUNED, NULL,
             run},
            {"cpu", "from host memory, over MPI", 0, NULL, run},
            {0},
        },
    .baseline = "cpu",
    .state_size = sizeof(struct collective_state),
    .resolve = resolve,
    .footprint = footprint,
    .setup = setup,
    .verify = verify,
    .reset = reset,
};
