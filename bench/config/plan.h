/*
 * A config, checked and expanded into cases.
 *
 * Every case's settings hold the workload's parameters and the common ones: scaling, ranks, seed,
 * comm, cache, timer, min_samples, max_seconds, target_ci and case_timeout (a real: seconds, 0 for
 * none). `ranks` is a number, and `timer` is `events` or `wall`.
 */
#pragma once

#include <stdio.h>

#include "bench/config/plan_options.h"
#include "kernels/workload.h"

enum { CASE_ID_SIZE = 17, SETTING_TEXT_SIZE = 256 };

struct plan_case {
    char id[CASE_ID_SIZE]; /* the `case` column: a hash of the case's identity */
    const char *benchmark;
    struct settings settings;
    bool variant_named; /* the config asks for this variant by name, not through `all` */
    const char *origin; /* FILE:LINE of its benchmark */
};

struct plan {
    const char *name; /* the config's file name, without folder and extension */
    size_t count;     /* can be 0, in a job of a study */
    /* Columns for the cases' parameters, without those of ROLE_SAMPLING; then NULL. `variant` is
     * no setting, and not among them. */
    const char *const *columns;
};

/* Reads no input file but the config; every rank of a job gets the same plan. */
struct plan *plan_load(const struct plan_options *options, struct error *error);
void plan_free(struct plan *plan);

/* Cases of one problem are neighbours. What `result` points to lives as long as the plan. */
void plan_get(const struct plan *plan, size_t index, struct plan_case *result);

/* Runs each problem's `check`. */
int plan_check_inputs(const struct plan *plan, struct error *error);

/* The config with --set and --only applied and paths absolute, as YAML that gives the same plan:
 * a block mapping that starts in column 0, without comments or document markers. */
void plan_write_config(const struct plan *plan, FILE *file);

/* A variant's case with every parameter at its default, on `ranks` ranks and the wall clock. */
void settings_init(struct settings *settings, const struct workload *workload,
                   const struct variant *variant, int ranks);

/* Whether two cases have one workload and agree in every setting of ROLE_PROBLEM. */
bool settings_same_problem(const struct settings *a, const struct settings *b);

/* As the CSV has it: a file without its folder, and empty if unused, but for `comm` and `scaling`,
 * which then read `mpi` and `strong`. Returns `text`. */
const char *setting_format(const struct setting *setting, char text[SETTING_TEXT_SIZE]);
