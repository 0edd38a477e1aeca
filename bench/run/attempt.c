#include "bench/run/attempt.h"

#include <limits.h>
#include <stdlib.h>

#include "bench/config/estimate.h"
#include "bench/measure/ceiling.h"
#include "bench/predict/predictor.h"
#include "bench/record/crash_record.h"
#include "bench/record/journal.h"
#include "bench/run/guard.h"
#include "bench/run/label.h"
#include "bench/run/overview.h"
#include "bench/run/progress.h"
#include "bench/run/stop.h"

enum { NO_CASE = -1 };

/* Rank 0's part in a run: it chooses each case, records it, and tells the user. */
struct coordinator {
    struct record record;
    const struct availability *availability;
    struct progress progress;
    struct error error; /* why results cannot be written */
    /* The search for the next case: cases are taken in order of their kills, then of the plan. */
    int kills;
    size_t index;
    bool has_predictions_left;
};

static bool coordinator_has_all_cases(const struct coordinator *coordinator)
{
    return coordinator->record.cases.finished == coordinator->record.cases.count;
}

/*
 * A kill from outside looks just like one by the kernel for want of memory. So a killed case waits
 * until the others have had their turn, and is given up only when bad luck is out of the question.
 */
enum { MAX_KILLS = 10 };

static void record_end(struct coordinator *coordinator, size_t index,
                       const struct measurement *measurement)
{
    struct record *record = &coordinator->record;
    struct plan_case planned;
    char label[LABEL_SIZE];
    plan_get(record->plan, index, &planned);
    record_case(record, &planned, measurement, &coordinator->error);
    progress_case_ended(&coordinator->progress, label_case(&planned, record->job->team.size, label),
                        workload_iteration_name(planned.settings.workload), &measurement->outcome);
}

static void record_without_run(struct coordinator *coordinator, size_t index, enum status status,
                               const char *reason)
{
    const struct measurement measurement = measurement_without_run(status, reason);
    record_end(coordinator, index, &measurement);
}

static void record_crashed_case(struct coordinator *coordinator)
{
    const struct record *record = &coordinator->record;
    struct crash_record crash;
    const struct case_state *state = crash_record_read(&record->folder, &crash)
                                         ? case_list_find(&record->cases, crash.id)
                                         : NULL;
    if (state && !state->finished)
        record_without_run(coordinator, (size_t)(state - record->cases.states), STATUS_FAILED,
                           crash.reason);
    if (!error_status(&coordinator->error))
        crash_record_clear(&record->folder);
}

/* 0 for a case that is finished, or will be recorded without a run. */
static double seconds_due(const struct coordinator *coordinator, size_t index)
{
    const struct record *record = &coordinator->record;
    const struct case_state *state = &record->cases.states[index];
    struct plan_case planned;
    plan_get(record->plan, index, &planned);
    if (state->finished || state->kills >= MAX_KILLS ||
        setting_count(&planned.settings, "ranks") > record->job->team.size ||
        availability_of(coordinator->availability, &planned, &(struct error){0}))
        return 0;
    return estimate_seconds(&planned);
}

/* With the record open: announces the run, and records the case that ended the last attempt. */
static void coordinator_begin(struct coordinator *coordinator,
                              const struct availability *availability)
{
    const struct record *record = &coordinator->record;
    const struct case_list *cases = &record->cases;
    const int ranks = record->job->team.size;
    coordinator->availability = availability;
    if (coordinator_has_all_cases(coordinator) && !coordinator->has_predictions_left)
        fprintf(stderr, "rankbench: %s is complete: nothing is left to run\n", record->folder.path);
    else
        fprintf(stderr, "rankbench: %s %s: %zu of %zu cases to run, on %d rank%s\n",
                record->folder.has_run ? "resuming" : "starting", record->folder.path,
                cases->count - cases->finished, cases->count, ranks, ranks == 1 ? "" : "s");
    progress_begin(&coordinator->progress, cases->count);
    record_crashed_case(coordinator);
    for (size_t index = 0; index < cases->count; index++)
        progress_expect(&coordinator->progress, seconds_due(coordinator, index));
}

/* Starts the case at which the search stands, or records why it cannot run. */
static bool try_start(struct coordinator *coordinator)
{
    const struct record *record = &coordinator->record;
    struct plan_case planned;
    struct error why_not = {0};
    char label[LABEL_SIZE];
    plan_get(record->plan, coordinator->index, &planned);
    if (availability_of(coordinator->availability, &planned, &why_not)) {
        record_without_run(coordinator, coordinator->index, STATUS_SKIPPED, why_not.text);
        return false;
    }
    if (coordinator->kills == MAX_KILLS) {
        error_set(&why_not,
                  "the job was killed %d times during this case, maybe for want of memory",
                  MAX_KILLS);
        record_without_run(coordinator, coordinator->index, STATUS_FAILED, why_not.text);
        return false;
    }
    progress_case_starts(&coordinator->progress, record->cases.finished,
                         seconds_due(coordinator, coordinator->index),
                         label_case(&planned, record->job->team.size, label));
    return journal_start(&record->folder, planned.id, &coordinator->error) == 0;
}

/* Starts the next case and returns its index in the plan, or NO_CASE. */
static int64_t coordinator_next(struct coordinator *coordinator)
{
    const struct case_list *cases = &coordinator->record.cases;
    for (; coordinator->kills <= MAX_KILLS; coordinator->kills++, coordinator->index = 0)
        for (; coordinator->index < cases->count; coordinator->index++) {
            const struct case_state *state = &cases->states[coordinator->index];
            if (error_status(&coordinator->error))
                return NO_CASE;
            if (!state->finished && min_i64(state->kills, MAX_KILLS) == coordinator->kills &&
                try_start(coordinator))
                return (int64_t)coordinator->index;
        }
    return NO_CASE;
}

static void journal_end_of_case(struct coordinator *coordinator)
{
    const struct record *record = &coordinator->record;
    journal_end(&record->folder, record->cases.states[coordinator->index].id, &coordinator->error);
}

/* Ends the case that coordinator_next started. */
static void coordinator_end_case(struct coordinator *coordinator,
                                 const struct measurement *measurement)
{
    if (!measurement->stopped)
        record_end(coordinator, coordinator->index, measurement);
    journal_end_of_case(coordinator);
}

/* Prints the overview, and how to go on. `stopped` is by a signal. */
static enum exit_code coordinator_finish(struct coordinator *coordinator, bool stopped)
{
    const struct record *record = &coordinator->record;
    const struct case_list *cases = &record->cases;
    const bool complete =
        coordinator_has_all_cases(coordinator) && !coordinator->has_predictions_left;
    progress_clear(&coordinator->progress);
    overview_print(record);
    if (error_status(&coordinator->error))
        fprintf(stderr, "rankbench: %s\n", coordinator->error.text);
    if (!complete)
        fprintf(stderr, "rankbench: %s. --resume runs the rest, with this --out: %s\n",
                stopped ? "stopped by a signal" : "this job cannot go on", record->folder.path);

    const size_t ok = case_list_count(cases, STATUS_OK) + case_list_count(cases, STATUS_UNCHECKED);
    if (error_status(&coordinator->error))
        return EXIT_CASE_FAILED;
    if (!complete)
        return stopped ? EXIT_STOPPED : EXIT_CASE_FAILED;
    return ok > 0 && ok + case_list_count(cases, STATUS_SKIPPED) == cases->count ? EXIT_OK
                                                                                 : EXIT_CASE_FAILED;
}

/* For guard_options.on_hang, with the coordinator as context: ends the case and the run. */
static void coordinator_hang(void *context, const char *reason)
{
    struct coordinator *coordinator = context;
    record_crashed_case(coordinator);
    if (!coordinator->record.cases.states[coordinator->index].finished)
        record_without_run(coordinator, coordinator->index, STATUS_FAILED, reason);
    journal_end_of_case(coordinator);
    coordinator_finish(coordinator, false);
}

struct attempt {
    const struct job *job;
    const struct plan *plan;
    /* On rank 0 alone: */
    struct coordinator *coordinator;
    struct predictor *predictor;

    struct runner runner;
    struct ceilings ceilings;
};

static void measure(struct attempt *attempt, const struct settings *settings,
                    struct measurement *measurement)
{
    const double ceiling = ceilings_get(&attempt->ceilings, settings);
    runner_run(&attempt->runner, settings, measurement);
    if (measurement->sample_count > 0)
        measurement->peak_gb_per_s = ceiling;
}

/* Returns whether a signal ended the run. */
static bool run_cases(struct attempt *attempt)
{
    const struct team *team = &attempt->job->team;
    while (!team_any(team, stop_requested())) {
        int64_t index = attempt->coordinator ? coordinator_next(attempt->coordinator) : NO_CASE;
        team_await(team, &index, sizeof index);
        if (index == NO_CASE)
            return false;

        struct plan_case planned;
        struct measurement measurement;
        plan_get(attempt->plan, (size_t)index, &planned);
        guard_enter(&planned);
        measure(attempt, &planned.settings, &measurement);
        guard_leave();
        if (attempt->coordinator)
            coordinator_end_case(attempt->coordinator, &measurement);
        if (measurement.stopped || measurement.fatal)
            return measurement.stopped;
    }
    return true;
}

/* Returns whether a signal ended the run. */
static bool predict(struct attempt *attempt, const char *folder)
{
    struct coordinator *coordinator = attempt->coordinator;
    bool is_due =
        coordinator && coordinator->has_predictions_left && coordinator_has_all_cases(coordinator);
    team_await(&attempt->job->team, &is_due, sizeof is_due);
    if (!is_due)
        return false;
    guard_open(&(struct guard_options){attempt->job, &attempt->runner.error, folder, predictor_hang,
                                       .advice = PREDICTOR_ADVICE});
    const enum prediction_end end =
        predictor_run(attempt->predictor, &attempt->runner, attempt->plan);
    guard_close();
    if (coordinator)
        coordinator->has_predictions_left = end != PREDICTION_DONE;
    return end == PREDICTION_STOPPED;
}

static enum exit_code run_in(struct attempt *attempt, const char *folder)
{
    runner_open(&attempt->runner, attempt->job, stop_requested);
    ceilings_open(&attempt->ceilings, &attempt->runner);
    guard_open(&(struct guard_options){attempt->job, &attempt->runner.error, folder,
                                       coordinator_hang, attempt->coordinator,
                                       .note = attempt->runner.ragged_note});
    bool stopped = run_cases(attempt);
    guard_close();
    if (!stopped)
        stopped = predict(attempt, folder);
    enum exit_code code =
        attempt->coordinator ? coordinator_finish(attempt->coordinator, stopped) : EXIT_OK;
    team_await(&attempt->job->team, &code, sizeof code);
    ceilings_close(&attempt->ceilings);
    runner_close(&attempt->runner);
    return code;
}

/* On rank 0. */
static int open_folder(struct attempt *attempt, const struct availability *availability,
                       const struct record_options *options,
                       const struct rank_counts *predicted_ranks, char folder[PATH_MAX])
{
    struct coordinator *coordinator = attempt->coordinator;
    struct record *record = &coordinator->record;
    if (record_open(record, attempt->job, attempt->plan, options, &coordinator->error) ||
        predictor_open(attempt->predictor, record, predicted_ranks, &coordinator->error))
        return -1;
    if (!realpath(record->folder.path, folder))
        return folder_fail(&record->folder, "find", "", &coordinator->error);
    coordinator->has_predictions_left = predictor_has_work(attempt->predictor);
    coordinator_begin(coordinator, availability);
    return 0;
}

enum exit_code attempt_run(const struct job *job, const struct plan *plan,
                           const struct availability *availability,
                           const struct record_options *options,
                           const struct rank_counts *predicted_ranks, struct error *error)
{
    struct coordinator coordinator = {0};
    struct predictor predictor = {0};
    struct attempt attempt = {job, plan};
    char folder[PATH_MAX] = "";
    if (job->team.rank == 0) {
        attempt.coordinator = &coordinator;
        attempt.predictor = &predictor;
        if (open_folder(&attempt, availability, options, predicted_ranks, folder))
            *error = coordinator.error;
    }
    team_await(&job->team, error, sizeof *error);
    team_await(&job->team, folder, sizeof folder);
    const enum exit_code code = error_status(error) ? EXIT_BAD_INPUT : run_in(&attempt, folder);
    if (attempt.coordinator) {
        predictor_close(&predictor);
        record_close(&coordinator.record);
    }
    return code;
}
