#include "bench/record/case_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "bench/record/tables.h"
#include "bench/text/csv_reader.h"

static int compare_id_with_state(const void *id, const void *state)
{
    return strcmp(id, (*(struct case_state *const *)state)->id);
}

static int compare_states(const void *a, const void *b)
{
    return compare_id_with_state((*(struct case_state *const *)a)->id, b);
}

void case_list_init(struct case_list *cases, const struct plan *plan)
{
    *cases = (struct case_list){
        .states = must(calloc(plan->count, sizeof(struct case_state))),
        .by_id = (struct case_state **)must(calloc(plan->count, sizeof(struct case_state *))),
        .count = plan->count,
    };
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        memcpy(cases->states[i].id, planned.id, CASE_ID_SIZE);
        cases->by_id[i] = &cases->states[i];
    }
    qsort((void *)cases->by_id, cases->count, sizeof(struct case_state *), compare_states);
}

void case_list_free(struct case_list *cases)
{
    for (size_t i = 0; i < cases->count; i++)
        free(cases->states[i].reason);
    free(cases->states);
    free((void *)cases->by_id);
}

struct case_state *case_list_find(const struct case_list *cases, const char *id)
{
    struct case_state **found = (struct case_state **)bsearch(
        id, (void *)cases->by_id, cases->count, sizeof(struct case_state *), compare_id_with_state);
    return found ? *found : NULL;
}

size_t case_list_count(const struct case_list *cases, enum status status)
{
    size_t count = 0;
    for (size_t i = 0; i < cases->count; i++)
        count += case_ended_as(&cases->states[i], status);
    return count;
}

/* Empty for a column that the folder lacks, because an earlier release began it. */
static const char *text_in(const struct csv_reader *header, const struct csv_reader *row,
                           const char *column)
{
    const int index = csv_find(header, column);
    return index < 0 ? "" : csv_cell(row, index);
}

static double real_in(const struct csv_reader *header, const struct csv_reader *row,
                      const char *column, struct error *error)
{
    const char *text = text_in(header, row, column);
    char *end = NULL;
    const double real = strtod(text, &end);
    if (*end)
        error_set(error, "%s: '%s' is no number", column, text);
    return *text ? real : NAN;
}

int case_list_enter(struct case_list *cases, const struct csv_reader *header,
                    const struct csv_reader *row, struct error *error)
{
    const char *id = text_in(header, row, "case"), *status = text_in(header, row, "status");
    struct case_state *state = case_list_find(cases, id);
    if (!state)
        return error_set(error, "this job has no case '%s'", id);
    if (state->finished)
        return error_set(error, "case %s has a second row", id);
    if (status_of_name(status) < 0)
        return error_set(error, "'%s' is no status", status);
    cases->finished++;
    state->finished = true;
    state->status = (enum status)status_of_name(status);
    state->reason = must(strdup(text_in(header, row, "reason")));
    state->preempted = strcmp(text_in(header, row, "preempted"), "true") == 0;
    state->shared_gpu = strcmp(text_in(header, row, "shared_gpu"), "true") == 0;
#define ENTER(column) state->column = real_in(header, row, #column, error)
    ENTER(value);
    ENTER(iterations);
    ENTER(median_us);
    ENTER(ci95_low_us);
    ENTER(ci95_high_us);
    ENTER(us_per_iteration);
    ENTER(setup_us);
    ENTER(gb_per_s);
    ENTER(pct_of_peak);
    ENTER(throttled_samples);
    ENTER(message_bytes);
    ENTER(algbw_gb_per_s);
    ENTER(busbw_gb_per_s);
    return error_status(error);
}

int case_enter_link_row(struct case_state *state, const struct csv_reader *header,
                        const struct csv_reader *row, struct error *error)
{
    case_enter_link(state, real_in(header, row, "bytes", error),
                    real_in(header, row, "time_us", error));
    return error_status(error);
}
