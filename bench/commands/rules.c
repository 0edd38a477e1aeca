/*
 * Lends the rules of speed-ups and of leads to `report`, so that each is written once. Standard
 * input is CSV with a row for each case.
 *
 * `rankbench speedups`: the columns are the members of `struct timing`, and the parameters of the
 * method by their names. For each case with a speed-up, a line of the output has its row, the row
 * that it is compared with, and the speed-up. Rows count from 0.
 *
 * `rankbench leads`: the columns are the members of `struct message_time`. The output's first line
 * has the sentences. Then each row gets a line with its `leads`, `over_nccl` and `name`.
 */
#include <stdlib.h>

#include "bench/commands/commands.h"
#include "bench/config/pool.h"
#include "bench/exit.h"
#include "bench/run/leads.h"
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

static struct message_time message_time_in(struct scope *pool, const struct csv_reader *header,
                                           const struct csv_reader *row)
{
    return (struct message_time){
        .variant = pool_printf(pool, "%s", cell(header, row, "variant")),
        .comm = pool_printf(pool, "%s", cell(header, row, "comm")),
        .algorithm = pool_printf(pool, "%s", cell(header, row, "algorithm")),
        .shared_gpu = *cell(header, row, "shared_gpu") == '1',
        .bytes = strtod(cell(header, row, "bytes"), NULL),
        .time_us = strtod(cell(header, row, "time_us"), NULL),
        .low_us = strtod(cell(header, row, "low_us"), NULL),
        .high_us = strtod(cell(header, row, "high_us"), NULL),
    };
}

struct input {
    struct error error;
    struct scope pool;
    struct csv_reader header, row;
    enum csv_found found;
};

static void input_open(struct input *input)
{
    *input = (struct input){.pool.error = &input->error, .header = {stdin}, .row = {stdin}};
    input->found = csv_read(&input->header);
}

static bool input_next(struct input *input)
{
    return input->found == CSV_ROW && (input->found = csv_read(&input->row)) == CSV_ROW &&
           input->row.cell_count == input->header.cell_count;
}

static int input_close(struct input *input, const char *command, size_t rows_taken)
{
    if (input->found != CSV_END)
        fprintf(stderr, "rankbench: %s: row %zu of the input is not whole\n", command, rows_taken);
    csv_free(&input->row);
    csv_free(&input->header);
    scope_close(&input->pool);
    return input->found == CSV_END ? EXIT_OK : EXIT_BAD_INPUT;
}

int command_speedups(void)
{
    struct input input;
    struct timing *timings = NULL;
    size_t count = 0;
    for (input_open(&input); input_next(&input);)
        POOL_APPEND(&input.pool, timings, count, timing_in(&input.pool, &input.header, &input.row));
    if (input.found == CSV_END) {
        speedups_find(timings, count);
        for (size_t i = 0; i < count; i++)
            if (timings[i].against)
                printf("%zu %td %.17g\n", i, timings[i].against - timings, timings[i].speedup);
    }
    return input_close(&input, "speedups", count);
}

int command_leads(void)
{
    struct input input;
    struct message_time *times = NULL;
    size_t count = 0;
    for (input_open(&input); input_next(&input);)
        POOL_APPEND(&input.pool, times, count,
                    message_time_in(&input.pool, &input.header, &input.row));
    if (input.found == CSV_END) {
        puts(leads_find(&input.pool, times, count));
        for (size_t i = 0; i < count; i++)
            printf("%d %.17g %s\n", times[i].leads, times[i].over_nccl, times[i].name);
    }
    return input_close(&input, "leads", count);
}
