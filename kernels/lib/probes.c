#include "kernels/lib/checks.h"

#include <stdarg.h>
#include <stdio.h>

#include "kernels/workload.h"

/* The repeats of a case take a tenth of its `max_seconds`, within these limits. */
static const double REPEAT_SHARE = 0.1, MIN_REPEAT_SECONDS = 0.002, MAX_REPEAT_SECONDS = 0.2;
enum { MIN_REPEATS = 2 };

bool probe_has_time(const struct trial *trial, double start)
{
    const double share = REPEAT_SHARE * setting_real(trial->settings, "max_seconds");
    const double seconds = fmin(fmax(share, MIN_REPEAT_SECONDS), MAX_REPEAT_SECONDS) /
                           (double)setting_count(trial->settings, "setups");
    return !team_any(trial->team, MPI_Wtime() - start > seconds);
}

int probe_judge(struct trial *trial, struct outcome *outcome, const char *format, ...)
{
    struct outcome own = {STATUS_OK, .error_bound = NAN};
    trial->settings->workload->judge(trial, &own);
    if (trial_agree(trial))
        return -1;
    outcome_spread_rejection(&own, trial->team);
    if (own.status != STATUS_WRONG)
        return 0;
    char run[ERROR_TEXT_SIZE / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run, sizeof run, format, arguments);
    va_end(arguments);
    outcome_reject(outcome, "%s (%s)", own.reason, run);
    return 0;
}

/* Writing the timed inputs again shows whether the calls so far have left them as they were. */
static int run_timed_probe(struct trial *trial, struct outcome *outcome)
{
    const struct workload *workload = trial->settings->workload;
    const uint64_t after_samples = watch_fingerprint(trial, WATCH_INPUT);
    workload->probes->load(trial, PROBE_TIMED, 0);
    const bool has_written = watch_fingerprint(trial, WATCH_INPUT) != after_samples;
    watch_poison(trial, WATCH_POISONED);
    if (trial_rerun(trial))
        return -1;
    workload->judge(trial, outcome);
    outcome_reject_ranks(outcome, trial, has_written, "it wrote to its inputs");
    outcome_spread_rejection(outcome, trial->team);
    return trial_agree(trial);
}

static bool has_round(const struct trial *trial, enum probe probe, int round, double start)
{
    return probe != PROBE_REPEATS || round < MIN_REPEATS || probe_has_time(trial, start);
}

static int run_probe(struct trial *trial, enum probe probe, struct outcome *outcome)
{
    const double start = MPI_Wtime();
    for (int round = 0; outcome->status != STATUS_WRONG && has_round(trial, probe, round, start);
         round++) {
        const char *inputs = trial->settings->workload->probes->load(trial, probe, round);
        if (!inputs)
            break;
        /* The repeats leave the last call's result in place, as a user's loop does. */
        if (probe != PROBE_REPEATS)
            watch_poison(trial, WATCH_POISONED);
        if (trial_rerun(trial) ||
            probe_judge(trial, outcome, "on %s%s", inputs,
                        probe == PROBE_REPEATS ? ", changed from call to call" : ""))
            return -1;
    }
    return 0;
}

int probes_run(struct trial *trial, struct outcome *outcome)
{
    if (run_timed_probe(trial, outcome))
        return -1;
    for (enum probe probe = PROBE_COVERAGE; probe <= PROBE_REPEATS; probe++)
        if (run_probe(trial, probe, outcome))
            return -1;
    return 0;
}
