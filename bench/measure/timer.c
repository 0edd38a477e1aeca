#include "bench/measure/timer.h"

#include <math.h>
#include <time.h>

#include "bench/config/settings.h"
#include "bench/place/threads.h"
#include "kernels/lib/process_gpu.h"

/* A GPU below this share of its rated clock counts as throttled. */
static const double FULL_CLOCK_SHARE = 0.9;
/* A batch lasts this long at least, so that what happens once in it does not count. */
static const double BATCH_US = 1000;
/* No disturbance makes a short batch last this long. */
static const double SURELY_LONG_US = 50000;
/* Time to queue a whole batch, even from Python, so that the GPU never waits for the host. */
static const double BATCH_HOLD_SECONDS = 0.1;
enum { FLUSH_CACHE_MULTIPLE = 2, WORDS_IN_CACHE_LINE = 8 };

double wall_clock_us(void)
{
    static time_t first_second; /* keeps the number small, and so its nanoseconds */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!first_second)
        first_second = now.tv_sec;
    return (double)(now.tv_sec - first_second) * 1e6 + (double)now.tv_nsec / 1e3;
}

static void make_flush_buffer(struct timer *timer)
{
    const int64_t count = FLUSH_CACHE_MULTIPLE * timer->place->cache_bytes / 8;
    uint64_t *flush_buffer = scope_alloc(&timer->scope, HOST, count, sizeof *flush_buffer);
    if (!flush_buffer)
        return;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < count; i++)
        flush_buffer[i] = (uint64_t)i;
    timer->flush_buffer = flush_buffer;
    timer->flush_words = count;
}

int timer_ready(struct timer *timer, const struct trial *trial)
{
    if (trial->gpu)
        gpu_settle();
    if (trial->gpu && !timer->gpu)
        timer->gpu = gpu_timer_create(&timer->scope, true);
    if (!trial->gpu && !timer->flush_buffer && setting_word(trial->settings, "cache") == CACHE_COLD)
        make_flush_buffer(timer);
    return error_status(timer->scope.error);
}

void timer_begin(struct timer *timer, const struct trial *trial)
{
    const bool on_host = !trial->gpu;
    if (on_host)
        threads_pin_main();
    /* The host has no part in the time between two events. */
    if (setting_word(trial->settings, "timer") != TIMER_EVENTS &&
        timer->batch.kind == BATCH_BY_WALL)
        timer->preemption = preemption_open(on_host ? timer->place->threads : 1);
}

void timer_end(struct timer *timer, const struct trial *trial)
{
    preemption_close(&timer->preemption);
    if (!trial->gpu)
        threads_unpin_main();
}

static void flush_cache(const struct timer *timer, struct gpu *gpu)
{
    if (gpu) {
        gpu_timer_evict(timer->gpu);
        return;
    }
    const volatile uint64_t *flush_buffer = timer->flush_buffer;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < timer->flush_words; i += WORDS_IN_CACHE_LINE)
        (void)flush_buffer[i];
}

static void start_together(struct timer *timer, const struct trial *trial)
{
    if (trial->gpu)
        gpu_synchronize(gpu_current(), STREAM_COMPUTE);
    if (timer->line_up)
        timer->line_up(timer);
    else
        MPI_Barrier(trial->team->comm);
}

static double time_by_wall(struct timer *timer, struct trial *trial)
{
    start_together(timer, trial);
    const double start = wall_clock_us();
    batch_run(&timer->batch, trial);
    if (trial->gpu)
        gpu_synchronize(gpu_current(), STREAM_COMPUTE);
    return wall_clock_us() - start;
}

static double time_by_events(struct gpu_timer *timer, struct trial *trial)
{
    gpu_timer_start(timer);
    trial_run(trial);
    return gpu_timer_stop_us(timer);
}

static double time_batch_by_events(struct timer *timer, struct trial *trial)
{
    start_together(timer, trial); /* no rank may write to a buffer that another still poisons */
    gpu_timer_hold(timer->gpu, BATCH_HOLD_SECONDS);
    batch_lead_in(&timer->batch, trial);
    gpu_timer_restart(timer->gpu);
    batch_run(&timer->batch, trial);
    return gpu_timer_stop_us(timer->gpu);
}

static double time_calls(struct timer *timer, struct trial *trial)
{
    if (timer->batch.kind != BATCH_BY_WALL)
        return time_batch_by_events(timer, trial);
    return setting_word(trial->settings, "timer") == TIMER_EVENTS
               ? time_by_events(timer->gpu, trial)
               : time_by_wall(timer, trial);
}

/* The shorter of two tries, since one that is disturbed would end the search at too few calls. */
static int try_batch(struct timer *timer, struct trial *trial, double *time_us)
{
    *time_us = INFINITY;
    for (int i = 0; i < 2; i++) {
        trial_reset(trial);
        const double own_us = time_calls(timer, trial);
        if (trial_agree(trial))
            return -1;
        *time_us = fmin(*time_us, team_max(trial->team, own_us));
        if (*time_us >= SURELY_LONG_US)
            break;
    }
    return 0;
}

int timer_choose_batch(struct timer *timer, struct trial *trial)
{
    if (setting_word(trial->settings, "timer") != TIMER_BATCH)
        return 0;
    const int64_t most = batch_max_calls(trial);
    for (int64_t calls = 1;;) {
        double time_us;
        if (batch_open(&timer->batch, trial, calls))
            return -1;
        if (calls == most)
            return 0;
        if (try_batch(timer, trial, &time_us))
            return -1;
        if (time_us >= BATCH_US)
            return 0;
        /* A quarter more than seems needed, so that the next try is the last. */
        calls = min_i64(most, (int64_t)ceil(1.25 * (double)calls * BATCH_US / fmax(time_us, 1)));
    }
}

struct reading timer_run(struct timer *timer, struct trial *trial)
{
    const double calls = (double)batch_timed_calls(&timer->batch);
    trial_reset(trial);
    if (setting_word(trial->settings, "cache") == CACHE_COLD && timer->batch.calls == 0)
        flush_cache(timer, trial->gpu);
    preemption_wait_us(&timer->preemption);
    struct reading reading = {.time_us = time_calls(timer, trial) / calls, .clock_mhz = NAN};
    reading.wait_us = preemption_wait_us(&timer->preemption);
    reading.time_us = round(reading.time_us * 1e3) / 1e3; /* no timer sees less than 1 ns */
    if (trial->gpu) {
        reading.clock_mhz = round(gpu_timer_clock_mhz(timer->gpu));
        reading.throttled = reading.clock_mhz < FULL_CLOCK_SHARE * timer->place->gpu.clock_mhz;
    }
    return reading;
}
