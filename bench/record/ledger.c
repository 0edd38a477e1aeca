#include "bench/record/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"
#include "bench/record/tables.h"
#include "bench/text/csv_reader.h"

static int compare_id_with_standing(const void *id, const void *standing)
{
    return strcmp(id, (*(struct standing *const *)standing)->id);
}

static int compare_standings(const void *a, const void *b)
{
    return compare_id_with_standing((*(struct standing *const *)a)->id, b);
}

void ledger_init(struct ledger *ledger, const struct plan *plan)
{
    *ledger = (struct ledger){
        .cases = must(calloc(plan->count, sizeof(struct standing))),
        .by_id = (struct standing **)must(calloc(plan->count, sizeof(struct standing *))),
        .count = plan->count,
    };
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_case planned;
        plan_get(plan, i, &planned);
        memcpy(ledger->cases[i].id, planned.id, CASE_ID_SIZE);
        ledger->by_id[i] = &ledger->cases[i];
    }
    qsort((void *)ledger->by_id, ledger->count, sizeof(struct standing *), compare_standings);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        free(ledger->cases[i].reason);
    free(ledger->cases);
    free((void *)ledger->by_id);
}

struct standing *ledger_find(const struct ledger *ledger, const char *id)
{
    struct standing **found =
        (struct standing **)bsearch(id, (void *)ledger->by_id, ledger->count,
                                    sizeof(struct standing *), compare_id_with_standing);
    return found ? *found : NULL;
}

size_t ledger_count(const struct ledger *ledger, enum status status)
{
    size_t count = 0;
    for (size_t i = 0; i < ledger->count; i++)
        count += standing_is(&ledger->cases[i], status);
    return count;
}

static const char *text_in(const struct csv_reader *header, const struct csv_reader *row,
                           const char *column)
{
    return csv_cell(row, csv_find(header, column));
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

int ledger_enter(struct ledger *ledger, const struct csv_reader *header,
                 const struct csv_reader *row, struct error *error)
{
    const char *id = text_in(header, row, "case"), *status = text_in(header, row, "status");
    struct standing *standing = ledger_find(ledger, id);
    if (!standing)
        return error_set(error, "this job has no case '%s'", id);
    if (standing->finished)
        return error_set(error, "case %s has a second row", id);
    if (status_of_name(status) < 0)
        return error_set(error, "'%s' is no status", status);
    ledger->finished++;
    standing->finished = true;
    standing->status = (enum status)status_of_name(status);
    standing->reason = must(strdup(text_in(header, row, "reason")));
#define ENTER(column) standing->column = real_in(header, row, #column, error)
    ENTER(value);
    ENTER(iterations);
    ENTER(median_us);
    ENTER(ci95_low_us);
    ENTER(ci95_high_us);
    ENTER(us_per_iteration);
    ENTER(gb_per_s);
    ENTER(pct_of_peak);
    ENTER(throttled_samples);
    return error_status(error);
}
