/* Text in aligned columns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { GRID_COLUMNS_MAX = 48 };

/* Starts zeroed. Every row has the same columns in the same order. */
struct grid {
    struct grid_column {
        const char *title;
        bool left_aligned;
        int width; /* of its widest cell */
    } columns[GRID_COLUMNS_MAX];
    int column_count, next_column;
    char **cells;
    size_t cell_count, capacity;
};

void grid_word(struct grid *grid, const char *title, const char *text);
void grid_figure(struct grid *grid, const char *title, const char *text);
void grid_end_row(struct grid *grid);

/* To standard output, without the columns that are empty. Frees the cells. */
void grid_print(struct grid *grid);
