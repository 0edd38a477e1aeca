#include "bench/record/journal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* A case's id, a space and the reason. */
#define LAST_WORDS_FILE "last-words.txt"

static int note(const struct folder *folder, const char *event, const char *id, struct error *error)
{
    /* Not worth a wait for the disk: a dead node loses no more than a count of kills. */
    if (dprintf(folder->journal, "%s %s\n", event, id) < 0)
        return folder_fail(folder, "write", JOURNAL_FILE, error);
    return 0;
}

int journal_start(const struct folder *folder, const char *id, struct error *error)
{
    return note(folder, "start", id, error);
}

int journal_end(const struct folder *folder, const char *id, struct error *error)
{
    return note(folder, "end", id, error);
}

int journal_count_kills(const struct folder *folder, struct ledger *ledger, struct error *error)
{
    FILE *file = folder_read(folder, JOURNAL_FILE, error);
    if (!file)
        return error_status(error);
    char line[128], event[8], id[32];
    while (fgets(line, sizeof line, file)) {
        /* A torn line names no case, and costs no more than one count. */
        struct standing *standing =
            sscanf(line, "%7s %31s", event, id) == 2 ? ledger_find(ledger, id) : NULL;
        if (standing && strcmp(event, "start") == 0)
            standing->kills++;
        if (standing && strcmp(event, "end") == 0 && standing->kills > 0)
            standing->kills--;
    }
    fclose(file);
    return 0;
}

void last_words_leave(int directory, const struct last_words *words)
{
    const int descriptor = openat(directory, LAST_WORDS_FILE, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (descriptor < 0)
        return;
    const struct iovec parts[] = {
        {(void *)words->id, strlen(words->id)},
        {" ", 1},
        {(void *)words->reason, strlen(words->reason)},
    };
    if (writev(descriptor, parts, COUNT_OF(parts)) < 0)
        unlinkat(directory, LAST_WORDS_FILE, 0);
    close(descriptor);
}

bool last_words_read(const struct folder *folder, struct last_words *words)
{
    *words = (struct last_words){0};
    FILE *file = folder_read(folder, LAST_WORDS_FILE, &(struct error){0});
    if (!file)
        return false;
    const bool found = fread(words->id, CASE_ID_SIZE - 1, 1, file) == 1 && getc(file) == ' ' &&
                       fread(words->reason, 1, sizeof words->reason - 1, file) > 0;
    fclose(file);
    return found;
}

void last_words_clear(const struct folder *folder)
{
    unlinkat(folder->directory, LAST_WORDS_FILE, 0);
}
