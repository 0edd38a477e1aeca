#include "bench/predict/predictor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/config/estimate.h"
#include "bench/config/identity.h"
#include "bench/exit.h"
#include "bench/predict/replay.h"
#include "bench/predict/share.h"
#include "bench/run/guard.h"
#include "bench/run/label.h"
#include "bench/run/stop.h"
#include "bench/text/warning.h"

enum {
    NO_TARGET = -1,
    MAX_STARTS = 3, /* a kill from outside looks like one for want of memory, and seldom repeats */
};

/* Of what the job's shape will rule out, before the cases have taken their time. */
static void warn_early(const struct predictor *predictor)
{
    const struct record *record = predictor->record;
    const struct rank_counts *counts = &predictor->pending.counts;
    struct error why_not = {0};
    for (size_t i = 0; i < record->cases.count && !error_status(&why_not); i++) {
        struct plan_case planned;
        plan_get(record->plan, i, &planned);
        if (record->cases.states[i].finished || !target_shares_work(&planned.settings) ||
            setting_count(&planned.settings, "ranks") != record->job->team.size)
            continue;
        for (int j = 0; j < counts->count; j++)
            target_check(record->job, &planned.settings, counts->values[j], &why_not);
    }
    if (error_status(&why_not))
        print_warning("a prediction will be refused: %s", why_not.text);
}

int predictor_open(struct predictor *predictor, const struct record *record,
                   const struct rank_counts *counts, struct error *error)
{
    *predictor = (struct predictor){record, error, .pool.error = error};
    if (pending_open(&predictor->pending, &record->folder, counts, &predictor->pool, error) ||
        !predictor_has_work(predictor))
        return error_status(error);
    if (!crash_record_read(&record->folder, &predictor->crash))
        predictor->crash = (struct crash_record){0};
    warn_early(predictor);
    return terms_open(&predictor->terms, &record->folder, &predictor->pool, error);
}

void predictor_close(struct predictor *predictor)
{
    scope_close(&predictor->pool);
}

/* The base case at the target's ranks, under an id that no real case has. */
static struct plan_case share_of(const struct plan_case *base, int ranks)
{
    struct plan_case share = *base;
    struct settings defaults;
    settings_defaults(&defaults, base->settings.workload);
    settings_set_count(&share.settings, "ranks", ranks);
    identity_format(base->id, &share.settings, &defaults, share.id);
    return share;
}

static struct term term_of(const struct job *job, const struct plan_case *base, int ranks,
                           int measured_ranks, const struct measurement *measurement)
{
    const struct job_extent extent = job_extent(job, measured_ranks);
    return (struct term){base->id,
                         ranks,
                         .measured_ranks = measured_ranks,
                         .measured_nodes = extent.nodes,
                         .summary = measurement->summary,
                         .hidden_share = NAN,
                         .preempted = measurement->preempted,
                         .reason = ""};
}

static void refuse(struct predictor *predictor, const struct plan_case *base, int ranks,
                   const char *reason)
{
    const struct measurement none = measurement_without_run(STATUS_SKIPPED, reason);
    struct term term = term_of(predictor->record->job, base, ranks,
                               (int)setting_count(&base->settings, "ranks"), &none);
    term.reason = none.outcome.reason;
    terms_append(&predictor->terms, &term, predictor->error);
}

/* That of the target's share, or 0 for a target that is done or will be refused. */
static double seconds_due(struct predictor *predictor, struct target target)
{
    struct plan_case base;
    plan_get(predictor->record->plan, (size_t)target.index, &base);
    if (terms_reason(&predictor->terms, base.id, target.ranks) ||
        target_check(predictor->record->job, &base.settings, target.ranks, &(struct error){0}))
        return 0;
    const struct plan_case share = share_of(&base, target.ranks);
    return estimate_seconds(&share);
}

/* Refuses what it can at once, up to a target that must be measured. */
static struct target next_target(struct predictor *predictor)
{
    const struct job *job = predictor->record->job;
    while (predictor->next < predictor->targets.count && !error_status(predictor->error)) {
        const struct target target = predictor->targets.items[predictor->next++];
        struct plan_case base;
        struct error why_not = {0};
        plan_get(predictor->record->plan, (size_t)target.index, &base);
        if (terms_reason(&predictor->terms, base.id, target.ranks))
            continue;
        const struct plan_case share = share_of(&base, target.ranks);
        if (strcmp(share.id, predictor->crash.id) == 0)
            error_set(&why_not, "%s", predictor->crash.reason);
        if (pending_count_starts(&predictor->pending, share.id) >= MAX_STARTS)
            error_set(&why_not, "the job ended %d times during it, maybe for want of memory",
                      MAX_STARTS);
        if (target_check(job, &base.settings, target.ranks, &why_not) || error_status(&why_not)) {
            refuse(predictor, &base, target.ranks, why_not.text);
            continue;
        }
        if (pending_note_start(&predictor->pending, share.id, predictor->error))
            break;
        char label[LABEL_SIZE];
        progress_case_starts(&predictor->progress, predictor->next - 1, estimate_seconds(&share),
                             pool_printf(&predictor->pool, "predicting %s",
                                         label_case(&share, job->team.size, label)));
        return target;
    }
    return (struct target){NO_TARGET};
}

/* The powers of two, one full node, and all of the base case's ranks. */
static bool is_replayed_on(const struct job *job, int ranks, int base_ranks)
{
    const bool fills_first_node =
        ranks < base_ranks && job->places[ranks - 1].node == 0 && job->places[ranks].node > 0;
    return (ranks & (ranks - 1)) == 0 || fills_first_node || ranks == base_ranks;
}

static bool went_well(const struct measurement *measurement)
{
    return status_is_success(measurement->outcome.status) && !measurement->stopped;
}

/* Collective, as are the next two. Each returns the measurement that ended it. */
static struct measurement replay_calls(struct predictor *predictor, struct runner *runner,
                                       const struct plan_case *base, int target_ranks,
                                       const struct call_log *log)
{
    const int base_ranks = (int)setting_count(&base->settings, "ranks");
    const int node_ranks = target_node_ranks(runner->job, &base->settings, target_ranks);
    struct measurement all = measurement_without_run(STATUS_OK, "");
    for (int ranks = 2; ranks <= base_ranks; ranks++)
        for (int i = 0; i < log->count && is_replayed_on(runner->job, ranks, base_ranks); i++) {
            const struct target_call call = {log, &log->calls[i], node_ranks};
            const struct replay_result result =
                replay_measure(runner, &base->settings, &call, ranks);
            if (!went_well(&result.measurement))
                return result.measurement;
            all.preempted |= result.measurement.preempted;
            struct term term = term_of(runner->job, base, target_ranks, ranks, &result.measurement);
            term.call = &log->calls[i];
            term.call_index = i;
            term.node_peers = replay_node_peers(&call);
            term.summary = (struct summary){result.time_us, NAN, NAN, NAN, NAN};
            term.hidden_share = result.hidden_share;
            if (predictor)
                terms_append(&predictor->terms, &term, predictor->error);
        }
    return all;
}

static struct measurement measure_terms(struct predictor *predictor, struct runner *runner,
                                        const struct plan_case *base, struct target target,
                                        struct call_log *log)
{
    const struct plan_case planned = share_of(base, target.ranks);
    const int ranks = (int)setting_count(&base->settings, "ranks");
    const int node_ranks = target_node_ranks(runner->job, &base->settings, target.ranks);
    const int present = fullest_node_ranks(runner->job, ranks);
    struct waiting waiting = {0};
    const struct share share = {
        ranks,
        target.iterations,
        target_outgrows_node(runner->job, &base->settings, target.ranks),
        stand_ins_count(&runner->budget, &planned.settings, ranks, node_ranks - present),
        log,
        &waiting};
    struct measurement measurement;
    share_measure(runner, &planned.settings, &share, &measurement);
    if (!went_well(&measurement))
        return measurement;
    team_await(&runner->job->team, log, sizeof *log);
    struct error why_not = {0};
    if (replay_check(log, &why_not))
        return measurement_without_run(STATUS_SKIPPED, why_not.text);
    struct term compute = term_of(runner->job, base, target.ranks, share.ranks, &measurement);
    compute.node_ranks = node_ranks;
    compute.waiting = waiting;
    if (!(settings_traits(&base->settings) & TRAIT_GPU))
        compute.measured_node_ranks = present + share.stand_ins.total;
    measurement = replay_calls(predictor, runner, base, target.ranks, log);
    compute.preempted |= measurement.preempted;
    if (predictor && went_well(&measurement)) {
        terms_append(&predictor->terms, &compute, predictor->error);
        predictor->unfilled +=
            compute.measured_node_ranks && compute.measured_node_ranks < node_ranks;
    }
    return measurement;
}

static struct measurement measure_target(struct predictor *predictor, struct runner *runner,
                                         const struct plan *plan, struct target target)
{
    struct plan_case base;
    plan_get(plan, (size_t)target.index, &base);
    const struct plan_case share = share_of(&base, target.ranks);
    struct call_log *log = must(malloc(sizeof *log));
    guard_enter(&share);
    const struct measurement last = measure_terms(predictor, runner, &base, target, log);
    guard_leave();
    free(log);
    if (predictor && !last.stopped && !went_well(&last))
        refuse(predictor, &base, target.ranks, last.outcome.reason);
    return last;
}

/* Each reason once, with the first target that it holds for. */
static void print_outcome(struct predictor *predictor)
{
    const struct record *record = predictor->record;
    struct map *told = map_new(&predictor->pool);
    size_t asked = 0, measured = 0;
    for (size_t i = 0; i < predictor->targets.count; i++) {
        const struct target target = predictor->targets.items[i];
        struct plan_case base;
        char label[LABEL_SIZE];
        plan_get(record->plan, (size_t)target.index, &base);
        const char *reason = terms_reason(&predictor->terms, base.id, target.ranks);
        asked += target.ranks > record->job->team.size;
        measured += target.ranks > record->job->team.size && !*reason;
        if (!*reason || *map_slot(told, reason))
            continue;
        *map_slot(told, reason) = reason;
        fprintf(stderr, "rankbench: cannot predict %s on %d ranks: %s\n",
                label_case(&base, record->job->team.size, label), target.ranks, reason);
    }
    if (asked == 0)
        fprintf(stderr, "rankbench: nothing to predict: no case that shares work has succeeded\n");
    else
        fprintf(stderr, "rankbench: measured the terms of %zu of %zu predictions%s\n", measured,
                asked, measured ? "; rankbench report shows them" : "");
    if (predictor->unfilled > 0)
        print_warning(
            "%zu of the shares ran on a node that was not as full as the "
            "target's, which widens the band; give the job the whole node, or fill the node "
            "with ranks",
            predictor->unfilled);
}

static enum prediction_end measure_targets(struct predictor *predictor, struct runner *runner,
                                           const struct plan *plan)
{
    const struct team *team = &runner->job->team;
    while (!team_any(team, stop_requested())) {
        struct target target = predictor ? next_target(predictor) : (struct target){0};
        team_await(team, &target, sizeof target);
        if (target.index == NO_TARGET)
            return predictor && error_status(predictor->error) ? PREDICTION_FAILED
                                                               : PREDICTION_DONE;
        const struct measurement last = measure_target(predictor, runner, plan, target);
        if (predictor)
            progress_update_forecast(&predictor->progress, last.outcome.status);
        if (last.stopped || last.fatal)
            return last.stopped ? PREDICTION_STOPPED : PREDICTION_FAILED;
    }
    return PREDICTION_STOPPED;
}

enum prediction_end predictor_run(struct predictor *predictor, struct runner *runner,
                                  const struct plan *plan)
{
    if (!predictor)
        return measure_targets(NULL, runner, plan);
    predictor->targets =
        targets_list(&predictor->pool, predictor->record, &predictor->pending.counts);
    progress_begin(&predictor->progress, predictor->targets.count);
    for (size_t i = 0; i < predictor->targets.count; i++)
        progress_expect(&predictor->progress, seconds_due(predictor, predictor->targets.items[i]));
    const enum prediction_end end = measure_targets(predictor, runner, plan);
    progress_clear(&predictor->progress);
    if (end == PREDICTION_DONE) {
        print_outcome(predictor);
        pending_remove(&predictor->pending, predictor->error);
    }
    return end;
}

void predictor_hang(void *context, const char *reason)
{
    (void)context;
    fprintf(stderr, "\nrankbench: %s\nrankbench: " PREDICTOR_ADVICE "\n", reason);
}
