#include "bench/record/pending.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RANKS "ranks "
#define START "start "

/* A line that a kill has torn says nothing. */
static void read_lines(struct pending *pending, FILE *file, struct scope *pool)
{
    char *line = NULL, *end;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0 && (end = strchr(line, '\n'))) {
        *end = '\0';
        if (strncmp(line, RANKS, strlen(RANKS)) == 0)
            rank_counts_add(&pending->counts, line + strlen(RANKS), MAX_PREDICTED_RANKS,
                            &(struct error){0});
        if (strncmp(line, START, strlen(START)) == 0)
            POOL_APPEND(pool, pending->started, pending->started_count,
                        pool_printf(pool, "%s", line + strlen(START)));
    }
    free(line);
}

int pending_open(struct pending *pending, const struct folder *folder,
                 const struct rank_counts *asked, struct scope *pool, struct error *error)
{
    *pending = (struct pending){folder, *asked};
    FILE *file = folder_read(folder, PENDING_FILE, error);
    if (file) {
        read_lines(pending, file, pool);
        fclose(file);
    }
    if (error_status(error))
        return -1;
    if (asked->count == 0)
        return file && pending->counts.count == 0 ? pending_remove(pending, error) : 0;
    struct addition addition;
    file = addition_begin(&addition);
    for (int i = 0; i < asked->count; i++)
        fprintf(file, RANKS "%d\n", asked->values[i]);
    return folder_append(folder, PENDING_FILE, &addition, error);
}

int pending_note_start(const struct pending *pending, const char *id, struct error *error)
{
    struct addition addition;
    fprintf(addition_begin(&addition), START "%s\n", id);
    return folder_append(pending->folder, PENDING_FILE, &addition, error);
}

int pending_count_starts(const struct pending *pending, const char *id)
{
    int starts = 0;
    for (size_t i = 0; i < pending->started_count; i++)
        starts += strcmp(pending->started[i], id) == 0;
    return starts;
}

int pending_remove(const struct pending *pending, struct error *error)
{
    return unlinkat(pending->folder->directory, PENDING_FILE, 0)
               ? folder_fail(pending->folder, "remove", PENDING_FILE, error)
               : 0;
}
