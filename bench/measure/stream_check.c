/*
 * The variant is called while its stream is held, and the stream's own order is the evidence. A
 * fingerprint of its buffers is queued just before the call, and one just after:
 *
 *   - Work that does not wait for the stream changes a buffer before the first. Or it reads the
 *     inputs, which are poisoned until the stream writes them just before the call. The plug-in's
 *     own buffers are partly zeros until then, or such work would only write what they hold.
 *   - Work that the stream does not wait for changes a buffer after the second.
 *   - A call that waits for the stream does not return while the stream is held.
 *
 * A sound variant can show none of these, however busy the GPU is. A stream capture would find the
 * same faults, but it makes the plug-in's CUDA calls fail, and Thrust then ends the process.
 */
#include "bench/measure/stream_check.h"

#include <unistd.h>

#include "bench/config/settings.h"
#include "bench/measure/tap.h"
#include "kernels/lib/checks.h"
#include "kernels/lib/process_gpu.h"

#define ADVICE                                                                                     \
    "; queue all work on the stream that it is given and return, or declare RB_SYNCHRONOUS"
#define STRAYS "the variant puts work on another stream, such as the default one" ADVICE

enum {
    ROUNDS = 8, /* short work that the stream does not wait for can end in time by luck */
    HIDDEN_BYTES = 4096,
    HEAD_START_US = 500, /* for work that does not wait for the stream */
};

/* A hold must end at last, or a call that waits would hang. A busy host can outlast a short one. */
static const double HOLD_SECONDS[] = {0.02, 0.2, 1};

enum moment { BEFORE_HOLD, BEFORE_CALL, AFTER_CALL, WHEN_IDLE, MOMENTS };
enum finding { FOUND_NOTHING, FOUND_STRAY_WORK, FOUND_WAIT };

enum { OWN_BUFFERS = WATCH_STATE | WATCH_SCRATCH };

/* In GPU memory. */
struct evidence {
    uint64_t sums[MOMENTS];
    char hidden[][HIDDEN_BYTES]; /* for each watched buffer */
};

/* Moves the start of each of the plug-in's own buffers away, or back. Half of a small one stays, so
 * that work on a small input does not give zeros. */
static void hide_own_buffers(const struct trial *trial, struct evidence *evidence, bool hide)
{
    int index = 0;
    for (const struct watched *buffer = trial->watch.newest; buffer; buffer = buffer->next) {
        const size_t bytes = (size_t)min_i64((int64_t)buffer->bytes / 2, HIDDEN_BYTES);
        char *saved = evidence->hidden[index++];
        if (!(buffer->role & OWN_BUFFERS) || bytes == 0)
            continue;
        gpu_copy(gpu_current(), STREAM_COMPUTE, hide ? saved : buffer->memory,
                 hide ? buffer->memory : saved, bytes);
        if (hide)
            gpu_set(gpu_current(), buffer->memory, 0, bytes);
    }
}

/* The outputs come first, so that late work has the least time to finish them. */
static void queue_fingerprint(const struct trial *trial, uint64_t *sum)
{
    watch_add_fingerprint(trial, WATCH_OUTPUT, sum);
    watch_add_fingerprint(trial, OWN_BUFFERS, sum);
}

static enum finding call_while_held(struct gpu_timer *timer, struct trial *trial,
                                    struct evidence *evidence, double hold_seconds)
{
    const struct probes *probes = trial->settings->workload->probes;
    uint64_t *sums = evidence->sums, found[MOMENTS] = {0};
    trial_reset(trial);
    watch_poison(trial, WATCH_INPUT | WATCH_OUTPUT);
    hide_own_buffers(trial, evidence, true);
    gpu_set(gpu_current(), sums, 0, sizeof found);
    queue_fingerprint(trial, &sums[BEFORE_HOLD]);
    gpu_synchronize_device();

    gpu_timer_hold(timer, hold_seconds);
    queue_fingerprint(trial, &sums[BEFORE_CALL]);
    hide_own_buffers(trial, evidence, false);
    if (probes)
        probes->load(trial, PROBE_TIMED, 0);
    /* Under a tool such as compute-sanitizer, our own launches have waited by now. */
    const bool was_holding = gpu_timer_is_holding(timer);
    trial_run(trial);
    const bool has_waited = was_holding && !gpu_timer_is_holding(timer);
    queue_fingerprint(trial, &sums[AFTER_CALL]);
    usleep(HEAD_START_US);
    gpu_timer_stop_us(timer);

    gpu_synchronize_device();
    queue_fingerprint(trial, &sums[WHEN_IDLE]);
    memory_read(gpu_current(), found, sums, sizeof found);
    if (found[BEFORE_CALL] != found[BEFORE_HOLD] || found[WHEN_IDLE] != found[AFTER_CALL])
        return FOUND_STRAY_WORK;
    return has_waited ? FOUND_WAIT : FOUND_NOTHING;
}

static int take_round(struct gpu_timer *timer, struct trial *trial, struct evidence *evidence)
{
    enum finding finding = FOUND_WAIT;
    /* All ranks make the same calls, since a plug-in may send messages of its own. */
    for (size_t i = 0; i < COUNT_OF(HOLD_SECONDS) && team_any(trial->team, finding == FOUND_WAIT);
         i++)
        finding = call_while_held(timer, trial, evidence, HOLD_SECONDS[i]);
    gpu_check(trial->error); /* a CUDA error is the better cause */
    if (finding == FOUND_STRAY_WORK)
        error_set(trial->error, STRAYS);
    else if (finding == FOUND_WAIT)
        error_set(trial->error, "the variant waits for the GPU" ADVICE);
    return trial_agree(trial);
}

static int take_rounds(struct gpu_timer *timer, struct trial *trial, struct evidence *evidence,
                       struct outcome *outcome)
{
    const bool has_verdicts = trial->settings->workload->probes && outcome->status == STATUS_OK;
    int wrong_rounds = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct outcome verdict = {STATUS_OK};
        if (take_round(timer, trial, evidence) ||
            (has_verdicts &&
             probe_judge(trial, &verdict, "when its stream wrote the inputs just before the call")))
            return -1;
        if (verdict.status == STATUS_WRONG) {
            outcome_reject(outcome, "%s", verdict.reason);
            wrong_rounds++;
        }
    }
    if (wrong_rounds < ROUNDS)
        return 0;
    /* The hold is the cause only if a call without it is right. */
    struct outcome control = {STATUS_OK};
    watch_poison(trial, WATCH_OUTPUT);
    if (trial_rerun(trial) || probe_judge(trial, &control, "after the first call"))
        return -1;
    *outcome = control;
    return control.status == STATUS_OK ? error_set(trial->error, STRAYS) : 0;
}

int stream_check(struct timer *timer, struct trial *trial, struct outcome *outcome)
{
    if (!trial->plugin_case || !traits_only_queue(settings_traits(trial->settings)) ||
        trial->is_muted)
        return 0;
    size_t bytes = sizeof(struct evidence);
    for (const struct watched *buffer = trial->watch.newest; buffer; buffer = buffer->next)
        bytes += HIDDEN_BYTES;
    struct evidence *evidence = scope_alloc(trial->scope, gpu_current(), 1, bytes);
    if (trial_agree(trial))
        return -1;
    /* A transport may wait for the stream. What it brought in the warm-up call is still there. */
    struct tap tap;
    tap_attach(&tap, trial, NULL);
    take_rounds(timer->gpu, trial, evidence, outcome);
    tap_detach(&tap);
    return trial_agree(trial);
}
