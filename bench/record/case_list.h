/* What has become of each case of a plan, over all attempts. */
#pragma once

#include "bench/config/plan.h"

struct case_state {
    char id[CASE_ID_SIZE];
    bool finished; /* it has its row in results.csv, of which the fields below tell */
    int kills;     /* attempts that ended during this case and left no crash record */
    enum status status;
    char *reason;
    double value, iterations, median_us, ci95_low_us, ci95_high_us, us_per_iteration, setup_us;
    double gb_per_s, pct_of_peak, throttled_samples;
    double message_bytes, algbw_gb_per_s, busbw_gb_per_s;
    bool preempted, shared_gpu;
    double link_bytes, link_us; /* of its slowest row in links.csv; 0 if it has none */
};

static inline bool case_ended_as(const struct case_state *state, enum status status)
{
    return state->finished && state->status == status;
}

static inline bool case_succeeded(const struct case_state *state)
{
    return state->finished && status_is_success(state->status);
}

/* Whether its time may be compared with another. */
static inline bool case_is_sound(const struct case_state *state)
{
    return case_succeeded(state) && !state->preempted;
}

static inline void case_enter_link(struct case_state *state, double bytes, double time_us)
{
    if (time_us >= state->link_us) {
        state->link_bytes = bytes;
        state->link_us = time_us;
    }
}

struct case_list {
    struct case_state *states; /* in the plan's order */
    struct case_state **by_id;
    size_t count, finished;
};

void case_list_init(struct case_list *cases, const struct plan *plan);
void case_list_free(struct case_list *cases);

/* NULL if the plan has no such case. */
struct case_state *case_list_find(const struct case_list *cases, const char *id);

/* The finished cases with a status. */
size_t case_list_count(const struct case_list *cases, enum status status);

struct csv_reader;

/* Enters a row of results.csv, whose header is the row that `header` holds. */
int case_list_enter(struct case_list *cases, const struct csv_reader *header,
                    const struct csv_reader *row, struct error *error);

/* The same for a row of links.csv. */
int case_enter_link_row(struct case_state *state, const struct csv_reader *header,
                        const struct csv_reader *row, struct error *error);
