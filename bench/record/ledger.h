/* What has become of each case of a plan, over all attempts. */
#pragma once

#include "bench/config/plan.h"

struct standing {
    char id[CASE_ID_SIZE];
    bool finished; /* it has its row in results.csv, of which the fields below tell */
    int kills;     /* attempts that ended during this case and left no word why */
    enum status status;
    char *reason;
    double value, iterations, median_us, ci95_low_us, ci95_high_us, us_per_iteration;
    double gb_per_s, pct_of_peak, throttled_samples;
};

static inline bool standing_is(const struct standing *standing, enum status status)
{
    return standing->finished && standing->status == status;
}

struct ledger {
    struct standing *cases; /* in the plan's order */
    struct standing **by_id;
    size_t count, finished;
};

void ledger_init(struct ledger *ledger, const struct plan *plan);
void ledger_free(struct ledger *ledger);

/* NULL if the plan has no such case. */
struct standing *ledger_find(const struct ledger *ledger, const char *id);

/* The finished cases with a status. */
size_t ledger_count(const struct ledger *ledger, enum status status);

struct csv_reader;

/* Enters a row of results.csv, whose header is the row that `header` holds. */
int ledger_enter(struct ledger *ledger, const struct csv_reader *header,
                 const struct csv_reader *row, struct error *error);
