/* stream: how fast memory can be read and written. The ceiling for the other workloads. */
#include "kernels/workloads/stream/stream.h"

#include <inttypes.h>
#include <omp.h>
#include <string.h>

#include "kernels/lib/arrays.h"
#include "kernels/lib/checks.h"
#include "kernels/workload.h"

#define TYPED_FILE "kernels/workloads/stream/cpu_typed.h"
#include "kernels/core/each_real.h"

enum { LANES = 32 }; /* independent sums, so that loads need not wait for additions */

static uint32_t sum_words(const void *data, size_t bytes)
{
    typedef uint32_t __attribute__((may_alias)) word;
    const word *words = data;
    const size_t count = bytes / sizeof *words, whole = count - count % LANES;
    uint32_t lanes[LANES] = {0}, sum = 0;
    for (size_t i = 0; i < whole; i += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += words[i + lane];
    for (size_t i = whole; i < count; i++)
        sum += words[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static void stream_cpu(const struct stream_task *task)
{
    const size_t size = dtype_size(task->dtype);
    uint32_t sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        const struct span part =
            span_part(task->count, omp_get_num_threads(), omp_get_thread_num());
        if (task->op == STREAM_READ)
            sum = sum_words((const char *)task->a + (size_t)part.first * size,
                            (size_t)part.count * size);
        else
            BY_DTYPE(task->dtype, write)(task, part);
    }
    *task->checksum += sum;
}

enum { PACK_PADDING = 4 }; /* the GPU writes whole packs of 16 bytes */

static int arrays_of(const struct settings *settings)
{
    static const int arrays[] = {[STREAM_READ] = 1, [STREAM_COPY] = 2, [STREAM_TRIAD] = 3};
    return arrays[setting_word(settings, "op")];
}

static struct footprint footprint(const struct settings *settings)
{
    return (struct footprint){(double)settings_rank_size(settings) * arrays_of(settings) *
                              (double)dtype_size(settings_dtype(settings))};
}

static void *make_array(struct trial *trial, const struct pattern *pattern)
{
    const struct span part = ((const struct stream_state *)trial->state)->part;
    const struct span padded = {part.first, part.count + PACK_PADDING};
    void *array = scope_alloc(trial->scope, trial->gpu, padded.count, dtype_size(trial->dtype));
    if (array)
        pattern_fill(pattern, trial->gpu, array, padded);
    return array;
}

static int setup(struct trial *trial)
{
    struct stream_state *state = trial->state;
    struct stream_task *task = &state->task;
    state->part = team_span(trial->team, settings_global_size(trial->settings));
    state->a = (struct pattern){PATTERN_UNIFORM, trial->dtype, random_bits(trial->seed, 0)};
    state->b = (struct pattern){PATTERN_UNIFORM, trial->dtype, random_bits(trial->seed, 1)};
    *task =
        (struct stream_task){setting_word(trial->settings, "op"), trial->dtype, state->part.count};
    task->checksum = scope_copy(trial->scope, trial->gpu, &(uint32_t){0}, 1, sizeof(uint32_t));

    task->a = make_array(trial, &state->a);
    task->b = task->op == STREAM_TRIAD ? make_array(trial, &state->b) : NULL;
    task->out = task->op != STREAM_READ ? make_array(trial, &state->b) : NULL;
    watch(trial, (struct watched){WATCH_STATE, task->checksum, sizeof *task->checksum});
    watch(trial,
          (struct watched){WATCH_OUTPUT, task->out, (size_t)task->count * dtype_size(task->dtype)});
    return error_status(trial->error);
}

/* A run adds to the checksum. */
static void reset(struct trial *trial)
{
    const struct stream_task *task = &((struct stream_state *)trial->state)->task;
    memory_set(trial->gpu, task->checksum, 0, sizeof *task->checksum);
}

static void run(struct trial *trial)
{
    const struct stream_state *state = trial->state;
    (trial->gpu ? stream_tuned : stream_cpu)(&state->task);
}

static uint32_t expected_checksum(const struct stream_state *state)
{
    uint32_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int64_t i = state->part.first; i < span_end(state->part); i++) {
        union {
            double f64;
            float f32;
            uint32_t words[2];
        } element = {0};
        if (state->task.dtype == DTYPE_F32)
            element.f32 = (float)pattern_value(&state->a, i);
        else
            element.f64 = pattern_value(&state->a, i);
        sum += element.words[0] + element.words[1];
    }
    return sum;
}

static void verify_read(struct trial *trial, struct outcome *outcome)
{
    const struct stream_state *state = trial->state;
    uint32_t checksum = 0;
    memory_read(trial->gpu, &checksum, state->task.checksum, sizeof checksum);
    outcome->own_value = checksum;
    outcome->value = (uint32_t)team_count(trial->team, checksum);
    const uint32_t expected = expected_checksum(state);
    outcome->error = (double)team_count(trial->team, checksum != expected);
    outcome->error_bound = 0;
    outcome_reject_ranks(outcome, trial, checksum != expected,
                         "the checksum of what was read is %" PRIu32 ", and must be %" PRIu32,
                         checksum, expected);
}

static void verify_written(struct trial *trial, struct outcome *outcome)
{
    const struct stream_state *state = trial->state;
    const bool triad = state->task.op == STREAM_TRIAD;
    const double roundings = triad ? 4 * dtype_roundoff(trial->dtype) : 0;
    struct deviation worst = {0};
    double sum = 0;
    struct readback out = {trial->gpu, state->task.out, state->task.count, dtype_size(trial->dtype),
                           trial->error};
    while (readback_next(&out)) {
#pragma omp parallel for reduction(worse : worst) reduction(+ : sum)
        for (int64_t i = 0; i < out.piece.count; i++) {
            const int64_t index = state->part.first + out.piece.first + i;
            const double found = dtype_load(trial->dtype, out.data, i);
            const double expected = pattern_value(&state->a, index) +
                                    (triad ? TRIAD_SCALE * pattern_value(&state->b, index) : 0);
            worst =
                deviation_worse(worst, deviation_of(found, expected, roundings * expected, index));
            sum += found;
        }
    }
    outcome->own_value = sum;
    outcome->value = team_sum(trial->team, sum);
    outcome_require_elements(outcome, trial, "the output", worst);
}

static int verify(struct trial *trial, struct outcome *outcome)
{
    const struct stream_task *task = &((struct stream_state *)trial->state)->task;
    reset(trial);
    watch_poison(trial, WATCH_POISONED);
    if (trial_rerun(trial))
        return -1;
    (task->op == STREAM_READ ? verify_read : verify_written)(trial, outcome);

    outcome->global_size = settings_global_size(trial->settings);
    const double size = (double)outcome->global_size;
    outcome->bytes = size * arrays_of(trial->settings) * (double)dtype_size(task->dtype);
    outcome->flops = task->op == STREAM_TRIAD ? 2 * size : 0;
    return error_status(trial->error);
}

const struct workload stream_workload = {
    .name = "stream",
    .help = "memory bandwidth: the ceiling for the other workloads",
    .params =
        (const struct param[]){
            SIZE_PARAM("2^26", "elements of each array"),
            DTYPE_PARAM("f32", "f64"),
            {"op", "read a; copy a; or write a + 3 b", PARAM_WORD, ROLE_PROBLEM, "read",
             WORDS_OF(EACH_STREAM_OP)},
            {0},
        },
    .variants =
        (const struct variant[]){
            {"tuned", "16-byte accesses, several in flight", TRAIT_GPU | TRAIT_TUNED, NULL, run},
            {"cpu", "OpenMP, vectorised", 0, NULL, run},
            {0},
        },
    .baseline = "cpu",
    .bound_by_memory = true,
    .state_size = sizeof(struct stream_state),
    .footprint = footprint,
    .setup = setup,
    .verify = verify,
    .reset = reset,
    .accumulates = true,
};
