/* Reads back what csv.h wrote, and tells a whole row from one that a dying run left torn. */
#pragma once

#include <stdio.h>

#include "kernels/core/base.h"

enum csv_found { CSV_ROW, CSV_TORN, CSV_DAMAGED, CSV_END };

struct csv_reader {
    FILE *file;
    int64_t line; /* on which the last row ended */
    char *raw;    /* the last row as the file has it, with its line end */
    size_t raw_size;
    char *cells; /* the texts of its cells, each ended by a NUL */
    int cell_count;
};

/* Passes over empty lines. A read error looks like the end: ask ferror. */
enum csv_found csv_read(struct csv_reader *reader);

const char *csv_cell(const struct csv_reader *reader, int column);

/* The first column whose cell is `text`, or -1. */
int csv_find(const struct csv_reader *reader, const char *text);

/* The file stays open. */
void csv_free(struct csv_reader *reader);
