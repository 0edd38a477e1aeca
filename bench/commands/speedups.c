/*
 * `rankbench speedups` lends the rule of speed-ups to `report`, so that it is written once.
 *
 * Standard input is CSV with a row for each case. Its columns are the members of `struct timing`,
 * and the parameters of the method by their names. For each case with a speed-up, a line of the
 * output has its row, the row that it is compared with, and the speed-up. Rows count from 0.
 */
#include <stdlib.h>

#include "bench/commands/commands.h"
#include "bench/config/pool.h"
#include "bench/exit.h"
#include "bench/run/speedup.h"
#include "bench/text/csv_reader.h"

/* Empty for a column that the header lacks. */
static const char *cell(const struct csv_reader *header, const struct csv_reader *row,
                        const char *name)
{
    const int column = csv_find(header, name);
    return column < 0 ? "" : csv_cell(row, column);
}

static struct timing timing_in(struct scope *pool, const struct csv_reader *header,
                               const struct csv_reader *row)
{
    struct timing timing = {
        .benchmark = pool_printf(pool, "%s", cell(header, row, "benchmark")),
        .variant = pool_printf(pool, "%s", cell(header, row, "variant")),
        .baseline = pool_printf(pool, "%s", cell(header, row, "baseline")),
        .problem = pool_printf(pool, "%s", cell(header, row, "problem")),
        .compute_bound = *cell(header, row, "compute_bound") == '1',
        .size = strtod(cell(header, row, "size"), NULL),
        .time_us = strtod(cell(header, row, "time_us"), NULL),
    };
    for (int i = 0; i < CONDITION_COUNT; i++)
        timing.conditions[i] = pool_printf(pool, "%s", cell(header, row, SPEEDUP_CONDITIONS[i]));
    return timing;
}

int command_speedups(void)
{
    struct error error = {0};
    struct scope pool = {.error = &error};
    struct csv_reader header = {stdin}, row = {stdin};
    struct timing *timings = NULL;
    size_t count = 0;
    enum csv_found found = csv_read(&header);
    while (found == CSV_ROW && (found = csv_read(&row)) == CSV_ROW &&
           row.cell_count == header.cell_count)
        POOL_APPEND(&pool, timings, count, timing_in(&pool, &header, &row));
    if (found == CSV_END) {
        speedups_find(timings, count);
        for (size_t i = 0; i < count; i++)
            if (timings[i].against)
                printf("%zu %td %.17g\n", i, timings[i].against - timings, timings[i].speedup);
    } else {
        fprintf(stderr, "rankbench: speedups: row %zu of the input is not whole\n", count);
    }
    csv_free(&row);
    csv_free(&header);
    scope_close(&pool);
    return found == CSV_END ? EXIT_OK : EXIT_BAD_INPUT;
}
