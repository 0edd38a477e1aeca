#include "bench/text/grid.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/exit.h"

/* In characters of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void add_cell(struct grid *grid, const char *title, bool left_aligned, const char *text)
{
    assert(grid->next_column < GRID_COLUMNS_MAX);
    struct grid_column *column = &grid->columns[grid->next_column++];
    column->title = title;
    column->left_aligned = left_aligned;
    if (width_of(text) > column->width)
        column->width = width_of(text);
    if (grid->cell_count == grid->capacity) {
        grid->capacity = 2 * grid->capacity + GRID_COLUMNS_MAX;
        grid->cells = (char **)must(realloc((void *)grid->cells, grid->capacity * sizeof(char *)));
    }
    grid->cells[grid->cell_count++] = must(strdup(text));
}

void grid_word(struct grid *grid, const char *title, const char *text)
{
    add_cell(grid, title, true, text);
}

void grid_figure(struct grid *grid, const char *title, const char *text)
{
    add_cell(grid, title, false, text);
}

void grid_end_row(struct grid *grid)
{
    grid->column_count = grid->next_column;
    grid->next_column = 0;
}

/* The titles, if `cells` is NULL. */
static void print_row(const struct grid *grid, char *const *cells)
{
    int spaces = 0; /* held back, so that no line ends in them */
    for (int i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];
        if (column->width == 0)
            continue;
        const char *text = cells ? cells[i] : column->title;
        const int title_width = width_of(column->title);
        const int padding =
            (column->width > title_width ? column->width : title_width) - width_of(text);
        spaces += 2 + (column->left_aligned ? 0 : padding);
        if (*text) {
            printf("%*s%s", spaces, "", text);
            spaces = 0;
        }
        spaces += column->left_aligned ? padding : 0;
    }
    putchar('\n');
}

void grid_print(struct grid *grid)
{
    print_row(grid, NULL);
    for (size_t first = 0; first < grid->cell_count; first += (size_t)grid->column_count)
        print_row(grid, &grid->cells[first]);
    for (size_t i = 0; i < grid->cell_count; i++)
        free(grid->cells[i]);
    free((void *)grid->cells);
}
