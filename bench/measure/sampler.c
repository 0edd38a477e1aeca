#include "bench/measure/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "bench/config/settings.h"
#include "bench/exit.h"
#include "bench/measure/statistics.h"
#include "bench/measure/stream_check.h"
#include "bench/measure/tap.h"

/* Keeps the times of the trial's last run as the sample of that index. */
static void link_samples_keep(struct link_samples *samples, const struct trial *trial,
                              int64_t index)
{
    const int64_t first = index * trial->link_count, end = first + trial->link_count;
    if (end > samples->capacity) {
        samples->capacity = 2 * end;
        samples->times_us =
            must(reallocarray(samples->times_us, (size_t)samples->capacity, sizeof(double)));
    }
    for (int i = 0; i < trial->link_count; i++)
        samples->times_us[first + i] = trial->links[i].time_us;
}

/* Each has the lower rank first, so that the two ends of a pair sort together. */
static struct link_time *own_medians(const struct link_samples *samples, const struct trial *trial,
                                     int64_t sample_count)
{
    struct link_time *links = must(calloc((size_t)trial->link_count + 1, sizeof *links));
    double *times_us = must(calloc((size_t)sample_count, sizeof *times_us));
    for (int i = 0; i < trial->link_count; i++) {
        const struct link_time own = trial->links[i];
        for (int64_t sample = 0; sample < sample_count; sample++)
            times_us[sample] = samples->times_us[sample * trial->link_count + i];
        const bool is_second = own.peer != LINK_HOST && own.peer < own.rank;
        links[i] = is_second ? (struct link_time){own.peer, own.rank, own.bytes} : own;
        links[i].time_us = round(1e3 * summarise(times_us, sample_count).median_us) / 1e3;
    }
    free(times_us);
    return links;
}

/* Returns how many rank 0 got; 0 on the others. */
static int gather_ends(const struct team *team, const struct link_time *own, int own_count,
                       struct link_time **all)
{
    int *counts = must(calloc((size_t)team->size, sizeof *counts));
    int *offsets = must(calloc((size_t)team->size, sizeof *offsets));
    MPI_Gather(&own_count, 1, MPI_INT, counts, 1, MPI_INT, 0, team->comm);
    int total = 0;
    for (int rank = 0; rank < team->size; total += counts[rank++])
        offsets[rank] = total;
    *all = must(reallocarray(*all, (size_t)total + 1, sizeof **all));

    MPI_Datatype type;
    MPI_Type_contiguous(sizeof *own, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Gatherv(own, own_count, type, *all, counts, offsets, type, 0, team->comm);
    MPI_Type_free(&type);
    free(counts);
    free(offsets);
    return total;
}

static int by_rank_and_peer(const void *first, const void *second)
{
    const struct link_time *a = first, *b = second;
    return a->rank != b->rank ? a->rank - b->rank : a->peer - b->peer;
}

/* An exchange is over when both ends are done, so the slower one counts. */
static int merge_ends(struct link_time *links, int count)
{
    qsort(links, (size_t)count, sizeof *links, by_rank_and_peer);
    int merged = 0;
    for (int i = 0; i < count; i++)
        if (merged > 0 && by_rank_and_peer(&links[merged - 1], &links[i]) == 0)
            links[merged - 1].time_us = fmax(links[merged - 1].time_us, links[i].time_us);
        else
            links[merged++] = links[i];
    return merged;
}

/* Collective: gives the measurement its links, from as many samples as it has. */
static void link_samples_gather(struct link_samples *samples, const struct trial *trial,
                                struct measurement *measurement)
{
    if (!team_any(trial->team, trial->link_count > 0))
        return;
    struct link_time *own = own_medians(samples, trial, measurement->sample_count);
    const int ends = gather_ends(trial->team, own, trial->link_count, &samples->medians);
    free(own);
    measurement->link_count = merge_ends(samples->medians, ends);
    measurement->links = samples->medians;
}

static void link_samples_close(struct link_samples *samples)
{
    free(samples->times_us);
    free(samples->medians);
}

enum {
    MAX_SAMPLES = 10000, /* unless min_samples asks for more */
    MUTED_SAMPLES = 7,
};

/* What the ranks settle after each sample, as one maximum. */
enum { VOTE_TIME, VOTE_WAIT, VOTE_THROTTLED, VOTE_TIME_IS_UP, VOTE_STOP, VOTE_COUNT };

static void keep(struct sampler *sampler, struct sample sample)
{
    const int64_t index = sampler->count++;
    if (index == sampler->capacity) {
        sampler->capacity = 2 * index + 64;
        const size_t count = (size_t)sampler->capacity;
        sampler->samples = must(reallocarray(sampler->samples, count, sizeof sample));
        sampler->sorted_times = must(reallocarray(sampler->sorted_times, count, sizeof(double)));
    }
    sampler->samples[index] = sample;
    sampler->sorted_times[index] = sample.time_us;
}

static bool is_precise(struct summary summary, double target)
{
    const double reach =
        fmax(summary.ci95_high_us - summary.median_us, summary.median_us - summary.ci95_low_us);
    return target > 0 && reach <= target * summary.median_us;
}

/* When the samples of one set-up are enough. */
struct goal {
    int64_t min_count, max_count;
    double deadline_us, target_ci;
};

/* The first set-up gets its share of the limits. The others take as many samples as it did, so
 * that each weighs the same in the median. */
static struct goal goal_of(const struct sampler *sampler, const struct settings *settings)
{
    if (sampler->count > 0)
        return (struct goal){sampler->count_per_setup, sampler->count_per_setup, INFINITY};
    const int64_t setups = setting_count(settings, "setups");
    return (struct goal){
        .min_count = divide_up(setting_count(settings, "min_samples"), setups),
        .max_count = MAX_SAMPLES / setups,
        .deadline_us =
            wall_clock_us() + 1e6 * setting_real(settings, "max_seconds") / (double)setups,
        .target_ci = setting_real(settings, "target_ci"),
    };
}

static int sample_until_enough(struct sampler *sampler, struct trial *trial,
                               struct measurement *measurement)
{
    const struct goal goal = goal_of(sampler, trial->settings);
    int64_t next_check = goal.min_count;
    for (int64_t count = 1;; count++) {
        if (call_check_before(&sampler->calls, trial))
            return -1;
        const struct reading reading = timer_run(&sampler->timer, trial);
        if (trial_agree(trial))
            return -1;
        sampler->own.clock_mhz = fmin(sampler->own.clock_mhz, reading.clock_mhz);
        sampler->own.throttled_samples += reading.throttled;
        telemetry_poll(&sampler->telemetry);

        double votes[VOTE_COUNT] = {reading.time_us, reading.wait_us, reading.throttled,
                                    wall_clock_us() >= goal.deadline_us, sampler->stop_requested()};
        MPI_Allreduce(MPI_IN_PLACE, votes, VOTE_COUNT, MPI_DOUBLE, MPI_MAX, trial->team->comm);
        link_samples_keep(&sampler->links, trial, sampler->count);
        keep(sampler, (struct sample){votes[VOTE_TIME], votes[VOTE_THROTTLED] > 0});
        const double calls = (double)batch_timed_calls(&sampler->timer.batch);
        sampler->preempted += preemption_disturbs(votes[VOTE_WAIT], calls * votes[VOTE_TIME]);
        if (call_check_after(&sampler->calls, trial, sampler->count, votes[VOTE_TIME]))
            return -1;

        const bool must_end = votes[VOTE_TIME_IS_UP] > 0 || count >= goal.max_count;
        if (count >= goal.min_count && (must_end || count >= next_check)) {
            measurement->summary = summarise(sampler->sorted_times, sampler->count);
            if (must_end || is_precise(measurement->summary, goal.target_ci)) {
                sampler->count_per_setup = count;
                measurement->samples = sampler->samples;
                measurement->sample_count = sampler->count;
                measurement->preempted = 2 * sampler->preempted >= sampler->count;
                return 0;
            }
            next_check = count + divide_up(count, 4);
        }
        if (votes[VOTE_STOP] > 0) {
            measurement->stopped = true;
            return 0;
        }
    }
}

/* Where ranks wait for each other, a fast rank's time would be the slowest one's. */
static double time_own_work(struct sampler *sampler, struct trial *trial, int64_t samples)
{
    double times[MUTED_SAMPLES];
    const int64_t count = min_i64(divide_up(samples, 2), MUTED_SAMPLES);
    struct batch *batch = &sampler->timer.batch;
    struct tap tap;
    tap_attach(&tap, trial, NULL);
    /* Graphs hold the comm's old methods. A solver captures its own anew in this untimed run. */
    trial_reset(trial);
    const bool has_failed =
        trial_rerun(trial) || (batch->calls > 0 && batch_open(batch, trial, batch->calls));
    for (int64_t i = 0; i < count && !has_failed; i++)
        times[i] = timer_run(&sampler->timer, trial).time_us;
    tap_detach(&tap);
    return has_failed ? NAN : summarise(times, count).median_us;
}

static int take_samples(struct sampler *sampler, struct trial *trial,
                        struct measurement *measurement)
{
    if (sample_until_enough(sampler, trial, measurement))
        return -1;
    if (measurement->stopped)
        return 0;
    telemetry_read(&sampler->telemetry);
    sampler->own.telemetry = sampler->telemetry.peak;
    link_samples_gather(&sampler->links, trial, measurement);
    if (call_check_repeat(&sampler->calls, trial))
        return -1;
    if (trial->team->size == 1)
        sampler->own.compute_us = measurement->summary.median_us;
    else if (settings_traits(trial->settings) & TRAIT_OWN_MESSAGES)
        sampler->own.compute_us = NAN;
    else
        sampler->own.compute_us = time_own_work(sampler, trial, sampler->count_per_setup);
    return trial_agree(trial);
}

void sampler_begin_case(struct sampler *sampler)
{
    sampler->count = sampler->preempted = 0;
    sampler->own = (struct rank_result){.clock_mhz = NAN, .joules = NAN};
    telemetry_begin_case(&sampler->telemetry);
}

int sampler_run(struct sampler *sampler, struct trial *trial, struct measurement *measurement)
{
    telemetry_start(&sampler->telemetry, trial);
    timer_ready(&sampler->timer, trial);
    if (call_check_warm_up(&sampler->calls, trial) ||
        stream_check(&sampler->timer, trial, &sampler->calls.outcome))
        return -1;
    int status = -1;
    if (!timer_choose_batch(&sampler->timer, trial) &&
        !call_check_expect_batch(&sampler->calls, trial, batch_all_calls(&sampler->timer.batch))) {
        timer_begin(&sampler->timer, trial);
        status = take_samples(sampler, trial, measurement);
        timer_end(&sampler->timer, trial);
    }
    batch_close(&sampler->timer.batch);
    return status;
}

int sampler_measure_energy(struct sampler *sampler, struct trial *trial,
                           struct measurement *measurement)
{
    if (measurement->stopped || setting_word(trial->settings, "telemetry") != TELEMETRY_ENERGY)
        return 0;
    const struct energy energy =
        telemetry_measure_energy(&sampler->telemetry, trial, sampler->stop_requested);
    sampler->own.joules = energy.joules;
    measurement->stopped = energy.stopped;
    return error_status(trial->error);
}

void sampler_close(struct sampler *sampler)
{
    telemetry_close(&sampler->telemetry);
    scope_close(&sampler->timer.scope);
    link_samples_close(&sampler->links);
    free(sampler->samples);
    free(sampler->sorted_times);
}
