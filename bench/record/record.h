/* The result folder of a run, as rank 0 keeps it. No moment of death loses a finished case. */
#pragma once

#include "bench/measure/measurement.h"
#include "bench/place/job.h"
#include "bench/record/case_list.h"
#include "bench/record/folder.h"
#include "bench/record/inputs.h"
#include "bench/record/tables.h"
#include "bench/text/csv_reader.h"

struct record_options {
    const char *out; /* NULL for a new folder under results/ */
    bool resume;
    char *const *arguments; /* the command's, its name first, then NULL */
};

struct record {
    const struct job *job;
    const struct plan *plan;
    struct folder folder;
    struct case_list cases;
    struct inputs inputs;
    struct kept_columns columns[TABLE_COUNT]; /* that this folder's files have */
    struct csv_reader results_header;
    int attempt;
};

/* Starts a folder, or checks and repairs one. Unless every case is finished, this is then a new
 * attempt. The plan must have a case. record_close is due after a failure too. */
int record_open(struct record *record, const struct job *job, const struct plan *plan,
                const struct record_options *options, struct error *error);
void record_close(struct record *record);

/* Writes all rows of a case that has ended, and enters it in the case list. It refuses a case whose
 * input file has changed. */
int record_case(struct record *record, const struct plan_case *planned,
                const struct measurement *measurement, struct error *error);
