#include "bench/measure/call_check.h"

#include <inttypes.h>
#include <stdio.h>

#include "bench/config/settings.h"
#include "bench/measure/timer.h"
#include "kernels/lib/checks.h"

/* A longer call does not notice what the check has left in the caches. */
static const double SHORT_CALL_US = 1e4;
static const double MIN_JUDGING_SECONDS = 0.1;

static bool is_due(const struct call_check *check)
{
    return check->is_on && check->outcome.status != STATUS_WRONG;
}

/* Atomics change the last bits in every call, and judging a large output takes far longer than the
 * call. It may take `max_seconds`, and beyond that half of the time. */
static bool may_judge(const struct call_check *check, const struct trial *trial)
{
    const double seconds = MIN_JUDGING_SECONDS + setting_real(trial->settings, "max_seconds");
    const double allowed_us = 1e6 * seconds / (double)setting_count(trial->settings, "setups") +
                              (wall_clock_us() - check->start_us) / 2;
    return !team_any(trial->team, check->judging_us > allowed_us);
}

static int judge_if_changed(struct call_check *check, struct trial *trial, uint64_t expected,
                            const char *call)
{
    check->has_judged = false;
    if (!is_due(check))
        return 0;
    const uint64_t fingerprint = watch_fingerprint(trial, WATCH_RESULTS);
    const bool has_changed = fingerprint != expected;
    if (!trial->settings->workload->judge) {
        outcome_reject_ranks(&check->outcome, trial, has_changed,
                             "the output differs from that of the first call (%s)", call);
        return 0;
    }
    if (!team_any(trial->team, has_changed) || !may_judge(check, trial))
        return 0;
    const double start = wall_clock_us();
    const int status = probe_judge(trial, &check->outcome, "%s", call);
    check->fingerprint = check->sample_fingerprint = fingerprint;
    check->has_judged = true;
    check->judging_us += wall_clock_us() - start;
    return status;
}

static int call_untimed(struct trial *trial, unsigned poisoned)
{
    trial_reset(trial);
    watch_poison(trial, poisoned);
    return trial_rerun(trial);
}

int call_check_warm_up(struct call_check *check, struct trial *trial)
{
    *check = (struct call_check){
        .is_on = !trial->is_muted && team_any(trial->team, trial->watch.newest),
        .start_us = wall_clock_us(),
    };
    if (call_untimed(trial, check->is_on ? WATCH_POISONED : 0))
        return -1;
    if (!check->is_on)
        return 0;
    check->last_call_us = team_max(trial->team, wall_clock_us() - check->start_us);
    check->fingerprint = check->sample_fingerprint = watch_fingerprint(trial, WATCH_RESULTS);
    /* The other workloads' judges are slow, or a plug-in's. For outputs that never change, `verify`
     * stands in for them: it makes the same call once more. */
    return trial->settings->workload->probes
               ? probe_judge(trial, &check->outcome, "in the first call")
               : 0;
}

int call_check_expect_batch(struct call_check *check, struct trial *trial, int64_t calls)
{
    if (!is_due(check) || calls <= 1 || !trial->settings->workload->accumulates)
        return 0;
    trial_reset(trial);
    if (trial_agree(trial))
        return -1;
    for (int64_t i = 0; i < calls; i++)
        trial_run(trial);
    if (trial_agree(trial))
        return -1;
    check->sample_fingerprint = watch_fingerprint(trial, WATCH_RESULTS);
    return 0;
}

int call_check_before(struct call_check *check, struct trial *trial)
{
    if (!is_due(check))
        return 0;
    /* A batch warms the caches itself, and a graph that does nothing must not pass. */
    if (setting_word(trial->settings, "timer") == TIMER_BATCH) {
        watch_poison(trial, WATCH_POISONED);
        return 0;
    }
    const bool is_hot = setting_word(trial->settings, "cache") == CACHE_HOT;
    const bool is_short = check->last_call_us < SHORT_CALL_US;
    if (is_short && (is_hot || check->has_judged) && call_untimed(trial, 0))
        return -1;
    if (!is_short || !is_hot)
        watch_poison(trial, WATCH_POISONED);
    return 0;
}

int call_check_after(struct call_check *check, struct trial *trial, int64_t sample, double time_us)
{
    char call[48];
    snprintf(call, sizeof call, "in sample %" PRId64, sample);
    check->last_call_us = time_us;
    return judge_if_changed(check, trial, check->sample_fingerprint, call);
}

int call_check_repeat(struct call_check *check, struct trial *trial)
{
    if (trial->settings->workload->probes)
        return 0;
    const double start = MPI_Wtime() - check->last_call_us / 1e6; /* so that the last one fits */
    for (int i = 0; i < PROBE_USUAL_REPEATS && is_due(check) && probe_has_time(trial, start); i++)
        if (call_untimed(trial, WATCH_POISONED) ||
            judge_if_changed(check, trial, check->fingerprint, "in a call after the samples"))
            return -1;
    return 0;
}
