#include "bench/measure/lockstep.h"

#include <math.h>
#include <stdlib.h>

#include "bench/exit.h"

enum {
    MIN_RUNS = 5,
    USUAL_RUNS = 256, /* if `max_seconds` allows */
    MAX_RUNS = 1024,
    RUNS_FOR_EACH_JOINED = 4,
};

/* The median time of a run in which `joined` consecutive runs wait for each other. */
static double joined_run_us(const struct lockstep_runs *runs, int joined)
{
    double totals_us[MAX_RUNS] = {0};
    for (int first = 0; first < runs->count; first++)
        for (int stretch = 0; stretch < MAX_STRETCHES; stretch++) {
            double longest_us = 0;
            for (int run = first; run < first + joined; run++) {
                const double time_us = runs->stretches_us[run % runs->count][stretch];
                longest_us = time_us > longest_us ? time_us : longest_us;
            }
            totals_us[first] += longest_us;
        }
    return summarise(totals_us, runs->count).median_us;
}

static double lost_fraction(const struct lockstep_runs *runs, int joined)
{
    return runs->slowest_us > 0 ? fmax(joined_run_us(runs, joined) / runs->slowest_us - 1, 0) : 0;
}

struct waiting lockstep_waiting(const struct lockstep_runs *runs, int ranks)
{
    /* With fewer than half of the runs in each, one disturbed run does not decide the median. */
    const int most = (int)max_i64((runs->count - 1) / 2, 1);
    const int joined = (int)min_i64(divide_up(ranks, runs->workers), most);
    struct waiting waiting = {(int)min_i64((int64_t)joined * runs->workers, ranks),
                              lost_fraction(runs, joined)};
    if (joined > 1)
        waiting.per_doubling = fmax(waiting.fraction - lost_fraction(runs, 1), 0) / log2(joined);
    return waiting;
}

/* What the ranks settle after each run, as one maximum. */
enum { VOTE_TIME, VOTE_STRETCHES, VOTE_WAIT, VOTE_TIME_IS_UP, VOTE_STOP, VOTE_COUNT };

/* Raises the stretches to the worker's, and returns the sum of its own. The rest of the run is its
 * last stretch, unless there is no room for that. */
static double merge_stretches(const struct worker *worker, double *longest_us)
{
    const struct stretches *own = &worker->stretches;
    double sum_us = 0;
    for (int i = 0; i <= own->count && i < MAX_STRETCHES; i++) {
        const double time_us =
            i < own->count ? own->times_us[i] : fmax(worker->reading.time_us - sum_us, 0);
        longest_us[i] = fmax(longest_us[i], time_us);
        sum_us += time_us;
    }
    return sum_us;
}

static void vote_on_run(const struct crew *crew, double *longest_us, double *votes)
{
    for (const struct worker *each = crew->workers; each < crew->workers + crew->count; each++) {
        votes[VOTE_TIME] = fmax(votes[VOTE_TIME], each->reading.time_us);
        votes[VOTE_STRETCHES] = fmax(votes[VOTE_STRETCHES], merge_stretches(each, longest_us));
        votes[VOTE_WAIT] = fmax(votes[VOTE_WAIT], each->reading.wait_us);
    }
    MPI_Allreduce(MPI_IN_PLACE, votes, VOTE_COUNT, MPI_DOUBLE, MPI_MAX,
                  crew->workers->trial.team->comm);
}

int lockstep_measure(struct crew *crew, int workers, bool (*stop_requested)(void),
                     struct measurement *measurement, struct waiting *waiting)
{
    struct trial *trial = &crew->workers->trial;
    const int ranks = trial->team->parts;
    const int64_t wanted =
        min_i64(max_i64(RUNS_FOR_EACH_JOINED * divide_up(ranks, workers), USUAL_RUNS), MAX_RUNS);
    struct lockstep_runs runs = {must(calloc(MAX_RUNS, sizeof *runs.stretches_us)), 0, workers};
    double times_us[MAX_RUNS], sums_us[MAX_RUNS];
    int preempted = 0;

    crew_run(crew); /* to warm up */
    const double deadline_us = wall_clock_us() + 1e6 * setting_real(trial->settings, "max_seconds");
    for (bool goes_on = true; goes_on && !trial_agree(trial); runs.count++) {
        crew_run(crew);
        double votes[VOTE_COUNT] = {
            [VOTE_TIME_IS_UP] = wall_clock_us() >= deadline_us, [VOTE_STOP] = stop_requested()};
        vote_on_run(crew, runs.stretches_us[runs.count], votes);
        times_us[runs.count] = votes[VOTE_TIME];
        sums_us[runs.count] = votes[VOTE_STRETCHES];
        preempted += preemption_disturbs(votes[VOTE_WAIT], votes[VOTE_TIME]);
        measurement->stopped = votes[VOTE_STOP] > 0;
        goes_on = !measurement->stopped &&
                  runs.count + 1 < (votes[VOTE_TIME_IS_UP] > 0 ? MIN_RUNS : wanted);
    }
    if (!trial_agree(trial) && !measurement->stopped) {
        MPI_Allreduce(MPI_IN_PLACE, runs.stretches_us, runs.count * MAX_STRETCHES, MPI_DOUBLE,
                      MPI_MAX, trial->team->comm);
        runs.slowest_us = summarise(sums_us, runs.count).median_us;
        *waiting = lockstep_waiting(&runs, ranks);
        measurement->preempted |= 2 * preempted >= runs.count;
        if (workers > trial->team->size)
            measurement->summary = summarise(times_us, runs.count);
    }
    free(runs.stretches_us);
    return error_status(trial->error);
}
