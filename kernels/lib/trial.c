#include "kernels/lib/trial.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "kernels/lib/process_gpu.h"

/* By word, since each workload lists only the types that it offers. */
enum dtype settings_dtype(const struct settings *settings)
{
    if (!setting_find(settings, "dtype"))
        return DTYPE_F64;
    const int dtype = setting_word_among(settings, "dtype", WORDS_OF(EACH_DTYPE));
    /* A workload reads a word of its own itself. */
    return dtype < 0 ? DTYPE_I32 : (enum dtype)dtype;
}

int64_t settings_global_size(const struct settings *settings)
{
    const int64_t size = setting_count(settings, "size");
    if (settings_scaling(settings) == SCALING_STRONG)
        return size;
    /* No machine holds or counts more, and the product must not overflow. */
    const int64_t ranks = setting_count(settings, "ranks");
    return min_i64(size, INT64_MAX / 16 / ranks) * ranks;
}

int trial_rerun(struct trial *trial)
{
    if (trial_agree(trial))
        return -1;
    trial_run(trial);
    return trial_agree(trial);
}

void restore_floating_point(bool in_all_threads)
{
#pragma omp parallel if (in_all_threads)
    fesetenv(FE_DFL_ENV);
}

int trial_agree(struct trial *trial)
{
    if (trial->plugin_case)
        restore_floating_point(!trial->gpu);
    if (trial->gpu)
        gpu_check(trial->error);
    return team_agree(trial->team, trial->error);
}

/* The verdicts of a check, and the ranks that they name. */

enum { MAX_NAMED_RANKS = 8, CAUSE_SIZE = 256, PLACE_SIZE = MPI_MAX_PROCESSOR_NAME + 64 };

#define OUT_OF_BOUNDS "%s is off by %.3g, where %.3g is allowed"

void outcome_reject(struct outcome *outcome, const char *format, ...)
{
    if (outcome->status == STATUS_WRONG)
        return;
    outcome->status = STATUS_WRONG;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->reason, sizeof outcome->reason, format, arguments);
    va_end(arguments);
}

void outcome_unconverged(struct outcome *outcome, const char *format, ...)
{
    if (outcome->status != STATUS_OK)
        return;
    outcome->status = STATUS_UNCONVERGED;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome->reason, sizeof outcome->reason, format, arguments);
    va_end(arguments);
}

void outcome_require(struct outcome *outcome, const char *what, double error, double bound)
{
    if (!(error <= bound))
        outcome_reject(outcome, OUT_OF_BOUNDS, what, error, bound);
}

void outcome_spread_rejection(struct outcome *outcome, const struct team *team)
{
    struct error rejection = {0};
    if (outcome->status == STATUS_WRONG)
        error_set(&rejection, "%s", outcome->reason);
    if (team_spread_error(team, &rejection))
        outcome_reject(outcome, "%s", rejection.text);
}

struct finding {
    char place[PLACE_SIZE], cause[CAUSE_SIZE];
};

static void describe_place(const struct trial *trial, char *place)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(host, &length);
    const bool on_gpu = trial->gpu;
    snprintf(place, PLACE_SIZE, "rank %d on %s%s%s", trial->team->rank, host,
             on_gpu ? ", GPU " : "", on_gpu ? gpu_current()->info.bus_id : "");
}

/* Collective: the finding of the rank with the highest severity, which then drops out. */
static struct finding take_worst(const struct team *team, struct finding own, double *severity)
{
    if (team_broadcast_highest(team, *severity, &own, sizeof own) == team->rank)
        *severity = 0;
    return own;
}

int outcome_reject_ranks(struct outcome *outcome, const struct trial *trial, double severity,
                         const char *format, ...)
{
    const struct team *team = trial->team;
    const int64_t wrong_ranks = team_count(team, severity > 0);
    if (wrong_ranks == 0)
        return 0;
    struct finding own = {"", ""};
    describe_place(trial, own.place);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(own.cause, sizeof own.cause, format, arguments);
    va_end(arguments);

    const struct finding worst = take_worst(team, own, &severity);
    const bool causes_differ = team_any(team, strcmp(own.cause, worst.cause) != 0);
    if (team->size > 1 && wrong_ranks == team->size && !causes_differ) {
        outcome_reject(outcome, "%s", worst.cause);
        return -1;
    }
    char others[ERROR_TEXT_SIZE] = "";
    for (int64_t named = 1; named < min_i64(wrong_ranks, MAX_NAMED_RANKS); named++)
        snprintf(others + strlen(others), sizeof others - strlen(others), "; %s%s",
                 named == 1 ? "also wrong: " : "", take_worst(team, own, &severity).place);
    if (wrong_ranks > MAX_NAMED_RANKS)
        snprintf(others + strlen(others), sizeof others - strlen(others), "; and %" PRId64 " more",
                 wrong_ranks - MAX_NAMED_RANKS);
    outcome_reject(outcome, "%s: %s%s", worst.place, worst.cause, others);
    return -1;
}

static bool is_within_bound(struct deviation deviation)
{
    return deviation.error <= deviation.bound;
}

void outcome_require_on_ranks(struct outcome *outcome, const struct trial *trial, const char *what,
                              struct deviation own)
{
    outcome_reject_ranks(outcome, trial, is_within_bound(own) ? 0 : fmax(1, deviation_ratio(own)),
                         OUT_OF_BOUNDS, what, own.error, own.bound);
}

void outcome_require_total(struct outcome *outcome, const struct trial *trial, const char *what,
                           struct deviation total, struct deviation own_part)
{
    if (!team_any(trial->team, !is_within_bound(total)))
        return;
    char part[CAUSE_SIZE / 2];
    snprintf(part, sizeof part, "a rank's part of %s", what);
    if (trial->team->size > 1)
        outcome_require_on_ranks(outcome, trial, part, own_part);
    outcome_require_on_ranks(outcome, trial, what, total);
}

void outcome_require_elements(struct outcome *outcome, const struct trial *trial, const char *array,
                              struct deviation own_worst)
{
    struct deviation worst = own_worst;
    team_broadcast_highest(trial->team, deviation_ratio(worst), &worst, sizeof worst);
    if (isnan(outcome->error_bound) || !is_within_bound(worst)) {
        outcome->error = worst.error;
        outcome->error_bound = worst.bound;
    }
    char element[CAUSE_SIZE / 2];
    snprintf(element, sizeof element, "element %" PRId64 " of %s", own_worst.index, array);
    outcome_require_on_ranks(outcome, trial, element, own_worst);
}
