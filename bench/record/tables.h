/* The CSV files that grow by a case: their columns, and what goes into them. */
#pragma once

#include <limits.h>

#include "bench/config/plan.h"
#include "bench/measure/measurement.h"
#include "bench/place/job.h"

/* All that is known of a case that has ended. */
struct entry {
    const struct job *job;
    const struct plan *plan;
    const struct plan_case *planned;
    const struct measurement *measurement;
    int attempt;
};

struct cells;

struct table {
    const char *file;
    int64_t (*row_count)(const struct entry *entry);
    void (*columns)(struct cells *cells, const struct entry *entry, int64_t row);
    int added_columns; /* its last ones, which the first release did not write */
    bool on_demand;    /* the file appears with its first row */
};

/* A case counts as finished once it has its row in the last, TABLE_RESULTS. */
enum { TABLE_SAMPLES, TABLE_RANKS, TABLE_RESIDUALS, TABLE_LINKS, TABLE_RESULTS, TABLE_COUNT };
extern const struct table tables[TABLE_COUNT];

/* The keys that came after the first release. Their columns lie among those of the parameters. */
#define LATER_PARAMETERS WORDS("partition", "allreduce", "in_place")

/* What a file has of a table's columns: the first `count`, without some of LATER_PARAMETERS. */
struct kept_columns {
    int count;
    unsigned lacking; /* a bit for each */
};
enum { ALL_COLUMNS = INT_MAX };

void table_write_header(const struct table *table, struct kept_columns columns,
                        const struct job *job, const struct plan *plan, FILE *file);
void table_write_rows(const struct table *table, struct kept_columns columns,
                      const struct entry *entry, FILE *file);

const char *status_name(enum status status);

/* -1 for a text that names no status. */
int status_of_name(const char *name);
