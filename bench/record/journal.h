/*
 * Which case an attempt died in, and why. Rank 0 notes each case's start and end. Any rank that
 * crashes or hangs leaves last words; a kill leaves none.
 */
#pragma once

#include "bench/record/folder.h"
#include "bench/record/ledger.h"

int journal_start(const struct folder *folder, const char *id, struct error *error);
int journal_end(const struct folder *folder, const char *id, struct error *error);

/* Counts as `kills` each case's starts that have no end. */
int journal_count_kills(const struct folder *folder, struct ledger *ledger, struct error *error);

struct last_words {
    char id[CASE_ID_SIZE];
    char reason[ERROR_TEXT_SIZE];
};

/* Safe in a signal handler. `directory` is the folder's descriptor. The first to speak is kept. */
void last_words_leave(int directory, const struct last_words *words);

/* Whether there are any. */
bool last_words_read(const struct folder *folder, struct last_words *words);
void last_words_clear(const struct folder *folder);
