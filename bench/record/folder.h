/* A result folder's files: one run at a time writes them, and what it wrote is on the disk. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "kernels/core/error.h"

#define MANIFEST_FILE "run.yaml"
#define JOURNAL_FILE "journal.txt"
#define CRASH_RECORD_FILE "last-words.txt"
#define PENDING_FILE "prediction.pending"
#define DRAFT_FILE ".draft"

struct folder {
    char *path;    /* as the user knows it */
    int directory; /* a descriptor of it */
    int journal;   /* a descriptor for appending to JOURNAL_FILE, which holds the lock */
    bool has_run;  /* an earlier attempt has written here */
};

/* Makes the folder if need be, and locks it. Only with `resume` may it hold a run. A NULL `path`
 * stands for a new folder results/NAME-DATE-TIME. folder_close is due after a failure too. */
int folder_open(struct folder *folder, const char *path, const char *name, bool resume,
                struct error *error);
void folder_close(struct folder *folder);

/* Blames a file for what `errno` says. Returns -1. */
int folder_fail(const struct folder *folder, const char *verb, const char *file,
                struct error *error);

/* NULL without an error if there is no such file. */
FILE *folder_read(const struct folder *folder, const char *file, struct error *error);

/* Text on its way to the end of a file. It must stay at one address. */
struct addition {
    FILE *stream;
    char *text;
    size_t size;
};

FILE *addition_begin(struct addition *addition);

/* Ends the addition, and appends all of it or nothing. */
int folder_append(const struct folder *folder, const char *file, struct addition *addition,
                  struct error *error);

/* A draft takes the place of a file in one step, or is discarded. There is one at a time. */
FILE *folder_draft(const struct folder *folder, struct error *error);
int folder_publish(const struct folder *folder, FILE *draft, const char *file, struct error *error);
void folder_discard(const struct folder *folder, FILE *draft);
