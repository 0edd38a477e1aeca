#include "bench/run/director.h"

#include "bench/record/journal.h"
#include "bench/run/label.h"
#include "bench/run/overview.h"

/*
 * A kill from outside looks just like one by the kernel for want of memory. So a killed case waits
 * until the others have had their turn, and is given up only when bad luck is out of the question.
 */
enum { KILLS_MAX = 10 };

static void record_end(struct director *director, size_t index,
                       const struct measurement *measurement)
{
    struct record *record = &director->record;
    struct plan_case planned;
    char label[LABEL_SIZE];
    plan_get(record->plan, index, &planned);
    record_case(record, &planned, measurement, &director->error);
    progress_case_ended(&director->progress, label_case(&planned, record->job->team.size, label),
                        &measurement->outcome);
}

static void record_without_run(struct director *director, size_t index, enum status status,
                               const char *reason)
{
    const struct measurement measurement = measurement_without_run(status, reason);
    record_end(director, index, &measurement);
}

static void record_last_words(struct director *director)
{
    const struct record *record = &director->record;
    struct last_words words;
    const struct standing *standing =
        last_words_read(&record->folder, &words) ? ledger_find(&record->ledger, words.id) : NULL;
    if (standing && !standing->finished)
        record_without_run(director, (size_t)(standing - record->ledger.cases), STATUS_FAILED,
                           words.reason);
    if (!error_status(&director->error))
        last_words_clear(&record->folder);
}

void director_begin(struct director *director, const struct availability *availability)
{
    const struct record *record = &director->record;
    const struct ledger *ledger = &record->ledger;
    const int ranks = record->job->team.size;
    director->availability = availability;
    if (ledger->finished == ledger->count)
        fprintf(stderr, "rankbench: %s is complete: nothing is left to run\n", record->folder.path);
    else
        fprintf(stderr, "rankbench: %s %s: %zu of %zu cases to run, on %d rank%s\n",
                record->folder.has_run ? "resuming" : "starting", record->folder.path,
                ledger->count - ledger->finished, ledger->count, ranks, ranks == 1 ? "" : "s");
    progress_begin(&director->progress, ledger->finished, ledger->count);
    record_last_words(director);
}

/* Starts the case at which the search stands, or records why it cannot run. */
static bool try_start(struct director *director)
{
    const struct record *record = &director->record;
    struct plan_case planned;
    struct error why_not = {0};
    char label[LABEL_SIZE];
    plan_get(record->plan, director->index, &planned);
    if (availability_of(director->availability, &planned, &why_not)) {
        record_without_run(director, director->index, STATUS_SKIPPED, why_not.text);
        return false;
    }
    if (director->kills == KILLS_MAX) {
        error_set(&why_not,
                  "the job was killed %d times during this case, maybe for want of memory",
                  KILLS_MAX);
        record_without_run(director, director->index, STATUS_FAILED, why_not.text);
        return false;
    }
    progress_case_starts(&director->progress, record->ledger.finished,
                         label_case(&planned, record->job->team.size, label));
    return journal_start(&record->folder, planned.id, &director->error) == 0;
}

int64_t director_next(struct director *director)
{
    const struct ledger *ledger = &director->record.ledger;
    for (; director->kills <= KILLS_MAX; director->kills++, director->index = 0)
        for (; director->index < ledger->count; director->index++) {
            const struct standing *standing = &ledger->cases[director->index];
            if (error_status(&director->error))
                return NO_CASE;
            if (!standing->finished && min_i64(standing->kills, KILLS_MAX) == director->kills &&
                try_start(director))
                return (int64_t)director->index;
        }
    return NO_CASE;
}

static void journal_end_of_case(struct director *director)
{
    const struct record *record = &director->record;
    journal_end(&record->folder, record->ledger.cases[director->index].id, &director->error);
}

void director_end_case(struct director *director, const struct measurement *measurement)
{
    if (!measurement->stopped)
        record_end(director, director->index, measurement);
    journal_end_of_case(director);
}

void director_hang(void *context, const char *reason)
{
    struct director *director = context;
    record_last_words(director);
    if (!director->record.ledger.cases[director->index].finished)
        record_without_run(director, director->index, STATUS_FAILED, reason);
    journal_end_of_case(director);
    director_finish(director, false);
}

enum exit_code director_finish(struct director *director, bool stopped)
{
    const struct record *record = &director->record;
    const struct ledger *ledger = &record->ledger;
    const bool complete = ledger->finished == ledger->count;
    progress_clear(&director->progress);
    overview_print(record);
    if (error_status(&director->error))
        fprintf(stderr, "rankbench: %s\n", director->error.text);
    if (!complete)
        fprintf(stderr, "rankbench: %s. --resume runs the rest, with this --out: %s\n",
                stopped ? "stopped by a signal" : "this job cannot go on", record->folder.path);

    const size_t ok = ledger_count(ledger, STATUS_OK);
    if (error_status(&director->error))
        return EXIT_CASE_FAILED;
    if (!complete && stopped)
        return EXIT_STOPPED;
    return ok > 0 && ok + ledger_count(ledger, STATUS_SKIPPED) == ledger->count ? EXIT_OK
                                                                                : EXIT_CASE_FAILED;
}
