/* RFC 4180 rows in the C locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct csv_row {
    FILE *file;
    bool started;
};

void csv_text(struct csv_row *row, const char *text);
void csv_count(struct csv_row *row, int64_t count); /* empty if negative */
void csv_real(struct csv_row *row, double real);    /* round-trips; empty if NaN */
void csv_flag(struct csv_row *row, bool flag);

/* Ends the row; the same struct then starts the next. */
void csv_end(struct csv_row *row);
