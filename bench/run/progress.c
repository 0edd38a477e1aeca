#include "bench/run/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bench/record/tables.h"

/* A log gets a line every few seconds at first, and fewer as the run grows old. */
static const double LOG_PAUSE_SECONDS = 5, LOG_PAUSE_SHARE = 0.05;

enum { DEFAULT_COLUMNS = 80 };

/*
 * The finished cases show by what factor the estimates are off. One average case of those left
 * counts among them as if it had met its estimate, so that a few short cases do not decide the
 * factor for much longer ones.
 */
double forecast_seconds_left(const struct forecast *forecast)
{
    if (forecast->cases_left == 0)
        return 0;
    const double average = forecast->estimated_left / (double)forecast->cases_left;
    return forecast->estimated_left * (forecast->spent + average) /
           (forecast->estimated_done + average);
}

void progress_begin(struct progress *progress, size_t total)
{
    const double now = MPI_Wtime();
    *progress = (struct progress){isatty(STDERR_FILENO), total, now, now};
}

void progress_expect(struct progress *progress, double estimate)
{
    progress->forecast.cases_left += estimate > 0;
    progress->forecast.estimated_left += estimate;
}

static void format_time_left(double seconds, char *text, size_t size)
{
    if (seconds < 100)
        snprintf(text, size, ", about %.0f s left", ceil(seconds));
    else if (seconds < 6000)
        snprintf(text, size, ", about %.0f min left", seconds / 60);
    else
        snprintf(text, size, ", about %.1f h left", seconds / 3600);
}

static int terminal_columns(void)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return window.ws_col > 0 ? window.ws_col : DEFAULT_COLUMNS;
}

void progress_case_starts(struct progress *progress, size_t done, double estimate,
                          const char *label)
{
    const double now = MPI_Wtime(), elapsed = now - progress->started;
    progress->case_started = now;
    progress->case_estimate = estimate;
    const double pause = fmax(LOG_PAUSE_SECONDS, LOG_PAUSE_SHARE * elapsed);
    if (!progress->live && now - progress->last_line < pause)
        return;
    progress->last_line = now;

    char left[48], line[1024];
    format_time_left(forecast_seconds_left(&progress->forecast), left, sizeof left);
    snprintf(line, sizeof line, "%zu of %zu done%s; now %s", done, progress->total, left, label);
    if (progress->live)
        fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
    else
        fprintf(stderr, "rankbench: %s\n", line);
}

void progress_clear(const struct progress *progress)
{
    if (progress->live)
        fputs("\r\033[K", stderr);
}

void progress_update_forecast(struct progress *progress, enum status status)
{
    struct forecast *forecast = &progress->forecast;
    if (progress->case_estimate == 0)
        return;
    forecast->cases_left--;
    forecast->estimated_left -= progress->case_estimate;
    /* A case that broke off, as for want of memory, says nothing about its estimate. */
    if (status != STATUS_SKIPPED && status != STATUS_FAILED) {
        forecast->estimated_done += progress->case_estimate;
        forecast->spent += MPI_Wtime() - progress->case_started;
    }
    progress->case_estimate = 0;
}

void progress_case_ended(struct progress *progress, const char *label, const char *iteration_name,
                         const struct outcome *outcome)
{
    progress_update_forecast(progress, outcome->status);
    progress_clear(progress);
    if (outcome->history_count > 0)
        fprintf(stderr, "rankbench: residuals of %s\n", label);
    for (int64_t i = 0; i < outcome->history_count; i++)
        fprintf(stderr, "  %s %8" PRId64 "  residual %.6e\n", iteration_name,
                outcome->history[i].sweep, outcome->history[i].residual);
    if (*outcome->reason && outcome->status != STATUS_SKIPPED &&
        outcome->status != STATUS_UNCHECKED)
        fprintf(stderr, "rankbench: %s: %s: %s\n", status_name(outcome->status), label,
                outcome->reason);
}
