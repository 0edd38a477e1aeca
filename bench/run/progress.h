/* Tells standard error how the run is going: one live line on a terminal, few lines in a log. */
#pragma once

#include "kernels/workload.h"

/* The plan's estimates for the cases of this attempt, and how they have held. Times are seconds. */
struct forecast {
    size_t cases_left;
    double estimated_left;
    double estimated_done, spent; /* on the cases that have been timed */
};

double forecast_seconds_left(const struct forecast *forecast);

struct progress {
    bool live;
    size_t total;              /* cases, with those of earlier attempts */
    double started, last_line; /* seconds */
    struct forecast forecast;
    double case_started, case_estimate; /* seconds, of the running case; else 0 */
};

void progress_begin(struct progress *progress, size_t total);

/* Due for each case before the first one starts. An estimate is in seconds, or 0 for a case that
 * will not run. */
void progress_expect(struct progress *progress, double estimate);
void progress_case_starts(struct progress *progress, size_t done, double estimate,
                          const char *label);

/* Holds the time that the running case took against its estimate. */
void progress_update_forecast(struct progress *progress, enum status status);

/* Updates the forecast. Prints a solver's residuals, and at once what went wrong. */
void progress_case_ended(struct progress *progress, const char *label, const char *iteration_name,
                         const struct outcome *outcome);

/* Wipes the live line, for other text to follow. */
void progress_clear(const struct progress *progress);
